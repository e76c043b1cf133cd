//! Decides the steps of a migration.

use std::sync::Arc;

use k8s_openapi::api::core::v1::{Pod, Service};
use shakedown_ports::GuardName;

use crate::outcomes;

#[derive(Clone, Debug)]
pub struct Snapshot {
    /// The new store passes the cluster check.
    pub healthy: bool,
    /// The Service that clients use.
    pub service: Option<Service>,
    /// The old store's pods.
    pub sources: Vec<Arc<Pod>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Step {
    #[error("disable the clients' Service")]
    DisableService,
    #[error("restart the old store, to close its clients' connections")]
    RestartSource,
    #[error("copy every object to the new store")]
    Copy,
    #[error("remove from the new store what the old one no longer has")]
    Prune,
    #[error("point the clients' Service at the new store")]
    CutOver,
    #[error("delete the old Deployment")]
    DeleteDeployment,
    #[error("delete the old PVC")]
    DeletePvc,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Plan {
    /// The first failure ends the reconcile, and undoes nothing.
    Steps(Vec<Step>),
    Wait(&'static str),
}

/// A guard that adds steps to a migration, drops some, or puts it off.
pub trait MigrationGuard: Sync {
    fn amend(&self, snapshot: &Snapshot, steps: Vec<Step>) -> Plan;
}

pub fn plan(snapshot: &Snapshot, guards: &[(GuardName, &dyn MigrationGuard)]) -> Plan {
    if !snapshot.healthy {
        outcomes::MIGRATION_WAITS.reach();
        return Plan::Wait("the new store is not healthy");
    }
    outcomes::MIGRATE.reach();
    let disable = snapshot.service.as_ref().map(|_| Step::DisableService);
    let steps =
        disable.into_iter().chain([Step::Copy, Step::CutOver, Step::DeleteDeployment, Step::DeletePvc]).collect();
    guards.iter().fold(Plan::Steps(steps), |plan, (name, guard)| {
        let Plan::Steps(steps) = &plan else { return plan };
        let amended = guard.amend(snapshot, steps.clone());
        if amended != plan {
            name.acted();
        }
        amended
    })
}

#[cfg(test)]
mod tests {
    use super::{Step::*, *};
    use crate::{fixtures::pod, guards::Guards, objects::Routing};
    use shakedown_ports::PolicyName::{self, Hardened, Upstream};

    fn snapshot(routing: Routing) -> Snapshot {
        let mut service = Service::default();
        service.spec.get_or_insert_default().selector = Some(routing.selector());
        Snapshot { healthy: true, service: Some(service), sources: vec![pod(0, 1).into()] }
    }

    fn under(policy: PolicyName, snapshot: &Snapshot) -> Plan {
        plan(snapshot, &Guards::of(&policy.into()).migration)
    }

    #[test]
    fn upstream_starts_from_the_beginning_wherever_the_service_points() {
        for routing in [Routing::Old, Routing::Nowhere, Routing::New] {
            assert_eq!(
                under(Upstream, &snapshot(routing)),
                Plan::Steps(vec![DisableService, Copy, CutOver, DeleteDeployment, DeletePvc])
            );
        }
    }

    #[test]
    fn a_missing_service_is_not_disabled() {
        let snapshot = Snapshot { service: None, ..snapshot(Routing::Old) };
        assert_eq!(under(Upstream, &snapshot), Plan::Steps(vec![Copy, CutOver, DeleteDeployment, DeletePvc]));
    }

    #[test]
    fn nothing_changes_while_the_new_store_is_unhealthy() {
        for policy in [Upstream, Hardened] {
            assert!(matches!(under(policy, &Snapshot { healthy: false, ..snapshot(Routing::Old) }), Plan::Wait(_)));
        }
    }

    #[test]
    fn hardened_fences_the_old_store_and_mirrors_its_deletes() {
        let steps = vec![DisableService, RestartSource, Copy, Prune, CutOver, DeleteDeployment, DeletePvc];
        assert_eq!(under(Hardened, &snapshot(Routing::Old)), Plan::Steps(steps));
    }

    #[test]
    fn hardened_only_cleans_up_after_a_cut_over_even_with_the_old_store_gone() {
        let snapshot = Snapshot { sources: vec![], ..snapshot(Routing::New) };
        assert_eq!(under(Hardened, &snapshot), Plan::Steps(vec![DeleteDeployment, DeletePvc]));
    }

    #[test]
    fn hardened_does_not_begin_without_a_serving_source() {
        assert!(matches!(under(Hardened, &Snapshot { sources: vec![], ..snapshot(Routing::Old) }), Plan::Wait(_)));
    }
}
