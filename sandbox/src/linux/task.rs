//! The life of one thread: it runs to its next stop, the stop is dealt with, and it runs again.

use std::{io, os::unix::process::ExitStatusExt, process::ExitStatus, rc::Rc, task::Poll, time::Duration};

use futures::future::poll_fn;
use rand::RngExt;
use rustix::io::Errno;
use syscalls::Sysno;

use super::{
    calls::{self, Call, Failure, Handler, Reply},
    host::{ClockKind, Stop},
    kernel::{Disposition, Kernel, SignalInfo, Thread, signal_bit},
    turn::{self, End},
    x86_64::SCRATCH_ADDRESS,
};
use crate::{Error, Event, State};

/// After one call in so many, another thread may run although this one could go on.
const SWITCH_ODDS: u32 = 8;
/// A program that polls is waiting for something, so this many calls take a moment.
const CALLS_PER_MOMENT: u64 = 1_000;
/// Calls on the host's files count apart and for little, since their number depends on what the host has cached.
const HOST_CALLS_PER_MOMENT: u64 = 100_000;
/// To yield is to say that there is nothing to do.
const YIELD_WEIGHT: u64 = 20;
const MOMENT: Duration = Duration::from_millis(1);
/// Each time that a thread gives way, it does so for twice as long as the last, so many times over, until a rest.
const MOST_DOUBLINGS: u64 = 4;
const CALLS_UNTIL_HUNG: u64 = 1_000_000;
/// What a thread that the watchdog has stopped is taken to have used.
const PREEMPTED_FOR: Duration = Duration::from_millis(20);

pub async fn live(kernel: Rc<Kernel>, thread: Rc<Thread>) -> Result<(), Error> {
    let mut signal = 0;
    loop {
        kernel.has_progressed.set(true);
        if signal == 0 && !thread.is_gone.get() {
            signal = deliver_signal(&kernel, &thread)?;
        }
        if thread.is_gone.get() {
            return Ok(());
        }
        match turn::take(&kernel, &thread, std::mem::take(&mut signal))? {
            // As on a full disk.
            _ if kernel.file_system.space.is_overrun_by_mappings() => {
                kernel.end_process(&thread.process, ExitStatus::from_raw(libc::SIGBUS));
            }
            End::Stop(Stop::Call) => make_call(&kernel, &thread).await?,
            End::Spin | End::Overdue if kernel.watchdog.is_out_of_patience() => kernel.end_all(State::Hung),
            End::Spin => give_way(&kernel, &thread).await,
            End::Overdue => {
                kernel.events.push(Event::Preempted);
                throttle(&kernel, &thread, PREEMPTED_FOR).await;
            }
            End::Stop(Stop::Signal(number)) => signal = take_real_signal(&kernel, &thread, number)?,
            End::Stop(Stop::Gone(status)) => kernel.end_process(&thread.process, status),
            End::Stop(other) => return Err(io::Error::other(format!("a thread came to {other:?} by itself")).into()),
        }
    }
}

/// Whether another thread may run after this call. It is drawn ahead, so that a call with no stop has the same odds.
fn is_time_to_switch(kernel: &Kernel) -> bool {
    let (left, mut schedule) = (kernel.calls_until_switch.get().checked_sub(1), kernel.schedule.borrow_mut());
    let draw = || (0..).take_while(|_| !schedule.random_ratio(1, SWITCH_ODDS)).count() as u64;
    kernel.calls_until_switch.set(left.unwrap_or_else(draw));
    left.is_none()
}

async fn make_call(kernel: &Kernel, thread: &Rc<Thread>) -> Result<(), Error> {
    let activity = &kernel.activity;
    if activity.since_rest.get() >= CALLS_UNTIL_HUNG || kernel.watchdog.is_out_of_patience() {
        kernel.end_all(State::Hung);
        return Ok(());
    }
    if kernel.clock.is_out_of_readings() {
        give_way(kernel, thread).await;
    } else if activity.calls.get() >= CALLS_PER_MOMENT || activity.host_calls.get() >= HOST_CALLS_PER_MOMENT {
        activity.calls.set(0);
        activity.host_calls.set(0);
        throttle(kernel, thread, MOMENT).await;
    } else if kernel.clock.now() >= kernel.horizon.get() {
        let_others_run().await;
    }

    let (tracee, registers) = (&thread.tracee, thread.tracee.registers());
    let Some(number) = Sysno::new(registers.number() as usize) else {
        kernel.events.tell_unhandled(format!("system call {}", registers.number() as i64));
        tracee.set_registers(registers.with_result(negated(Errno::NOSYS)));
        return Ok(());
    };
    *kernel.call_counts.borrow_mut().entry(number).or_default() += 1;
    let call = Call::new(kernel, thread, number, registers.arguments());
    let outcome = match calls::handler_for(&call) {
        Some(Handler::Immediate(handle)) => handle(&call),
        Some(Handler::Waiting(handle)) => handle(&call).await,
        None if calls::is_declined(&call) => Err(Errno::NOSYS.into()),
        None => Err(Failure::Unhandled(number.name().into())),
    };

    call.note_effects();
    if !matches!(
        number,
        Sysno::futex | Sysno::nanosleep | Sysno::clock_nanosleep | Sysno::sched_yield | Sysno::sched_getaffinity
    ) {
        thread.habit.note_work();
    }
    let (is_yield, is_on_host) = (number == Sysno::sched_yield, call.is_on_host.get());
    for counter in [if is_on_host { &activity.host_calls } else { &activity.calls }, &activity.since_rest] {
        counter.update(|count| count + if is_yield { YIELD_WEIGHT } else { 1 });
    }

    let result = match outcome {
        // No other thread may run before a call that is passed on has been made.
        Ok(Reply::Pass | Reply::Settled) => return Ok(()),
        Ok(Reply::Return(value)) => value,
        Err(Failure::Errno(error)) => negated(error),
        Err(Failure::Interrupted) if thread.restarts_calls() => {
            tracee.set_registers(registers.repeating());
            return Ok(());
        }
        Err(Failure::Interrupted) => negated(Errno::INTR),
        Err(Failure::Unhandled(what)) => {
            kernel.events.tell_unhandled(what);
            negated(Errno::NOSYS)
        }
        Err(Failure::Host(error)) => return Err(error.into()),
    };
    tracee.set_registers(registers.with_result(result));

    let may_switch = !is_on_host && !thread.is_gone.get() && thread.next_signal().is_none();
    let switches = may_switch && (is_yield || is_time_to_switch(kernel));
    if switches || thread.process.is_stopped.get() {
        let_others_run().await;
    }
    Ok(())
}

fn negated(error: Errno) -> i64 {
    -i64::from(error.raw_os_error())
}

async fn let_others_run() {
    let mut has_yielded = false;
    poll_fn(|_| if std::mem::replace(&mut has_yielded, true) { Poll::Ready(()) } else { Poll::Pending }).await;
}

/// Holds a busy thread back. That does not count as rest.
async fn throttle(kernel: &Kernel, thread: &Thread, time: Duration) {
    let until = kernel.clock.now() + time;
    thread.is_throttled.set(true);
    thread.process.last_held_up.set(kernel.clock.now());
    thread.deadline.set(Some(until));
    poll_fn(|_| if kernel.clock.now() >= until { Poll::Ready(()) } else { Poll::Pending }).await;
    thread.is_throttled.set(false);
    thread.deadline.set(None);
    kernel.has_progressed.set(true);
}

/// For a thread that may be waiting for another, or for a time, without saying so.
async fn give_way(kernel: &Kernel, thread: &Thread) {
    let earlier = kernel.activity.computations.replace(kernel.activity.computations.get() + 1);
    throttle(kernel, thread, MOMENT * (1 << earlier.min(MOST_DOUBLINGS))).await;
}

/// Acts on the next signal that the thread can take. Gives its number if the thread is to go on into its handler.
fn deliver_signal(kernel: &Kernel, thread: &Thread) -> Result<i32, Error> {
    let Some(info) = thread.next_signal().and_then(|number| thread.take_signal(signal_bit(number))) else {
        return Ok(0);
    };
    if thread.process.disposition(info.number) != Disposition::Handle {
        kernel.end_process(&thread.process, ExitStatus::from_raw(info.number));
        return Ok(0);
    }
    // The real kernel builds the handler's frame.
    let tracee = &thread.tracee;
    tracee.send(info.number);
    if thread.has_temporary_mask.take() {
        // This returns at once, and has the frame hold the mask from before the call.
        tracee.write(SCRATCH_ADDRESS, &thread.mask()).map_err(io::Error::from)?;
        tracee.execute(Sysno::rt_sigsuspend, &[SCRATCH_ADDRESS, 8])?;
    }
    loop {
        match tracee.resume(0)? {
            Stop::Signal(number) if number == info.number => break,
            Stop::Signal(libc::SIGSTOP) => {}
            other => return Err(io::Error::other(format!("a thread came to {other:?} in place of a signal")).into()),
        }
    }
    tracee.set_signal_info(info.to_raw())?;
    thread.enter_handler(info.number);
    Ok(info.number)
}

/// For a signal that the tracer did not send: a fault, or one from outside. Gives it back if it is to be delivered now.
fn take_real_signal(kernel: &Kernel, thread: &Thread, number: i32) -> Result<i32, Error> {
    const FAULTS: [i32; 5] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP];
    let tracee = &thread.tracee;
    let code = SignalInfo::from_raw(tracee.signal_info()?).code;
    if !FAULTS.contains(&number) || code <= 0 {
        kernel.signal_process(&thread.process, SignalInfo::from_kernel(number));
        return Ok(0);
    }
    if (number, code) == (libc::SIGSEGV, libc::SI_KERNEL) {
        let registers = tracee.fetch_registers()?;
        let instruction = tracee.read::<[u8; 3]>(registers.instruction()).unwrap_or_default();
        if let Some(after) = registers.emulating(&instruction, || read_cycle_counter(kernel)) {
            tracee.set_registers(after);
            return Ok(0);
        }
    }
    if thread.process.disposition(number) != Disposition::Handle || thread.mask() & signal_bit(number) != 0 {
        kernel.end_process(&thread.process, ExitStatus::from_raw(number));
        return Ok(0);
    }
    thread.enter_handler(number);
    Ok(number)
}

/// A cycle is a nanosecond. Libraries that gather entropy from its jitter give up if there is none.
fn read_cycle_counter(kernel: &Kernel) -> u64 {
    let jitter = Duration::from_nanos(kernel.random.borrow_mut().random_range(0..256));
    kernel.clock.advance_to(kernel.clock.now() + jitter);
    kernel.clock.read(ClockKind::Monotonic).as_nanos() as u64
}
