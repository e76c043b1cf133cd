//! Sending, blocking and waiting for signals. The host is told of handlers and masks too, as it builds the frames.

use std::rc::Rc;

use rustix::io::Errno;
use syscalls::Sysno;

use super::{
    call::{Call, DONE, Failure, Outcome, Reply, failing, returning},
    time::{NANOSECONDS, read_time},
};
use crate::linux::kernel::{Action, Disposition, LAST_SIGNAL, SignalInfo, UNBLOCKABLE, files::SignalFile, signal_bit};

pub fn set_action(call: &Call) -> Outcome {
    let number = call.int(0);
    let is_valid = (1..=LAST_SIGNAL).contains(&number) && signal_bit(number) & UNBLOCKABLE == 0;
    if let Some([handler, flags, _restorer, mask]) =
        call.read_optional::<[u64; 4]>(call.arguments[1])?.filter(|_| is_valid)
    {
        call.process.set_action(number, Action { handler, flags, mask });
        if call.process.disposition(number) == Disposition::Ignore {
            call.process.signals.discard(signal_bit(number));
            call.kernel.threads_of(call.process).iter().for_each(|thread| thread.signals.discard(signal_bit(number)));
        }
    }
    Ok(Reply::Pass)
}

pub fn set_mask(call: &Call) -> Outcome {
    if let Some(set) = call.read_optional::<u64>(call.arguments[1])? {
        call.thread.set_mask(match call.int(0) {
            libc::SIG_BLOCK => call.thread.mask() | set,
            libc::SIG_UNBLOCK => call.thread.mask() & !set,
            libc::SIG_SETMASK => set,
            _ => return failing(Errno::INVAL),
        });
    }
    Ok(Reply::Pass)
}

pub fn leave_handler(call: &Call) -> Outcome {
    call.finish()?;
    call.fetch_registers()?;
    call.thread.set_mask(call.signal_mask()?);
    Ok(Reply::Settled)
}

pub fn pending(call: &Call) -> Outcome {
    let pending = (call.thread.signals.pending() | call.process.signals.pending()) & call.thread.mask();
    call.write(call.arguments[0], &pending)?;
    DONE
}

pub async fn suspend(call: &Call<'_>) -> Outcome {
    let mask = if call.number == Sysno::pause { 0 } else { call.arguments[0] };
    call.with_mask(mask, call.sleep_until(None)).await.and(DONE)
}

pub async fn take(call: &Call<'_>) -> Outcome {
    let [set, address, time, ..] = call.arguments;
    let (set, deadline) = (call.read(set)?, read_time(call, time, NANOSECONDS)?.map(|time| call.deadline_after(time)));
    let taken = call.wait(deadline, || call.thread.take_signal(set)).await.map_err(Failure::without_restart)?;
    let info = taken.ok_or(Errno::AGAIN)?;
    call.write_optional(address, &info.to_raw())?;
    returning(info.number)
}

/// The signal whose number is the argument at `index`. If it is queued, the next argument has the rest.
fn signal(call: &Call, index: usize, code: i32) -> Result<SignalInfo, Errno> {
    let number = Some(call.int(index)).filter(|number| (0..=LAST_SIGNAL).contains(number)).ok_or(Errno::INVAL)?;
    if matches!(call.number, Sysno::rt_sigqueueinfo | Sysno::rt_tgsigqueueinfo) {
        Ok(SignalInfo { number, ..SignalInfo::from_raw(call.read(call.arguments[index + 1])?) })
    } else {
        Ok(SignalInfo::from_process(number, code, call.process.id))
    }
}

/// No process outside the sandbox can be named.
pub fn send_to_process(call: &Call) -> Outcome {
    let (info, own) = (signal(call, 1, libc::SI_USER)?, call.process);
    let targets = match call.int(0) {
        0 => call.kernel.processes_where(|process| process.group == own.group),
        -1 => call.kernel.processes_where(|process| process.id != own.id),
        group @ ..0 => call.kernel.processes_where(|process| -process.group.get() == group),
        id => Vec::from_iter(call.kernel.process(id).or(call.kernel.thread(id).map(|thread| thread.process.clone()))),
    };
    targets.iter().for_each(|process| call.kernel.signal_process(process, info));
    if targets.is_empty() { failing(Errno::SRCH) } else { DONE }
}

pub fn send_to_thread(call: &Call) -> Outcome {
    let index = usize::from(call.number != Sysno::tkill);
    let info = signal(call, index + 1, libc::SI_TKILL)?;
    let thread = call.kernel.thread(call.int(index)).filter(|thread| index == 0 || thread.process.id == call.int(0));
    call.kernel.signal_thread(&*thread.ok_or(Errno::SRCH)?, info);
    DONE
}

pub fn signal_file(call: &Call) -> Outcome {
    let set = call.read(call.arguments[1])?;
    if call.int(0) != -1 {
        call.device::<SignalFile>(Errno::INVAL)?.1.set.set(set);
        return returning(call.int(0));
    }
    let device = SignalFile { set: set.into(), queues: [call.thread.signals.clone(), call.process.signals.clone()] };
    returning(call.install(Rc::new(device), call.int_of(Sysno::signalfd4, 3) | libc::O_RDWR)?)
}
