//! The sweeps count pods on nodes that take no new ones, and can then ask for moves without end. A
//! drive is given up only if its successor has somewhere better to go.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Node, PersistentVolumeClaim};
use kube::ResourceExt;

use crate::kubernetes::{node_of, taints};
use crate::minio::rebalance::{Cause, RebalanceGuard, Replacement, Snapshot, Stop, claim_of};

pub struct UsefulMove;

fn takes_pods(node: &Node) -> bool {
    taints(node).all(|taint| taint.effect == "PreferNoSchedule")
}

/// A claim does so from when the scheduler chooses a node for it, even if its volume is never made.
fn pins_to_a_node(claim: &PersistentVolumeClaim) -> bool {
    claim.spec.as_ref().is_some_and(|spec| spec.volume_name.is_some())
        || claim.annotations().contains_key("volume.kubernetes.io/selected-node")
}

impl RebalanceGuard for UsefulMove {
    fn vet(&self, snapshot: &Snapshot, replacement: Replacement<'_>) -> Result<(), Stop> {
        let mut loads = BTreeMap::<_, usize>::new();
        snapshot.pods.iter().for_each(|pod| *loads.entry(node_of(pod)).or_default() += 1);
        let load = |node: Option<&str>| loads.get(&node).copied().unwrap_or(0);
        let lightest = snapshot
            .nodes()?
            .iter()
            .filter(|node| takes_pods(node))
            .map(|node| load(node.metadata.name.as_deref()))
            .min();
        let objection = match (replacement.cause, lightest) {
            (Cause::Unfinished, _) => None,
            (_, None) => Some("no node takes pods"),
            (Cause::Crowded, Some(lightest)) => {
                (lightest + 2 > load(node_of(replacement.pod))).then_some("no move would even out the nodes")
            }
            (Cause::Unschedulable, Some(_)) => {
                let claim =
                    snapshot.claims()?.iter().find(|claim| claim.metadata.name.as_deref() == claim_of(replacement.pod));
                (!claim.is_some_and(pins_to_a_node)).then_some("no volume is holding it back")
            }
        };
        objection.map_or(Ok(()), |why| Err(Stop::Veto(why.into())))
    }
}
