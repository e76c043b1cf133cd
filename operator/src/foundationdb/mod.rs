//! The FoundationDB routine: restarts processes whose command line or version is outdated, and does the
//! upkeep that this relies on. It re-creates the behaviour of `FoundationDB/fdb-kubernetes-operator`.

#[doc(hidden)]
pub mod bounce;
mod counts;
mod error;
#[doc(hidden)]
pub mod guards;
mod locks;
mod objects;
pub(crate) mod outcomes;
mod pass;
#[doc(hidden)]
pub mod report;
#[doc(hidden)]
pub mod resource;
#[doc(hidden)]
pub mod settings;
mod status;
#[cfg(test)]
mod tests;
mod upkeep;

use std::{collections::BTreeSet, convert::Infallible, fmt::Debug, sync::Arc, time::Duration};

pub(crate) use guards::names as guard_names;
use k8s_openapi::{
    api::core::v1::Pod, apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition,
};
use kube::{Api, CustomResourceExt, Resource, runtime::watcher::Config};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use shakedown_ports::{Environment, Reader, Timestamp, Timings, foundationdb::FoundationDb};

use self::{guards::Guards, resource::FoundationDbCluster};
use crate::{
    Policy,
    runtime::{Cache, Waker, run_passes},
};

/// The time between two passes, unless the safety gate asks for more. A database's troubles raise no event in Kubernetes.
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
    stopwatch: Option<locks::Stopwatch>,
    reader: Reader,
}

impl Routine {
    /// The operator for one resource.
    pub fn new(env: Environment, job: Assignment, timings: Timings, policy: &Policy) -> Self {
        let (clusters, pods) = (Cache::new(env.seed.child("clusters")), Cache::new(env.seed.child("pods")));
        let (options, guards) = (settings::Options::under(timings), Guards::of(policy));
        let stopwatch = guards.lease_timer().map(locks::Stopwatch::new);
        Self { env, job, options, guards, clusters, pods, stopwatch, reader: Reader::default() }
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
        let clusters = follow(&self.clusters, self.api(), own_cluster, &waker);
        let pods = follow(&self.pods, self.api(), own_pods, &waker);
        futures::join!(clusters, pods, passes);
    }
}

/// As upstream, an object that comes, goes or has its spec changed asks for a pass, and a change of its
/// status does not.
async fn follow<K>(cache: &Cache<K>, api: Api<K>, config: Config, waker: &Waker) -> Infallible
where
    K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned + Send + Sync + 'static,
{
    let known = Mutex::new(BTreeSet::new());
    let compare = || {
        let present = cache.list().iter().map(|it| (it.meta().uid.clone(), it.meta().generation)).collect();
        let mut known = known.lock();
        if *known != present {
            *known = present;
            waker.wake();
        }
    };
    cache.follow(api, config, compare).await
}
