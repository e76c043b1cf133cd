//! Starting threads, processes and programs, and ending them.

use std::{
    ffi::OsStr,
    io,
    os::unix::{ffi::OsStrExt, process::ExitStatusExt},
    path::Path,
    process::ExitStatus,
    rc::Rc,
    task::Poll,
};

use futures::future::poll_fn;
use rand::RngExt;
use rustix::io::Errno;
use syscalls::Sysno;

use super::{
    call::{Call, Failure, Outcome, Reply, failing, from_host, returning},
    futex,
    locate::Arguments,
    location::Location,
};
use crate::linux::{
    host::{self, Stop},
    kernel::{
        AddressSpace, Thread,
        paths::{Executable, Root},
    },
    x86_64::{CloneArguments, PAGE, SCRATCH_ADDRESS, SCRATCH_SIZE},
};

/// All that a clone may ask for. Namespaces are not among them.
const KNOWN_FLAGS: i32 = libc::CSIGNAL
    | libc::CLONE_VM
    | libc::CLONE_FS
    | libc::CLONE_FILES
    | libc::CLONE_SIGHAND
    | libc::CLONE_VFORK
    | libc::CLONE_THREAD
    | libc::CLONE_SYSVSEM
    | libc::CLONE_SETTLS
    | libc::CLONE_PARENT_SETTID
    | libc::CLONE_CHILD_CLEARTID
    | libc::CLONE_DETACHED
    | libc::CLONE_CHILD_SETTID
    | libc::CLONE_IO;

/// In all the containers of one sandbox.
const MOST_THREADS: usize = 1024;

/// `ERESTARTNOINTR`, which a clone gives if the watchdog's signal came just as the thread stopped.
const TO_BE_RESTARTED: i32 = 513;

/// For a call that was to bring an event, and has not.
fn failure_of(call: &Call, stop: Stop) -> Outcome {
    match stop {
        Stop::Boundary => returning(from_host(call.take_result()?)?),
        other => Err(Failure::Host(io::Error::other(format!("a thread came to {other:?} in {}", call.number)))),
    }
}

pub async fn clone(call: &Call<'_>) -> Outcome {
    let (kernel, mut arguments) = (call.kernel, call.arguments);
    match call.number {
        Sysno::fork => arguments = [libc::SIGCHLD as u64, 0, 0, 0, 0, 0],
        Sysno::vfork => arguments = [(libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD) as u64, 0, 0, 0, 0, 0],
        _ => {}
    }
    let CloneArguments { flags, parent_tid, child_tid } = CloneArguments::of(arguments);
    let has = |flag: i32| flags as i32 & flag != 0;
    let is_thread = has(libc::CLONE_THREAD);
    if has(!KNOWN_FLAGS) || has(libc::CLONE_FILES) != is_thread || has(libc::CLONE_SIGHAND) != is_thread {
        return call.unhandled(&format!("the flags {flags:#x}"));
    }
    if call.process.root.is_some() && kernel.threads.borrow().len() >= MOST_THREADS {
        kernel.events.tell_over_limit(format!("it ran more than {MOST_THREADS} threads"));
        return failing(Errno::AGAIN);
    }
    // Every process is the tracer's child on the host, so the tracer alone reaps. It also holds a vfork's parent.
    arguments[0] = flags & !(libc::CLONE_VFORK as u64) | if is_thread { 0 } else { libc::CLONE_PARENT as u64 };
    let tracee = loop {
        match call.begin(Sysno::clone, &arguments)? {
            Stop::Cloned(host_id) => break Rc::new(call.child(host_id, is_thread)?),
            other => match failure_of(call, other) {
                Err(Failure::Errno(error)) if error.raw_os_error() == TO_BE_RESTARTED => {}
                outcome => return outcome,
            },
        }
    };
    call.finish()?;
    tracee.set_registers(tracee.registers().with_call(call.number, call.arguments).with_result(0));

    let id = kernel.new_id();
    // Linux does not mind a bad address here.
    if has(libc::CLONE_PARENT_SETTID) {
        _ = call.write(parent_tid, &id);
    }
    if has(libc::CLONE_CHILD_SETTID) {
        _ = tracee.write(child_tid, &id);
    }
    let process = if is_thread {
        call.process.clone()
    } else {
        let mut memory = call.process.memory.borrow().clone();
        if !has(libc::CLONE_VM) {
            memory = Rc::new(AddressSpace { id: kernel.futexes.new_space(), ..(*memory).clone() });
        }
        Rc::new(call.process.fork(id, tracee.clone(), memory, &kernel.timers))
    };
    let child = kernel.add_thread(Thread::new(id, process, tracee, call.thread.mask()));
    child.exit_futex.set(if has(libc::CLONE_CHILD_CLEARTID) { child_tid } else { 0 });
    if has(libc::CLONE_VFORK) {
        child.process.holds_parent.set(true);
        poll_fn(|_| if child.process.holds_parent.get() { Poll::Pending } else { Poll::Ready(()) }).await;
        kernel.has_progressed.set(true);
    }
    returning(id)
}

pub fn execute(call: &Call) -> Outcome {
    let (kernel, process, thread, mut arguments) = (call.kernel, call.process, call.thread, Arguments::of(call));
    let index = usize::from(call.number == Sysno::execveat);
    let location = arguments.locate(index)?;
    let executable =
        process.root.as_ref().map(|root| redirect(call, root, location, &mut arguments.values, index)).transpose()?;
    let is_copy = process.root.as_ref().zip(executable.as_ref()).is_some_and(|(root, found)| root.is_copy(&found.host));
    loop {
        match call.begin(call.number, &arguments.values)? {
            Stop::Executed => break call.finish()?,
            other => match failure_of(call, other) {
                Err(Failure::Errno(Errno::TXTBSY)) if is_copy => Executable::wait_while_busy(),
                outcome => return outcome,
            },
        }
    }
    call.fetch_registers()?;
    executable.into_iter().for_each(|found| _ = process.executable.replace(found.guest));

    // The host has ended the other threads, and made this one the leader.
    let mask = thread.mask();
    kernel.threads_of(process).iter().for_each(|any| kernel.remove_thread(any));
    thread.is_gone.set(false);
    thread.id.set(process.id);
    thread.set_mask(mask);
    thread.exit_futex.set(0);
    thread.description.take();
    kernel.threads.borrow_mut().insert(process.id, thread.clone());
    process.leader.replace(thread.tracee.clone());

    process.descriptors.retain(|descriptor| call.is_open(descriptor));
    let auxiliary_vector = host::prepare_program(call, &kernel.clock, kernel.random.borrow_mut().random())?;
    process.note_exec(kernel.new_address_space(auxiliary_vector));
    Ok(Reply::Settled)
}

/// Has the call execute what stands for a container's program.
fn redirect(
    call: &Call,
    root: &Root,
    location: Location,
    values: &mut [u64; 6],
    index: usize,
) -> Result<Executable, Failure> {
    let path = match location.guest.filter(|_| location.descriptor.is_none()) {
        Some(path) => path,
        None => super::special::behind(call, root, &location.view)?,
    };
    let name = call.read_text(call.arguments[index])?;
    let found = root.executable(Path::new(OsStr::from_bytes(&name)), &path)?;
    call.write_text(SCRATCH_ADDRESS, found.host.as_os_str().as_bytes())?;
    values[index] = SCRATCH_ADDRESS;
    if found.first_words.is_empty() {
        return Ok(found);
    }
    let (mut pointers, mut next) = (Vec::new(), SCRATCH_ADDRESS + PAGE);
    for word in &found.first_words {
        call.write_text(next, word.as_bytes())?;
        pointers.push(next);
        next += word.len() as u64 + 1;
    }
    let given = (0..).map(|at| call.read::<u64>(values[index + 1] + 8 * at).unwrap_or(0));
    pointers.extend(given.take_while(|pointer| *pointer != 0).skip(1).chain([0]));
    if next + 8 * pointers.len() as u64 > SCRATCH_ADDRESS + SCRATCH_SIZE {
        return call.unhandled("so many arguments for a script");
    }
    call.write_bytes(next, bytemuck::cast_slice(&pointers))?;
    values[index + 1] = next;
    Ok(found)
}

pub fn exit_process(call: &Call) -> Outcome {
    call.kernel.end_process(call.process, ExitStatus::from_raw(libc::W_EXITCODE(call.int(0) & 0xff, 0)));
    Ok(Reply::Settled)
}

pub fn exit_thread(call: &Call) -> Outcome {
    if call.kernel.threads_of(call.process).len() == 1 {
        return exit_process(call);
    }
    let address = call.thread.exit_futex.get();
    if address != 0 && call.write(address, &0_i32).is_ok() {
        call.kernel.futexes.wake(futex::key(call, address, true), u32::MAX, 1);
    }
    call.release()?;
    if !call.thread.is_leader() {
        call.reap();
    }
    call.kernel.remove_thread(call.thread);
    Ok(Reply::Settled)
}
