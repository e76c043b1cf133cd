//! The cluster's network as a program outside it finds it: where an address leads, and what a name stands for.

use std::{
    net::{IpAddr, Ipv4Addr, SocketAddr},
    time::Duration,
};

use k8s_openapi::api::{core::v1::Service, discovery::v1::Endpoint};
use rand::seq::IndexedRandom;
use shakedown_ports::{Field, NodeName, network::End};

use crate::{
    RunningPod, Simulator,
    addresses::API_ADDRESS,
    api::{Api, Key, Object},
};

/// The end of every name that the cluster gives out.
pub const CLUSTER_DOMAIN: &str = "cluster.local";

/// Where a new connection goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Route {
    /// To a pod's address, perhaps through a Service. The pod may be gone.
    Pod {
        /// The pod's own address and port.
        address: SocketAddr,
        /// Where that address is.
        node: NodeName,
    },
    /// To a node itself.
    Node(NodeName),
    /// To a Service, as `namespace/name`, that has no pod ready at that port.
    EmptyService(String),
    /// Out of the cluster.
    Outside,
}

/// What the cluster's DNS has under a name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DnsRecord {
    /// An A record.
    Address(Ipv4Addr),
    /// A CNAME record.
    Alias(String),
    /// An SRV record: a port, and the name that has it.
    Port(u16, String),
}

impl Simulator {
    /// How long the next packet takes to cross the network.
    pub fn latency(&self) -> Duration {
        self.world.latency()
    }

    /// Whether `caller` can reach the cluster's DNS, which every running node serves.
    pub fn serves_dns(&self, caller: &End) -> bool {
        self.world.with(|world| {
            let machines = &world.machines;
            machines
                .nodes()
                .any(|node| machines.is_powered(node) && machines.cuts().allow(caller, &End::Node(node.clone())))
        })
    }

    /// A Service picks one of its pods for each call.
    pub fn route(&self, to: SocketAddr) -> Route {
        self.world.with(|world| {
            let (machines, text) = (&world.machines, to.ip().to_string());
            let mut address = machines.behind_host_port(to).unwrap_or(to);
            if let Some(service) = world.api.all::<Service>().find(|service| cluster_ip(service) == Some(&text)) {
                let targets = machines.routes.get(&service.key()).and_then(|ports| ports.get(&to.port()));
                match targets.and_then(|targets| targets.choose(&mut world.random)) {
                    Some(target) => address = *target,
                    None => return Route::EmptyService(format!("{}/{}", service.namespace(), service.name())),
                }
            }
            let own = machines.nodes().find(|node| machines.address(node).map(IpAddr::from) == Some(address.ip()));
            match (machines.host_of(address.ip()), own) {
                (Some(node), _) => Route::Pod { address, node: node.clone() },
                (None, node) => node.cloned().map_or(Route::Outside, Route::Node),
            }
        })
    }

    /// Whether NetworkPolicies let one address connect to another, which a [`Route`] has given.
    pub fn permits(&self, from: IpAddr, to: SocketAddr, protocol: &'static str) -> bool {
        self.world.with(|world| world.permits(from, to, protocol))
    }

    /// What really runs at a pod's address.
    pub fn process_at(&self, address: IpAddr) -> Option<RunningPod> {
        self.world.with(|world| world.machines.process(world.machines.listener(address)?).map(RunningPod::from))
    }

    /// The records of a whole name in lower case, as CoreDNS has them. There are none if the name does not exist.
    pub fn look_up(&self, name: &str) -> Vec<DnsRecord> {
        let Some(name) = name.strip_suffix(CLUSTER_DOMAIN) else { return Vec::new() };
        let labels: Vec<_> = name.split('.').collect();
        self.world.with(|world| match labels[..] {
            [address, _, "pod", ""] => Vec::from_iter(address.replace('-', ".").parse().map(DnsRecord::Address)),
            ["kubernetes", "default", "svc", ""] => vec![DnsRecord::Address(API_ADDRESS)],
            [ref within @ .., service, namespace, "svc", ""] => (world.api.get(&Key::new(namespace, service)))
                .map(|service| records(&world.api, &service, within))
                .unwrap_or_default(),
            _ => Vec::new(),
        })
    }
}

fn cluster_ip(service: &Service) -> Option<&String> {
    service.spec.as_ref()?.cluster_ip.as_ref()
}

/// `within` are the labels before the Service's own name.
fn records(api: &Api, service: &Service, within: &[&str]) -> Vec<DnsRecord> {
    let Some(spec) = &service.spec else { return Vec::new() };
    let own_name = format!("{}.{}.svc.{CLUSTER_DOMAIN}", service.name(), service.namespace());
    let own_address = cluster_ip(service).and_then(|address| address.parse().ok());
    let is_asked = |name: &Option<String>, protocol: &Option<String>| match within {
        [port, kind] => {
            port.strip_prefix('_').is_some_and(|port| !port.is_empty() && Some(port) == name.as_deref())
                && kind.strip_prefix('_') == protocol.as_ref().map(|protocol| protocol.to_lowercase()).as_deref()
        }
        _ => within.is_empty(),
    };
    let port = |number: i32, target: &str| Some(DnsRecord::Port(number.try_into().ok()?, target.into()));

    let mut records = Vec::new();
    if let Some(alias) = spec.external_name.as_ref().filter(|_| within.is_empty()) {
        return vec![DnsRecord::Alias(alias.trim_end_matches('.').into())];
    } else if let Some(address) = own_address.filter(|_| within.len() != 1) {
        records.extend(within.is_empty().then_some(DnsRecord::Address(address)));
        let ports = spec.ports.iter().flatten().filter(|port| is_asked(&port.name, &port.protocol));
        records.extend(ports.filter_map(|asked| port(asked.port, &own_name)));
        return records;
    }
    for slice in api.slices_of(&service.key()) {
        for (host, address) in slice.endpoints.given().into_iter().flatten().filter_map(ready_host) {
            records.extend((within.is_empty() || within == [&host]).then_some(DnsRecord::Address(address)));
            let ports = slice.ports.iter().flatten().filter(|port| is_asked(&port.name, &port.protocol));
            records.extend(ports.filter_map(|asked| port(asked.port?, &format!("{host}.{own_name}"))));
        }
    }
    records
}

/// A ready endpoint's label in the DNS, and its address.
fn ready_host(endpoint: &Endpoint) -> Option<(String, Ipv4Addr)> {
    let address =
        endpoint.addresses.first().filter(|_| endpoint.conditions.iter().all(|state| state.ready != Some(false)))?;
    Some((endpoint.hostname.clone().unwrap_or_else(|| address.replace('.', "-")), address.parse().ok()?))
}
