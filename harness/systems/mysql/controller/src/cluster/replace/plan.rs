//! Chooses the member to move, or the pod to clear away.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use k8s_openapi::{
    api::core::v1::{Node, PersistentVolumeClaim, Pod},
    jiff::Timestamp,
};
use kube::ResourceExt;
use shakedown_ports::controller::{is_terminating, name_of, node_of, taints};

use crate::{
    cluster::{
        manifests::PVC_TEMPLATE,
        members::{Answer, Answers},
        objects::{Component, has_labels, host_of},
        resources::PerconaServerMySQL as Cluster,
    },
    port::MemberState,
};

const PATIENCE: Duration = Duration::from_secs(300);
const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";

pub fn is_given_up(node: &Node, now: Timestamp) -> bool {
    let unreachable = taints(node).filter(|taint| taint.key == "node.kubernetes.io/unreachable");
    unreachable.filter_map(|taint| taint.time_added.as_ref()).any(|since| since.0 + PATIENCE < now)
}

fn pvc_name(pod: &str) -> String {
    format!("{PVC_TEMPLATE}-{pod}")
}

/// Read from the API server, not from caches, since a wipe cannot be undone.
pub struct Snapshot {
    pub now: Timestamp,
    pub nodes: Vec<Arc<Node>>,
    pub pods: Vec<Arc<Pod>>,
    pub pvcs: Vec<Arc<PersistentVolumeClaim>>,
    pub answers: Answers,
}

#[derive(Debug)]
pub enum Plan<'a> {
    Rest,
    Wait(String),
    DeletePvc(&'a PersistentVolumeClaim, Cause),
    DeletePod(&'a Pod, Cause),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    #[error("its node has long been unreachable")]
    NodeLost,
    #[error("another member has taken its node")]
    ShutOut,
    #[error("it has taken another member's node")]
    InTheWay,
}

struct Member<'a> {
    name: String,
    pvc: &'a PersistentVolumeClaim,
    pod: Option<&'a Pod>,
}

fn home(pvc: &PersistentVolumeClaim) -> Option<&str> {
    pvc.annotations().get(SELECTED_NODE).map(String::as_str)
}

pub fn has_shared_home<'a>(mut pvcs: impl Iterator<Item = &'a PersistentVolumeClaim>) -> bool {
    let mut homes = BTreeSet::new();
    pvcs.any(|pvc| home(pvc).is_some_and(|node| !homes.insert(node)))
}

impl Snapshot {
    fn is_lost(&self, name: &str) -> bool {
        self.nodes.iter().map(Arc::as_ref).any(|node| name_of(node) == name && is_given_up(node, self.now))
    }

    fn members(&self, cluster: &Cluster) -> Vec<Member<'_>> {
        let member = |name: String| {
            let pvc = self.pvcs.iter().map(Arc::as_ref).find(|pvc| name_of(*pvc) == pvc_name(&name))?;
            Some(Member { pod: self.pods.iter().map(|pod| &**pod).find(|pod| name_of(*pod) == name), pvc, name })
        };
        (0..Component::Mysql.size(cluster)).filter_map(|at| member(Component::Mysql.pod_name(cluster, at))).collect()
    }

    fn has_free_node(&self) -> bool {
        let is_free = |node: &Node| self.pvcs.iter().map(Arc::as_ref).all(|pvc| home(pvc) != Some(name_of(node)));
        self.nodes.iter().map(Arc::as_ref).any(|node| taints(node).next().is_none() && is_free(node))
    }

    fn does_without(&self, cluster: &Cluster, member: &Member<'_>) -> bool {
        let (host, size) = (host_of(cluster, &member.name), Component::Mysql.size(cluster));
        let statuses = self.answers.values().filter_map(Answer::status);
        statuses.filter(|status| status.writable && status.has_quorum()).any(|status| {
            let online = status.view.iter().filter(|peer| peer.state == MemberState::Online).count();
            online > size / 2 && status.view.iter().all(|peer| peer.host != host)
        })
    }

    /// It is not at work, and another member has all that it has.
    fn is_spare(&self, member: &Member<'_>) -> bool {
        let Some(own) = self.answers.get(&member.name).and_then(Answer::status) else { return false };
        let mut others =
            self.answers.iter().filter(|(name, _)| **name != member.name).filter_map(|(_, answer)| answer.status());
        own.state == MemberState::Offline && others.any(|other| other.executed.covers(&own.executed))
    }
}

pub fn plan<'a>(cluster: &Cluster, snapshot: &'a Snapshot) -> Plan<'a> {
    let is_helper = |pod: &Pod| Component::HELPERS.iter().any(|helper| has_labels(pod, &helper.labels(cluster)));
    let is_stuck = |pod: &Pod| is_terminating(pod) && node_of(pod).is_some_and(|node| snapshot.is_lost(node));
    if let Some(pod) = snapshot.pods.iter().find(|pod| is_helper(pod) && is_stuck(pod)) {
        return Plan::DeletePod(pod, Cause::NodeLost);
    }
    let members = snapshot.members(cluster);
    let is_placed = |member: &Member<'_>| member.pod.and_then(node_of).is_some();
    let rival_of = |member: &Member<'_>| {
        let shares_home = |other: &&Member<'_>| other.name != member.name && home(other.pvc) == home(member.pvc);
        members.iter().filter(shares_home).find(|other| is_placed(other) && !is_placed(member))
    };
    let lost = members.iter().find(|member| home(member.pvc).is_some_and(|node| snapshot.is_lost(node)));
    let (member, cause) = match (lost, members.iter().find_map(|member| Some((member, rival_of(member)?)))) {
        (Some(lost), _) => (lost, Cause::NodeLost),
        (None, Some((_, rival))) if snapshot.is_spare(rival) => (rival, Cause::InTheWay),
        (None, Some((shut_out, _))) => (shut_out, Cause::ShutOut),
        (None, None) => return Plan::Rest,
    };
    if !is_terminating(member.pvc) && !snapshot.has_free_node() {
        return Plan::Wait(format!("there is no other node for {}", member.name));
    }
    if cause != Cause::InTheWay && !snapshot.does_without(cluster, member) {
        return Plan::Wait(format!("no majority is at work without {}", member.name));
    }
    if !is_terminating(member.pvc) {
        return Plan::DeletePvc(member.pvc, cause);
    }
    member.pod.filter(|pod| node_of(pod).is_some()).map_or(Plan::Rest, |pod| Plan::DeletePod(pod, cause))
}

#[cfg(test)]
mod tests {
    use crate::port::Gtid;
    use serde_json::{from_value, json};

    use super::*;
    use crate::cluster::fixtures::{NOW, answers, cluster, pod};

    /// The node of `db-mysql-2` has been unreachable for so long, and `node-3` is free.
    fn stranded(seconds: u64) -> Snapshot {
        let taint = json!({"key": "node.kubernetes.io/unreachable", "effect": "NoExecute", "timeAdded": (NOW - Duration::from_secs(seconds)).to_string()});
        let node =
            |at| json!({"metadata": {"name": format!("node-{at}")}, "spec": {"taints": (at == 2).then_some([&taint])}});
        let pvc = |at| json!({"metadata": {"name": format!("datadir-db-mysql-{at}"), "annotations": {SELECTED_NODE: format!("node-{at}")}}});
        Snapshot {
            now: NOW,
            nodes: (0..4).map(|at| from_value(node(at)).unwrap()).collect(),
            pods: (0..3).map(|at| Arc::new(pod(at, "new"))).collect(),
            pvcs: (0..3).map(|at| from_value(pvc(at)).unwrap()).collect(),
            answers: answers(&[0, 1], 0),
        }
    }

    #[test]
    fn a_volume_is_given_up_only_when_that_is_due_useful_and_safe() {
        let (cluster, mut no_room) = (cluster(3), stranded(301));
        no_room.nodes.pop();
        assert!(
            matches!(plan(&cluster, &stranded(301)), Plan::DeletePvc(pvc, _) if name_of(pvc) == "datadir-db-mysql-2")
        );
        assert!(matches!(plan(&cluster, &stranded(299)), Plan::Rest));
        assert!(matches!(plan(&cluster, &no_room), Plan::Wait(_)));
        for at_work in [&[0][..], &[0, 1, 2]] {
            assert!(matches!(
                plan(&cluster, &Snapshot { answers: answers(at_work, 0), ..stranded(301) }),
                Plan::Wait(_)
            ));
        }
    }

    #[test]
    fn of_two_members_on_one_node_the_one_that_can_be_spared_moves() {
        let crowded = |answers| {
            let mut snapshot = Snapshot { answers, ..stranded(0) };
            Arc::make_mut(&mut snapshot.pvcs[0]).annotations_mut().insert(SELECTED_NODE.into(), "node-1".into());
            Arc::make_mut(&mut snapshot.pods[0]).spec.get_or_insert_default().node_name = Some("node-1".into());
            snapshot
        };
        let moved = |snapshot: Snapshot| match plan(&cluster(3), &snapshot) {
            Plan::DeletePvc(pvc, _) => Some(pvc.name_any()),
            _ => None,
        };
        assert_eq!(moved(crowded(answers(&[0, 2], 2))).as_deref(), Some("datadir-db-mysql-1"));

        let offline = |executed| {
            let mut status = answers(&[0], 2)["db-mysql-0"].status().unwrap().clone();
            status.state = MemberState::Offline;
            status.executed.extend_to(Gtid { source: 1, number: executed });
            Answer::Status(status)
        };
        let holding = |own| Answers::from([("db-mysql-0".into(), offline(own)), ("db-mysql-2".into(), offline(5))]);
        assert_eq!(moved(crowded(holding(5))).as_deref(), Some("datadir-db-mysql-0"));
        assert_eq!(moved(crowded(holding(6))), None);
    }
}
