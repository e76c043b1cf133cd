//! Keeps the operator under test running, and stands between it and the API server.

mod call;
mod deletion;
mod hindrance;
mod host;
mod journal;
mod past;
mod program;
mod start;
mod supervisor;
mod tampering;
mod tap;
mod tripwire;

use std::{future::poll_fn, pin::pin, task::Poll};

use futures::task::AtomicWaker;
pub use hindrance::Hindrance;
pub use host::Host;
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
pub use supervisor::supervise;
pub use tampering::{Failure, Lag, Rule};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
pub use tripwire::{Hold, Tripwire};

use crate::error::Alarm;

#[derive(Default)]
pub struct Operator {
    state: Mutex<State>,
    released: Notify,
    thawed: AtomicWaker,
    /// For the tasks that it has spawned.
    resumed: Notify,
    /// The command that a step has replaced the scenario's with.
    pub upgrade: Mutex<Option<Vec<String>>>,
    pub hindrances: hindrance::Hindrances,
    pub past: past::Past,
    pub tampering: tampering::Tampering,
    /// The harness failed while it handled one of the operator's calls.
    failure: Alarm,
    pub(super) tripwires: tripwire::Tripwires,
}

#[derive(Default)]
struct State {
    /// How many faults keep it down.
    holds: usize,
    /// How many keep it frozen.
    pauses: usize,
    running: bool,
    /// Cancelled when the present start is over.
    life: CancellationToken,
    /// Cancelled to ask the present start to end, if it listens for that.
    shutdown: CancellationToken,
    heeds_shutdown: bool,
    /// That of a program on the real clock. Its leader is no part of the program, and must stay awake to clear up.
    process_group: Option<Pid>,
}

impl State {
    fn signal(&self, signal: Signal) {
        if let Some(group) = self.process_group {
            _ = kill_process_group(group, signal);
            _ = kill_process(group, Signal::CONT);
        }
    }
}

impl Operator {
    /// Crashes it. None of its code runs after this, and none of its calls sets out.
    pub fn hold_down(&self) {
        let mut state = self.state.lock();
        state.holds += 1;
        state.life.cancel();
        state.signal(Signal::KILL);
    }

    /// Asks it to end, and keeps it down as [`Self::hold_down`] does.
    pub fn retire(&self) {
        let mut state = self.state.lock();
        state.holds += 1;
        if state.heeds_shutdown { state.shutdown.cancel() } else { state.life.cancel() }
    }

    fn heed_shutdown(&self) {
        self.state.lock().heeds_shutdown = true;
    }

    fn set_process_group(&self, group: Option<Pid>) {
        self.state.lock().process_group = group;
    }

    pub fn let_up(&self) {
        self.state.lock().holds -= 1;
        self.released.notify_one();
    }

    pub fn pause(&self) {
        let mut state = self.state.lock();
        state.pauses += 1;
        state.signal(Signal::STOP);
    }

    pub fn resume(&self) {
        let mut state = self.state.lock();
        state.pauses -= 1;
        if state.pauses == 0 {
            state.signal(Signal::CONT);
        }
        self.thawed.wake();
        self.resumed.notify_waiters();
    }

    async fn awake(&self) {
        while self.state.lock().pauses > 0 {
            self.resumed.notified().await;
        }
    }

    pub fn is_running(&self) -> bool {
        self.state.lock().running
    }

    /// Gives its `life` and its `shutdown`.
    async fn next_life(&self) -> (CancellationToken, CancellationToken) {
        while self.state.lock().holds > 0 {
            self.released.notified().await;
        }
        let mut state = self.state.lock();
        *state = State { running: true, pauses: state.pauses, ..State::default() };
        (state.life.clone(), state.shutdown.clone())
    }

    /// Does none of `work` while the operator is paused. Time passes for it all the same.
    async fn unless_paused<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        poll_fn(|context| {
            self.thawed.register(context.waker());
            if self.state.lock().pauses > 0 { Poll::Pending } else { work.as_mut().poll(context) }
        })
        .await
    }
}
