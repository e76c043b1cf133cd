//! The scheduler. It does not preempt, and it breaks ties from the seed.

mod affinity;
mod cluster;
mod fit;
mod room;
mod spread;
mod standing;

pub use affinity::affinity_terms;
use cluster::{Cluster, is_waiting};
use fit::Candidate;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use rand::seq::IndexedRandom;

use crate::{
    api::{
        Object, Part, Ref, ResourceId, Result,
        kinds::{pod::PodExt, storage::SELECTED_NODE},
    },
    engine::{Actor, Context, Event},
};

#[derive(Default)]
pub struct Scheduler {
    cluster: Cluster,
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
                self.cluster.release(cx.api, old);
                true
            }
            _ => matches!(
                change.at.resource,
                ResourceId::Pod | ResourceId::Node | ResourceId::Claim | ResourceId::StorageClass
            ),
        };
        if may_make_room {
            self.retry_all(cx);
        }
    }

    fn act(&mut self, subject: &Ref, cx: &mut Context<'_>) -> Result<()> {
        let cluster = &mut self.cluster;
        cluster.catch_up(cx.api);
        cluster.waiting.entry(subject.key.clone()).and_modify(|booked| *booked = None);
        let Some(pod) = cx.api.get::<Pod>(&subject.key).filter(|pod| is_waiting(pod)) else { return Ok(()) };
        let held = cluster.release(cx.api, &pod);
        cluster.expect(&pod);
        let now = cx.api.stamp();
        let placement = Candidate::new(cx.api, &pod).and_then(|candidate| {
            let best = candidate.best_nodes(cluster, held.as_deref())?;
            Ok((best.choose(cx.random).map(|node| node.name().to_owned()).unwrap_or_default(), candidate.unbound))
        });
        match placement {
            Err(why) => {
                let message = format!("0/{} nodes are available: {why}.", cluster.nodes().count());
                cx.api.edit(&subject.key, Part::Status, |pod: &mut Pod| {
                    pod.set_condition("PodScheduled", false, Some(("Unschedulable", &message)), &now)
                })
            }
            Ok((node, unbound)) if unbound.is_empty() => cx.api.edit(&subject.key, Part::Whole, |pod: &mut Pod| {
                pod.spec.get_or_insert_default().node_name = Some(node);
                pod.set_condition("PodScheduled", true, None, &now);
            }),
            Ok((node, unbound)) => {
                cluster.reserve(&pod, node.clone());
                let mut untold = unbound.iter().filter(|claim| claim.annotation(SELECTED_NODE) != Some(&node));
                untold.try_for_each(|claim| {
                    cx.api.edit(&claim.key(), Part::Main, |claim: &mut PersistentVolumeClaim| {
                        claim.metadata.annotations.get_or_insert_default().insert(SELECTED_NODE.into(), node.clone());
                    })
                })
            }
        }
    }
}

impl Scheduler {
    /// Draws a turn for every waiting pod. Most already have an earlier one, and the agenda is spared those.
    fn retry_all(&mut self, cx: &mut Context<'_>) {
        self.cluster.catch_up(cx.api);
        let now = cx.now.as_duration().unsigned_abs();
        for (key, booked) in &mut self.cluster.waiting {
            let delay = cx.draw_reaction();
            let due = now.saturating_add(delay);
            if booked.is_none_or(|booked| due < booked) {
                *booked = Some(due);
                cx.after(Ref::to::<Pod>(key.clone()), delay);
            }
        }
    }
}
