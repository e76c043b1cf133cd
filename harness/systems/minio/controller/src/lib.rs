//! The MinIO controller: scales up a distributed store, migrates a single server into it, and keeps its
//! pods spread over the nodes. It re-creates the behaviour of `replicatedhq/ekco`.

#![allow(missing_docs, reason = "only what the `shakedown` crate exports is promised to users")]

mod error;
#[cfg(test)]
mod fixtures;
mod guards;
mod heal;
mod migrate;
mod nodes;
mod objects;
mod outcomes;
pub mod port;
pub mod rebalance;
mod reconcile;
mod repair;
mod scale;
mod stuck;
mod unformatted;

use std::{sync::Arc, time::Duration};

pub use guards::Guards;
use parking_lot::Mutex;
use port::{DriveState, Minio};
use shakedown_ports::{ControllerInfo, Decision, Environment, Policy, Reader, Timings, when_woken};
use tokio::time::{Instant, sleep_until};

/// How often a reconcile starts, under real timings.
pub const RECONCILE_INTERVAL: Duration = Duration::from_secs(60);
/// How long a pod may be unschedulable, or a node unreachable, under real timings.
const PATIENCE: Duration = Duration::from_secs(300);

/// The controller for one namespace. A reconcile reads afresh all that it decides on, but for how the last found the drives.
pub struct Controller {
    env: Environment,
    minio: Arc<dyn Minio>,
    namespace: String,
    timings: Timings,
    guards: Guards,
    reader: Reader,
    drives_seen: Mutex<Vec<DriveState>>,
}

impl Controller {
    /// The controller for the MinIO in `namespace`.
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
        let reconciles = self.every_interval("reconcile", || self.reconcile());
        let sweeps = self.every_interval(stuck::TOPIC, || self.clear_stuck_pods());
        futures::join!(when_woken(reconciles), when_woken(sweeps));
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
                next += self.timings.controller_wait(RECONCILE_INTERVAL);
            }
            sleep_until(next).await;
        }
    }

    fn act(&self, topic: &'static str, what: impl Into<String>) {
        self.note(topic, Decision::Act(what.into()));
    }

    fn note(&self, topic: &'static str, decision: Decision) {
        tracing::debug!(namespace = self.namespace, topic, ?decision);
        self.env.journal.note(topic, decision);
    }
}

pub fn info() -> ControllerInfo {
    ControllerInfo { name: "minio", guards: guards::names().collect(), outcomes: outcomes::ALL }
}
