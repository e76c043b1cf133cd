//! Topology spread constraints.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Node, Pod, TopologySpreadConstraint};

use super::cluster::Cluster;
use crate::api::{
    Object,
    selector::{labels_of, selects},
};
use crate::control::node_affinity::wants_node;

/// One constraint, with the number of the pod's peers in each domain that counts.
struct Rule<'a> {
    constraint: &'a TopologySpreadConstraint,
    peers: BTreeMap<&'a str, i64>,
    /// The count against which skew is measured.
    fewest: i64,
    is_own_peer: bool,
}

pub struct Spread<'a>(Vec<Rule<'a>>);

impl Rule<'_> {
    fn is_binding(&self) -> bool {
        self.constraint.when_unsatisfiable == "DoNotSchedule"
    }

    fn peers_at(&self, node: &Node) -> Option<i64> {
        node.label(&self.constraint.topology_key).map(|domain| self.peers.get(domain).copied().unwrap_or(0))
    }

    fn objection(&self, node: &Node) -> Option<&'static str> {
        let Some(here) = self.peers_at(node) else {
            return Some("node(s) didn't match pod topology spread constraints (missing required label)");
        };
        (here + i64::from(self.is_own_peer) - self.fewest > self.constraint.max_skew.into())
            .then_some("node(s) didn't match pod topology spread constraints")
    }
}

impl<'a> Spread<'a> {
    /// Unless a constraint says otherwise, a node counts even if the pod does not tolerate its taints.
    pub fn new(pod: &'a Pod, cluster: &'a Cluster, tolerates: impl Fn(&Node) -> bool) -> Self {
        let rule = |constraint: &'a TopologySpreadConstraint| {
            let is_peer = |other: &Pod| {
                let mut keys = constraint.match_label_keys.iter().flatten();
                constraint.label_selector.as_ref().is_some_and(|selector| selects(selector, labels_of(other)))
                    && keys.all(|key| pod.label(key).is_none_or(|own| other.label(key) == Some(own)))
            };
            let domain = |node: &'a Node| {
                let counts = (constraint.node_affinity_policy.as_deref() == Some("Ignore") || wants_node(pod, node))
                    && (constraint.node_taints_policy.as_deref() != Some("Honor") || tolerates(node));
                node.label(&constraint.topology_key).filter(|_| counts)
            };
            let mut peers: BTreeMap<_, _> = cluster.nodes().filter_map(|node| Some((domain(node)?, 0))).collect();
            for other in cluster.placed().filter(|other| other.pod.namespace() == pod.namespace()) {
                if let Some(domain) = domain(other.node).filter(|_| !other.pod.is_terminating() && is_peer(other.pod)) {
                    *peers.entry(domain).or_default() += 1;
                }
            }
            let needed = usize::try_from(constraint.min_domains.unwrap_or(1)).unwrap_or(0);
            let fewest = peers.values().min().copied().filter(|_| peers.len() >= needed).unwrap_or(0);
            Rule { constraint, peers, fewest, is_own_peer: is_peer(pod) }
        };
        Self(pod.spec.iter().flat_map(|spec| spec.topology_spread_constraints.iter().flatten()).map(rule).collect())
    }

    pub fn has_demands(&self) -> bool {
        self.0.iter().any(Rule::is_binding)
    }

    pub fn objection(&self, node: &Node) -> Option<&'static str> {
        self.0.iter().filter(|rule| rule.is_binding()).find_map(|rule| rule.objection(node))
    }

    pub fn has_preferences(&self) -> bool {
        self.0.iter().any(|rule| !rule.is_binding())
    }

    pub fn preference(&self, node: &Node) -> i64 {
        -self.0.iter().filter(|rule| !rule.is_binding()).filter_map(|rule| rule.peers_at(node)).sum::<i64>()
    }
}
