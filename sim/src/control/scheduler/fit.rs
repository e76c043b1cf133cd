//! Which nodes a pod fits on, and which of those suit it best.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::api::{
    core::v1::{Container, Node, NodeSelector, PersistentVolume, PersistentVolumeClaim, Pod, Taint},
    storage::v1::StorageClass,
};

use super::{
    affinity::{Neighbours, node_matches, node_preference, wants_node},
    spread::Spread,
};
use crate::api::{
    Api, Key, Object,
    kinds::{
        UNSCHEDULABLE_TAINT,
        pod::PodExt,
        pod_spec::{is_sidecar, lasting_containers},
        storage::{SELECTED_NODE, bound_volume},
        taints,
    },
    quantity::thousandths,
};

pub struct Placed {
    pub pod: Arc<Pod>,
    pub node: Arc<Node>,
}

pub struct Cluster {
    pub nodes: Vec<Arc<Node>>,
    pub placed: Vec<Placed>,
}

/// Amounts by resource name, in thousandths.
type Amounts<'a> = BTreeMap<&'a str, u128>;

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

    /// The nodes that tie for the best score, or else why none fits. A `held` node that fits wins.
    pub fn best_nodes<'c>(&self, cluster: &'c Cluster, held: Option<&Key>) -> Result<Vec<&'c Node>, String> {
        let neighbours = Neighbours::new(self.api, self.pod, &cluster.placed);
        let spread =
            Spread::new(self.pod, cluster, |node| self.untolerated(node, &["NoSchedule", "NoExecute"]).is_none());
        let mut used: BTreeMap<&str, Amounts<'_>> = BTreeMap::new();
        for placed in &cluster.placed {
            add_requests(used.entry(placed.node.name()).or_default(), &placed.pod);
        }
        let (mut fitting, mut refusals) = (Vec::new(), BTreeMap::<String, usize>::new());
        for node in &cluster.nodes {
            let mut load = used.remove(node.name()).unwrap_or_default();
            add_requests(&mut load, self.pod);
            match self
                .objection(node, &load)
                .or_else(|| spread.objection(node).or(neighbours.objection(node)).map(String::from))
            {
                Some(why) => *refusals.entry(why).or_default() += 1,
                None if held == Some(&node.key()) => return Ok(vec![node]),
                None => fitting.push((node.as_ref(), headroom(node, &load))),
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
        add(3, &|node| -i64::from(self.untolerated(node, &["PreferNoSchedule"]).is_some()));
        add(2, &|node| node_preference(self.pod, node));
        add(2, &|node| neighbours.preference(node));
        add(2, &|node| spread.preference(node));
        let top = scores.iter().max().copied();
        Ok(fitting.iter().zip(scores).filter(|(_, score)| Some(*score) == top).map(|((node, _), _)| *node).collect())
    }

    fn untolerated<'n>(&self, node: &'n Node, effects: &[&str]) -> Option<&'n Taint> {
        taints(node)
            .iter()
            .find(|taint| effects.contains(&taint.effect.as_str()) && self.pod.tolerations_of(taint).next().is_none())
    }

    fn objection(&self, node: &Node, load: &Amounts<'_>) -> Option<String> {
        let cordon = Taint { key: UNSCHEDULABLE_TAINT.into(), effect: "NoSchedule".into(), ..Default::default() };
        if node.spec.as_ref().is_some_and(|spec| spec.unschedulable == Some(true))
            && self.pod.tolerations_of(&cordon).next().is_none()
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
        if let Some((name, _)) = load.iter().find(|(name, amount)| **amount > allocatable(node, name)) {
            return Some(if *name == "pods" { "Too many pods".into() } else { format!("Insufficient {name}") });
        }
        let elsewhere =
            self.unbound.iter().filter_map(|claim| claim.annotation(SELECTED_NODE)).any(|name| name != node.name());
        (elsewhere || !self.pinned.iter().all(|selector| node_matches(selector, node)))
            .then(|| "node(s) didn't match PersistentVolume's node affinity".into())
    }
}

fn requests(container: &Container) -> impl Iterator<Item = (&str, u128)> {
    let asked = container.resources.iter().flat_map(|resources| resources.requests.iter().flatten());
    asked.map(|(name, quantity)| (name.as_str(), thousandths(quantity).unwrap_or(0)))
}

/// Init containers run one at a time, so a pod needs the most that any asks, if that is more than the rest do.
fn add_requests<'a>(total: &mut Amounts<'a>, pod: &'a Pod) {
    let mut own = Amounts::from([("pods", 1000)]);
    for (name, asked) in pod.spec.iter().flat_map(lasting_containers).flat_map(requests) {
        own.entry(name).and_modify(|amount| *amount = amount.saturating_add(asked)).or_insert(asked);
    }
    let passing = pod.spec.iter().flat_map(|spec| spec.init_containers.iter().flatten()).filter(|it| !is_sidecar(it));
    for (name, asked) in passing.flat_map(requests) {
        own.entry(name).and_modify(|amount| *amount = asked.max(*amount)).or_insert(asked);
    }
    for (name, asked) in own {
        total.entry(name).and_modify(|amount| *amount = amount.saturating_add(asked)).or_insert(asked);
    }
}

fn allocatable(node: &Node, resource: &str) -> u128 {
    node.status.as_ref().and_then(|status| thousandths(status.allocatable.as_ref()?.get(resource)?)).unwrap_or(0)
}

/// The percentage of the node that would stay free, averaged over processor, memory and pod slots.
fn headroom(node: &Node, load: &Amounts<'_>) -> i64 {
    let free = ["cpu", "memory", "pods"].map(|name| {
        let size = allocatable(node, name).max(1);
        size.saturating_sub(load.get(name).copied().unwrap_or(0)).saturating_mul(100) / size
    });
    i64::try_from(free.iter().sum::<u128>() / 3).unwrap_or(0)
}
