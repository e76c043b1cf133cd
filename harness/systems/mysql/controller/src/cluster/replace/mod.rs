//! Replaces the pods of a node that has long been unreachable. A member's volume is local, so it starts
//! afresh elsewhere, and only while the cluster is at work without it.
//!
//! A member that starts afresh can land on the node of one whose pod is away just then, and shut that one out
//! for good. One of the two then moves in the same way.

mod plan;

use std::time::Duration;

use k8s_openapi::api::core::v1::{Node, PersistentVolumeClaim, Pod};
use kube::{
    Api, ResourceExt,
    api::{DeleteParams, ListParams, Preconditions},
};
use plan::{Cause, Plan, Snapshot, has_shared_home, is_given_up, plan};
use shakedown_ports::{
    Decision,
    controller::{is_terminating, name_of, node_of},
};

use super::{
    Controller,
    error::Result,
    objects::{Component, has_labels},
    outcomes,
    resources::PerconaServerMySQL as Cluster,
};

const TOPIC: &str = "lost nodes";
/// How long a member's pod is on no node before anyone asks whether another has taken its place.
const UNPLACED_FOR: Duration = Duration::from_secs(60);

impl Controller {
    pub(super) async fn replace_lost_pods(&self, cluster: &Cluster) -> Result<()> {
        let (clock, all) = (self.env.clock, ListParams::default());
        let is_any_lost = self.nodes.list().iter().any(|node| is_given_up(node, clock.now()));
        let is_old = |pod: &Pod| pod.creation_timestamp().is_some_and(|since| clock.since(since.0) > UNPLACED_FOR);
        if !is_any_lost && !self.cached_members(cluster).iter().any(|pod| node_of(pod).is_none() && is_old(pod)) {
            return Ok(());
        }
        let nodes = self.reader.list(&Api::<Node>::all(self.env.client.clone()), &all).await?.to_vec();
        let pvcs = self.reader.list(&self.api::<PersistentVolumeClaim>(), &all).await?.to_vec();
        if !is_any_lost && !has_shared_home(pvcs.iter().map(AsRef::as_ref)) {
            return Ok(());
        }
        let pods = self.reader.list(&self.api::<Pod>(), &all).await?.to_vec();
        let labels = Component::Mysql.labels(cluster);
        let members: Vec<_> = pods.iter().filter(|pod| has_labels(pod, &labels)).cloned().collect();
        let snapshot =
            Snapshot { answers: self.ask_all(cluster, &members).await, now: self.env.clock.now(), nodes, pods, pvcs };
        let only = |uid| DeleteParams::default().preconditions(Preconditions { uid, resource_version: None });
        match plan(cluster, &snapshot) {
            Plan::Rest => self.note(TOPIC, Decision::Rest),
            Plan::Wait(why) => {
                outcomes::REPLACEMENT_WAITS.reach();
                self.note(TOPIC, Decision::Wait(why));
            }
            Plan::DeletePvc(pvc, cause) => {
                outcomes::GIVE_UP_PVC.reach();
                self.note(TOPIC, Decision::Act(format!("give up {}: {cause}", name_of(pvc))));
                self.api::<PersistentVolumeClaim>().delete(name_of(pvc), &only(pvc.uid())).await?;
            }
            Plan::DeletePod(pod, Cause::NodeLost) => {
                outcomes::FORCE_DELETE.reach();
                self.note(TOPIC, Decision::Act(format!("force-delete {}: {}", name_of(pod), Cause::NodeLost)));
                self.api::<Pod>().delete(name_of(pod), &only(pod.uid()).grace_period(0)).await?;
            }
            Plan::DeletePod(pod, _) if is_terminating(pod) => {}
            Plan::DeletePod(pod, cause) => {
                self.note(TOPIC, Decision::Act(format!("delete {}: {cause}", name_of(pod))));
                self.api::<Pod>().delete(name_of(pod), &only(pod.uid())).await?;
            }
        }
        Ok(())
    }
}
