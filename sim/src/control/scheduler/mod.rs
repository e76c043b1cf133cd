//! The scheduler. It does not preempt, and it breaks ties from the seed.

mod affinity;
mod fit;
mod spread;

use std::{collections::BTreeMap, sync::Arc};

pub use affinity::affinity_terms;
use fit::{Candidate, Cluster, Placed};
use k8s_openapi::api::core::v1::{Node, PersistentVolumeClaim, Pod};
use rand::seq::IndexedRandom;

use super::refs;
use crate::{
    api::{
        Api, Key, Object, Part, Ref, ResourceId, Result,
        kinds::{pod::PodExt, storage::SELECTED_NODE},
    },
    engine::{Actor, Context, Event},
};

#[derive(Default)]
pub struct Scheduler {
    /// The nodes held for pods, by uid, while their volumes are being made.
    reserved: BTreeMap<String, Key>,
}

fn is_waiting(pod: &Pod) -> bool {
    pod.node().is_none()
        && !pod.is_terminating()
        && pod.spec.as_ref().is_some_and(|spec| spec.scheduler_name.as_deref() == Some("default-scheduler"))
}

impl Actor for Scheduler {
    fn name(&self) -> &'static str {
        "scheduler"
    }

    fn is_control_plane(&self) -> bool {
        true
    }

    fn notice(&mut self, event: &Event, cx: &mut Context<'_>) {
        let Event::Object(change) = event else { return };
        let may_make_room = match (change.old::<Pod>(), change.new_state::<Pod>()) {
            (None, Some(new)) if is_waiting(new) => return cx.soon(change.at.clone()),
            (Some(old), Some(new)) if old.spec == new.spec => {
                old.metadata.labels != new.metadata.labels || new.has_finished()
            }
            (Some(old), None) => {
                self.reserved.remove(old.uid());
                true
            }
            _ => matches!(
                change.at.resource,
                ResourceId::Pod | ResourceId::Node | ResourceId::Claim | ResourceId::StorageClass
            ),
        };
        if may_make_room {
            cx.soon_each(refs(cx.api.all::<Pod>().filter(|pod| is_waiting(pod))));
        }
    }

    fn act(&mut self, subject: &Ref, cx: &mut Context<'_>) -> Result<()> {
        let Some(pod) = cx.api.get::<Pod>(&subject.key).filter(|pod| is_waiting(pod)) else { return Ok(()) };
        let held = self.reserved.remove(pod.uid());
        let cluster = self.survey(cx.api);
        let now = cx.api.stamp();
        let placement = Candidate::new(cx.api, &pod).and_then(|candidate| {
            let best = candidate.best_nodes(&cluster, held.as_ref())?;
            Ok((best.choose(cx.random).map(|node| node.key()).unwrap_or_default(), candidate.unbound))
        });
        match placement {
            Err(why) => {
                let message = format!("0/{} nodes are available: {why}.", cluster.nodes.len());
                cx.api.edit(&subject.key, Part::Status, |pod: &mut Pod| {
                    pod.set_condition("PodScheduled", false, Some(("Unschedulable", &message)), &now)
                })
            }
            Ok((node, unbound)) if unbound.is_empty() => cx.api.edit(&subject.key, Part::Whole, |pod: &mut Pod| {
                pod.spec.get_or_insert_default().node_name = Some(node.name);
                pod.set_condition("PodScheduled", true, None, &now);
            }),
            Ok((node, unbound)) => {
                self.reserved.insert(pod.uid().into(), node.clone());
                unbound.iter().try_for_each(|claim| {
                    cx.api.edit(&claim.key(), Part::Main, |claim: &mut PersistentVolumeClaim| {
                        claim
                            .metadata
                            .annotations
                            .get_or_insert_default()
                            .insert(SELECTED_NODE.into(), node.name.clone());
                    })
                })
            }
        }
    }
}

impl Scheduler {
    fn survey(&self, api: &Api) -> Cluster {
        let place = |pod: Arc<Pod>| {
            let key = pod.node().map(Key::global).or_else(|| self.reserved.get(pod.uid()).cloned())?;
            Some(Placed { node: api.get::<Node>(&key)?, pod })
        };
        Cluster {
            nodes: api.all().collect(),
            placed: api.all::<Pod>().filter(|pod| !pod.has_finished()).filter_map(place).collect(),
        }
    }
}
