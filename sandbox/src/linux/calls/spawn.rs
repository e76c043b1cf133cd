//! Starting threads, processes and programs, and ending them.

use std::{io, os::unix::process::ExitStatusExt, process::ExitStatus, rc::Rc, task::Poll};

use futures::future::poll_fn;
use rand::RngExt;
use syscalls::Sysno;

use super::{
    call::{Call, Failure, Outcome, Reply, from_host, returning},
    futex,
    locate::Arguments,
};
use crate::linux::{
    host::{self, Stop},
    kernel::{AddressSpace, Thread},
    x86_64::CloneArguments,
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
    // Every process is the tracer's child on the host, so the tracer alone reaps. It also holds a vfork's parent.
    arguments[0] = flags & !(libc::CLONE_VFORK as u64) | if is_thread { 0 } else { libc::CLONE_PARENT as u64 };
    let tracee = match call.begin(Sysno::clone, &arguments)? {
        Stop::Cloned(host_id) => Rc::new(call.child(host_id, is_thread)?),
        other => return failure_of(call, other),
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
    arguments.locate(usize::from(call.number == Sysno::execveat))?;
    match call.begin(call.number, &arguments.values)? {
        Stop::Executed => call.finish()?,
        other => return failure_of(call, other),
    }
    call.fetch_registers()?;

    // The host has ended the other threads, and made this one the leader.
    let mask = thread.mask();
    kernel.threads_of(process).iter().for_each(|any| kernel.remove_thread(any));
    thread.is_gone.set(false);
    thread.id.set(process.id);
    thread.set_mask(mask);
    thread.exit_futex.set(0);
    kernel.threads.borrow_mut().insert(process.id, thread.clone());
    process.leader.replace(thread.tracee.clone());

    process.descriptors.retain(|descriptor| call.is_open(descriptor));
    let auxiliary_vector = host::prepare_program(call, &kernel.clock, kernel.random.borrow_mut().random())?;
    process.note_exec(kernel.new_address_space(auxiliary_vector));
    Ok(Reply::Settled)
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
