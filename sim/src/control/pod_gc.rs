//! The pod garbage collector, which fails and force-deletes the pods that no kubelet will ever finish.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Node, Pod};
use shakedown_ports::Timestamp;

use super::{kubelet::is_ready, pods_on};
use crate::{
    api::{
        Api, Deletion, Key, Object, Part, PodExt, Ref, ResourceId, Result,
        kinds::{OUT_OF_SERVICE_TAINT, taints},
    },
    engine::{Actor, Context, Event, later},
};

/// The real one looks at all pods this often.
const PERIOD_MILLIS: u64 = 20_000;
/// How long a node must have been missing before its pods are collected.
const QUARANTINE_SECONDS: i64 = 40;

#[derive(Default)]
pub struct PodCollector {
    /// The pods to collect, with why and when.
    pending: BTreeMap<Key, (Reason, Timestamp)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Reason {
    /// Its Node object is gone.
    Orphaned,
    /// It is terminating on a node that is not ready and has been declared out of service.
    OutOfService,
    /// It is terminating, and was never scheduled.
    Unscheduled,
}

impl Reason {
    fn of(api: &Api, pod: &Pod) -> Option<Self> {
        // Only its finalizers hold such a pod.
        if pod.has_finished() && pod.meta().deletion_grace_period_seconds == Some(0) {
            return None;
        }
        match pod.node().map(|name| api.get::<Node>(&Key::global(name))) {
            Some(None) => Some(Self::Orphaned),
            _ if !pod.is_terminating() => None,
            Some(Some(node)) => is_out_of_service(&node).then_some(Self::OutOfService),
            None => Some(Self::Unscheduled),
        }
    }
}

/// The taint's value and effect do not matter.
fn is_out_of_service(node: &Node) -> bool {
    taints(node).iter().any(|taint| taint.key == OUT_OF_SERVICE_TAINT) && !is_ready(node)
}

impl Actor for PodCollector {
    fn name(&self) -> &'static str {
        "pod-garbage-collector"
    }

    fn notice(&mut self, event: &Event, cx: &mut Context<'_>) {
        let Event::Object(change) = event else { return };
        match change.at.resource {
            ResourceId::Pod => self.review(&change.at, change.new_state(), cx),
            ResourceId::Node
                if [change.old(), change.new_state()].iter().any(|node| node.is_none_or(is_out_of_service)) =>
            {
                for at in pods_on(cx.api, &change.at.key.name) {
                    self.review(&at, cx.api.get::<Pod>(&at.key).as_deref(), cx);
                }
            }
            _ => {}
        }
    }

    fn act(&mut self, subject: &Ref, cx: &mut Context<'_>) -> Result<()> {
        let Some((reason, due)) = self.pending.get(&subject.key).copied() else { return Ok(()) };
        if due > cx.now {
            cx.at(subject.clone(), due);
            return Ok(());
        }
        let now = cx.api.stamp();
        cx.api.edit(&subject.key, Part::Status, |pod: &mut Pod| {
            if pod.has_finished() {
                return;
            }
            pod.status.get_or_insert_default().phase = Some("Failed".into());
            if reason == Reason::Orphaned {
                let why = ("DeletionByPodGC", "PodGC: node no longer exists");
                pod.set_condition("DisruptionTarget", true, Some(why), &now);
            }
        })?;
        cx.api.delete(subject, &Deletion::immediate())
    }
}

impl PodCollector {
    fn review(&mut self, at: &Ref, pod: Option<&Pod>, cx: &mut Context<'_>) {
        let Some(reason) = pod.and_then(|pod| Reason::of(cx.api, pod)) else {
            self.pending.remove(&at.key);
            return;
        };
        if self.pending.get(&at.key).is_none_or(|(known, _)| *known != reason) {
            let due = match reason {
                Reason::Orphaned => later(cx.now, QUARANTINE_SECONDS),
                Reason::OutOfService | Reason::Unscheduled => cx.after_millis(0..PERIOD_MILLIS),
            };
            self.pending.insert(at.key.clone(), (reason, due));
            cx.at(at.clone(), due);
        }
    }
}
