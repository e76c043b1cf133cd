//! Which nodes a pod is for: by its selector, its affinity and its tolerations.

use k8s_openapi::api::core::v1::{Node, NodeAffinity, NodeSelector, NodeSelectorTerm, Pod, Taint};

use crate::api::{
    Object, PodExt,
    kinds::taints,
    selector::{has_all, labels_of, satisfies},
};

pub fn node_affinity(pod: &Pod) -> Option<&NodeAffinity> {
    pod.spec.as_ref()?.affinity.as_ref()?.node_affinity.as_ref()
}

fn term_matches(term: &NodeSelectorTerm, node: &Node) -> bool {
    let labels = term.match_expressions.iter().flatten().map(|rule| (rule, node.label(&rule.key)));
    let fields = term.match_fields.iter().flatten().map(|rule| (rule, Some(node.name())));
    let mut rules = labels.chain(fields).peekable();
    rules.peek().is_some() && rules.all(|(rule, actual)| satisfies(actual, &rule.operator, rule.values.as_deref()))
}

pub fn node_matches(selector: &NodeSelector, node: &Node) -> bool {
    selector.node_selector_terms.iter().any(|term| term_matches(term, node))
}

pub fn wants_node(pod: &Pod, node: &Node) -> bool {
    let required =
        node_affinity(pod).and_then(|rules| rules.required_during_scheduling_ignored_during_execution.as_ref());
    has_all(labels_of(node), pod.spec.as_ref().and_then(|spec| spec.node_selector.as_ref()))
        && required.is_none_or(|selector| node_matches(selector, node))
}

pub fn node_preference(pod: &Pod, node: &Node) -> i64 {
    (node_affinity(pod).iter())
        .flat_map(|rules| rules.preferred_during_scheduling_ignored_during_execution.iter().flatten())
        .filter(|term| term_matches(&term.preference, node))
        .map(|term| i64::from(term.weight))
        .sum()
}

pub fn barring_taint<'a>(pod: &Pod, node: &'a Node) -> Option<&'a Taint> {
    untolerated(pod, node, &["NoSchedule", "NoExecute"])
}

pub fn untolerated<'a>(pod: &Pod, node: &'a Node, effects: &[&str]) -> Option<&'a Taint> {
    (taints(node).iter())
        .find(|taint| effects.contains(&taint.effect.as_str()) && pod.tolerations_of(taint).next().is_none())
}
