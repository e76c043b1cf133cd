//! Which nodes a pod fits on, and which of those suit it best.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::api::{
    core::v1::{Node, NodeSelector, PersistentVolume, PersistentVolumeClaim, Pod, Taint},
    storage::v1::StorageClass,
};

use super::{
    affinity::{Neighbours, node_matches, node_preference, preferred_nodes, wants_node},
    cluster::Cluster,
    room::Room,
    spread::Spread,
};
use crate::api::{
    Api, Key, Object,
    kinds::{
        UNSCHEDULABLE_TAINT,
        pod::PodExt,
        storage::{SELECTED_NODE, bound_volume},
        taints,
    },
};

/// A pod that awaits a node, with what its claims demand.
pub struct Candidate<'a> {
    api: &'a Api,
    pod: &'a Pod,
    pinned: Vec<NodeSelector>,
    pub unbound: Vec<Arc<PersistentVolumeClaim>>,
}

impl<'a> Candidate<'a> {
    /// Fails, with the scheduler's reason, if the pod's claims rule out every node.
    pub fn new(api: &'a Api, pod: &'a Pod) -> Result<Self, String> {
        let mut candidate = Self { api, pod, pinned: Vec::new(), unbound: Vec::new() };
        for name in pod.claims() {
            let claim = api
                .get::<PersistentVolumeClaim>(&pod.key().sibling(name))
                .ok_or_else(|| format!("persistentvolumeclaim {name:?} not found"))?;
            if claim.is_terminating() {
                return Err(format!("persistentvolumeclaim {name:?} is being deleted"));
            }
            if let Some(volume) = bound_volume(&claim) {
                let volume = api
                    .get::<PersistentVolume>(&Key::global(volume))
                    .ok_or_else(|| format!("persistentvolume {volume:?} not found"))?;
                candidate
                    .pinned
                    .extend(volume.spec.as_ref().and_then(|spec| spec.node_affinity.as_ref()?.required.clone()));
                continue;
            }
            let class = claim
                .spec
                .as_ref()
                .and_then(|spec| api.get::<StorageClass>(&Key::global(spec.storage_class_name.as_ref()?)));
            if class.is_none_or(|class| class.volume_binding_mode.as_deref() != Some("WaitForFirstConsumer")) {
                return Err("pod has unbound immediate PersistentVolumeClaims".into());
            }
            candidate.unbound.push(claim);
        }
        Ok(candidate)
    }

    /// The nodes that tie for the best score, or else why none fits. A `held` node that fits wins. The cluster must
    /// have been told to expect the pod.
    pub fn best_nodes<'c>(&self, cluster: &'c Cluster, held: Option<&str>) -> Result<Vec<&'c Node>, String> {
        let neighbours = Neighbours::new(self.api, self.pod, cluster);
        let spread =
            Spread::new(self.pod, cluster, |node| self.untolerated(node, &["NoSchedule", "NoExecute"]).is_none());
        let objection = |node, room| {
            (self.objection(node, room))
                .or_else(|| spread.objection(node).or(neighbours.objection(node)).map(String::from))
        };
        if let Some((node, room)) = held.and_then(|name| cluster.room_on(name))
            && objection(node, room).is_none()
        {
            return Ok(vec![node]);
        }
        let (mut fitting, mut refusals) = (Vec::new(), BTreeMap::<String, usize>::new());
        for (node, room) in cluster.rooms() {
            match objection(node, room) {
                Some(why) => *refusals.entry(why).or_default() += 1,
                None => fitting.extend(room.as_ref().map(|headroom| (node, *headroom))),
            }
        }
        if fitting.is_empty() {
            let mut reasons: Vec<_> = refusals.iter().map(|(why, nodes)| format!("{nodes} {why}")).collect();
            reasons.sort();
            return Err(reasons.join(", "));
        }

        // As in Kubernetes, each preference is scaled to 0..100 among the nodes and then weighted.
        let mut scores: Vec<i64> = fitting.iter().map(|(_, headroom)| *headroom).collect();
        let mut add = |weight: i64, preference: &dyn Fn(&Node) -> i64| {
            let raw: Vec<i64> = fitting.iter().map(|(node, _)| preference(node)).collect();
            let (low, high) = (raw.iter().min().copied().unwrap_or(0), raw.iter().max().copied().unwrap_or(0));
            scores
                .iter_mut()
                .zip(raw)
                .for_each(|(score, raw)| *score += weight * 100 * (raw - low) / (high - low).max(1));
        };
        if fitting.iter().any(|(node, _)| !taints(node).is_empty()) {
            add(3, &|node| -i64::from(self.untolerated(node, &["PreferNoSchedule"]).is_some()));
        }
        if !preferred_nodes(self.pod).is_empty() {
            add(2, &|node| node_preference(self.pod, node));
        }
        if neighbours.has_preferences() {
            add(2, &|node| neighbours.preference(node));
        }
        if spread.has_preferences() {
            add(2, &|node| spread.preference(node));
        }
        let top = scores.iter().max().copied();
        Ok(fitting.iter().zip(scores).filter(|(_, score)| Some(*score) == top).map(|((node, _), _)| *node).collect())
    }

    fn untolerated<'n>(&self, node: &'n Node, effects: &[&str]) -> Option<&'n Taint> {
        taints(node)
            .iter()
            .find(|taint| effects.contains(&taint.effect.as_str()) && self.pod.tolerations_of(taint).next().is_none())
    }

    fn objection(&self, node: &Node, room: &Room) -> Option<String> {
        let cordon = || Taint { key: UNSCHEDULABLE_TAINT.into(), effect: "NoSchedule".into(), ..Default::default() };
        if node.spec.as_ref().is_some_and(|spec| spec.unschedulable == Some(true))
            && self.pod.tolerations_of(&cordon()).next().is_none()
        {
            return Some("node(s) were unschedulable".into());
        }
        if let Some(taint) = self.untolerated(node, &["NoSchedule", "NoExecute"]) {
            return Some(format!(
                "node(s) had untolerated taint {{{}: {}}}",
                taint.key,
                taint.value.as_deref().unwrap_or_default()
            ));
        }
        if !wants_node(self.pod, node) {
            return Some("node(s) didn't match Pod's node affinity/selector".into());
        }
        if let Err(shortage) = room {
            return Some(shortage.clone());
        }
        let elsewhere =
            self.unbound.iter().filter_map(|claim| claim.annotation(SELECTED_NODE)).any(|name| name != node.name());
        (elsewhere || !self.pinned.iter().all(|selector| node_matches(selector, node)))
            .then(|| "node(s) didn't match PersistentVolume's node affinity".into())
    }
}
