//! The sweeps count pods on nodes that take no new ones, and can then ask for moves without end. A
//! drive is given up only if its successor has somewhere better to go.

use std::collections::BTreeMap;

use crate::kubernetes::node_of;
use crate::minio::{
    nodes::takes_pods,
    objects::pins_to_a_node,
    rebalance::{Cause, RebalanceGuard, Replacement, Snapshot, Stop, claim_of},
};

pub struct UsefulMove;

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
