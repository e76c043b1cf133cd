//! The node lifecycle controller: taints nodes that are silent or not ready, and marks a silent one's pods not ready.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::api::core::v1::{Node, Pod, Taint};
use shakedown_ports::{NodeName, Timestamp, ZONE_LABEL};

use super::{
    kubelet::{Readiness, is_ready, set_readiness},
    node_ref, pods_on,
    subset::Subset,
};
use crate::{
    api::{
        Api, Object, Part, PodExt, Ref, ResourceId, Result,
        kinds::{NOT_READY_TAINT, UNREACHABLE_TAINT, UNSCHEDULABLE_TAINT, is_cordoned, taint, taints},
    },
    engine::{Actor, Context, Event, later},
};

/// Evictions start on at most one node in so many seconds.
const EVICTION_SPACING: i64 = 10;
/// A cluster of up to this many nodes stops evicting when most of them are down.
const SMALL_CLUSTER: usize = 50;

#[derive(Default)]
pub struct NodeLifecycle {
    /// When each silent node will be given up on.
    deadlines: BTreeMap<NodeName, Timestamp>,
    next_eviction: Option<Timestamp>,
    unready: Subset,
}

impl Actor for NodeLifecycle {
    fn name(&self) -> &'static str {
        "node-lifecycle-controller"
    }

    fn is_control_plane(&self) -> bool {
        true
    }

    fn notice(&mut self, event: &Event, cx: &mut Context<'_>) {
        match event {
            Event::Node(node) if cx.machines.is_online(node) => drop(self.deadlines.remove(node)),
            Event::Node(node) if !self.deadlines.contains_key(node) => {
                // The last heartbeat came a little before the silence. On kind, 47 to 50 s of the 50 remain.
                let grace = cx.api.admission.timings.node_grace().as_secs() * 1000;
                self.deadlines.insert(node.clone(), cx.after_millis(grace * 94 / 100..grace));
                cx.soon(node_ref(node.as_str()));
            }
            Event::Object(change) if change.at.resource == ResourceId::Node => {
                cx.soon(change.at.clone());
                // One node's return can end a pause in evictions for the others.
                cx.soon_each(self.unready.current(cx.api, |node: &Node| !is_ready(node)));
            }
            _ => {}
        }
    }

    fn act(&mut self, subject: &Ref, cx: &mut Context<'_>) -> Result<()> {
        let Some(node) = cx.api.get::<Node>(&subject.key) else { return Ok(()) };
        let mut readiness = Readiness::of(&node).unwrap_or(Readiness::Unknown);
        match self.deadlines.get(&subject.key.name.as_str().into()) {
            Some(deadline) if *deadline > cx.now => cx.at(subject.clone(), *deadline),
            Some(_) => {
                readiness = Readiness::Unknown;
                give_up_on(cx.api, subject)?;
            }
            None => {}
        }

        let was_evicting = [UNREACHABLE_TAINT, NOT_READY_TAINT].iter().any(|key| has(&node, key, "NoExecute"));
        let evicting = readiness != Readiness::Ready
            && (was_evicting || (!is_held_back(cx.api, &node) && self.may_evict(subject, cx)));
        let (is_silent, is_unready) = (readiness == Readiness::Unknown, readiness == Readiness::NotReady);
        let wanted = [
            (UNSCHEDULABLE_TAINT, "NoSchedule", is_cordoned(&node)),
            (UNREACHABLE_TAINT, "NoSchedule", is_silent),
            (UNREACHABLE_TAINT, "NoExecute", is_silent && evicting),
            (NOT_READY_TAINT, "NoSchedule", is_unready),
            (NOT_READY_TAINT, "NoExecute", is_unready && evicting),
        ];
        let mut list = taints(&node).to_vec();
        for (key, effect, present) in wanted {
            if !present {
                list.retain(|taint| taint.key != key || taint.effect != effect);
            } else if !has(&node, key, effect) {
                list.push(Taint { time_added: Some(cx.api.stamp()), ..taint(key, effect) });
            }
        }
        cx.api.edit(&subject.key, Part::Main, |node: &mut Node| {
            node.spec.get_or_insert_default().taints = (!list.is_empty()).then_some(list)
        })
    }
}

impl NodeLifecycle {
    fn may_evict(&mut self, subject: &Ref, cx: &mut Context<'_>) -> bool {
        if let Some(turn) = self.next_eviction.filter(|turn| *turn > cx.now) {
            cx.at(subject.clone(), turn);
            return false;
        }
        self.next_eviction = Some(later(cx.now, EVICTION_SPACING));
        true
    }
}

fn has(node: &Node, key: &str, effect: &str) -> bool {
    taints(node).iter().any(|taint| taint.key == key && taint.effect == effect)
}

/// When most nodes of a zone fall silent at once, Kubernetes suspects the network and starts no more evictions there.
/// A zone that is down as a whole, while another is not, is taken to be really gone.
fn is_held_back(api: &Api, node: &Node) -> bool {
    let is_neighbour = |other: &Arc<Node>| other.label(ZONE_LABEL) == node.label(ZONE_LABEL);
    let nodes = || api.all::<Node>().filter(is_neighbour).take(SMALL_CLUSTER + 1);
    let (all, down) = (nodes().count(), nodes().filter(|node| !is_ready(node)).count());
    let is_gone = down == all && api.all::<Node>().any(|other| is_ready(&other));
    !is_gone && all <= SMALL_CLUSTER && down > 2 && down * 100 >= all * 55
}

/// Only the pods' `Ready` condition changes. Their phase and containers stay as last reported.
fn give_up_on(api: &mut Api, node: &Ref) -> Result<()> {
    let now = api.stamp();
    api.edit(&node.key, Part::Status, |node: &mut Node| set_readiness(node, Readiness::Unknown, &now))?;
    pods_on(api, &node.key.name).iter().try_for_each(|at| {
        api.edit(&at.key, Part::Status, |pod: &mut Pod| {
            if pod.is_ready() {
                pod.set_condition("Ready", false, None, &now);
            }
        })
    })
}
