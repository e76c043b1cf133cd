//! Reads pods, PVCs and nodes into what the replacement planner needs.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use k8s_openapi::{
    api::core::v1::{Node, PersistentVolumeClaim, Pod, PodCondition},
    apimachinery::pkg::apis::meta::v1::Time,
};
use kube::{Api, ResourceExt, api::ListParams};
use shakedown_ports::controller::{name_of, node_of, taints};

use super::{
    Reports,
    replacement::{Member, Object, Survey, Victim},
};
use crate::{
    Controller, NAME,
    backup::Backup,
    error::{Result, wrapped},
    objects::{member_name, pvc_name, span_of, storage_selector},
    port::Role,
};

/// How long a pod may outstay its grace period on an unreachable node, or be unschedulable.
const PATIENCE: Duration = Duration::from_secs(60);

fn condition<'a>(pod: &'a Pod, name: &str) -> Option<&'a PodCondition> {
    pod.status.as_ref()?.conditions.as_ref()?.iter().find(|condition| condition.type_ == name)
}

fn home(pvc: &PersistentVolumeClaim) -> Option<&str> {
    pvc.annotations().get("volume.kubernetes.io/selected-node").map(String::as_str)
}

fn object(object: &impl ResourceExt) -> Object {
    Object { name: object.name_any(), uid: object.uid().unwrap_or_default() }
}

struct Nodes {
    unreachable: BTreeSet<String>,
    free: BTreeSet<String>,
}

impl Controller {
    pub(super) async fn survey(&self, replicas: u16, pods: &[Arc<Pod>], reports: &Reports) -> Result<Survey> {
        let storage = ListParams::default().labels(&storage_selector());
        let pvcs = self.reader.list(&self.api::<PersistentVolumeClaim>(), &storage).await;
        let pvcs = pvcs.map_err(wrapped("list the PVCs"))?;
        let nodes = self.nodes(pods).await?;
        // While a member serves, one that cannot return to its node is simply moved.
        let is_down = reports.values().all(|status| status.role != Role::Synced);
        let awaited_home = |ordinal| {
            pods.iter()
                .map(Arc::as_ref)
                .find(|pod| is_down && name_of(*pod) == member_name(ordinal) && node_of(pod).is_none())?;
            home(pvcs.iter().map(Arc::as_ref).find(|pvc| name_of(*pvc) == pvc_name(ordinal))?)
        };
        let awaited: Vec<_> = (0..replicas).filter_map(awaited_home).collect();
        let member = |ordinal| {
            let (name, retired) = (member_name(ordinal), ordinal >= replicas);
            let pod = pods.iter().map(Arc::as_ref).find(|pod| name_of(*pod) == name);
            let own_pvc = pvc_name(ordinal);
            let pvc = pvcs.iter().map(Arc::as_ref).find(|pvc| name_of(*pvc) == own_pvc);
            let is_blank =
                reports.get(&name).is_some_and(|status| status.role == Role::NonPrimary && status.position.is_none());
            let is_blocking = is_blank && pod.and_then(node_of).is_some_and(|node| awaited.contains(&node));
            let blocking_pvc = pvc.filter(|pvc| is_blocking && pvc.metadata.deletion_timestamp.is_none());
            Member {
                is_blank,
                role: reports.get(&name).map(|status| status.role),
                in_primary: reports.values().any(|status| status.role == Role::Synced && status.peers.contains(&name)),
                leaving: pod.is_some_and(|pod| pod.metadata.deletion_timestamp.is_some())
                    || pvc.is_some_and(|pvc| pvc.metadata.deletion_timestamp.is_some()),
                retired,
                victim: pod
                    .and_then(|pod| self.victim(pod, pvc.filter(|_| !retired), &nodes))
                    .or(blocking_pvc.map(|pvc| Victim::BlockingPvc(object(pvc)))),
            }
        };
        let members: Vec<_> = (0..replicas.max(span_of(pods.iter().map(Arc::as_ref)))).map(member).collect();
        let is_backing_up = members.iter().any(|member| member.victim.is_some()) && self.is_backing_up().await?;
        Ok(Survey { members, has_free_node: !nodes.free.is_empty(), is_backing_up })
    }

    async fn is_backing_up(&self) -> Result<bool> {
        let backups = self.api::<Backup>().list(&ListParams::default()).await.map_err(wrapped("list the backups"))?;
        Ok(backups.iter().any(|backup| backup.is_running_on(NAME)))
    }

    async fn nodes(&self, pods: &[Arc<Pod>]) -> Result<Nodes> {
        let all = self.reader.list(&Api::<Node>::all(self.env.client.clone()), &ListParams::default()).await;
        let all = all.map_err(wrapped("list the nodes"))?;
        let names =
            |fits: &dyn Fn(&Node) -> bool| all.iter().filter(|node| fits(node)).map(|node| node.name_any()).collect();
        let is_taken = |node: &Node| pods.iter().any(|pod| node_of(pod) == node.metadata.name.as_deref());
        Ok(Nodes {
            unreachable: names(&|node| taints(node).any(|taint| taint.key == "node.kubernetes.io/unreachable")),
            free: names(&|node| taints(node).next().is_none() && !is_taken(node)),
        })
    }

    fn victim(&self, pod: &Pod, pvc: Option<&PersistentVolumeClaim>, nodes: &Nodes) -> Option<Victim> {
        let is_long_ago = |time: &Time| self.env.clock.since(time.0) >= PATIENCE;
        if let Some(due) = &pod.metadata.deletion_timestamp {
            let is_stuck = is_long_ago(due) && nodes.unreachable.contains(node_of(pod)?);
            return is_stuck.then(|| Victim::StuckPod(object(pod)));
        }
        let pvc = pvc?;
        if pvc.metadata.deletion_timestamp.is_some() {
            return node_of(pod).map(|_| Victim::PodOfDeletedPvc(object(pod)));
        }
        let refused = condition(pod, "PodScheduled").filter(|condition| condition.status == "False")?;
        let is_pinned = is_long_ago(refused.last_transition_time.as_ref()?) && !nodes.free.contains(home(pvc)?);
        is_pinned.then(|| Victim::PinnedPvc(object(pvc)))
    }
}
