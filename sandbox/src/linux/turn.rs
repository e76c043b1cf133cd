//! One run of a thread, from one stop to the next.

use std::io;

use rand::RngExt;

use super::{
    host::{Finding, Stop},
    kernel::{Disposition, Kernel, Thread, signal_bit},
    offer::Offer,
};

/// A thread that reads the clock so often with no stop is computing, and may be spinning until another thread or a timer
/// ends that. Unlike the watchdog, this stops it at the same place in every run.
const READINGS_PER_TURN: u64 = 1_000;

pub enum End {
    Stop(Stop),
    /// It is in a loop that only another thread can end, at a place that the seed has chosen.
    Spin,
    /// The watchdog has stopped it.
    Overdue,
}

/// Lets it run, and takes note of the calls that it has answered itself.
pub fn take(kernel: &Kernel, thread: &Thread, signal: i32) -> io::Result<End> {
    let offer = Offer::make(kernel, thread);
    kernel.faulting.start();
    kernel.clock.allow_readings(READINGS_PER_TURN);
    let end = kernel.watchdog.during(&thread.tracee, || run(kernel, thread, signal));
    offer.into_iter().for_each(|offer| offer.settle(kernel, thread));
    end
}

/// A `SIGSTOP` comes at no set place, so one that does not end the turn must change nothing.
fn run(kernel: &Kernel, thread: &Thread, mut signal: i32) -> io::Result<End> {
    let can_step = || {
        thread.mask() & signal_bit(libc::SIGTRAP) == 0
            && thread.process.disposition(libc::SIGTRAP) != Disposition::Ignore
    };
    loop {
        match thread.tracee.resume(std::mem::take(&mut signal))? {
            Stop::Signal(libc::SIGSTOP) if thread.tracee.is_in_shortcut()? => continue,
            Stop::Signal(libc::SIGSTOP) if kernel.watchdog.was_overdue() => return Ok(End::Overdue),
            Stop::Signal(libc::SIGSTOP) if !can_step() => continue,
            Stop::Signal(libc::SIGSTOP) => {}
            stop if has_abandoned_shortcut(thread, stop)? => continue,
            stop => return Ok(End::Stop(stop)),
        }
        match thread.tracee.look_for_spin(|count| kernel.schedule.borrow_mut().random_range(0..count))? {
            Finding::Spinning => return Ok(End::Spin),
            Finding::Stopped(stop) if has_abandoned_shortcut(thread, stop)? => {}
            Finding::Stopped(stop) => return Ok(End::Stop(stop)),
            Finding::Nothing => {}
        }
    }
}

fn has_abandoned_shortcut(thread: &Thread, stop: Stop) -> io::Result<bool> {
    let has_faulted = matches!(stop, Stop::Signal(libc::SIGSEGV | libc::SIGBUS)) && thread.tracee.is_in_shortcut()?;
    if has_faulted {
        thread.tracee.abandon_shortcut();
    }
    Ok(has_faulted)
}
