//! The cluster that a scenario runs on.

use std::{collections::BTreeMap, sync::Arc};

use super::Scenario;
use crate::{
    backend::Backend,
    error::Result,
    fault::{Cluster, FaultCounts},
    history::Recorder,
};

/// Makes the clusters for the runs of one command.
#[async_trait::async_trait(?Send)]
pub trait Provider: Send + Sync {
    /// The cluster as the scenario expects to find it.
    async fn provide(&self, scenario: &Scenario, recorder: &Recorder) -> Result<Arc<dyn Backend>>;
    /// Lets go of a cluster that cannot serve another run. Tells how to look at one that is kept.
    fn after_run(&self, recorder: &Recorder) -> Result<Option<String>>;
    /// Needs every run's runtime to have gone, and with it every child process that could still be building.
    fn close(&self, recorder: &Recorder) -> Result<Option<String>>;
}

impl Scenario {
    /// Makes its systems on the back end. Nothing is installed yet.
    pub fn cluster(&self, backend: Arc<dyn Backend>, recorder: Recorder) -> Result<Cluster> {
        let mut systems = BTreeMap::new();
        for (name, spec) in self.systems.iter() {
            systems.insert(name.clone(), spec.build(name.clone(), self.timings, backend.clone())?);
        }
        let stated = self.has_unmanaged_objects().then_some(self.operator.reconcile_interval.0);
        let intervals = systems.values().map(|system| system.reconcile_interval()).chain(stated);
        Ok(Cluster {
            reconcile_interval: intervals.max().unwrap_or_default(),
            systems,
            backend,
            recorder,
            seed: self.seed,
            operator_deployments: self
                .operator_deployments()
                .into_iter()
                .map(|one| (one.namespace, one.name))
                .collect(),
            leader: Default::default(),
            fault_lock: Default::default(),
            users: Default::default(),
            duration: self.duration.0,
            end: Default::default(),
            specs: self.systems.clone(),
            in_force: FaultCounts::with_workers(self.nodes).into(),
        })
    }
}
