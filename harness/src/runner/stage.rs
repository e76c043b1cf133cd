//! What all parts of a run share: the cluster, the systems, and the faults in force.

use std::{
    any::Any,
    collections::BTreeMap,
    sync::{Arc, OnceLock},
    time::Duration,
};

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

use super::{
    effects::{Provenance, Readings},
    in_force::InForce,
    operator::Operator,
    watchdog::Pulse,
};
use crate::{
    backend::Backend,
    error::{Error, Result},
    faults::{self, FaultError},
    history::{Grounds, Moment, Recorder, Target},
    kubernetes::{has_labels, is_clusters_own, is_terminating, node_of, unless_gone},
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
    /// There is one of the user's own, or a built-in routine.
    pub has_operator: bool,
    duration: Duration,
    /// When `duration` ends, once the systems have served.
    end: OnceLock<Moment>,
    /// How long the operator may take to notice that there is work.
    pub reconcile_interval: Duration,
    /// Held while a fault is put in force or ended, so that the back end and the count of it agree.
    pub levers: tokio::sync::Mutex<()>,
    /// Held while a user writes, so that steps of one instant land in their order.
    pub users: tokio::sync::Mutex<()>,
    pub provenance: Provenance,
    pub readings: Readings,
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
        let systems: BTreeMap<_, Arc<dyn System>> = systems.collect::<Result<_>>()?;
        let own = scenario.is_bespoke().then_some(scenario.operator.pass_interval.0);
        Ok(Self {
            reconcile_interval: systems
                .values()
                .map(|system| system.pass_interval())
                .chain(own)
                .max()
                .unwrap_or_default(),
            systems,
            backend,
            operator: Operator::default(),
            recorder,
            seed: scenario.seed,
            has_guest: scenario.guest().is_some(),
            setting: scenario.setting.clone(),
            has_operator: scenario.guest().is_some() || scenario.has_routines(),
            duration: scenario.duration.0,
            end: OnceLock::new(),
            levers: tokio::sync::Mutex::default(),
            users: tokio::sync::Mutex::default(),
            provenance: Provenance::default(),
            readings: Readings::default(),
            pulse,
            blueprints: scenario.systems.clone(),
            in_force: Mutex::new(InForce::with_workers(scenario.nodes)),
        })
    }

    /// When `duration` ends. Until the systems serve, this is the soonest that it can.
    pub fn end(&self) -> Moment {
        self.end.get().copied().unwrap_or_else(|| Moment::now() + self.duration)
    }

    pub(super) fn set_end(&self, end: Moment) -> Moment {
        *self.end.get_or_init(|| end)
    }

    pub fn is_built_in(&self, system: &SystemName) -> bool {
        self.blueprints.0.get(system).is_some_and(|blueprint| blueprint.has_routine())
    }

    pub async fn has_member(&self, system: &SystemName, pod: &str) -> bool {
        let is_listed =
            self.blueprints.0.get(system).is_some_and(|blueprint| blueprint.pods().iter().any(|name| name == pod));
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
        self.provenance.announce(pod);
        unless_gone(self.pods_beside(pod).delete(&pod.name_any(), &DeleteParams::default()).await).map(drop)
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
                is_placed && !is_terminating(pod) && has_labels(pod, labels)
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
