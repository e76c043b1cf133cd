//! What all parts of a run share.

use std::{ops::Deref, sync::Arc};

use parking_lot::Mutex;
use shakedown_core::{
    backend::Backend,
    error::Result,
    fault::Cluster,
    history::Recorder,
    scenario::{Manifest, PodStandIn, Scenario, ScenarioContext},
};
use shakedown_sim::Simulator;
use tokio_util::sync::CancellationToken;

use super::{
    effects::{Provenance, Readings},
    operator::Operator,
    watchdog::Heartbeat,
};
use crate::sim::{Sim, containers::Containers, simulator};

pub struct RunContext {
    cluster: Cluster,
    pub operator: Operator,
    /// The scenario has an operator apart from its systems' controllers.
    pub has_external_operator: bool,
    pub context: Arc<ScenarioContext>,
    pub has_operator: bool,
    pub stand_ins: Vec<PodStandIn>,
    pub provenance: Provenance,
    pub readings: Readings,
    /// Those that could not be applied before the operator started.
    pub(super) late_manifests: Mutex<Vec<Manifest>>,
    pub(super) heartbeat: Arc<Heartbeat>,
    /// Cancelled once simulated time has stopped for good.
    pub(super) frozen: CancellationToken,
}

impl RunContext {
    pub fn new(
        scenario: &Scenario,
        backend: Arc<dyn Backend>,
        recorder: Recorder,
        heartbeat: Arc<Heartbeat>,
    ) -> Result<Self> {
        Ok(Self {
            cluster: scenario.cluster(backend, recorder)?,
            operator: Operator::default(),
            has_external_operator: scenario.external_operator().is_some(),
            context: scenario.context.clone(),
            has_operator: scenario.external_operator().is_some() || scenario.has_controllers(),
            stand_ins: scenario.pods.clone(),
            provenance: Provenance::default(),
            readings: Readings::default(),
            late_manifests: Mutex::default(),
            heartbeat,
            frozen: CancellationToken::new(),
        })
    }

    /// Those that run for real in the simulator, if the scenario has any.
    pub(super) fn containers(&self) -> Option<Arc<Containers>> {
        Some(self.backend.downcast::<Sim>().ok()?.containers.clone()).filter(|all| all.are_asked_for())
    }

    pub(super) fn is_frozen(&self) -> bool {
        self.frozen.is_cancelled()
    }

    /// For what does not run on kind.
    pub fn simulator(&self) -> Result<Arc<Simulator>> {
        simulator(&self.backend)
    }
}

impl Deref for RunContext {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.cluster
    }
}
