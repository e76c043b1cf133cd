//! Decides the update's next step.

use k8s_openapi::api::core::v1::Pod;

use super::{Snapshot, Stop};
use crate::kubernetes::name_of;
use crate::{
    GuardName,
    mysql::{
        objects::{Component, is_smart},
        resources::{BackupState, ComponentState},
    },
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action<'a> {
    Restart(&'a Pod),
    /// Make this pod's server the primary.
    HandOver(&'a Pod),
}

pub trait UpdateGuard: Sync {
    /// An outdated pod that can go whatever the state of the others.
    fn free_restart<'a>(&self, _snapshot: &'a Snapshot) -> Result<Option<&'a Pod>, Stop> {
        Ok(None)
    }

    /// Whether the cluster can spare a member now.
    fn vet_cluster(&self, _snapshot: &Snapshot) -> Result<(), Stop> {
        Ok(())
    }

    /// The last word on an action, which it may replace with another.
    fn amend<'a>(&self, _snapshot: &'a Snapshot, action: Action<'a>) -> Result<Action<'a>, Stop> {
        Ok(action)
    }
}

type Guards<'g> = &'g [(GuardName, &'static dyn UpdateGuard)];

fn signed(name: GuardName) -> impl Fn(Stop) -> Stop {
    move |stop| if let Stop::Wait(why) = stop { Stop::Wait(format!("{why} ({name})")) } else { stop }
}

pub fn plan<'a>(snapshot: &'a Snapshot, guards: Guards<'_>) -> Result<Action<'a>, Stop> {
    if !snapshot.pods.iter().any(|pod| snapshot.is_outdated(pod)) {
        return Err(Stop::Rest);
    }
    let free = guards.iter().find_map(|(_, guard)| guard.free_restart(snapshot).transpose()).transpose()?;
    let pod = match free {
        Some(pod) => pod,
        // Kubernetes rolls the pods itself.
        None if !is_smart(&snapshot.cluster) => return Err(Stop::Rest),
        None => {
            gates(snapshot)?;
            guards.iter().try_for_each(|(name, guard)| guard.vet_cluster(snapshot).map_err(signed(*name)))?;
            next_pod(snapshot)?
        }
    };
    guards
        .iter()
        .try_fold(Action::Restart(pod), |action, (name, guard)| guard.amend(snapshot, action).map_err(signed(*name)))
}

fn gates(snapshot: &Snapshot) -> Result<(), Stop> {
    let (cluster, wait) = (&snapshot.cluster, |why: &str| Err(Stop::Wait(why.into())));
    let status = cluster.status.unwrap_or_default();
    if Component::Haproxy.is_enabled(cluster) && status.haproxy.state != ComponentState::Ready {
        return wait("HAProxy is not ready");
    }
    if Component::Router.is_enabled(cluster) && status.router.state != ComponentState::Ready {
        return wait("Router is not ready");
    }
    let Some(backups) = &snapshot.backups else { return wait("the backups could not be listed") };
    let mut states = backups.iter().filter(|it| it.spec.cluster_name == name_of(cluster)).filter_map(|it| it.status);
    if states.any(|status| matches!(status.state, BackupState::Starting | BackupState::Running)) {
        return wait("a backup is running");
    }
    if snapshot.set.status.as_ref().is_some_and(|counts| counts.ready_replicas.unwrap_or(0) < counts.replicas) {
        return wait("a pod is not ready");
    }
    Ok(())
}

fn next_pod(snapshot: &Snapshot) -> Result<&Pod, Stop> {
    let primary = snapshot.primary()?;
    let secondaries = snapshot.pods.iter().map(|pod| &**pod).filter(|pod| name_of(*pod) != name_of(primary));
    secondaries.chain([primary]).find(|pod| snapshot.is_outdated(pod)).ok_or(Stop::Rest)
}

/// The number after the last hyphen of the host's first part.
pub fn ordinal_of(host: &str) -> Option<usize> {
    host.split('.').next()?.rsplit('-').next()?.parse().ok()
}
