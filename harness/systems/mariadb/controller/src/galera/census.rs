//! How many members the StatefulSet should have, where the resource asks for fewer than there have been.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Pod;
use shakedown_ports::controller::{is_terminating, name_of};

use super::{
    Reports,
    recovery::{self, Recovery, Wait},
};
use crate::{
    Controller,
    error::Result,
    guards::MemberCounts,
    objects::{member_name, ordinal_of, span_of},
    port::Role,
    resource::MariaDb,
};

impl Controller {
    pub(crate) async fn members_to_run(&self, resource: &MariaDb) -> Result<u16> {
        let wanted = resource.spec.replicas;
        let pods = span_of(self.pods.list().iter().map(AsRef::as_ref));
        if self.guards.iter().all(|(_, guard)| guard.sizing().is_none())
            || (self.with_pvcs().max(pods) <= wanted && !resource.conditions().has_outage())
        {
            return Ok(wanted);
        }
        let pods = self.live_pods().await?;
        Ok(self.members_needed(
            resource,
            &pods,
            &self.ask(pods.iter().map(Arc::as_ref).filter(|pod| !is_terminating(*pod))).await,
        ))
    }

    fn with_pvcs(&self) -> u16 {
        span_of(self.pvcs.list().iter().map(AsRef::as_ref))
    }

    pub(super) fn members_needed(&self, resource: &MariaDb, pods: &[Arc<Pod>], reports: &Reports) -> u16 {
        let wanted = resource.spec.replicas;
        let staying = || pods.iter().map(Arc::as_ref).filter(|pod| !is_terminating(*pod));
        let synced =
            staying().filter(|pod| reports.get(name_of(*pod)).is_some_and(|status| status.role == Role::Synced));
        let running = span_of(staying());
        let is_not_enough = match recovery::plan(reports, running.max(wanted), resource.last_bootstrap()) {
            Recovery::Bootstrap { seen, .. } => seen.position.is_none(),
            plan => plan == Recovery::Wait(Wait::Absentees),
        };
        // Retired members with no PVCs come back blank, which shows a recovery that they hold nothing.
        let sizes = reports.values().filter_map(|status| u16::try_from(status.membership?.size).ok());
        let remembered = sizes.max().unwrap_or(0);
        let counts = MemberCounts {
            wanted,
            running,
            with_pvcs: if resource.spec.storage.is_ephemeral() { remembered } else { self.with_pvcs() },
            first_synced: synced.filter_map(|pod| ordinal_of(name_of(pod))).min(),
            awaits_retired: is_not_enough
                && resource.conditions().has_outage()
                && (0..wanted).all(|ordinal| reports.contains_key(&member_name(ordinal))),
        };
        self.guards.first(|guard| Some(guard.sizing()?(&counts)).filter(|members| *members != wanted)).unwrap_or(wanted)
    }
}
