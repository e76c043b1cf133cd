//! What a node is worth to a pod, leaving aside its volumes and its ties to other pods.

use std::sync::Arc;

use k8s_openapi::api::core::v1::{Node, Pod, Taint};

use super::resources::{Amounts, Capacity, HostPorts};
use crate::api::PodExt;
use crate::api::kinds::{UNSCHEDULABLE_TAINT, is_cordoned, taint};
use crate::control::node_affinity::{barring_taint, node_affinity, node_preference, untolerated, wants_node};

/// Stands for all pods that ask the same of a node, as those of one workload do.
pub struct PodShape {
    pod: Arc<Pod>,
    asked: Amounts,
    ports: HostPorts,
}

/// The node's score, or else the scheduler's words for why it will not do.
pub type NodeFit = Result<NodeScore, String>;

#[derive(Clone, Copy)]
pub struct NodeScore {
    pub headroom: i64,
    /// It has a `PreferNoSchedule` taint that the pod does not tolerate.
    pub has_soft_taint: bool,
    /// The weight of the pod's preferred node affinities that it satisfies.
    pub affinity_weight: i64,
}

impl PodShape {
    pub fn of(pod: &Arc<Pod>) -> Self {
        Self { pod: pod.clone(), asked: Amounts::asked_by(pod), ports: HostPorts::of(pod) }
    }

    pub fn node_fit(&self, node: &Node, capacity: &Capacity) -> NodeFit {
        let pod = &*self.pod;
        if is_cordoned(node) && pod.tolerations_of(&taint(UNSCHEDULABLE_TAINT, "NoSchedule")).next().is_none() {
            return Err("node(s) were unschedulable".into());
        }
        if let Some(Taint { key, value, .. }) = barring_taint(pod, node) {
            return Err(format!("node(s) had untolerated taint {{{key}: {}}}", value.as_deref().unwrap_or_default()));
        }
        if !wants_node(pod, node) {
            return Err("node(s) didn't match Pod's node affinity/selector".into());
        }
        if capacity.ports.clash_with(&self.ports) {
            return Err("node(s) didn't have free ports for the requested pod ports".into());
        }
        Ok(NodeScore {
            headroom: capacity.room_after(&self.asked)?,
            has_soft_taint: untolerated(pod, node, &["PreferNoSchedule"]).is_some(),
            affinity_weight: node_preference(pod, node),
        })
    }
}

/// It compares all that [`PodShape::node_fit`] reads.
impl PartialEq for PodShape {
    fn eq(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|Self { pod, asked, ports }| {
            (asked, ports, node_affinity(pod), pod.spec.as_ref().map(|spec| (&spec.tolerations, &spec.node_selector)))
        });
        own == others
    }
}
