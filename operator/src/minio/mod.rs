//! The MinIO routine: scales up a distributed store, migrates a single server into it, and keeps its
//! pods spread over the nodes. It re-creates the behaviour of `replicatedhq/ekco`.

mod error;
#[cfg(test)]
mod fixtures;
mod guards;
mod heal;
mod migrate;
mod nodes;
mod objects;
pub(crate) mod outcomes;
mod pass;
pub mod rebalance;
mod repair;
mod scale;
mod stuck;
mod unformatted;

use std::{sync::Arc, time::Duration};

pub use guards::Guards;
pub(crate) use guards::names as guard_names;
use parking_lot::Mutex;
use shakedown_ports::{
    Decision, Environment, Reader, Timings,
    minio::{DriveState, Minio},
    when_woken,
};
use tokio::time::{Instant, sleep_until};

use crate::Policy;

/// How often a pass starts, under real timings.
pub const PASS_INTERVAL: Duration = Duration::from_secs(60);
/// How long a pod may be unschedulable, or a node unreachable, under real timings.
const PATIENCE: Duration = Duration::from_secs(300);

/// The routine for one namespace. A pass reads afresh all that it decides on, but for how the last found the drives.
pub struct Routine {
    env: Environment,
    minio: Arc<dyn Minio>,
    namespace: String,
    timings: Timings,
    guards: Guards,
    reader: Reader,
    drives_seen: Mutex<Vec<DriveState>>,
}

impl Routine {
    /// The routine for the MinIO in `namespace`.
    pub fn new(env: Environment, minio: Arc<dyn Minio>, namespace: &str, timings: Timings, policy: &Policy) -> Self {
        Self {
            env,
            minio,
            namespace: namespace.into(),
            timings,
            guards: Guards::of(policy),
            reader: Reader::default(),
            drives_seen: Mutex::default(),
        }
    }

    /// Runs until dropped.
    pub async fn run(self) {
        let passes = self.every_interval("pass", || self.pass());
        let sweeps = self.every_interval(stuck::TOPIC, || self.clear_stuck_pods());
        futures::join!(when_woken(passes), when_woken(sweeps));
    }

    /// A start that falls due while the last is still running is skipped.
    async fn every_interval<F: Future<Output = error::Result<()>>>(&self, topic: &'static str, work: impl Fn() -> F) {
        let mut next = Instant::now();
        loop {
            self.note(
                topic,
                work().await.map_or_else(|error| Decision::Failed(error.to_string()), |()| Decision::Rest),
            );
            while next <= Instant::now() {
                next += self.timings.routine_wait(PASS_INTERVAL);
            }
            sleep_until(next).await;
        }
    }

    fn note(&self, topic: &'static str, decision: Decision) {
        tracing::debug!(namespace = self.namespace, topic, ?decision);
        self.env.journal.note(topic, decision);
    }
}
