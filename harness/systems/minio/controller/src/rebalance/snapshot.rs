//! What the rebalance planner knows. Facts that cost a call are fetched only when it asks for them.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use k8s_openapi::{
    api::core::v1::{Node, PersistentVolumeClaim, Pod},
    jiff::Timestamp,
};
use shakedown_ports::{
    Seed,
    controller::{map_for, name_of},
};

use crate::port::{DriveState, Placement};

/// The input of [`plan`](super::plan).
#[derive(Clone, Debug)]
pub struct Snapshot {
    /// When the pods were asked for.
    pub now: Timestamp,
    /// How long a pod may be unschedulable before it is replaced.
    pub patience: Duration,
    /// The StatefulSet's size.
    pub replicas: usize,
    /// Its pods, in name order.
    pub pods: Arc<Vec<Arc<Pod>>>,
    /// Decides the order in which nodes are tried, which upstream leaves to a hash map.
    pub order: Seed,
    /// What the planner has asked so far.
    pub answers: Answers,
}

/// A fact that the planner needs before it can go on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Question {
    Nodes,
    Pvcs,
    /// Whether the pod of this name passes the maintenance check.
    Removable(String),
    /// MinIO's view of its drives.
    Drives,
    /// Where each object's shards are after a full heal.
    Placements,
}

/// The answer to each [`Question`], once it has been asked.
#[derive(Clone, Debug, Default)]
pub struct Answers {
    pub nodes: Option<Arc<Vec<Arc<Node>>>>,
    pub pvcs: Option<Arc<Vec<Arc<PersistentVolumeClaim>>>>,
    /// Answers [`Question::Removable`], by pod name.
    pub removable: BTreeMap<String, bool>,
    pub drives: Option<Vec<DriveState>>,
    pub placements: Option<Vec<Placement>>,
}

impl Snapshot {
    pub(crate) fn nodes(&self) -> Result<&[Arc<Node>], Question> {
        self.answers.nodes.as_deref().map(Vec::as_slice).ok_or(Question::Nodes)
    }

    pub(crate) fn pvcs(&self) -> Result<&[Arc<PersistentVolumeClaim>], Question> {
        self.answers.pvcs.as_deref().map(Vec::as_slice).ok_or(Question::Pvcs)
    }

    pub(crate) fn drives(&self) -> Result<&[DriveState], Question> {
        self.answers.drives.as_deref().ok_or(Question::Drives)
    }

    pub(crate) fn placements(&self) -> Result<&[Placement], Question> {
        self.answers.placements.as_deref().ok_or(Question::Placements)
    }

    /// The pods on each node, in the order of the nodes' addresses. Unscheduled pods share the empty address.
    pub(crate) fn groups(&self) -> Vec<Group<'_>> {
        let mut groups = map_for(self.pods.len());
        for pod in self.pods.iter() {
            let address = pod.status.as_ref().and_then(|status| status.host_ip.as_deref()).unwrap_or_default();
            groups.entry(address).or_insert(Group { first: pod, size: 0 }).size += 1;
        }
        let mut groups: Vec<_> = groups.into_iter().map(|(address, group)| (prefix(address), address, group)).collect();
        groups.sort_unstable_by_key(|(prefix, address, _)| (*prefix, *address));
        groups.into_iter().map(|(_, _, group)| group).collect()
    }
}

/// Sorts as the text's first bytes do. That settles most comparisons without fetching the text.
fn prefix(text: &str) -> u128 {
    let (mut bytes, length) = ([0; 16], text.len().min(16));
    bytes[..length].copy_from_slice(&text.as_bytes()[..length]);
    u128::from_be_bytes(bytes)
}

/// The pods of one node.
pub(crate) struct Group<'a> {
    pub first: &'a Pod,
    pub size: usize,
}

/// The pod's place in the erasure set.
pub fn slot_of(pod: &Pod) -> Option<usize> {
    name_of(pod).rsplit_once('-')?.1.parse().ok()
}
