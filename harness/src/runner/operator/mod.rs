//! Keeps the operator under test running, and stands between it and the API server.

mod call;
mod journal;
mod tap;
mod tripwire;

use std::{future::pending, panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures::{FutureExt, future::select_all};
use parking_lot::Mutex;
use shakedown_operator::Policy;
use shakedown_ports::Environment;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
pub use tripwire::{Hold, Tripwire};

use super::Stage;
use crate::{
    error::{Alarm, Error, panic_message},
    history::{Lane, Moment, Stop},
};

/// As a kubelet would wait before it restarts a container.
const RESTART_DELAY: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Operator {
    state: Mutex<State>,
    released: Notify,
    /// The harness failed while it handled one of the operator's calls.
    failure: Alarm,
    pub(super) tripwires: tripwire::Tripwires,
}

#[derive(Default)]
struct State {
    /// How many faults keep it down.
    holds: usize,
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

    pub fn is_running(&self) -> bool {
        self.state.lock().running
    }

    async fn next_life(&self) -> CancellationToken {
        while self.state.lock().holds > 0 {
            self.released.notified().await;
        }
        let life = CancellationToken::new();
        *self.state.lock() = State { holds: 0, running: true, life: life.clone() };
        life
    }
}

/// Starts the operator, and again whenever it has ended. Returns only if the harness fails.
pub async fn supervise(stage: &Arc<Stage>, policy: &Policy) -> Error {
    let starts = async {
        for start in 1.. {
            let life = stage.operator.next_life().await;
            let _fence = life.clone().drop_guard();
            stage.recorder.tell(Lane::Operator, if start == 1 { "starts" } else { "starts again" }.into());
            let ended = tokio::select! {
                biased;
                () = life.cancelled() => None,
                outcome = AssertUnwindSafe(live(stage, policy, start, &life)).catch_unwind() => Some(outcome),
            };
            life.cancel();
            stage.operator.state.lock().running = false;
            if let Some(outcome) = ended {
                let panic = outcome.err().map(|panic| panic_message(&*panic));
                stage
                    .recorder
                    .tell(Lane::Operator, panic.as_ref().map_or("returns".into(), |text| format!("panics: {text}")));
                stage.recorder.with(|history| history.stops.push(Stop { at: Moment::now(), panic }));
                tokio::time::sleep(RESTART_DELAY).await;
            }
        }
        pending().await
    };
    tokio::select! {
        biased;
        error = stage.operator.failure.raised() => error,
        error = starts => error,
    }
}

/// One process holds every system's routine, so they end together.
async fn live(stage: &Arc<Stage>, policy: &Policy, start: u64, life: &CancellationToken) {
    let client = tap::client(stage.clone(), life.clone());
    let routines = stage.systems.iter().map(|(name, system)| {
        let env = Environment {
            client: client.clone(),
            clock: stage.backend.clock(),
            seed: stage.seed.child(&format!("operator/{name}/{start}")),
            journal: Arc::new(journal::Notes::new(stage, name)),
        };
        system.operate(env, policy)
    });
    select_all(routines.chain([pending().boxed()])).await;
}
