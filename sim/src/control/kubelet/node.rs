//! The Node object that a kubelet keeps.

use std::collections::BTreeMap;

use k8s_openapi::{
    api::core::v1::{Node, NodeAddress, NodeCondition, NodeSpec, NodeStatus},
    apimachinery::pkg::{
        api::resource::Quantity,
        apis::meta::v1::{ObjectMeta, Time},
    },
};
use shakedown_ports::NodeName;

use crate::{
    api::{
        Api, Result,
        kinds::{UNSCHEDULABLE_TAINT, taint},
    },
    engine::Machines,
};

/// Not the host's, so that a seed gives the same run on every machine.
const ARCHITECTURE: &str = "amd64";
const CONTROL_PLANE_ROLE: &str = "node-role.kubernetes.io/control-plane";
const SIZE: [(&str, &str); 4] = [("cpu", "8"), ("memory", "32Gi"), ("ephemeral-storage", "100Gi"), ("pods", "110")];

/// The status of a node's condition `Ready`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Readiness {
    Ready,
    /// Its kubelet says so.
    NotReady,
    /// Its kubelet has fallen silent.
    Unknown,
}

impl Readiness {
    pub fn of(node: &Node) -> Option<Self> {
        let mut conditions = node.status.iter().flat_map(|status| status.conditions.iter().flatten());
        Some(match &*conditions.find(|condition| condition.type_ == "Ready")?.status {
            "True" => Self::Ready,
            "False" => Self::NotReady,
            _ => Self::Unknown,
        })
    }
}

pub fn is_ready(node: &Node) -> bool {
    Readiness::of(node) == Some(Readiness::Ready)
}

pub fn set_readiness(node: &mut Node, readiness: Readiness, now: &Time) {
    if Readiness::of(node) == Some(readiness) {
        return;
    }
    let (status, reason) = match readiness {
        Readiness::Ready => ("True", "KubeletReady"),
        Readiness::NotReady => ("False", "KubeletNotReady"),
        Readiness::Unknown => ("Unknown", "NodeStatusUnknown"),
    };
    let conditions = node.status.get_or_insert_default().conditions.get_or_insert_default();
    conditions.retain(|condition| condition.type_ != "Ready");
    conditions.push(NodeCondition {
        type_: "Ready".into(),
        status: status.into(),
        reason: Some(reason.into()),
        last_transition_time: Some(now.clone()),
        ..Default::default()
    });
}

pub fn register_node(api: &mut Api, machines: &Machines, name: &NodeName) -> Result<()> {
    let mut labels = BTreeMap::from([
        ("beta.kubernetes.io/arch".into(), ARCHITECTURE.into()),
        ("beta.kubernetes.io/os".into(), "linux".into()),
        ("kubernetes.io/arch".into(), ARCHITECTURE.into()),
        ("kubernetes.io/hostname".into(), name.to_string()),
        ("kubernetes.io/os".into(), "linux".into()),
    ]);
    let mut spec = NodeSpec::default();
    if *name == NodeName::control_plane() {
        labels.insert(CONTROL_PLANE_ROLE.into(), String::new());
        spec.unschedulable = Some(true);
        spec.taints = Some([CONTROL_PLANE_ROLE, UNSCHEDULABLE_TAINT].map(|key| taint(key, "NoSchedule")).into());
    }
    let size: BTreeMap<_, _> =
        SIZE.iter().map(|(resource, amount)| ((*resource).into(), Quantity((*amount).into()))).collect();
    let address =
        machines.address(name).map(|address| NodeAddress { type_: "InternalIP".into(), address: address.to_string() });
    let hostname = NodeAddress { type_: "Hostname".into(), address: name.to_string() };
    let mut node = Node {
        metadata: ObjectMeta { name: Some(name.to_string()), labels: Some(labels), ..Default::default() },
        spec: Some(spec),
        status: Some(NodeStatus {
            addresses: Some(address.into_iter().chain([hostname]).collect()),
            allocatable: Some(size.clone()),
            capacity: Some(size),
            ..Default::default()
        }),
    };
    set_readiness(&mut node, Readiness::Ready, &api.stamp());
    api.create(node)
}
