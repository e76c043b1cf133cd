//! One run of a thread, from one stop to the next.

use std::io;

use super::{
    host::Stop,
    kernel::{
        Kernel, Thread,
        files::{Device, FAILED, HUNG_UP, READABLE},
        network::Socket,
    },
};

/// A thread that reads the clock so often with no stop is computing, and may be spinning until another thread or a timer
/// ends that. Unlike the watchdog, this stops it at the same place in every run.
const READINGS_PER_TURN: u64 = 1_000;

/// Lets it run, and takes note of the calls that it has answered itself.
pub fn take(kernel: &Kernel, thread: &Thread, signal: i32) -> io::Result<Stop> {
    let (tracee, shortcuts, memory) = (&thread.tracee, kernel.clock.shortcuts(), thread.process.memory.borrow());
    let (last_read, mut waiters, mut allowed) = (thread.last_read.take(), Vec::new(), 0);
    if memory.has_shortcuts.get() && kernel.calls_until_switch.get() > 0 {
        waiters = kernel.futexes.waiters_in(memory.id);
        let empty = last_read.filter(|descriptor| would_block(thread, *descriptor));
        allowed = shortcuts.offer(waiters.iter().map(|(address, _)| *address), empty, kernel.calls_until_switch.get());
    }
    kernel.faulting.start();
    kernel.clock.allow_readings(READINGS_PER_TURN);
    let stop = kernel.watchdog.during(tracee, || tracee.resume(signal));

    let made = allowed.saturating_sub(shortcuts.withdraw());
    for (_, (_, waiter)) in waiters.iter().enumerate().filter(|(index, _)| allowed > 0 && shortcuts.is_woken(*index)) {
        waiter.is_woken.set(true);
    }
    kernel.calls_until_switch.update(|count| count - made);
    [&kernel.activity.calls, &kernel.activity.since_rest].iter().for_each(|calls| calls.update(|count| count + made));
    stop
}

/// Whether a read is sure to give `EAGAIN`.
fn would_block(thread: &Thread, descriptor: i32) -> bool {
    let file = thread.process.descriptors.get(descriptor).filter(|file| !file.is_blocking());
    let socket = file.and_then(|file| file.as_device::<Socket>()).filter(|socket| socket.kind == libc::SOCK_STREAM);
    socket.is_some_and(|socket| socket.readiness().events & (READABLE | FAILED | HUNG_UP) == 0)
}
