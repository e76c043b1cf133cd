//! Tells a simulated run that hangs from one that is slow: in the first, simulated time stands still.

use std::{
    future::poll_fn,
    io,
    pin::pin,
    sync::{
        Arc,
        mpsc::{self, RecvTimeoutError},
    },
    time::Duration,
};

use parking_lot::Mutex;
use shakedown_core::moment::Moment;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

pub const THREAD_NAME: &str = "simulation";
const LOOK_INTERVAL: Duration = Duration::from_millis(100);
/// An interrupted run may have a process to kill.
const TO_CLEAR_UP: Duration = Duration::from_secs(2);
/// Looks are counted, and not the time, so that a process that was suspended is not taken for hung.
const PATIENT_LOOKS: u32 = if cfg!(test) { 100 } else { 600 };
/// A program may be starved by a busy machine, which its tracer's figures do not show. So it gets this many times as long.
const SANDBOX_LENIENCE: u32 = 10;
/// The depth of the runs' futures needs more than a thread's usual stack, in a debug build.
pub const STACK: usize = 16 << 20;

#[derive(Default)]
pub struct Heartbeat(Mutex<RunStatus>);

#[derive(Clone, Copy, Default)]
struct RunStatus {
    clock: Option<Instant>,
    moment: Moment,
    in_operator: bool,
    /// The run itself is being polled, and not some task that was spawned.
    in_run: bool,
    /// A sandboxed program is running. The sandbox tells whether that hangs, by the processor time that it uses.
    in_sandbox: bool,
    /// It waits for an image, which has time limits of its own.
    in_download: bool,
    /// How often the operator has been polled since the clock last moved.
    operator_turns: u32,
    #[cfg(target_os = "linux")]
    thread: Option<rustix::process::Pid>,
}

impl RunStatus {
    /// How long the thread has waited for a processor, in all. It is zero where the system does not tell.
    fn time_queued(&self) -> Duration {
        #[cfg(target_os = "linux")]
        let nanoseconds = self.thread.and_then(|thread| {
            let figures = std::fs::read_to_string(format!("/proc/self/task/{}/schedstat", thread.as_raw_nonzero()));
            figures.ok()?.split_whitespace().nth(1)?.parse().ok()
        });
        #[cfg(not(target_os = "linux"))]
        let nanoseconds = None;
        Duration::from_nanos(nanoseconds.unwrap_or_default())
    }
}

/// For how long simulated time has stood still. A run that a busy machine starves is not to blame for that.
#[derive(Default)]
struct StallTimer {
    looks: u32,
    first_queued: Option<Duration>,
}

impl StallTimer {
    /// Counts one more look.
    fn has_lasted(&mut self, queued: Duration) -> bool {
        self.looks += 1;
        let starved = queued.saturating_sub(*self.first_queued.get_or_insert(queued));
        LOOK_INTERVAL * self.looks >= LOOK_INTERVAL * PATIENT_LOOKS + starved
    }
}

impl Heartbeat {
    pub async fn of_the_run<T>(&self, run: impl Future<Output = T>) -> T {
        let mut run = pin!(run);
        poll_fn(|context| {
            let clock = Some(Instant::now());
            let mut status = self.0.lock();
            if status.clock != clock {
                (status.clock, status.moment, status.operator_turns) = (clock, Moment::now(), 0);
            }
            status.in_run = true;
            drop(status);
            let poll = run.as_mut().poll(context);
            self.0.lock().in_run = false;
            poll
        })
        .await
    }

    pub fn of_the_sandbox<T>(&self, run: impl FnOnce() -> T) -> T {
        self.0.lock().in_sandbox = true;
        let outcome = run();
        self.0.lock().in_sandbox = false;
        outcome
    }

    pub fn of_a_download<T>(&self, wait: impl FnOnce() -> T) -> T {
        self.0.lock().in_download = true;
        let outcome = wait();
        self.0.lock().in_download = false;
        outcome
    }

    pub async fn of_the_operator<T>(&self, controllers: impl Future<Output = T>) -> T {
        let mut controllers = pin!(controllers);
        poll_fn(|context| {
            self.0.lock().in_operator = true;
            let poll = controllers.as_mut().poll(context);
            let mut status = self.0.lock();
            (status.in_operator, status.operator_turns) = (false, status.operator_turns.saturating_add(1));
            poll
        })
        .await
    }

    /// Lowers its thread's priority, so that it takes little from the runs that follow.
    fn leave_behind(&self) {
        #[cfg(target_os = "linux")]
        self.0.lock().thread.into_iter().for_each(|thread| _ = rustix::process::setpriority_process(Some(thread), 19));
    }
}

pub enum Watched<T> {
    Finished(T),
    Interrupted,
    Hung { by_the_operator: bool, in_a_task: bool, at: Moment },
}

/// Does `work` on a new thread. No thread can be stopped from outside, so one that hangs is left behind.
pub fn keep<T: Send + 'static>(
    interrupt: &CancellationToken,
    work: impl FnOnce(Arc<Heartbeat>) -> T + Send + 'static,
) -> io::Result<Watched<T>> {
    let (heartbeat, (sender, outcome)) = (Arc::<Heartbeat>::default(), mpsc::channel());
    let own = heartbeat.clone();
    std::thread::Builder::new().name(THREAD_NAME.into()).stack_size(STACK).spawn(move || {
        #[cfg(target_os = "linux")]
        {
            own.0.lock().thread = Some(rustix::thread::gettid());
        }
        sender.send(work(own))
    })?;
    let (mut last, mut stall, mut looks) = (None, StallTimer::default(), 0_u32);
    loop {
        looks = looks.wrapping_add(1);
        match outcome.recv_timeout(LOOK_INTERVAL) {
            Ok(value) => return Ok(Watched::Finished(value)),
            Err(RecvTimeoutError::Disconnected) => return Err(io::Error::other("the run's thread died")),
            Err(RecvTimeoutError::Timeout) if interrupt.is_cancelled() => {
                if outcome.recv_timeout(TO_CLEAR_UP).is_err() {
                    heartbeat.leave_behind();
                }
                return Ok(Watched::Interrupted);
            }
            Err(RecvTimeoutError::Timeout) => {}
        }
        let status = *heartbeat.0.lock();
        if std::mem::replace(&mut last, status.clock) != status.clock || status.in_download {
            stall = StallTimer::default();
        } else if (!status.in_sandbox || looks % SANDBOX_LENIENCE == 0) && stall.has_lasted(status.time_queued()) {
            heartbeat.leave_behind();
            let by_the_operator = status.in_operator || status.operator_turns > PATIENT_LOOKS * 10;
            return Ok(Watched::Hung { by_the_operator, in_a_task: !status.in_run, at: status.moment });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_spent_waiting_for_a_processor_is_no_hang() {
        let looks_until_hung = |queued_a_look: Duration| {
            let mut stall = StallTimer::default();
            (1..=100 * PATIENT_LOOKS).find(|look| stall.has_lasted(Duration::from_secs(7) + queued_a_look * *look))
        };
        assert_eq!(looks_until_hung(Duration::ZERO), Some(PATIENT_LOOKS));
        assert_eq!(looks_until_hung(LOOK_INTERVAL / 2), Some(2 * PATIENT_LOOKS - 1));
        assert_eq!(looks_until_hung(LOOK_INTERVAL), None);
    }
}
