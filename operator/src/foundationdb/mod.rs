//! The FoundationDB routine: restarts processes whose command line or version is outdated, and does the
//! upkeep that this relies on. It re-creates the behaviour of `FoundationDB/fdb-kubernetes-operator`.

mod bounce;
mod counts;
mod error;
mod guards;
mod locks;
mod objects;
mod pass;
mod report;
mod resource;
mod settings;
mod status;
#[cfg(test)]
mod tests;
mod upkeep;

use std::{sync::Arc, time::Duration};

pub(crate) use guards::names as guard_names;
use k8s_openapi::{
    api::core::v1::Pod, apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition,
};
use kube::{CustomResourceExt, runtime::watcher::Config};
use shakedown_ports::{Environment, Timestamp, Timings, foundationdb::FoundationDb};

use self::{guards::Guards, resource::FoundationDbCluster};
use crate::{
    Policy,
    runtime::{Cache, Waker, run_passes},
};

/// The longest time between two passes. A database's troubles raise no event in Kubernetes.
pub const PASS_INTERVAL: Duration = Duration::from_secs(10);

/// The time of day as the operator's own machine has it.
pub type WallClock = Arc<dyn Fn() -> Timestamp + Send + Sync>;

/// The definition of the `FoundationDBCluster` resource.
pub fn definition() -> CustomResourceDefinition {
    FoundationDbCluster::crd()
}

/// What one operator looks after.
pub struct Assignment {
    /// Its resource's namespace.
    pub namespace: String,
    /// Its resource's name.
    pub name: String,
    /// The database, which other operators may share.
    pub database: Arc<dyn FoundationDb>,
    /// What it dates locks and conditions by.
    pub wall_clock: WallClock,
}

/// One operator.
pub struct Routine {
    env: Environment,
    job: Assignment,
    options: settings::Options,
    guards: Guards,
    clusters: Cache<FoundationDbCluster>,
    pods: Cache<Pod>,
}

impl Routine {
    /// The operator for one resource.
    pub fn new(env: Environment, job: Assignment, timings: Timings, policy: &Policy) -> Self {
        let (clusters, pods) = (Cache::new(env.seed.child("clusters")), Cache::new(env.seed.child("pods")));
        Self { env, job, options: settings::Options::under(timings), guards: Guards::of(policy), clusters, pods }
    }

    /// Runs until dropped.
    pub async fn run(self) {
        let (waker, name) = (Waker::default(), &self.job.name);
        let own_cluster = Config::default().fields(&format!("metadata.name={name}"));
        let own_pods = Config::default().labels(&format!("{}={name}", objects::CLUSTER_LABEL));
        let passes = async {
            self.pods.filled().await;
            run_passes(&waker, || self.pass()).await
        };
        let clusters = self.clusters.follow(self.api(), own_cluster, || waker.wake());
        futures::join!(clusters, self.pods.follow(self.api(), own_pods, || {}), passes);
    }
}
