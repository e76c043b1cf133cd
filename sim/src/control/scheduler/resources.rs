//! What pods ask for, and what a node has left.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::api::core::v1::{Container, ContainerPort, Node, Pod};

use crate::api::{
    kinds::pod_spec::{host_ports, is_sidecar, lasting_containers},
    quantity::thousandths,
};

/// By resource name, in thousandths.
#[derive(Default, PartialEq)]
pub struct Amounts(BTreeMap<String, u128>);

pub struct Capacity {
    allocatable: Amounts,
    used: Amounts,
    pub ports: HostPorts,
}

/// Each as its number, its protocol, and its address unless it takes all the node's.
#[derive(Default, PartialEq)]
pub struct HostPorts(Vec<(Option<i32>, Option<String>, Option<String>)>);

impl HostPorts {
    pub fn of(pod: &Pod) -> Self {
        let address = |port: &ContainerPort| port.host_ip.clone().filter(|address| address != "0.0.0.0");
        let ports = pod.spec.iter().flat_map(host_ports);
        Self(ports.map(|port| (port.host_port, port.protocol.clone(), address(port))).collect())
    }

    pub fn clash_with(&self, other: &Self) -> bool {
        let mut pairs = self.0.iter().flat_map(|own| other.0.iter().map(move |theirs| (own, theirs)));
        pairs.any(|(a, b)| (a.0, &a.1) == (b.0, &b.1) && (a.2.is_none() || b.2.is_none() || a.2 == b.2))
    }
}

fn requests(container: &Container) -> impl Iterator<Item = (&str, u128)> {
    let asked = container.resources.iter().flat_map(|resources| resources.requests.iter().flatten());
    asked.map(|(name, quantity)| (name.as_str(), thousandths(quantity).unwrap_or(0)))
}

impl Amounts {
    /// Init containers run one at a time, so a pod needs the most that any asks, if that is more than the rest do.
    pub fn asked_by(pod: &Pod) -> Self {
        let mut own = Self([("pods".into(), 1000)].into());
        for (name, asked) in pod.spec.iter().flat_map(lasting_containers).flat_map(requests) {
            own.merge(name, asked, u128::saturating_add);
        }
        let initial = pod.spec.iter().flat_map(|spec| spec.init_containers.iter().flatten());
        for (name, asked) in initial.filter(|container| !is_sidecar(container)).flat_map(requests) {
            own.merge(name, asked, u128::max);
        }
        own
    }

    fn merge(&mut self, name: &str, amount: u128, combine: fn(u128, u128) -> u128) {
        match self.0.get_mut(name) {
            Some(known) => *known = combine(*known, amount),
            None => _ = self.0.insert(name.into(), amount),
        }
    }

    fn of(&self, name: &str) -> u128 {
        self.0.get(name).copied().unwrap_or(0)
    }
}

impl Capacity {
    pub fn of<'a>(node: &Node, pods: impl Iterator<Item = &'a Arc<Pod>>) -> Self {
        let offered = node.status.iter().flat_map(|status| status.allocatable.iter().flatten());
        let allocatable = offered.map(|(name, amount)| (name.clone(), thousandths(amount).unwrap_or(0))).collect();
        let (mut used, mut ports) = (Amounts::default(), HostPorts::default());
        for pod in pods {
            Amounts::asked_by(pod)
                .0
                .into_iter()
                .for_each(|(name, asked)| used.merge(&name, asked, u128::saturating_add));
            ports.0.extend(HostPorts::of(pod).0);
        }
        Self { allocatable: Amounts(allocatable), used, ports }
    }

    /// The percentage of the node that would stay free, averaged over processor, memory and pod slots, or else the
    /// scheduler's words for what it lacks.
    pub fn room_after(&self, asked: &Amounts) -> Result<i64, String> {
        let load = |name: &str| self.used.of(name).saturating_add(asked.of(name));
        let names = self.used.0.keys().chain(asked.0.keys());
        if let Some(name) = names.filter(|name| load(name) > self.allocatable.of(name)).min() {
            return Err(if name == "pods" { "Too many pods".into() } else { format!("Insufficient {name}") });
        }
        let free = ["cpu", "memory", "pods"].map(|name| {
            let size = self.allocatable.of(name).max(1);
            size.saturating_sub(load(name)).saturating_mul(100) / size
        });
        Ok(i64::try_from(free.iter().sum::<u128>() / 3).unwrap_or(0))
    }
}
