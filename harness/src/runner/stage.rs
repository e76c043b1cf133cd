//! What all parts of a run share: the cluster, the systems, and the faults in force.

use std::{any::Any, collections::BTreeMap, sync::Arc};

use futures::future::try_join_all;
use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api, ResourceExt,
    api::{DeleteParams, ListParams},
};
use parking_lot::Mutex;
use rand::seq::IndexedRandom;
use shakedown_ports::{NodeName, Seed};
use shakedown_sim::Simulator;

use super::{in_force::InForce, operator::Operator, rollouts::OwnDeletions, watchdog::Pulse};
use crate::{
    backend::Backend,
    error::{Error, Result},
    faults::{self, FaultError},
    history::{Grounds, Moment, Recorder},
    kubernetes::{is_clusters_own, is_terminating, node_of, unless_gone},
    scenario::{NodeRef, PodRef, Scenario, Setting},
    systems::{Blueprints, Depth, System, SystemName, Weather},
};

pub struct Stage {
    pub backend: Arc<dyn Backend>,
    pub systems: BTreeMap<SystemName, Arc<dyn System>>,
    pub operator: Operator,
    pub recorder: Recorder,
    pub seed: Seed,
    /// There is an operator of the user's own.
    pub has_guest: bool,
    pub setting: Arc<Setting>,
    /// When `duration` ends.
    pub end: Moment,
    /// Held while a fault is put in force or ended, so that the back end and the count of it agree.
    pub levers: tokio::sync::Mutex<()>,
    pub own_deletions: OwnDeletions,
    pub(super) pulse: Arc<Pulse>,
    blueprints: Blueprints,
    in_force: Mutex<InForce>,
}

impl Stage {
    pub(super) fn new(
        scenario: &Scenario,
        backend: Arc<dyn Backend>,
        recorder: Recorder,
        pulse: Arc<Pulse>,
    ) -> Result<Self> {
        let systems = (scenario.systems.iter()).map(|(name, blueprint)| {
            Ok((name.clone(), blueprint.build(name.clone(), scenario.timings, backend.clone())?))
        });
        Ok(Self {
            systems: systems.collect::<Result<_>>()?,
            backend,
            operator: Operator::default(),
            recorder,
            seed: scenario.seed,
            has_guest: scenario.guest().is_some(),
            setting: scenario.setting.clone(),
            end: Moment(scenario.duration.0),
            levers: tokio::sync::Mutex::default(),
            own_deletions: OwnDeletions::default(),
            pulse,
            blueprints: scenario.systems.clone(),
            in_force: Mutex::new(InForce::with_workers(scenario.nodes)),
        })
    }

    pub fn in_force<T>(&self, edit: impl FnOnce(&mut InForce) -> T) -> T {
        edit(&mut self.in_force.lock())
    }

    pub fn weather(&self) -> Weather {
        self.in_force.lock().weather()
    }

    pub async fn grounds(&self, depth: Depth) -> Result<Grounds> {
        let grounds = try_join_all(self.systems.values().map(|system| system.ground(self.weather(), depth))).await?;
        Ok(self.systems.keys().cloned().zip(grounds).collect())
    }

    pub fn namespace_of<'a>(&'a self, system: &'a SystemName) -> &'a str {
        self.blueprints.0.get(system).and_then(|blueprint| blueprint.namespace()).unwrap_or(system.as_str())
    }

    /// Those of the systems.
    pub fn namespaces(&self) -> impl Iterator<Item = &str> {
        self.systems.keys().map(|name| self.namespace_of(name))
    }

    pub fn systems_in(&self, namespace: &str) -> Vec<&dyn System> {
        self.systems.iter().filter(|(name, _)| self.namespace_of(name) == namespace).map(|(_, it)| &**it).collect()
    }

    /// The pods of this pod's namespace.
    pub fn pods_beside(&self, pod: &Pod) -> Api<Pod> {
        Api::namespaced(self.backend.admin(), pod.metadata.namespace.as_deref().unwrap_or_default())
    }

    /// As a step does, with the pod's grace period.
    pub async fn delete_pod(&self, pod: &Pod) -> Result<()> {
        self.own_deletions.announce(&pod.namespace().unwrap_or_default(), &pod.name_any());
        unless_gone(self.pods_beside(pod).delete(&pod.name_any(), &DeleteParams::default()).await).map(drop)
    }

    /// With no operator to judge, the rolling update that a step begins is judged in its place.
    pub fn note_edit(&self, object: &impl ResourceExt) {
        if self.has_guest {
            self.own_deletions.announce_edit(object);
        }
    }

    /// For an action that does not run on kind.
    pub fn simulator(&self) -> Result<Arc<Simulator>> {
        self.backend.clone().world().simulator()
    }

    /// The system of this name, for an action that only its type has.
    pub fn system<S: System>(&self, name: &SystemName) -> Result<&S> {
        let found = self.systems.get(name).and_then(|system| (&**system as &dyn Any).downcast_ref());
        found.ok_or_else(|| Error::Bug(format!("{name} is not the system that a step took it for")))
    }

    pub async fn pod(&self, pod: &PodRef) -> faults::Result<Pod> {
        let owner = self.blueprints.iter().find(|(name, blueprint)| pod.is_in(name, &***blueprint));
        let found = match (owner.and_then(|(name, _)| self.systems.get(name)), pod) {
            (Some(system), PodRef::Named { name, .. }) => system.pod(name).await?,
            (Some(system), PodRef::PrimaryOf(_)) => system.primary().await?,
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
                is_placed
                    && !is_terminating(pod)
                    && labels.iter().all(|(key, value)| pod.labels().get(key) == Some(value))
            }
            PodRef::PrimaryOf(_) => false,
        };
        let shortlist = match wanted {
            PodRef::Named { name, .. } => ListParams::default().fields(&format!("metadata.name={name}")),
            _ => ListParams::default(),
        };
        let mut pods = Api::<Pod>::all(self.backend.admin()).list(&shortlist).await?.items;
        pods.retain(|pod| !is_clusters_own(&pod.namespace().unwrap_or_default()) && fits(pod));
        Ok(pods.choose(&mut self.seed.stream(&format!("pod/{}", Moment::now().0.as_secs()))).cloned())
    }

    pub async fn node(&self, node: &NodeRef) -> faults::Result<NodeName> {
        match node {
            NodeRef::Named(node) if self.in_force(|faults| faults.workers.contains(node)) => Ok(node.clone()),
            NodeRef::Named(node) => Err(FaultError::NoEffect(format!("{node} had not yet been added"))),
            NodeRef::Hosting(pod) => node_of(&self.pod(pod).await?)
                .ok_or_else(|| FaultError::NoEffect(format!("{pod} was on no node at the time"))),
        }
    }
}
