//! What the server allocates to a Service: its address and its node ports.

use std::{collections::BTreeSet, ops::RangeInclusive};

use k8s_openapi::api::core::v1::{Service, ServiceSpec};

use super::service::is_alias;
use crate::{
    addresses::nth,
    api::{Api, Key, Object, Problems},
};

const NODE_PORTS: RangeInclusive<i32> = 30000..=32767;
/// Those below are left for Services that ask for a number, for as long as there are others.
const FIRST_DYNAMIC_PORT: i32 = 30086;

fn node_ports(spec: &ServiceSpec) -> impl Iterator<Item = i32> {
    spec.ports.iter().flatten().filter_map(|port| port.node_port)
}

impl Api {
    /// Gives the object, if it is a Service, whatever its type needs and it lacks.
    pub(in crate::api) fn allocate_for_service(&mut self, object: &mut dyn Object, problems: &mut Problems) {
        let Some(service) = object.downcast_mut::<Service>() else { return };
        let key = service.key();
        let Some(spec) = service.spec.as_mut().filter(|spec| !is_alias(spec)) else { return };
        self.allocate_address(spec);
        if spec.type_.as_deref() != Some("ClusterIP") {
            self.allocate_node_ports(&key, spec, problems);
        }
    }

    fn allocate_address(&mut self, spec: &mut ServiceSpec) {
        let address = spec.cluster_ip.get_or_insert_with(|| {
            self.admission.last_service_address = nth(self.admission.last_service_address, 1);
            self.admission.last_service_address.to_string()
        });
        spec.cluster_ips = Some(vec![address.clone()]);
        // With neither an address nor pods, nothing ties a Service to the cluster's one family.
        let (policy, families): (_, &[&str]) = if address == "None" && spec.selector.is_none() {
            ("RequireDualStack", &["IPv4", "IPv6"])
        } else {
            ("SingleStack", &["IPv4"])
        };
        spec.ip_family_policy.get_or_insert_with(|| policy.into());
        spec.ip_families.get_or_insert_with(|| families.iter().map(|family| (*family).into()).collect());
    }

    fn allocate_node_ports(&self, key: &Key, spec: &mut ServiceSpec, problems: &mut Problems) {
        let mut taken = BTreeSet::new();
        for other in self.all::<Service>().filter(|other| other.key() != *key) {
            taken.extend(other.spec.iter().flat_map(node_ports));
        }
        let asked: Vec<_> = node_ports(spec).collect();
        let candidates = (FIRST_DYNAMIC_PORT..=*NODE_PORTS.end()).chain(*NODE_PORTS.start()..FIRST_DYNAMIC_PORT);
        let mut free = candidates.filter(|number| !taken.contains(number) && !asked.contains(number));
        for (index, port) in spec.ports.iter_mut().flatten().enumerate() {
            let mut refuse = |number: i32, why| problems.invalid(&format!("spec.ports[{index}].nodePort"), number, why);
            match port.node_port {
                Some(number) if !NODE_PORTS.contains(&number) => {
                    refuse(number, "provided port is not in the valid range. The range of valid ports is 30000-32767");
                }
                Some(number) if taken.contains(&number) => refuse(number, "provided port is already allocated"),
                None if spec.allocate_load_balancer_node_ports != Some(false) => match free.next() {
                    None => refuse(0, "range is full"),
                    number => port.node_port = number,
                },
                _ => {}
            }
        }
    }
}
