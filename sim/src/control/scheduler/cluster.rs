//! The scheduler's picture of the cluster. It is kept up to date from the store's log, so that placing one pod
//! does not mean going through all the others.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use k8s_openapi::api::core::v1::{Node, Pod};

use super::{
    node_fit::{NodeFit, PodShape},
    resources::Capacity,
};
use crate::api::{Api, Key, Object, PodExt, ResourceId, kinds::pod_spec::affinity_terms};

/// The pods of a few workloads come by turns, so fits are remembered for so many shapes of pod.
const SHAPES: usize = 4;

#[derive(Default)]
pub struct Cluster {
    /// By node name. A pod can be bound to a node that does not exist.
    hosts: BTreeMap<String, Host>,
    /// The node that each pod in `hosts` is on.
    node_of: BTreeMap<Key, String>,
    /// Those of them that have affinity or anti-affinity to other pods, with their nodes.
    with_affinity: BTreeMap<Key, (Arc<Pod>, String)>,
    /// The nodes held for pods, by uid, while their volumes are being made.
    reserved: BTreeMap<String, String>,
    /// What the hosts' fits are worked out for.
    shapes: [Option<PodShape>; SHAPES],
    /// Which of them the expected pod has.
    expected: usize,
    /// The one that was filled in last.
    newest: usize,
    version: u64,
}

#[derive(Default)]
struct Host {
    node: Option<Arc<Node>>,
    pods: BTreeMap<Key, Arc<Pod>>,
    capacity: OnceCell<Capacity>,
    fits: [OnceCell<NodeFit>; SHAPES],
}

impl Host {
    fn node_fit(&self, cluster: &Cluster) -> Option<(&Node, &NodeFit)> {
        let (node, shape) = (self.node.as_deref()?, cluster.shapes[cluster.expected].as_ref()?);
        let capacity = || self.capacity.get_or_init(|| Capacity::of(node, self.pods.values()));
        Some((node, self.fits[cluster.expected].get_or_init(|| shape.node_fit(node, capacity()))))
    }
}

#[derive(Clone, Copy)]
pub struct Placed<'a> {
    pub pod: &'a Pod,
    pub node: &'a Node,
}

pub fn is_waiting(pod: &Pod) -> bool {
    pod.node().is_none()
        && !pod.is_terminating()
        && pod.spec.as_ref().is_some_and(|spec| spec.scheduler_name.as_deref() == Some("default-scheduler"))
}

impl Cluster {
    pub fn catch_up(&mut self, api: &Api) {
        let Ok(changes) = api.store.changes_since(self.version) else { return self.start_afresh(api) };
        for change in changes {
            let key = &change.at.key;
            match change.at.resource {
                ResourceId::Pod => self.file(key, api.get(key)),
                ResourceId::Node => self.changing(&key.name).node = api.get(key),
                _ => {}
            }
        }
        self.version = api.store.version();
    }

    fn start_afresh(&mut self, api: &Api) {
        *self = Self { reserved: std::mem::take(&mut self.reserved), version: api.store.version(), ..Self::default() };
        api.all::<Node>().for_each(|node| self.changing(node.name()).node = Some(node.clone()));
        api.all::<Pod>().for_each(|pod| self.file(&pod.key(), Some(pod)));
    }

    /// Counts the pod as on the node, until it is released.
    pub fn reserve(&mut self, pod: &Arc<Pod>, node: String) {
        self.reserved.insert(pod.uid().into(), node);
        self.file(&pod.key(), Some(pod.clone()));
    }

    /// Gives the node that was held for the pod.
    pub fn release(&mut self, api: &Api, pod: &Pod) -> Option<String> {
        self.reserved.remove(pod.uid()).inspect(|_| self.file(&pod.key(), api.get(&pod.key())))
    }

    /// The pods that the node is held for.
    pub fn holding(&self, node: &str) -> impl Iterator<Item = &Arc<Pod>> {
        self.hosts.get(node).into_iter().flat_map(|host| host.pods.values()).filter(|pod| is_waiting(pod))
    }

    /// The nodes that are held for some pod, in name order.
    pub fn held_nodes(&self) -> BTreeSet<&str> {
        let is_there = |node: &&str| self.hosts.get(*node).is_some_and(|host| host.node.is_some());
        self.reserved.values().map(String::as_str).filter(is_there).collect()
    }

    fn file(&mut self, key: &Key, pod: Option<Arc<Pod>>) {
        if let Some(node) = self.node_of.remove(key) {
            self.changing(&node).pods.remove(key);
            self.with_affinity.remove(key);
        }
        let Some(pod) = pod.filter(|pod| !pod.has_finished()) else { return };
        let Some(node) = pod.node().map(String::from).or_else(|| self.reserved.get(pod.uid()).cloned()) else { return };
        self.with_affinity.extend(has_pod_terms(&pod).then(|| (key.clone(), (pod.clone(), node.clone()))));
        self.changing(&node).pods.insert(key.clone(), pod);
        self.node_of.insert(key.clone(), node);
    }

    fn changing(&mut self, node: &str) -> &mut Host {
        let host = self.hosts.entry(node.into()).or_default();
        (host.capacity, host.fits) = Default::default();
        host
    }

    /// Says which pod [`Self::fits`] is to be about.
    pub fn expect(&mut self, pod: &Arc<Pod>) {
        let shape = Some(PodShape::of(pod));
        self.expected = self.shapes.iter().position(|known| *known == shape).unwrap_or_else(|| {
            self.newest = (self.newest + 1) % SHAPES;
            self.shapes[self.newest] = shape;
            self.hosts.values_mut().for_each(|host| _ = host.fits[self.newest].take());
            self.newest
        });
    }

    /// Each node, in name order, with what it is worth to the expected pod.
    pub fn fits(&self) -> impl Iterator<Item = (&Node, &NodeFit)> {
        self.hosts.values().filter_map(|host| host.node_fit(self))
    }

    /// One of [`Self::fits`].
    pub fn fit_of(&self, node: &str) -> Option<(&Node, &NodeFit)> {
        self.hosts.get(node)?.node_fit(self)
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.hosts.values().filter_map(|host| host.node.as_deref())
    }

    pub fn placed(&self) -> impl Iterator<Item = Placed<'_>> {
        let present = self.hosts.values().filter_map(|host| Some((host.node.as_deref()?, &host.pods)));
        present.flat_map(|(node, pods)| pods.values().map(move |pod| Placed { pod, node }))
    }

    /// Those of [`Self::placed`] that have terms about other pods.
    pub fn with_affinity(&self) -> impl Iterator<Item = Placed<'_>> {
        (self.with_affinity.values())
            .filter_map(|(pod, node)| Some(Placed { pod, node: self.hosts.get(node)?.node.as_deref()? }))
    }
}

fn has_pod_terms(pod: &Pod) -> bool {
    pod.spec.iter().flat_map(affinity_terms).next().is_some()
}
