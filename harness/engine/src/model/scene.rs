//! What a model is shown of the cluster.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use k8s_openapi::api::{
    apps::v1::StatefulSet,
    core::v1::{ConfigMap, Endpoints, Namespace, PersistentVolumeClaim, Pod, Service},
    discovery::v1::{Endpoint, EndpointSlice},
    networking::v1::NetworkPolicy,
};
use kube::{ResourceExt, core::DynamicObject};
use parking_lot::Mutex;
use shakedown_core::state::Removal;
use shakedown_ports::{
    Field, NodeName,
    network::{Cuts, End},
};
use shakedown_sim::network_policy::{Peer, allows};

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
    /// The Services.
    pub services: Vec<Arc<Service>>,
    /// The object that [`Model::resource`](super::Model::resource) names, if it exists.
    pub resource: Option<DynamicObject>,
    pub(crate) slices: Vec<Arc<EndpointSlice>>,
    /// Only if some Service has no selector.
    pub(crate) endpoints: Vec<Arc<Endpoints>>,
    pub(crate) cuts: Cuts,
    pub(crate) policies: Vec<Arc<NetworkPolicy>>,
    /// Only if there are policies.
    pub(crate) namespace: Option<Arc<Namespace>>,
    /// The operator has scaled the system down, and no user asked for that.
    pub is_shrunk_unasked: bool,
    /// Why real servers that once took writes have failed the latest.
    #[doc(hidden)]
    pub write_error: Option<String>,
    /// The model's methods that were called with this scene and are left to their defaults.
    pub(crate) defaulted: Arc<Mutex<BTreeSet<Hook>>>,
}

/// A method of a model without which some check cannot fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Hook {
    Dangers,
    Shortfalls,
    Primaries,
}

impl Scene {
    /// Says that this method of the model can find nothing, so that a pass does not name its check.
    pub fn waive(&self, hook: Hook) {
        self.defaulted.lock().insert(hook);
    }

    /// Whether each can open a connection to the other: no partition is in the way, and NetworkPolicies leave a port open.
    pub fn are_in_touch(&self, one: &Process, other: &Process) -> bool {
        let peer = |process: &Process| Peer::of(&process.pod, self.namespace.clone());
        [(one, other), (other, one)].into_iter().all(|(from, to)| {
            self.cuts.allow_nodes(&from.node, &to.node)
                && (self.policies.is_empty()
                    || from.id == to.id
                    || allows(&self.policies, &peer(from), &peer(to), None))
        })
    }

    /// Whether its node and the API server hear each other.
    pub fn reaches_api(&self, process: &Process) -> bool {
        self.cuts.allow(&End::Node(process.node.clone()), &End::Api)
    }

    /// Those that the Service with this name sends new connections to.
    pub fn behind(&self, service: &str) -> Vec<&Process> {
        let is_its = |slice: &&Arc<EndpointSlice>| {
            slice.labels().get("kubernetes.io/service-name").is_some_and(|name| name == service)
        };
        let slices = || self.slices.iter().filter(is_its);
        let all = || slices().flat_map(|slice| slice.endpoints.given().into_iter().flatten());
        let addresses = |usable: fn(&Endpoint) -> bool| {
            BTreeSet::from_iter(all().filter(|one| usable(one)).flat_map(|one| &one.addresses))
        };
        let mut usable = addresses(|one| one.conditions.as_ref().is_none_or(|state| state.ready != Some(false)));
        // With no pod ready, a terminating one that still serves is better than none.
        if usable.is_empty() {
            usable = addresses(|one| one.conditions.as_ref().is_some_and(|state| state.serving == Some(true)));
        }
        let by_hand = self.endpoints.iter().filter(|endpoints| endpoints.metadata.name.as_deref() == Some(service));
        let subsets = by_hand.flat_map(|endpoints| endpoints.subsets.iter().flatten());
        usable.extend(subsets.flat_map(|subset| subset.addresses.iter().flatten()).map(|address| &address.ip));
        let exists = self.services.iter().any(|known| known.metadata.name.as_deref() == Some(service));
        let is_listed = |pod: &Pod| pod.status.iter().flat_map(|status| &status.pod_ip).any(|ip| usable.contains(ip));
        self.processes.iter().filter(|process| exists && is_listed(&process.pod)).collect()
    }

    /// That of the pod with this name.
    pub fn process(&self, pod: &str) -> Option<&Process> {
        let first = self.processes.partition_point(|process| process.name() < pod);
        self.processes.get(first).filter(|process| process.name() == pod)
    }
}

/// One run of a pod's main containers: its first, its default one and any that mounts a PVC.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Process {
    /// New at each restart.
    pub id: ProcessId,
    /// As the API server has it. One that was deleted by force is as it last was, and terminating.
    pub pod: Arc<Pod>,
    /// Where it keeps its data.
    pub disk: DiskId,
    /// A `fillDisk` step has left that disk no room.
    pub is_disk_full: bool,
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

/// The volume of a PVC, or the scratch space of a pod that has no PVC.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Disk {
    /// New when it is erased.
    pub id: DiskId,
    /// The name of the PVC, or of the pod.
    pub name: String,
    /// Which of the two it is.
    pub is_claim: bool,
    /// It is being deleted, or its node is lost for good.
    pub is_doomed: bool,
}

impl Disk {
    /// What it goes with.
    pub fn removal(&self) -> Removal<'_> {
        if self.is_claim { Removal::Claim(&self.name) } else { Removal::Pod(&self.name) }
    }
}

/// Tells the contents of a disk from those of every other, and from its own before it was erased.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DiskId(pub(crate) u64);
