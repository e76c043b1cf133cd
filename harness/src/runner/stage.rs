//! What all parts of a run share: the cluster, the systems, and the faults in force.

use std::{collections::BTreeMap, sync::Arc};

use futures::future::try_join_all;
use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use parking_lot::Mutex;
use shakedown_ports::{NodeName, Seed};

use super::{in_force::InForce, operator::Operator};
use crate::{
    backend::Backend,
    error::Result,
    faults::{self, FaultError},
    history::{Grounds, Recorder},
    kubernetes::node_of,
    scenario::{NodeRef, PodRef, Scenario},
    systems::{Blueprints, Depth, System, SystemName, Weather},
};

pub struct Stage {
    pub backend: Arc<dyn Backend>,
    pub systems: BTreeMap<SystemName, Arc<dyn System>>,
    pub operator: Operator,
    pub recorder: Recorder,
    pub seed: Seed,
    /// Held while a fault is put in force or ended, so that the back end and the count of it agree.
    pub levers: tokio::sync::Mutex<()>,
    blueprints: Blueprints,
    in_force: Mutex<InForce>,
}

impl Stage {
    pub(super) fn new(scenario: &Scenario, backend: Arc<dyn Backend>, recorder: Recorder) -> Self {
        let systems = (scenario.systems.iter())
            .map(|(name, blueprint)| (name.clone(), blueprint.build(name.clone(), scenario.timings, backend.clone())));
        Self {
            systems: systems.collect(),
            backend,
            operator: Operator::default(),
            recorder,
            seed: scenario.seed,
            levers: tokio::sync::Mutex::default(),
            blueprints: scenario.systems.clone(),
            in_force: Mutex::new(InForce::with_workers(scenario.nodes)),
        }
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

    /// The pods of this pod's namespace.
    pub fn pods_beside(&self, pod: &Pod) -> Api<Pod> {
        Api::namespaced(self.backend.admin(), pod.metadata.namespace.as_deref().unwrap_or_default())
    }

    pub async fn pod(&self, pod: &PodRef) -> faults::Result<Pod> {
        let owner = self.blueprints.iter().find(|(name, it)| pod.may_be_in(name) && it.pods().contains(&pod.name));
        let found = match owner.and_then(|(name, _)| self.systems.get(name)) {
            Some(system) => system.pod(&pod.name).await?,
            None => None,
        };
        found.ok_or_else(|| FaultError::NoEffect(format!("there was no pod {pod} at the time")))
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
