//! The scheduler. It does not preempt, and it breaks ties from the seed.

mod affinity;
mod cluster;
mod fit;
mod node_fit;
mod resources;
mod spread;
mod storage;

use std::{collections::BTreeSet, sync::Arc};

use cluster::{Cluster, is_waiting};
use fit::Candidate;
use k8s_openapi::api::core::v1::{PersistentVolume, Pod};
use rand::seq::IndexedRandom;

use super::{Controller, refs};
use crate::{
    api::{
        Change, Key, Object, OrBug, Part, PodExt, Ref, ResourceId, Result,
        kinds::{storage::SELECTED_NODE, volume::VolumeExt},
    },
    engine::Context,
};

#[derive(Default)]
pub struct Scheduler {
    cluster: Cluster,
    /// The pods that fitted nowhere. As in Kubernetes, only these are tried again when the cluster changes.
    refused: BTreeSet<Key>,
}

impl Controller for Scheduler {
    const NAME: &'static str = "scheduler";

    fn on_change(&mut self, change: &Change, cx: &mut Context<'_>) {
        let may_make_room = match (change.old::<Pod>(), change.new_state::<Pod>()) {
            (None, Some(new)) if is_waiting(new) => return cx.soon(change.at.clone()),
            (Some(old), Some(new)) if old.spec == new.spec => {
                old.metadata.labels != new.metadata.labels || new.has_finished()
            }
            (Some(old), None) => {
                self.cluster.release(cx.api, old);
                true
            }
            _ if change.new_state().is_some_and(PersistentVolume::is_made_by_hand) => true,
            _ => matches!(
                change.at.resource,
                ResourceId::Pod | ResourceId::Node | ResourceId::Pvc | ResourceId::StorageClass
            ),
        };
        if may_make_room {
            self.refused.extend(change.new_state::<Pod>().filter(|pod| is_waiting(pod)).map(Object::key));
            retry(&mut self.refused, cx);
            self.revisit_held(change, cx);
        }
    }

    fn reconcile(&mut self, subject: &Ref, cx: &mut Context<'_>) -> Result<()> {
        let cluster = &mut self.cluster;
        cluster.catch_up(cx.api);
        let Some(pod) = cx.api.get::<Pod>(&subject.key).filter(|pod| is_waiting(pod)) else { return Ok(()) };
        let held = cluster.release(cx.api, &pod);
        cluster.expect(&pod);
        let now = cx.api.stamp();
        let placement = Candidate::new(cx.api, &pod).and_then(|candidate| {
            let best = candidate.best_nodes(cluster, held.as_deref())?;
            let node = best.choose(cx.random).or_bug("some node has the best score");
            Ok((node.name().to_owned(), candidate.storage.bindings_on(node)?))
        });
        if held.is_some_and(|held| !placement.as_ref().is_ok_and(|(node, _)| *node == held)) {
            retry(&mut self.refused, cx);
        }
        match placement {
            Err(why) => {
                self.refused.insert(subject.key.clone());
                let message = format!("0/{} nodes are available: {why}.", cluster.nodes().count());
                cx.api.set_pod_condition(&subject.key, "PodScheduled", false, ("Unschedulable", &message))
            }
            Ok((node, unbound)) if unbound.is_empty() => cx.api.edit(&subject.key, Part::Whole, |pod: &mut Pod| {
                pod.spec.get_or_insert_default().node_name = Some(node);
                pod.set_condition("PodScheduled", true, None, &now);
            }),
            Ok((node, unbound)) => {
                cluster.reserve(&pod, node.clone());
                unbound.iter().try_for_each(|binding| binding.begin(cx.api, &node))
            }
        }
    }
}

impl Scheduler {
    /// Wakes the pods that hold a node while their volumes are made, if the change is to that node or those volumes.
    fn revisit_held(&mut self, change: &Change, cx: &mut Context<'_>) {
        let Ref { resource, key } = &change.at;
        if !matches!(resource, ResourceId::Node | ResourceId::Pvc | ResourceId::StorageClass) {
            return;
        }
        self.cluster.catch_up(cx.api);
        let cluster = &self.cluster;
        let concerned = match resource {
            ResourceId::Node => refs(cluster.holding(&key.name).cloned()),
            ResourceId::Pvc => {
                let mut nodes: BTreeSet<_> = change.states().filter_map(|pvc| pvc.annotation(SELECTED_NODE)).collect();
                // One that gets a volume made by hand names no node.
                if nodes.is_empty() {
                    nodes = cluster.held_nodes();
                }
                let uses_it =
                    |pod: &&Arc<Pod>| pod.namespace() == key.namespace && pod.pvcs().any(|name| name == key.name);
                refs(nodes.into_iter().flat_map(|node| cluster.holding(node)).filter(uses_it).cloned())
            }
            _ => refs(cluster.held_nodes().into_iter().flat_map(|node| cluster.holding(node)).cloned()),
        };
        cx.soon_each(concerned);
    }
}

fn retry(refused: &mut BTreeSet<Key>, cx: &mut Context<'_>) {
    std::mem::take(refused).into_iter().for_each(|pod| cx.soon(Ref::to::<Pod>(pod)));
}
