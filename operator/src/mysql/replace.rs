//! Replaces the pods of a node that has long been unreachable. A member's volume is local, so it starts
//! afresh elsewhere, and only while the cluster is at work without it.

use std::{sync::Arc, time::Duration};

use k8s_openapi::api::core::v1::{Node, PersistentVolumeClaim, Pod};
use kube::{
    Api, ResourceExt,
    api::{DeleteParams, ListParams, Preconditions},
};
use shakedown_ports::{Decision, Timestamp, mysql::MemberState};

use super::{
    Routine,
    error::Result,
    manifests::CLAIM_TEMPLATE,
    members::{Answer, Answers},
    objects::{Component, has_labels, host_of},
    outcomes,
    resources::PerconaServerMySQL as Cluster,
};
use crate::kubernetes::{is_terminating, name_of, node_of};

const TOPIC: &str = "lost nodes";
const PATIENCE: Duration = Duration::from_secs(300);
const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";

fn is_given_up(node: &Node, now: Timestamp) -> bool {
    let taints = node.spec.iter().flat_map(|spec| spec.taints.iter().flatten());
    let unreachable = taints.filter(|taint| taint.key == "node.kubernetes.io/unreachable");
    unreachable.filter_map(|taint| taint.time_added.as_ref()).any(|since| since.0 + PATIENCE < now)
}

fn claim_name(pod: &str) -> String {
    format!("{CLAIM_TEMPLATE}-{pod}")
}

/// Read from the API server, not from caches, since a wipe cannot be undone.
struct Snapshot {
    now: Timestamp,
    nodes: Vec<Node>,
    pods: Vec<Arc<Pod>>,
    claims: Vec<PersistentVolumeClaim>,
    answers: Answers,
}

#[derive(Debug)]
enum Plan<'a> {
    Rest,
    Wait(String),
    DeleteClaim(&'a PersistentVolumeClaim),
    ForceDelete(&'a Pod),
}

fn plan<'a>(cluster: &Cluster, snapshot: &'a Snapshot) -> Plan<'a> {
    let Snapshot { now, nodes, pods, claims, answers } = snapshot;
    let is_lost = |name: &str| nodes.iter().any(|node| name_of(node) == name && is_given_up(node, *now));
    let is_helper = |pod: &Pod| Component::HELPERS.iter().any(|it| has_labels(pod, &it.labels(cluster)));
    if let Some(pod) =
        pods.iter().find(|pod| is_helper(pod) && is_terminating(&***pod) && node_of(pod).is_some_and(is_lost))
    {
        return Plan::ForceDelete(pod);
    }
    let home = |claim: &'a PersistentVolumeClaim| claim.annotations().get(SELECTED_NODE).map(String::as_str);
    let size = Component::Mysql.size(cluster);
    let stranded = (0..size).map(|ordinal| Component::Mysql.pod_name(cluster, ordinal)).find_map(|member| {
        let claim = claims.iter().find(|claim| name_of(*claim) == claim_name(&member))?;
        home(claim).is_some_and(is_lost).then_some((member, claim))
    });
    let Some((member, claim)) = stranded else { return Plan::Rest };

    let is_open = |node: &Node| node.spec.as_ref().is_none_or(|spec| spec.taints.iter().flatten().next().is_none());
    let is_free = |node: &Node| claims.iter().all(|claim| home(claim) != Some(name_of(node)));
    if !is_terminating(claim) && !nodes.iter().any(|node| is_open(node) && is_free(node)) {
        return Plan::Wait(format!("there is no other node for {member}"));
    }
    let host = host_of(cluster, &member);
    let primaries = answers.values().filter_map(Answer::status).filter(|status| status.writable && status.has_quorum());
    let mut views = primaries.map(|status| &status.view);
    let does_without = views.any(|view| {
        let online = view.iter().filter(|it| it.state == MemberState::Online).count();
        online > size / 2 && view.iter().all(|it| it.host != host)
    });
    if !does_without {
        return Plan::Wait(format!("no majority is at work without {member}"));
    }
    if !is_terminating(claim) {
        return Plan::DeleteClaim(claim);
    }
    pods.iter()
        .find(|pod| name_of(&***pod) == member && node_of(pod).is_some())
        .map_or(Plan::Rest, |pod| Plan::ForceDelete(pod))
}

impl Routine {
    pub(super) async fn replace_lost_pods(&self, cluster: &Cluster) -> Result<()> {
        if !self.nodes.list().iter().any(|node| is_given_up(node, self.env.clock.now())) {
            return Ok(());
        }
        let all = ListParams::default();
        let nodes = self.reader.list(&Api::<Node>::all(self.env.client.clone()), &all).await?.to_vec();
        let claims = self.reader.list(&self.api::<PersistentVolumeClaim>(), &all).await?.to_vec();
        let pods: Vec<_> = self.reader.list(&self.api::<Pod>(), &all).await?.iter().cloned().map(Arc::new).collect();
        let labels = Component::Mysql.labels(cluster);
        let members: Vec<_> = pods.iter().filter(|pod| has_labels(pod, &labels)).cloned().collect();
        let snapshot =
            Snapshot { answers: self.ask_all(cluster, &members).await, now: self.env.clock.now(), nodes, pods, claims };
        let only = |uid| DeleteParams::default().preconditions(Preconditions { uid, resource_version: None });
        match plan(cluster, &snapshot) {
            Plan::Rest => self.note(TOPIC, Decision::Rest),
            Plan::Wait(why) => {
                outcomes::REPLACEMENT_WAITS.reach();
                self.note(TOPIC, Decision::Wait(why));
            }
            Plan::DeleteClaim(claim) => {
                outcomes::GIVE_UP_CLAIM.reach();
                self.note(
                    TOPIC,
                    Decision::Act(format!("give up {}: its node has long been unreachable", name_of(claim))),
                );
                self.api::<PersistentVolumeClaim>().delete(name_of(claim), &only(claim.uid())).await?;
            }
            Plan::ForceDelete(pod) => {
                outcomes::FORCE_DELETE.reach();
                self.note(
                    TOPIC,
                    Decision::Act(format!("force-delete {}: its node has long been unreachable", name_of(pod))),
                );
                self.api::<Pod>().delete(name_of(pod), &only(pod.uid()).grace_period(0)).await?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;
    use crate::mysql::fixtures::{NOW, answers, cluster, pod};

    /// The node of `db-mysql-2` has been unreachable for so long, and `node-3` is free.
    fn stranded(seconds: u64) -> Snapshot {
        let taint = json!({"key": "node.kubernetes.io/unreachable", "effect": "NoExecute", "timeAdded": (NOW - Duration::from_secs(seconds)).to_string()});
        let node =
            |at| json!({"metadata": {"name": format!("node-{at}")}, "spec": {"taints": (at == 2).then_some([&taint])}});
        let claim = |at| json!({"metadata": {"name": format!("datadir-db-mysql-{at}"), "annotations": {SELECTED_NODE: format!("node-{at}")}}});
        Snapshot {
            now: NOW,
            nodes: (0..4).map(|at| from_value(node(at)).unwrap()).collect(),
            pods: (0..3).map(|at| Arc::new(pod(at, "new"))).collect(),
            claims: (0..3).map(|at| from_value(claim(at)).unwrap()).collect(),
            answers: answers(&[0, 1], 0),
        }
    }

    #[test]
    fn a_volume_is_given_up_only_when_that_is_due_useful_and_safe() {
        let (cluster, mut no_room) = (cluster(3), stranded(301));
        no_room.nodes.pop();
        assert!(matches!(plan(&cluster, &stranded(301)), Plan::DeleteClaim(it) if name_of(it) == "datadir-db-mysql-2"));
        assert!(matches!(plan(&cluster, &stranded(299)), Plan::Rest));
        assert!(matches!(plan(&cluster, &no_room), Plan::Wait(_)));
        for at_work in [&[0][..], &[0, 1, 2]] {
            assert!(matches!(
                plan(&cluster, &Snapshot { answers: answers(at_work, 0), ..stranded(301) }),
                Plan::Wait(_)
            ));
        }
    }
}
