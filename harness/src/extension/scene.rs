//! What a model is shown of the cluster.

use std::{sync::Arc, time::Duration};

use k8s_openapi::api::{
    apps::v1::StatefulSet,
    core::v1::{ConfigMap, PersistentVolumeClaim, Pod},
};
use kube::core::DynamicObject;
use shakedown_ports::{NodeName, network::Cuts};

/// One namespace at one instant: what truly runs there, and what the API server holds.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Scene {
    /// Since the operator first started.
    pub now: Duration,
    /// On kind, real containers answer the probes, the commands and the requests, and the model only looks on.
    pub is_real: bool,
    /// In the order of their pods' names. A pod on a node that is off has none, whatever its status says.
    pub processes: Vec<Process>,
    /// Every place where a pod's data may still be.
    pub disks: Vec<Disk>,
    /// In the order of their names, as are the lists below.
    pub pods: Vec<Arc<Pod>>,
    /// The PersistentVolumeClaims.
    pub claims: Vec<Arc<PersistentVolumeClaim>>,
    /// The StatefulSets.
    pub stateful_sets: Vec<Arc<StatefulSet>>,
    /// The ConfigMaps.
    pub config_maps: Vec<Arc<ConfigMap>>,
    /// The object that [`Model::resource`](crate::Model::resource) names, if it exists.
    pub resource: Option<DynamicObject>,
    pub(crate) cuts: Cuts,
}

impl Scene {
    /// Whether each can open a connection to the other.
    pub fn are_in_touch(&self, one: &Process, other: &Process) -> bool {
        self.cuts.allow_nodes(&one.node, &other.node) && self.cuts.allow_nodes(&other.node, &one.node)
    }

    /// That of the pod with this name.
    pub fn process(&self, pod: &str) -> Option<&Process> {
        self.processes.iter().find(|process| process.name() == pod)
    }
}

/// One run of a pod's containers.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Process {
    /// New at each restart.
    pub id: ProcessId,
    /// As the API server has it, or last had it.
    pub pod: Arc<Pod>,
    /// Where it keeps its data.
    pub disk: DiskId,
    pub(crate) node: NodeName,
}

impl Process {
    /// Its pod's name.
    pub fn name(&self) -> &str {
        self.pod.metadata.name.as_deref().unwrap_or_default()
    }
}

/// Tells a process from every other in a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProcessId(pub(crate) u64);

/// The volume of a claim, or the scratch space of a pod that has no claim.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Disk {
    /// New when it is erased.
    pub id: DiskId,
    /// The name of the claim, or of the pod.
    pub name: String,
    /// Which of the two it is.
    pub is_claim: bool,
    /// It is being deleted, or its node is lost for good.
    pub is_doomed: bool,
}

/// Tells the contents of a disk from those of every other, and from its own before it was erased.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DiskId(pub(crate) u64);
