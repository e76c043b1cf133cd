//! Keeps the operator under test running, and stands between it and the API server.

mod access;
mod api_faults;
mod api_path;
mod breakpoint;
mod deletion;
mod deployment;
mod exits;
mod host;
mod impact;
mod in_cluster;
mod interceptor;
mod journal;
mod program;
pub(super) mod replica;
mod stale_cache;
mod start;
mod supervisor;

use std::{
    collections::BTreeMap,
    future::{pending, poll_fn},
    pin::pin,
    sync::{Arc, OnceLock},
    task::Poll,
    time::Duration,
};

pub use access::{IMPERSONATE_USER, doubt_guess, note_grants};
pub use breakpoint::{Breakpoint, Hold};
pub use deployment::serve_webhooks;
use futures::task::AtomicWaker;
pub use in_cluster::open_gate;
use k8s_openapi::api::core::v1::Pod;
use parking_lot::Mutex;
use replica::Replica;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use shakedown_core::{
    error::{Alarm, Error},
    fault::{Failure, Lag, Lifecycle, OperatorControl, Rule},
    kubernetes::{CallFilter, ObjectKind, PodUid},
    moment::Moment,
};
use shakedown_ports::NodeName;
pub use supervisor::supervise;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::name_rules::NameRules;

#[derive(Default)]
pub struct Operator {
    state: Mutex<State>,
    released: Notify,
    thawed: AtomicWaker,
    /// For the tasks that it has spawned.
    resumed: Notify,
    /// The command that a step has replaced the scenario's with.
    pub upgrade: Mutex<Option<Vec<String>>>,
    pub impacts: impact::OperatorImpacts,
    pub stale_cache: stale_cache::StaleCache,
    pub api_faults: api_faults::ApiFaults,
    /// Its pods, if it runs in any, from when they first run until they have gone.
    pub(super) replicas: Mutex<BTreeMap<PodUid, Arc<Replica>>>,
    /// On a real cluster, how those reach the API server.
    gate: OnceLock<in_cluster::OpenGate>,
    blocked_webhooks: NameRules,
    access: access::AccessLog,
    /// The harness failed while it handled one of the operator's calls.
    failure: Alarm,
    pub(super) breakpoints: breakpoint::Breakpoints,
}

#[derive(Default)]
struct State {
    /// How many faults keep it down.
    holds: usize,
    /// How many keep it frozen.
    pauses: usize,
    /// Any part that is in no pod does.
    running: bool,
    /// Cancelled when the present start is over.
    life: CancellationToken,
    /// Cancelled to ask the present start to end, if it listens for that.
    shutdown: CancellationToken,
    listens_for_shutdown: bool,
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
    /// Ends the run with a failure of the harness, and so never returns.
    async fn fail<T>(&self, error: Error) -> T {
        self.failure.raise(error);
        pending().await
    }

    /// A fault that holds one pod's copy goes on holding it when its container starts again.
    fn replica_of(&self, pod: &Arc<Pod>, node: &NodeName, may_lead: bool) -> Arc<Replica> {
        let state = self.state.lock();
        let new = || Replica::new(pod.clone(), node.clone(), may_lead, state.holds, state.pauses).into();
        self.replicas.lock().entry(PodUid::of(pod)).or_insert_with(new).clone()
    }

    async fn awake(&self) {
        while self.state.lock().pauses > 0 {
            self.resumed.notified().await;
        }
    }

    /// Gives its `life` and its `shutdown`.
    async fn next_life(&self, running: bool) -> (CancellationToken, CancellationToken) {
        while self.state.lock().holds > 0 {
            self.released.notified().await;
        }
        let mut state = self.state.lock();
        *state = State { running, pauses: state.pauses, ..State::default() };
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

impl Lifecycle for Operator {
    fn hold_down(&self) {
        self.replicas.lock().values().for_each(|replica| replica.hold_down());
        let mut state = self.state.lock();
        state.holds += 1;
        state.life.cancel();
        state.signal(Signal::KILL);
    }

    fn let_up(&self) {
        self.replicas.lock().values().for_each(|replica| replica.let_up());
        self.state.lock().holds -= 1;
        self.released.notify_one();
    }

    fn pause(&self) {
        self.replicas.lock().values().for_each(|replica| replica.pause());
        let mut state = self.state.lock();
        state.pauses += 1;
        state.signal(Signal::STOP);
    }

    fn resume(&self) {
        self.replicas.lock().values().for_each(|replica| replica.resume());
        let mut state = self.state.lock();
        state.pauses -= 1;
        if state.pauses == 0 {
            state.signal(Signal::CONT);
        }
        self.thawed.wake();
        self.resumed.notify_waiters();
    }

    fn is_running(&self) -> bool {
        self.state.lock().running || self.replicas.lock().values().any(|replica| replica.is_running())
    }
}

impl OperatorControl for Operator {
    fn retire(&self, upgrade: Option<&[String]>) {
        if let Some(command) = upgrade {
            *self.upgrade.lock() = Some(command.into());
        }
        self.replicas.lock().values().for_each(|replica| replica.retire());
        let mut state = self.state.lock();
        state.holds += 1;
        if state.listens_for_shutdown { state.shutdown.cancel() } else { state.life.cancel() }
    }

    fn copy_in(&self, pod: &Pod) -> Option<Arc<dyn Lifecycle>> {
        Some(self.replicas.lock().get(&PodUid::of(pod))?.clone())
    }

    fn block_webhooks(&self, pattern: &str) -> Rule {
        self.blocked_webhooks.add(pattern)
    }

    fn was_hindered_since(&self, since: Moment) -> bool {
        self.impacts.any_since(since)
    }

    fn fail_calls(&self, calls: CallFilter, occurrence: Option<u32>, failure: Failure) -> Rule {
        self.api_faults.fail(calls, occurrence, failure)
    }

    fn lag_watches(&self, kind: ObjectKind, lag: Lag) -> Rule {
        self.api_faults.lag(kind, lag)
    }

    fn rewind_cache(&self, by: Duration) {
        self.stale_cache.rewind(by);
    }
}
