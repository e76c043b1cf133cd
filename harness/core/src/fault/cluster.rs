//! The cluster of one run: its back end, its systems, and the faults in force.

use std::{
    any::Any,
    collections::BTreeMap,
    sync::{Arc, OnceLock},
    time::Duration,
};

use futures::future::try_join_all;
use k8s_openapi::api::core::v1::{Node, Pod};
use kube::{Api, ResourceExt, api::ListParams};
use parking_lot::Mutex;
use rand::seq::IndexedRandom;
use shakedown_ports::{NodeName, Seed, ZONE_LABEL};

use super::{FaultCounts, NodeRef, PodRef, zone_name};
use crate::{
    backend::Backend,
    error::{Error, Result},
    history::{Recorder, TrueStates},
    kubernetes::{has_labels, is_clusters_own, is_terminating, node_of},
    moment::Moment,
    state::{ActiveFaults, Depth, SystemName, Target},
    system::{FaultError, System, SystemSpecs},
};

/// What faults and the runner share.
pub struct Cluster {
    pub backend: Arc<dyn Backend>,
    pub systems: BTreeMap<SystemName, Arc<dyn System>>,
    pub recorder: Recorder,
    pub seed: Seed,
    /// The namespace and the name of each Deployment in whose pods the operator runs.
    pub operator_deployments: Vec<(String, String)>,
    /// Of those pods, the one that leads.
    pub leader: Mutex<Option<Arc<Pod>>>,
    /// How long the operator may take to notice that there is work.
    pub reconcile_interval: Duration,
    /// Held while a fault is put in force or ended, so that the back end and the count of it agree.
    pub fault_lock: tokio::sync::Mutex<()>,
    /// Held while a user writes, so that steps of one instant land in their order.
    pub users: tokio::sync::Mutex<()>,
    pub(crate) duration: Duration,
    /// When `duration` ends, once the systems have served.
    pub(crate) end: OnceLock<Moment>,
    pub(crate) specs: SystemSpecs,
    pub(crate) in_force: Mutex<FaultCounts>,
}

impl Cluster {
    /// When `duration` ends. Until the systems serve, this is the soonest that it can.
    pub fn end(&self) -> Moment {
        self.end.get().copied().unwrap_or_else(|| Moment::now() + self.duration)
    }

    pub fn set_end(&self, end: Moment) -> Moment {
        *self.end.get_or_init(|| end)
    }

    /// Whether the system makes its own objects, and serves before the run begins.
    pub fn installs_itself(&self, system: &SystemName) -> bool {
        self.specs.0.get(system).is_some_and(|spec| spec.namespace().is_none())
    }

    pub async fn has_member(&self, system: &SystemName, pod: &str) -> bool {
        let is_listed = self.specs.0.get(system).is_some_and(|spec| spec.pods().iter().any(|name| name == pod));
        is_listed || self.systems[system].has_member(pod).await
    }

    /// The system that the object is part of. Only a system's resource can be in no namespace.
    pub async fn owner_of(&self, namespace: Option<&str>, target: &Target) -> Option<&SystemName> {
        for (name, system) in &self.systems {
            let is_its = match namespace {
                Some(namespace) => self.namespace_of(name) == namespace && system.owns(target).await,
                None => system.is_asked_for_by(target),
            };
            if is_its {
                return Some(name);
            }
        }
        None
    }

    pub fn in_force<T>(&self, edit: impl FnOnce(&mut FaultCounts) -> T) -> T {
        edit(&mut self.in_force.lock())
    }

    pub fn active_faults(&self) -> ActiveFaults {
        self.in_force.lock().active_faults()
    }

    pub async fn true_states(&self, depth: Depth) -> Result<TrueStates> {
        let true_states =
            try_join_all(self.systems.values().map(|system| system.true_state(self.active_faults(), depth))).await?;
        Ok(self.systems.keys().cloned().zip(true_states).collect())
    }

    pub fn namespace_of<'a>(&'a self, system: &'a SystemName) -> &'a str {
        self.specs.0.get(system).and_then(|spec| spec.namespace()).unwrap_or(system.as_str())
    }

    /// Those of the systems.
    pub fn namespaces(&self) -> impl Iterator<Item = &str> {
        self.systems.keys().map(|name| self.namespace_of(name))
    }

    pub fn systems_in(&self, namespace: &str) -> Vec<&dyn System> {
        let there = self.systems.iter().filter(|(name, _)| self.namespace_of(name) == namespace);
        there.map(|(_, system)| &**system).collect()
    }

    /// The pods of this pod's namespace.
    pub fn pods_beside(&self, pod: &Pod) -> Api<Pod> {
        Api::namespaced(self.backend.admin(), pod.metadata.namespace.as_deref().unwrap_or_default())
    }

    /// The system of this name, for an action that only its type has.
    pub fn system<S: System>(&self, name: &SystemName) -> Result<&S> {
        let found = self.systems.get(name).and_then(|system| (&**system as &dyn Any).downcast_ref());
        found.ok_or_else(|| Error::Bug(format!("{name} is not the system that a step took it for")))
    }

    pub async fn pod(&self, pod: &PodRef) -> Result<Pod, FaultError> {
        let owner = self.specs.iter().find(|(name, spec)| pod.is_in(name, &***spec));
        let found = match (owner.and_then(|(name, _)| self.systems.get(name)), pod) {
            (Some(system), PodRef::Named { name, .. }) => system.pod(name).await?,
            (Some(system), PodRef::PrimaryOf(_)) => system.primary().await?,
            (_, PodRef::Leader) => {
                let leader = self
                    .leader
                    .lock()
                    .clone()
                    .ok_or_else(|| FaultError::NoEffect("the operator had no leader".into()))?;
                self.pods_beside(&leader).get_opt(&leader.name_any()).await?
            }
            _ => self.other_pod(pod).await?,
        };
        found.ok_or_else(|| FaultError::NoEffect(format!("there was no pod {pod} at the time")))
    }

    /// One that no system lists.
    async fn other_pod(&self, wanted: &PodRef) -> Result<Option<Pod>> {
        let fits = |pod: &Pod| match wanted {
            PodRef::Named { system, name } => {
                let namespace = system.as_ref().map(|system| self.namespace_of(system));
                pod.name_any() == *name && (namespace.is_none() || pod.metadata.namespace.as_deref() == namespace)
            }
            PodRef::Labelled(labels) => {
                let is_placed = node_of(pod).is_some_and(|node| node != NodeName::control_plane());
                is_placed && !is_terminating(pod) && has_labels(pod, labels)
            }
            PodRef::PrimaryOf(_) | PodRef::Leader => false,
        };
        let shortlist = match wanted {
            PodRef::Named { name, .. } => ListParams::default().fields(&format!("metadata.name={name}")),
            _ => ListParams::default(),
        };
        let mut pods = Api::<Pod>::all(self.backend.admin()).list(&shortlist).await?.items;
        pods.retain(|pod| !is_clusters_own(&pod.namespace().unwrap_or_default()) && fits(pod));
        Ok(pods.choose(&mut self.seed.stream(&format!("pod/{}", Moment::now().0.as_secs()))).cloned())
    }

    /// At least one.
    pub async fn nodes(&self, nodes: &NodeRef) -> Result<Vec<NodeName>, FaultError> {
        let workers = self.in_force(|faults| faults.workers.clone());
        let (found, otherwise): (Vec<_>, _) = match nodes {
            NodeRef::Named(node) => {
                (workers.into_iter().filter(|one| one == node).collect(), format!("{node} had not yet been added"))
            }
            NodeRef::Hosting(pod) => {
                (Vec::from_iter(node_of(&self.pod(pod).await?)), format!("{pod} was on no node at the time"))
            }
            NodeRef::Zone(zone) => {
                let is_in = |node: &Node| node.labels().get(ZONE_LABEL).cloned().unwrap_or(zone_name(1)) == *zone;
                (self.workers_that(is_in).await?, format!("no node was in {zone}"))
            }
            NodeRef::Labelled(labels) => {
                (self.workers_that(|node| has_labels(node, labels)).await?, "no node had those labels".into())
            }
        };
        if found.is_empty() { Err(FaultError::NoEffect(otherwise)) } else { Ok(found) }
    }

    async fn workers_that(&self, fit: impl Fn(&Node) -> bool) -> Result<Vec<NodeName>> {
        let nodes = Api::<Node>::all(self.backend.admin()).list(&ListParams::default()).await?;
        let mut workers = self.in_force(|faults| faults.workers.clone());
        workers.retain(|name| nodes.iter().any(|node| node.name_any() == name.as_str() && fit(node)));
        Ok(workers)
    }
}
