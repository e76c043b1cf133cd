//! Which nodes count.

use std::sync::Arc;

use k8s_openapi::api::core::v1::{Node, Taint};
use kube::{Api, api::ListParams};
use shakedown_ports::controller::taints;

use crate::{Controller, error::Result};

/// Only these four taints matter. Conditions and other taints do not.
pub fn ready_count(nodes: &[Arc<Node>]) -> usize {
    let disqualifies = |taint: &Taint| {
        matches!(
            taint.key.strip_prefix("node.kubernetes.io/"),
            Some("not-ready" | "unreachable" | "network-unavailable" | "unschedulable")
        )
    };
    nodes.iter().filter(|node| !taints(node).any(disqualifies)).count()
}

pub fn takes_pods(node: &Node) -> bool {
    taints(node).all(|taint| taint.effect == "PreferNoSchedule")
}

impl Controller {
    pub(super) async fn nodes(&self) -> Result<Arc<Vec<Arc<Node>>>> {
        Ok(self.reader.list(&Api::all(self.env.client.clone()), &ListParams::default()).await?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{node, tainted};

    #[test]
    fn only_four_taints_make_a_node_unready() {
        for key in ["not-ready", "unreachable", "network-unavailable", "unschedulable"] {
            assert_eq!(
                ready_count(&[tainted(node(1), &format!("node.kubernetes.io/{key}"), 0), node(2)].map(Arc::new)),
                1,
                "{key}"
            );
        }
        for key in ["node.kubernetes.io/disk-pressure", "node-role.kubernetes.io/control-plane", "unreachable"] {
            assert_eq!(ready_count(&[tainted(node(1), key, 0), node(2)].map(Arc::new)), 2, "{key}");
        }
    }
}
