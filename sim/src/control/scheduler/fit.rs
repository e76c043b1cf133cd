//! Which nodes a pod fits on, and which of those suit it best.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Node, Pod};

use super::{
    affinity::Neighbours,
    cluster::Cluster,
    node_fit::{NodeFit, NodeScore},
    spread::Spread,
    storage::Storage,
};
use crate::{api::Api, control::node_affinity::barring_taint};

/// A pod that awaits a node.
pub struct Candidate<'a> {
    api: &'a Api,
    pod: &'a Pod,
    pub storage: Storage,
}

impl<'a> Candidate<'a> {
    /// Fails, with the scheduler's reason, if the pod's PVCs rule out every node.
    pub fn new(api: &'a Api, pod: &'a Pod) -> Result<Self, String> {
        Ok(Self { api, pod, storage: Storage::of(api, pod)? })
    }

    /// The nodes that tie for the best score, or else why none fits. A `held` node that fits wins. The cluster must
    /// have been told to expect the pod.
    pub fn best_nodes<'c>(&self, cluster: &'c Cluster, held: Option<&str>) -> Result<Vec<&'c Node>, String> {
        let neighbours = Neighbours::new(self.api, self.pod, cluster);
        let spread = Spread::new(self.pod, cluster, |node| barring_taint(self.pod, node).is_none());
        // Most pods have none, and for those no node needs to be read.
        let has_demands = self.storage.has_demands() || spread.has_demands() || neighbours.has_demands();
        let objection = |node| {
            (self.storage.objection(node)).or_else(|| spread.objection(node)).or_else(|| neighbours.objection(node))
        };
        let judge = |(node, node_fit): (&'c Node, &'c NodeFit)| -> Result<(&'c Node, NodeScore), &'c str> {
            let score = *node_fit.as_ref().map_err(String::as_str)?;
            has_demands.then(|| objection(node)).flatten().map_or(Ok((node, score)), Err)
        };
        if let Some(Ok((node, _))) = held.and_then(|name| cluster.fit_of(name)).map(judge) {
            return Ok(vec![node]);
        }
        let fitting: Vec<_> = cluster.fits().filter_map(|node| judge(node).ok()).collect();
        if fitting.is_empty() {
            return Err(tally(cluster.fits().filter_map(|node| judge(node).err())));
        }

        let mut scores = Scores::by_headroom(&fitting);
        scores.add(3, |_, score| -i64::from(score.has_soft_taint));
        scores.add(2, |_, score| score.affinity_weight);
        if neighbours.has_preferences() {
            scores.add(2, |node, _| neighbours.preference(node));
        }
        if spread.has_preferences() {
            scores.add(2, |node, _| spread.preference(node));
        }
        Ok(scores.leaders())
    }
}

/// Each reason, with the number of nodes that it rules out.
fn tally<'a>(refusals: impl Iterator<Item = &'a str>) -> String {
    let mut counts = BTreeMap::<&str, usize>::new();
    refusals.for_each(|why| *counts.entry(why).or_default() += 1);
    let mut reasons: Vec<_> = counts.iter().map(|(why, nodes)| format!("{nodes} {why}")).collect();
    reasons.sort();
    reasons.join(", ")
}

struct Scores<'a, 'c> {
    fitting: &'a [(&'c Node, NodeScore)],
    totals: Vec<i64>,
}

impl<'a, 'c> Scores<'a, 'c> {
    fn by_headroom(fitting: &'a [(&'c Node, NodeScore)]) -> Self {
        Self { fitting, totals: fitting.iter().map(|(_, score)| score.headroom).collect() }
    }

    /// As in Kubernetes, a preference is scaled to 0..100 among the nodes and then weighted.
    fn add(&mut self, weight: i64, preference: impl Fn(&Node, &NodeScore) -> i64) {
        let raw: Vec<i64> = self.fitting.iter().map(|(node, score)| preference(node, score)).collect();
        let (low, high) = raw.iter().fold((i64::MAX, i64::MIN), |(low, high), raw| (low.min(*raw), high.max(*raw)));
        if low < high {
            for (total, raw) in self.totals.iter_mut().zip(raw) {
                *total += weight * 100 * (raw - low) / (high - low);
            }
        }
    }

    fn leaders(self) -> Vec<&'c Node> {
        let top = self.totals.iter().max();
        let scored = self.fitting.iter().zip(&self.totals);
        scored.filter(|(_, total)| Some(*total) == top).map(|((node, _), _)| *node).collect()
    }
}
