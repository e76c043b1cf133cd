//! Keeps the operator under test running, and stands between it and the API server.

mod call;
mod host;
mod journal;
mod tampering;
mod tap;
mod tripwire;

use std::{
    future::{pending, poll_fn},
    panic::AssertUnwindSafe,
    pin::pin,
    sync::Arc,
    task::Poll,
    time::Duration,
};

use futures::{FutureExt, StreamExt, future::BoxFuture, stream::FuturesUnordered, task::AtomicWaker};
pub use host::Host;
use parking_lot::Mutex;
use shakedown_operator::Policy;
pub use tampering::{Failure, Lag, Rule};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
pub use tripwire::{Hold, Tripwire};

use super::Stage;
use crate::{
    error::{Alarm, Error, panic_message},
    history::{Demise, Lane, Moment, Stop},
    systems::{System, SystemName},
};

/// As a kubelet would wait before it restarts a container.
const RESTART_DELAY: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Operator {
    state: Mutex<State>,
    released: Notify,
    thawed: AtomicWaker,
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
}

impl Operator {
    /// Crashes it. None of its code runs after this, and none of its calls sets out.
    pub fn hold_down(&self) {
        let mut state = self.state.lock();
        state.holds += 1;
        state.life.cancel();
    }

    pub fn let_up(&self) {
        self.state.lock().holds -= 1;
        self.released.notify_one();
    }

    pub fn pause(&self) {
        self.state.lock().pauses += 1;
    }

    pub fn resume(&self) {
        self.state.lock().pauses -= 1;
        self.thawed.wake();
    }

    pub fn is_running(&self) -> bool {
        self.state.lock().running
    }

    async fn next_life(&self) -> CancellationToken {
        while self.state.lock().holds > 0 {
            self.released.notified().await;
        }
        let life = CancellationToken::new();
        let mut state = self.state.lock();
        (state.running, state.life) = (true, life.clone());
        life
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

/// Starts the operator and its agents, and again whenever they have ended. Returns only if the harness
/// fails.
pub async fn supervise(stage: &Arc<Stage>, policy: &Policy) -> Error {
    let operator = &stage.operator;
    let starts = async {
        for start in 1.. {
            let life = operator.next_life().await;
            let _fence = life.clone().drop_guard();
            stage.recorder.tell(Lane::Operator, if start == 1 { "starts" } else { "starts again" }.into());
            let routines =
                operator.unless_paused(live(stage, policy, start, &life, |system, host| system.operate(host)));
            let ended = tokio::select! {
                biased;
                () = life.cancelled() => None,
                panic = routines => Some(panic),
            };
            life.cancel();
            operator.state.lock().running = false;
            if let Some(panic) = ended {
                mourn(stage, panic).await;
            }
        }
        pending().await
    };
    // They run in the systems' pods, so what befalls the operator does not touch them.
    let agents = async {
        for start in 1.. {
            let life = CancellationToken::new();
            let fence = life.clone().drop_guard();
            let panic = live(stage, policy, start, &life, |system, host| system.run_agents(host)).await;
            drop(fence);
            mourn(stage, panic).await;
        }
        pending().await
    };
    tokio::select! {
        biased;
        error = operator.failure.raised() => error,
        error = starts => error,
        error = agents => error,
    }
}

/// Runs every system's part, as one process would, until one ends. Gives its panic, if that is how.
async fn live(
    stage: &Arc<Stage>,
    policy: &Policy,
    start: u64,
    life: &CancellationToken,
    part: impl Fn(&dyn System, Host) -> BoxFuture<'static, ()>,
) -> Option<String> {
    let host = |system: &SystemName| Host {
        stage: stage.clone(),
        system: system.clone(),
        start,
        life: life.clone(),
        policy: policy.clone(),
    };
    let all = async {
        let parts = stage.systems.iter().map(|(name, system)| part(&**system, host(name)));
        parts.chain([pending().boxed()]).collect::<FuturesUnordered<_>>().next().await;
    };
    stage.pulse.of_the_operator(AssertUnwindSafe(all).catch_unwind()).await.err().map(|panic| panic_message(&*panic))
}

async fn mourn(stage: &Stage, panic: Option<String>) {
    stage.recorder.tell(Lane::Operator, panic.as_ref().map_or("returns".into(), |text| format!("panics: {text}")));
    let how = panic.map_or(Demise::Returned, Demise::Panicked);
    stage.recorder.with(|history| history.stops.push(Stop { at: Moment::now(), how }));
    tokio::time::sleep(RESTART_DELAY).await;
}
