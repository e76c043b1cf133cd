//! Affinity and anti-affinity between pods.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::{Namespace, Node, Pod, PodAffinityTerm};

use super::cluster::{Cluster, Placed};
use crate::api::{
    Api, Key, Object,
    kinds::pod_spec::{Affinity, affinity_terms},
    selector::{labels_of, selects},
};

/// Whether `term`, which belongs to `owner`, is about `other`.
fn concerns(api: &Api, term: &PodAffinityTerm, owner: &Pod, other: &Pod) -> bool {
    let listed = term.namespaces.as_deref().unwrap_or_default();
    let in_scope = listed.iter().any(|name| name == other.namespace())
        || match &term.namespace_selector {
            Some(selector) => api
                .get::<Namespace>(&Key::global(other.namespace()))
                .is_some_and(|space| selects(selector, labels_of(&*space))),
            None => listed.is_empty() && owner.namespace() == other.namespace(),
        };
    in_scope && term.label_selector.as_ref().is_some_and(|selector| selects(selector, labels_of(other)))
}

/// A topology key with one of its values: a node, a zone, or the like.
type Domain<'a> = (&'a str, &'a str);

/// What the pods already placed mean for a new one, by domain. Their terms bind it as its own do.
#[derive(Default)]
pub struct Neighbours<'a> {
    /// For each of the pod's required affinities, its topology key and the values that satisfy it.
    /// `None` accepts any value: the first pod of a group that likes its own kind may go anywhere.
    needed: Vec<(&'a str, Option<BTreeSet<&'a str>>)>,
    shunned: BTreeSet<Domain<'a>>,
    barred: BTreeSet<Domain<'a>>,
    weights: BTreeMap<Domain<'a>, i64>,
}

impl<'a> Neighbours<'a> {
    pub fn new(api: &Api, pod: &'a Pod, cluster: &'a Cluster) -> Self {
        let domain = |term: &'a PodAffinityTerm, other: Placed<'a>| {
            Some((term.topology_key.as_str(), other.node.label(&term.topology_key)?))
        };
        let mut this = Self::default();
        for (affinity, term) in pod.spec.iter().flat_map(affinity_terms) {
            let domains = cluster
                .placed()
                .filter(|other| concerns(api, term, pod, other.pod))
                .filter_map(|other| domain(term, other));
            match affinity {
                Affinity::Together => {
                    let values: BTreeSet<_> = domains.map(|(_, value)| value).collect();
                    let first_of_its_kind = values.is_empty() && concerns(api, term, pod, pod);
                    this.needed.push((&term.topology_key, (!first_of_its_kind).then_some(values)));
                }
                Affinity::Apart => this.shunned.extend(domains),
                Affinity::Weight(weight) => {
                    domains.for_each(|domain| *this.weights.entry(domain).or_default() += weight)
                }
            }
        }
        for other in cluster.with_affinity() {
            for (affinity, term) in
                other.pod.spec.iter().flat_map(affinity_terms).filter(|(_, term)| concerns(api, term, other.pod, pod))
            {
                let Some(domain) = domain(term, other) else { continue };
                match affinity {
                    Affinity::Together => *this.weights.entry(domain).or_default() += 1,
                    Affinity::Apart => drop(this.barred.insert(domain)),
                    Affinity::Weight(weight) => *this.weights.entry(domain).or_default() += weight,
                }
            }
        }
        this
    }

    pub fn has_demands(&self) -> bool {
        !(self.needed.is_empty() && self.shunned.is_empty() && self.barred.is_empty())
    }

    pub fn objection(&self, node: &Node) -> Option<&'static str> {
        let within = |domains: &BTreeSet<Domain<'_>>| {
            !domains.is_empty() && labels_of(node).iter().any(|(key, value)| domains.contains(&(key, value)))
        };
        let satisfied = |(key, values): &(&str, Option<BTreeSet<&str>>)| {
            node.label(key).is_some_and(|value| values.as_ref().is_none_or(|values| values.contains(value)))
        };
        if !self.needed.iter().all(satisfied) {
            Some("node(s) didn't match pod affinity rules")
        } else if within(&self.shunned) {
            Some("node(s) didn't match pod anti-affinity rules")
        } else {
            within(&self.barred).then_some("node(s) didn't satisfy existing pods anti-affinity rules")
        }
    }

    pub fn has_preferences(&self) -> bool {
        !self.weights.is_empty()
    }

    pub fn preference(&self, node: &Node) -> i64 {
        labels_of(node).iter().filter_map(|(key, value)| self.weights.get(&(key.as_str(), value.as_str()))).sum()
    }
}
