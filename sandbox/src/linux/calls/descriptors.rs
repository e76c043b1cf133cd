//! Making, copying, setting and closing descriptors, and locking files.

use std::{os::unix::fs::PermissionsExt, rc::Rc, time::Duration};

use rustix::io::Errno;
use syscalls::Sysno;

use super::call::{Call, DONE, Failure, Outcome, Reply, failing, returning};
use crate::{
    linux::{
        host::ClockKind,
        kernel::{
            files::{EventFile, PIPE_CAPACITY, PipeEnd},
            paths::Change,
        },
    },
    pipe::Pipe,
};

/// The host keeps the locks, and a thread that waits for one asks this often.
const LOCK_INTERVAL: Duration = Duration::from_millis(10);

pub fn close(call: &Call) -> Outcome {
    let (descriptor, file_system) = (call.int(0), &call.kernel.file_system);
    let is_on_host = call.file(descriptor).is_none();
    call.process.descriptors.set(descriptor, None);
    if is_on_host && file_system.is_watched() {
        // The link's own mode says how the file was opened.
        let path = call.descriptor_path(descriptor);
        let was_written = path.symlink_metadata().is_ok_and(|link| link.permissions().mode() & libc::S_IWUSR != 0);
        if let Some(file) = path.metadata().ok().filter(|_| was_written) {
            file_system.note(Change::ClosedAfterWriting, &path, &file, call.kernel.clock.peek(ClockKind::Wall));
        }
    }
    Ok(Reply::Pass)
}

pub fn close_range(call: &Call) -> Outcome {
    let [first, last, flags, ..] = call.arguments.map(|argument| argument as u32);
    if flags & libc::CLOSE_RANGE_UNSHARE != 0 && call.kernel.threads_of(call.process).len() > 1 {
        return call.unhandled("CLOSE_RANGE_UNSHARE among threads");
    }
    call.as_it_is()?;
    if flags & libc::CLOSE_RANGE_CLOEXEC == 0 {
        call.process.descriptors.retain(|descriptor| !(first..=last).contains(&(descriptor as u32)));
    }
    DONE
}

pub fn duplicate(call: &Call) -> Outcome {
    call.is_on_host.set(call.file(call.int(0)).is_none());
    let copy = call.as_it_is()?;
    call.process.descriptors.copy(call.int(0), copy as i32);
    returning(copy)
}

pub async fn control(call: &Call<'_>) -> Outcome {
    let [descriptor, _, argument, ..] = call.arguments;
    match (call.int(1), call.file(call.int(0))) {
        (libc::F_DUPFD | libc::F_DUPFD_CLOEXEC, _) => duplicate(call),
        (libc::F_GETFL, Some(file)) => returning(file.flags.get()),
        (libc::F_SETFL, _) if argument as i32 & libc::O_ASYNC != 0 => call.unhandled("O_ASYNC"),
        (libc::F_SETFL, Some(file)) => {
            file.set_blocking(argument as i32 & libc::O_NONBLOCK == 0);
            DONE
        }
        (libc::F_GETFL | libc::F_SETFL, None) => control_flags(call),
        (libc::F_GETPIPE_SZ | libc::F_SETPIPE_SZ, Some(_)) => returning(PIPE_CAPACITY),
        (libc::F_SETLKW, _) => keep_trying(call, [descriptor, libc::F_SETLK as u64, argument]).await,
        (libc::F_OFD_SETLKW, _) => keep_trying(call, [descriptor, libc::F_OFD_SETLK as u64, argument]).await,
        (libc::F_SETOWN | libc::F_SETLEASE | libc::F_NOTIFY, _) => call.unhandled("a request for signals"),
        _ => Ok(Reply::Pass),
    }
}

fn control_flags(call: &Call) -> Outcome {
    const SETTABLE: i32 = libc::O_APPEND | libc::O_NONBLOCK | libc::O_DIRECT | libc::O_NOATIME;
    let Some(file) = call.process.descriptors.on_host(call.int(0)) else { return Ok(Reply::Pass) };
    if call.int(1) == libc::F_GETFL {
        return returning(file.flags.get());
    }
    let flags = file.flags.get() & !SETTABLE | call.int(2) & SETTABLE;
    // No other of them changes what the host does with a file on which nothing waits.
    if (flags ^ file.flags.get()) & libc::O_APPEND != 0 {
        call.on_host(Sysno::fcntl, &[call.arguments[0], call.arguments[1], (flags & libc::O_APPEND) as u64])?;
    }
    file.flags.set(flags);
    DONE
}

pub async fn lock(call: &Call<'_>) -> Outcome {
    if call.int(1) & libc::LOCK_NB != 0 {
        return Ok(Reply::Pass);
    }
    keep_trying(call, [call.arguments[0], call.arguments[1] | libc::LOCK_NB as u64, 0]).await
}

async fn keep_trying(call: &Call<'_>, arguments: [u64; 3]) -> Outcome {
    loop {
        match call.on_host(call.number, &arguments) {
            Err(Failure::Errno(Errno::AGAIN | Errno::ACCESS)) => {
                call.sleep_until(Some(call.deadline_after(LOCK_INTERVAL))).await?;
            }
            outcome => return returning(outcome?),
        }
    }
}

pub fn control_device(call: &Call) -> Outcome {
    let Some(file) = call.file(call.int(0)) else { return Ok(Reply::Pass) };
    let argument = call.arguments[2];
    match call.int(1) as libc::Ioctl {
        libc::FIOCLEX | libc::FIONCLEX => return Ok(Reply::Pass),
        libc::FIONBIO => file.set_blocking(call.read::<i32>(argument)? == 0),
        libc::FIONREAD => call.write(argument, &(file.device.available()? as i32))?,
        libc::FIOASYNC => return call.unhandled("FIOASYNC"),
        _ => return failing(Errno::NOTTY),
    }
    DONE
}

pub fn pipe(call: &Call) -> Outcome {
    let (pipe, flags) = (Pipe::shared(PIPE_CAPACITY, false), call.int_of(Sysno::pipe2, 1));
    if flags & !(libc::O_CLOEXEC | libc::O_NONBLOCK) != 0 {
        return call.unhandled("packets");
    }
    let end = |access| call.install(Rc::new(PipeEnd::open(&pipe, access)), flags | access);
    call.write(call.arguments[0], &[end(libc::O_RDONLY)?, end(libc::O_WRONLY)?])?;
    DONE
}

pub fn event_file(call: &Call) -> Outcome {
    let (count, flags) = (u64::from(call.arguments[0] as u32).into(), call.int_of(Sysno::eventfd2, 1));
    let device = EventFile { count, is_semaphore: flags & libc::EFD_SEMAPHORE != 0, ..EventFile::default() };
    returning(call.install(Rc::new(device), flags & !libc::EFD_SEMAPHORE | libc::O_RDWR)?)
}
