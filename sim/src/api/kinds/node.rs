//! Nodes.

use k8s_openapi::api::core::v1::{Node, Taint};

use super::omit_zero;
use crate::api::{Kind, Problems, ResourceId, Selectable, object::spec_and_status};

pub const OUT_OF_SERVICE_TAINT: &str = "node.kubernetes.io/out-of-service";
pub const NOT_READY_TAINT: &str = "node.kubernetes.io/not-ready";
pub const UNREACHABLE_TAINT: &str = "node.kubernetes.io/unreachable";
pub const UNSCHEDULABLE_TAINT: &str = "node.kubernetes.io/unschedulable";

pub fn taint(key: &str, effect: &str) -> Taint {
    Taint { key: key.into(), effect: effect.into(), ..Default::default() }
}

pub fn is_cordoned(node: &Node) -> bool {
    node.spec.as_ref().is_some_and(|spec| spec.unschedulable == Some(true))
}

pub fn taints(node: &Node) -> &[Taint] {
    node.spec.as_ref().and_then(|spec| spec.taints.as_deref()).unwrap_or_default()
}

impl Kind for Node {
    const ID: ResourceId = ResourceId::Node;
    const SELECTABLE: Selectable<Self> =
        &[("spec.unschedulable", |node| Some(if is_cordoned(node) { "true" } else { "false" }))];
    spec_and_status!();

    fn set_defaults(&mut self) {
        let spec = self.spec.get_or_insert_default();
        omit_zero!(spec: unschedulable, taints);
    }

    fn validate(&self, problems: &mut Problems) {
        let effects = ["NoSchedule", "PreferNoSchedule", "NoExecute"];
        taints(self).iter().for_each(|taint| problems.one_of("spec.taints.effect", Some(&taint.effect), &effects));
    }
}
