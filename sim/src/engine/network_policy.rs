//! Which connections NetworkPolicies let be opened. Those that are open stay so.

use std::{
    collections::BTreeMap,
    net::{IpAddr, SocketAddr},
    sync::Arc,
};

use ipnet::IpNet;
use k8s_openapi::{
    api::{
        core::v1::{Namespace, Pod},
        networking::v1::{NetworkPolicy, NetworkPolicyPeer, NetworkPolicyPort, NetworkPolicySpec},
    },
    apimachinery::pkg::{apis::meta::v1::LabelSelector, util::intstr::IntOrString},
};
use shakedown_ports::all_containers;
use shakedown_ports::{Field, NodeName};

use super::World;
use crate::{
    addresses::{API_ADDRESS, DNS_ADDRESS},
    api::{
        Key, Object,
        selector::{labels_of, selects},
    },
};

/// Where the API server's Service leads.
pub const API_SERVER_PORT: u16 = 6443;

/// One end of a connection.
#[derive(Clone, Debug, Default)]
pub struct Peer {
    /// There is none for a node, or for what is outside the cluster.
    pub pod: Option<Arc<Pod>>,
    /// That pod's.
    pub namespace: Option<Arc<Namespace>>,
    /// What an `ipBlock` is held against.
    pub address: Option<IpAddr>,
}

/// A port and its protocol, as a policy spells that.
pub type Port = (u16, &'static str);

impl Peer {
    /// A pod on its node's network is that node, as far as policies go.
    pub fn of(pod: &Arc<Pod>, namespace: Option<Arc<Namespace>>) -> Self {
        let address = pod.status.as_ref().and_then(|status| status.pod_ip.as_ref()?.parse().ok());
        let is_node = pod.spec.as_ref().is_some_and(|spec| spec.host_network == Some(true));
        Self { pod: (!is_node).then(|| pod.clone()), namespace, address }
    }

    fn has_labels(&self, selector: Option<&LabelSelector>) -> bool {
        self.pod.as_ref().is_some_and(|pod| selector.is_none_or(|selector| selects(selector, labels_of(&**pod))))
    }

    fn is_in(&self, namespace: &str) -> bool {
        self.pod.as_ref().is_some_and(|pod| pod.namespace() == namespace)
    }

    /// `home` is the policy's namespace.
    fn is(&self, named: &NetworkPolicyPeer, home: &str) -> bool {
        let holds =
            |cidr: &String| cidr.parse::<IpNet>().is_ok_and(|net| self.address.is_some_and(|own| net.contains(&own)));
        match (&named.ip_block, &named.namespace_selector) {
            (Some(block), _) => holds(&block.cidr) && !block.except.iter().flatten().any(holds),
            (None, None) => self.is_in(home) && self.has_labels(named.pod_selector.as_ref()),
            (None, Some(selector)) => {
                self.namespace.as_ref().is_some_and(|own| selects(selector, labels_of(&**own)))
                    && self.has_labels(named.pod_selector.as_ref())
            }
        }
    }

    fn has_port(&self, named: &NetworkPolicyPort, (number, protocol): Port) -> bool {
        let mut own =
            self.pod.iter().flat_map(|pod| &pod.spec).flat_map(all_containers).flat_map(|one| &one.ports).flatten();
        named.protocol.as_deref().unwrap_or("TCP") == protocol
            && match &named.port {
                None => true,
                Some(IntOrString::Int(first)) => (*first..=named.end_port.unwrap_or(*first)).contains(&number.into()),
                Some(IntOrString::String(name)) => {
                    own.any(|port| port.name.as_ref() == Some(name) && port.container_port == i32::from(number))
                }
            }
    }
}

/// Whether `from` may connect to this port of `to`, or with none, to any.
pub fn allows(policies: &[Arc<NetworkPolicy>], from: &Peer, to: &Peer, port: Option<Port>) -> bool {
    [("Egress", from, to), ("Ingress", to, from)].into_iter().all(|(direction, own, other)| {
        let governs = |(home, spec): &(&str, &NetworkPolicySpec)| {
            own.is_in(home)
                && own.has_labels(spec.pod_selector.given())
                && spec.policy_types.iter().flatten().any(|listed| listed == direction)
        };
        let opens = |home, peers: &Option<Vec<NetworkPolicyPeer>>, ports: &Option<Vec<NetworkPolicyPort>>| {
            let (peers, ports) = (peers.as_deref().unwrap_or(&[]), ports.as_deref().unwrap_or(&[]));
            (peers.is_empty() || peers.iter().any(|named| other.is(named, home)))
                && (ports.is_empty() || port.is_none_or(|port| ports.iter().any(|named| to.has_port(named, port))))
        };
        let specs = policies.iter().filter_map(|policy| Some((policy.namespace(), policy.spec.as_ref()?)));
        let mut governing = specs.filter(governs).peekable();
        governing.peek().is_none()
            || governing.any(|(home, spec)| match direction {
                "Ingress" => spec.ingress.iter().flatten().any(|rule| opens(home, &rule.from, &rule.ports)),
                _ => spec.egress.iter().flatten().any(|rule| opens(home, &rule.to, &rule.ports)),
            })
    })
}

impl World {
    /// `to` is where the connection ends, and so is no Service but that of the API server or the DNS.
    pub(crate) fn permits(&self, from: IpAddr, to: SocketAddr, protocol: &'static str) -> bool {
        let policies: Vec<_> = self.api.all::<NetworkPolicy>().collect();
        let port = if to.ip() == API_ADDRESS { API_SERVER_PORT } else { to.port() };
        policies.is_empty()
            || from == to.ip()
            || allows(&policies, &self.peer_at(from), &self.peer_at(to.ip()), Some((port, protocol)))
    }

    fn peer_at(&self, address: IpAddr) -> Peer {
        let pod = if address == API_ADDRESS {
            let address = self.machines.address(&NodeName::control_plane()).map(Into::into);
            return Peer { address, ..Peer::default() };
        } else if address == DNS_ADDRESS {
            let mut server = Pod::default();
            server.metadata.namespace = Some("kube-system".into());
            server.metadata.labels = Some(BTreeMap::from([("k8s-app".into(), "kube-dns".into())]));
            Some(server.into())
        } else {
            let process = self.machines.listener(address).and_then(|id| self.machines.process(id));
            process.map(|process| self.api.get::<Pod>(&process.pod.key()).unwrap_or_else(|| process.pod.clone()))
        };
        let peer = pod.map(|pod| Peer::of(&pod, self.api.get(&Key::global(pod.namespace()))));
        Peer { address: Some(address), ..peer.unwrap_or_else(Peer::default) }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    fn peer(namespace: &str, app: &str, address: &str) -> Peer {
        let pod = json!({
            "metadata": {"namespace": namespace, "labels": {"app": app}}, "status": {"podIP": address},
            "spec": {"containers": [{"name": "a", "ports": [{"name": "sql", "containerPort": 5432}]}]},
        });
        let namespace = from_value(json!({"metadata": {"labels": {"team": namespace}}})).unwrap();
        Peer::of(&Arc::new(from_value(pod).unwrap()), Some(Arc::new(namespace)))
    }

    #[test]
    fn a_connection_needs_a_rule_at_each_end_that_has_a_policy() {
        let (from, to) = (peer("ops", "op", "10.0.1.1"), peer("data", "db", "10.0.2.1"));
        let (op, ops) = (json!({"matchLabels": {"app": "op"}}), json!({"matchLabels": {"team": "ops"}}));
        let inward = |rule: Value| ("data", json!({"podSelector": {}, "policyTypes": ["Ingress"], "ingress": [rule]}));
        let outward = |rules: Value| ("ops", json!({"podSelector": op, "policyTypes": ["Egress"], "egress": rules}));
        let cases = [
            (vec![inward(json!({}))], true),
            (vec![inward(json!({"from": [{"podSelector": op}]}))], false),
            (vec![inward(json!({"from": [{"podSelector": op, "namespaceSelector": ops}]}))], true),
            (vec![inward(json!({"from": [{"podSelector": ops, "namespaceSelector": ops}]}))], false),
            (vec![inward(json!({"from": [{"ipBlock": {"cidr": "10.0.0.0/8", "except": ["10.0.1.0/24"]}}]}))], false),
            (vec![inward(json!({"ports": [{"port": "sql"}]}))], true),
            (vec![inward(json!({"ports": [{"port": 5000, "endPort": 6000}]}))], true),
            (vec![inward(json!({"ports": [{"port": 5432, "protocol": "UDP"}]}))], false),
            (vec![inward(json!({"ports": [{"port": 80}]})), inward(json!({"ports": [{"port": 5432}]}))], true),
            (vec![inward(json!({})), outward(json!([]))], false),
            (vec![outward(json!([{"to": [{"namespaceSelector": {}}], "ports": [{"port": "sql"}]}]))], true),
            (vec![("ops", inward(json!({"ports": [{"port": 80}]})).1)], true),
            (vec![("data", outward(json!([])).1)], true),
        ];
        for (specs, is_allowed) in cases {
            let policy = |(namespace, spec): &(_, _)| json!({"metadata": {"namespace": namespace}, "spec": spec});
            let policies: Vec<_> = specs.iter().map(|spec| Arc::new(from_value(policy(spec)).unwrap())).collect();
            assert_eq!(allows(&policies, &from, &to, Some((5432, "TCP"))), is_allowed, "{specs:?}");
        }
    }
}
