//! One run of a thread, from one stop to the next.

use std::io;

use rand::RngExt;

use super::{
    host::{Finding, Stop},
    kernel::{
        Disposition, Kernel, Thread,
        files::{Device, FAILED, HUNG_UP, READABLE},
        network::Socket,
        signal_bit,
    },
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
    let (shortcuts, memory) = (kernel.clock.shortcuts(), thread.process.memory.borrow());
    let (last_read, mut waiters, mut allowed) = (thread.last_read.take(), Vec::new(), 0);
    if memory.has_shortcuts.get() && kernel.calls_until_switch.get() > 0 {
        waiters = kernel.futexes.waiters_in(memory.id);
        let empty = last_read.filter(|descriptor| would_block(thread, *descriptor));
        allowed = shortcuts.offer(waiters.iter().map(|(address, _)| *address), empty, kernel.calls_until_switch.get());
    }
    kernel.faulting.start();
    kernel.clock.allow_readings(READINGS_PER_TURN);
    let end = kernel.watchdog.during(&thread.tracee, || run(kernel, thread, signal));

    let made = allowed.saturating_sub(shortcuts.withdraw());
    for (_, (_, waiter)) in waiters.iter().enumerate().filter(|(index, _)| allowed > 0 && shortcuts.is_woken(*index)) {
        waiter.is_woken.set(true);
    }
    kernel.calls_until_switch.update(|count| count - made);
    [&kernel.activity.calls, &kernel.activity.since_rest].iter().for_each(|calls| calls.update(|count| count + made));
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
            Stop::Signal(libc::SIGSTOP) if kernel.watchdog.was_overdue() => return Ok(End::Overdue),
            Stop::Signal(libc::SIGSTOP) if !can_step() => continue,
            Stop::Signal(libc::SIGSTOP) => {}
            stop => return Ok(End::Stop(stop)),
        }
        match thread.tracee.look_for_spin(|count| kernel.schedule.borrow_mut().random_range(0..count))? {
            Finding::Spinning => return Ok(End::Spin),
            Finding::Stopped(stop) => return Ok(End::Stop(stop)),
            Finding::Nothing => {}
        }
    }
}

/// Whether a read is sure to give `EAGAIN`.
fn would_block(thread: &Thread, descriptor: i32) -> bool {
    let file = thread.process.descriptors.get(descriptor).filter(|file| !file.is_blocking());
    let socket = file.and_then(|file| file.as_device::<Socket>()).filter(|socket| socket.kind == libc::SOCK_STREAM);
    socket.is_some_and(|socket| socket.readiness().events & (READABLE | FAILED | HUNG_UP) == 0)
}
