//! The kubelets. One that is cut from the API server keeps running, and restarting, what it last knew.

mod container;
mod environment;
mod mounts;
mod node;
mod probe;
mod real;
mod run;
mod status;
mod worker;

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::{Node, Pod};
pub use node::{Readiness, is_ready, register_node, set_readiness};
use shakedown_ports::NodeName;
use worker::PodWorker;

use super::{node_ref, pods_on};
use crate::{
    api::{Deletion, Key, Object, Part, PodExt, Ref, ResourceId, Result},
    engine::{Actor, Context, Event},
};

#[derive(Default)]
pub struct Kubelets {
    /// A name can be on two nodes at once, when a pod was force-deleted behind its kubelet's back.
    workers: BTreeMap<Key, Vec<PodWorker>>,
    /// The nodes that have lost power since the API server last heard from them.
    rebooted: BTreeSet<NodeName>,
}

impl Actor for Kubelets {
    fn name(&self) -> &'static str {
        "kubelet"
    }

    fn notice(&mut self, event: &Event, cx: &mut Context<'_>) {
        match event {
            Event::Object(change) if change.new_state().or(change.old()).and_then(Pod::node).is_some() => {
                cx.soon(change.at.clone());
            }
            Event::Ended(process) | Event::HealthChanged(process) => cx.soon(Ref::to::<Pod>(process.pod.key())),
            Event::Container(pod) => cx.soon(Ref::to::<Pod>(pod.clone())),
            Event::Node(node) => {
                let powered = cx.machines.is_powered(node);
                self.rebooted.extend((!powered).then(|| node.clone()));
                for (key, workers) in &mut self.workers {
                    for worker in workers.iter_mut().filter(|worker| worker.node == *node) {
                        if !powered {
                            worker.lose_power(cx.now);
                        }
                        cx.soon(Ref::to::<Pod>(key.clone()));
                    }
                }
                cx.soon_each(pods_on(cx.api, node.as_str()));
                let heard = cx.after_millis(1000..6000);
                cx.at(node_ref(node.as_str()), heard);
            }
            _ => {}
        }
    }

    fn act(&mut self, subject: &Ref, cx: &mut Context<'_>) -> Result<()> {
        if subject.resource == ResourceId::Node {
            return self.report_node(&subject.key, cx);
        }
        let mut workers = self.workers.remove(&subject.key).unwrap_or_default();
        if let Some(pod) =
            cx.api.get::<Pod>(&subject.key).filter(|pod| !workers.iter().any(|known| known.pod.uid() == pod.uid()))
        {
            let node = pod.node().map(NodeName::from).filter(|node| cx.machines.is_online(node));
            workers.extend(node.map(|node| PodWorker::new(pod, node, cx)));
        }
        let mut outcome = Ok(());
        workers.retain_mut(|worker| {
            sync_pod(worker, subject, cx).unwrap_or_else(|error| {
                outcome = Err(error);
                true
            })
        });
        if !workers.is_empty() {
            self.workers.insert(subject.key.clone(), workers);
        }
        outcome
    }
}

impl Kubelets {
    /// A kubelet registers its node only when it starts, so a deleted Node stays away until a reboot.
    fn report_node(&mut self, key: &Key, cx: &mut Context<'_>) -> Result<()> {
        let (name, now) = (NodeName::from(key.name.as_str()), cx.api.stamp());
        if !cx.machines.is_online(&name) {
            return Ok(());
        }
        if self.rebooted.remove(&name) && cx.api.get::<Node>(key).is_none() {
            return register_node(cx.api, cx.machines, &name);
        }
        let readiness = if cx.machines.is_healthy(&name) { Readiness::Ready } else { Readiness::NotReady };
        cx.api.edit(key, Part::Status, |node: &mut Node| set_readiness(node, readiness, &now))
    }
}

/// Moves one pod along and reports on it. False once its kubelet may forget it.
fn sync_pod(worker: &mut PodWorker, subject: &Ref, cx: &mut Context<'_>) -> Result<bool> {
    if !cx.machines.is_powered(&worker.node) {
        return Ok(true);
    }
    let online = cx.machines.is_online(&worker.node);
    let current = cx.api.get::<Pod>(&subject.key).filter(|pod| pod.uid() == worker.pod.uid());
    if online {
        worker.learn(current.clone(), cx);
    }
    if let Some(due) = worker.advance(online, cx) {
        cx.at(subject.clone(), due);
    }
    match current {
        Some(pod) if online => {
            let (host, now) = (cx.machines.address(&worker.node), cx.api.stamp());
            cx.api.edit_status(&subject.key, |pod: &mut Pod| status::report(pod, worker, host, &now))?;
            if pod.is_terminating() && worker.has_stopped() {
                cx.api.delete(subject, &Deletion::immediate())?;
            }
            Ok(true)
        }
        _ => Ok(!online || !worker.has_stopped()),
    }
}
