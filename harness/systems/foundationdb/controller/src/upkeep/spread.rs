//! Keeps each storage group on a node of its own. There are as many of them as coordinators, so a
//! coordinator that must leave then has a zone to move to, and every shard has zones for its copies.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::Node;
use kube::{Api, api::ListParams};
use shakedown_ports::controller::{name_of, node_of, taints};

use crate::{
    Controller,
    context::ReconcileContext,
    error::Result,
    outcomes,
    resource::{Group, STORAGE},
};

fn stays_as_storage(group: &Group) -> bool {
    group.class == STORAGE && !group.is_marked()
}

/// The node of each storage group that stays, oldest first.
fn places<'a>(cx: &'a ReconcileContext<'_>) -> impl Iterator<Item = Option<&'a str>> {
    let groups = cx.status.process_groups.iter().filter(|group| stays_as_storage(group));
    groups.map(|group| node_of(cx.pods.get(&group.id)?))
}

/// Which group shares its node with an older one. None does until all have been placed.
fn crowded<'a>(places: impl Iterator<Item = Option<&'a str>>) -> Option<usize> {
    let mut seen = BTreeSet::new();
    places.collect::<Option<Vec<_>>>()?.into_iter().position(|node| !seen.insert(node))
}

impl Controller {
    /// The nodes that a new storage group must avoid. There are none unless another node would take it.
    pub(crate) async fn nodes_to_avoid(&self, cx: &ReconcileContext<'_>) -> Result<BTreeSet<String>> {
        let taken: BTreeSet<String> = places(cx).flatten().map(Into::into).collect();
        if taken.is_empty() {
            return Ok(taken);
        }
        let nodes = self.reader.list(&Api::<Node>::all(self.env.client.clone()), &ListParams::default()).await?;
        let is_open = |node: &Node| taints(node).all(|taint| taint.effect == "PreferNoSchedule");
        let has_room = nodes.iter().any(|node| is_open(node) && !taken.contains(name_of(&**node)));
        Ok(if has_room { taken } else { BTreeSet::new() })
    }

    /// Marks a group that had to share a node, once there is a free one for its successor.
    pub(crate) async fn spread_storage(&self, cx: &mut ReconcileContext<'_>) -> Result<()> {
        let Some(index) = crowded(places(cx)) else { return Ok(()) };
        if !self.nodes_to_avoid(cx).await?.is_empty()
            && let Some(group) = cx.status.process_groups.iter_mut().filter(|group| stays_as_storage(group)).nth(index)
        {
            self.act(
                outcomes::REPLACE_CROWDED,
                format!("replace {}: it shares a node while another is free", group.id),
            );
            group.removal_timestamp = Some(self.now().to_string());
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newer_of_two_groups_on_a_node_moves_once_all_are_placed() {
        let (a, b, c) = (Some("a"), Some("b"), Some("c"));
        for (places, moves) in [([a, b, c], None), ([a, b, a], Some(2)), ([b, b, b], Some(1)), ([a, a, None], None)] {
            assert_eq!(crowded(places.into_iter()), moves, "{places:?}");
        }
    }
}
