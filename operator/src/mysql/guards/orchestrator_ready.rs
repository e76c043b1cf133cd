//! Only the first Orchestrator is asked for the primary. While it is down each pass fails, and the
//! growing back-off then holds up every stage for minutes after it has returned.

use crate::mysql::{
    objects::Component,
    resources::ComponentState,
    update::{Snapshot, Stop, UpdateGuard},
};

pub struct OrchestratorReady;

impl UpdateGuard for OrchestratorReady {
    fn vet_cluster(&self, snapshot: &Snapshot) -> Result<(), Stop> {
        let state = snapshot.cluster.status.unwrap_or_default().orchestrator.state;
        let is_down = Component::Orchestrator.is_enabled(&snapshot.cluster) && state != ComponentState::Ready;
        if is_down { Err(Stop::Wait("Orchestrator is not ready".into())) } else { Ok(()) }
    }
}
