//! Clocks, sleeps and timers.

use std::{rc::Rc, time::Duration};

use rustix::io::Errno;
use syscalls::Sysno;

use super::call::{Call, DONE, Failure, Outcome, failing, returning};
use crate::linux::{
    host::ClockKind,
    kernel::{LAST_SIGNAL, LONGEST_NAP, OVERSLEEP, SignalInfo, Timer, files::TimerFile},
};

/// What the second word of a time counts, in nanoseconds.
pub const NANOSECONDS: u32 = 1;
pub const MICROSECONDS: u32 = 1000;

/// `None` for a null pointer.
pub fn read_time(call: &Call, address: u64, unit: u32) -> Result<Option<Duration>, Errno> {
    let Some([seconds, fraction]) = call.read_optional::<[i64; 2]>(address)? else { return Ok(None) };
    if seconds < 0 || !(0..1_000_000_000 / i64::from(unit)).contains(&fraction) {
        return Err(Errno::INVAL);
    }
    Ok(Some(Duration::new(seconds as u64, fraction as u32 * unit)))
}

pub fn time_words(time: Duration, unit: u32) -> [u64; 2] {
    [time.as_secs(), (time.subsec_nanos() / unit).into()]
}

pub fn write_time(call: &Call, address: u64, unit: u32, time: Duration) -> Result<(), Errno> {
    call.write_optional(address, &time_words(time, unit))
}

/// Most programs ask the vDSO, and never come here.
pub fn tell(call: &Call) -> Outcome {
    let ([first, second, ..], clock) = (call.arguments, &call.kernel.clock);
    match call.number {
        Sysno::clock_gettime => write_time(call, second, NANOSECONDS, clock.read(ClockKind::of(call.int(0))))?,
        Sysno::clock_getres => write_time(call, second, NANOSECONDS, Duration::from_nanos(1))?,
        Sysno::gettimeofday => {
            write_time(call, first, MICROSECONDS, clock.read(ClockKind::Wall))?;
            call.write_optional(second, &0_u64)?;
        }
        _ => {
            let seconds = clock.read(ClockKind::Wall).as_secs();
            call.write_optional(first, &seconds)?;
            return returning(seconds);
        }
    }
    DONE
}

/// A clock that moves while the program waits.
fn waitable_clock(call: &Call, id: i32) -> Result<ClockKind, Failure> {
    Some(ClockKind::of(id)).filter(|kind| *kind != ClockKind::Processor).map_or(call.unhandled("processor time"), Ok)
}

pub async fn sleep(call: &Call<'_>) -> Outcome {
    let (clock, is_absolute, time, remainder) = match (call.number, call.arguments) {
        (Sysno::nanosleep, [time, remainder, ..]) => (ClockKind::Monotonic, false, time, remainder),
        (_, [_, _, time, remainder, ..]) => {
            (waitable_clock(call, call.int(0))?, call.int(1) & libc::TIMER_ABSTIME != 0, time, remainder)
        }
    };
    let time = read_time(call, time, NANOSECONDS)?.ok_or(Errno::FAULT)?;
    let deadline = if is_absolute { call.kernel.clock.deadline(clock, time) } else { call.deadline_after(time) };
    let is_nap = !is_absolute && time <= LONGEST_NAP;
    if !is_nap {
        call.thread.habit.note_work();
    }
    let outcome = match is_nap && call.thread.habit.note_nap() {
        true => oversleep(call, deadline).await,
        false => call.sleep_until(Some(deadline)).await,
    };
    if outcome.is_err() && !is_absolute {
        write_time(call, remainder, NANOSECONDS, deadline.saturating_sub(call.kernel.clock.now()).min(time))?;
    }
    outcome.map_err(Failure::without_restart).and(DONE)
}

/// A monitor's nap, which runs over for as long as its process does not need watching.
async fn oversleep(call: &Call<'_>, deadline: Duration) -> Result<(), Failure> {
    let is_needed = || (call.process.last_held_up.get() + OVERSLEEP > call.kernel.clock.now()).then_some(());
    if call.wait(Some(deadline + OVERSLEEP), is_needed).await?.is_some() {
        call.sleep_until(Some(deadline)).await?;
    }
    Ok(())
}

pub fn alarm(call: &Call) -> Outcome {
    let (timer, now, seconds) = (&call.process.alarm, call.kernel.clock.now(), call.arguments[0] as u32);
    let left = timer.remaining(now);
    timer.set((seconds > 0).then(|| now + Duration::from_secs(seconds.into())), Duration::ZERO);
    returning((left + Duration::from_millis(500)).as_secs().max((!left.is_zero()).into()))
}

/// As a `struct itimerspec` or `struct itimerval`.
fn write_setting(call: &Call, timer: &Timer, address: u64, unit: u32) -> Result<(), Errno> {
    let times = [timer.interval.get(), timer.remaining(call.kernel.clock.now())];
    call.write_optional(address, &times.map(|time| time_words(time, unit)))
}

/// `clock` is given if the time is absolute.
fn read_setting(call: &Call, timer: &Timer, address: u64, unit: u32, clock: Option<ClockKind>) -> Result<(), Errno> {
    let read = |address| read_time(call, address, unit)?.ok_or(Errno::FAULT);
    let (interval, time, now) = (read(address)?, read(address.wrapping_add(16))?, call.kernel.clock.now());
    let deadline = clock.map_or(now.saturating_add(time), |clock| call.kernel.clock.deadline(clock, time));
    timer.set((!time.is_zero()).then_some(deadline), interval);
    timer.fire(now);
    Ok(())
}

pub fn interval_timer(call: &Call) -> Outcome {
    // A profiler's timers count processor time, of which next to none passes here.
    let ([_, first, second, ..], unused) = (call.arguments, Timer::default());
    let timer = if call.int(0) == libc::ITIMER_REAL { &call.process.alarm } else { &unused };
    if call.number == Sysno::getitimer {
        write_setting(call, timer, first, MICROSECONDS)?;
    } else {
        write_setting(call, timer, second, MICROSECONDS)?;
        read_setting(call, timer, first, MICROSECONDS, None)?;
    }
    DONE
}

pub fn create_timer(call: &Call) -> Outcome {
    let ([_, event, address, ..], mut timers) = (call.arguments, call.process.timers.borrow_mut());
    let (id, clock) = (timers.last_key_value().map_or(0, |(last, _)| last + 1), ClockKind::of(call.int(0)));
    // `struct sigevent`
    let [low, high, number, how, thread] =
        call.read_optional(event)?.unwrap_or([id, 0, libc::SIGALRM, libc::SIGEV_SIGNAL, 0]);
    let queue = match how {
        libc::SIGEV_NONE => None,
        _ if !(1..=LAST_SIGNAL).contains(&number) => return failing(Errno::INVAL),
        libc::SIGEV_THREAD_ID => Some(call.kernel.thread(thread).ok_or(Errno::INVAL)?.signals.clone()),
        _ => Some(call.process.signals.clone()),
    };
    let info = SignalInfo { number, code: libc::SI_TIMER, sender: id, user: 0, value: bytemuck::cast([low, high]) };
    let signal = queue.filter(|_| clock != ClockKind::Processor).map(|queue| (queue, info));
    call.write(address, &id)?;
    timers.insert(id, (call.kernel.timers.create(signal), clock));
    DONE
}

fn timer(call: &Call) -> Result<(Rc<Timer>, ClockKind), Errno> {
    if matches!(call.number, Sysno::timerfd_settime | Sysno::timerfd_gettime) {
        call.device::<TimerFile>(Errno::INVAL).map(|(_, file)| (file.timer.clone(), file.clock))
    } else {
        call.process.timers.borrow().get(&call.int(0)).cloned().ok_or(Errno::INVAL)
    }
}

pub fn set_timer(call: &Call) -> Outcome {
    let ([_, _, new, old, ..], (timer, clock)) = (call.arguments, timer(call)?);
    write_setting(call, &timer, old, NANOSECONDS)?;
    read_setting(call, &timer, new, NANOSECONDS, (call.int(1) & libc::TIMER_ABSTIME != 0).then_some(clock))?;
    DONE
}

pub fn get_timer(call: &Call) -> Outcome {
    write_setting(call, &timer(call)?.0, call.arguments[1], NANOSECONDS)?;
    DONE
}

pub fn use_timer(call: &Call) -> Outcome {
    let (timer, _) = timer(call)?;
    if call.number == Sysno::timer_getoverrun {
        return returning(timer.expirations.take().saturating_sub(1));
    }
    call.process.timers.borrow_mut().remove(&call.int(0));
    DONE
}

pub fn timer_file(call: &Call) -> Outcome {
    let device = TimerFile { timer: call.kernel.timers.create(None), clock: waitable_clock(call, call.int(0))? };
    returning(call.install(Rc::new(device), call.int(1) | libc::O_RDWR)?)
}
