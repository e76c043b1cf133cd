//! Services and their endpoints.

use std::net::Ipv4Addr;

use k8s_openapi::{
    api::{
        core::v1::{Endpoints, Service, ServiceStatus},
        discovery::v1::EndpointSlice,
    },
    apimachinery::pkg::util::intstr::IntOrString,
};

use super::omit_zero;
use crate::api::{Admission, Kind, Problems, ResourceId, object::spec_and_status};

const SERVICE_NETWORK: Ipv4Addr = Ipv4Addr::new(10, 96, 0, 10);

impl Kind for Service {
    const ID: ResourceId = ResourceId::Service;
    const SELECTABLE: &'static [&'static str] = &["spec.clusterIP", "spec.type"];
    spec_and_status!();

    fn set_defaults(&mut self) {
        let spec = self.spec.get_or_insert_default();
        spec.type_.get_or_insert_with(|| "ClusterIP".into());
        spec.session_affinity.get_or_insert_with(|| "None".into());
        omit_zero!(spec: selector, cluster_ip, ports, publish_not_ready_addresses);
        spec.internal_traffic_policy.get_or_insert_with(|| "Cluster".into());
        for port in spec.ports.iter_mut().flatten() {
            port.protocol.get_or_insert_with(|| "TCP".into());
            port.target_port.get_or_insert(IntOrString::Int(port.port));
        }
    }

    fn admit(&mut self, admission: &mut Admission) {
        self.status = Some(ServiceStatus { load_balancer: Some(Default::default()), conditions: None });
        let spec = self.spec.get_or_insert_default();
        let address = spec.cluster_ip.get_or_insert_with(|| {
            admission.service_addresses += 1;
            Ipv4Addr::from_bits(SERVICE_NETWORK.to_bits() + admission.service_addresses).to_string()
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

    fn complete_status(&mut self, _: &Self) {
        self.status.get_or_insert_default().load_balancer.get_or_insert_default();
    }

    fn validate(&self, problems: &mut Problems) {
        let Some(spec) = &self.spec else { return };
        let ports = spec.ports.as_deref().unwrap_or_default();
        problems.not_modelled_if(spec.type_.as_deref() != Some("ClusterIP"), "Services of a type other than ClusterIP");
        problems.not_modelled_if(spec.session_affinity.as_deref() != Some("None"), "session affinity");
        problems.not_modelled_if(spec.internal_traffic_policy.as_deref() == Some("Local"), "local traffic policies");
        if ports.is_empty() && spec.cluster_ip.as_deref() != Some("None") {
            problems.required("spec.ports");
        }
        for (index, port) in ports.iter().enumerate() {
            if !(1..=65535).contains(&port.port) {
                problems.invalid(
                    &format!("spec.ports[{index}].port"),
                    port.port,
                    "must be between 1 and 65535, inclusive",
                );
            }
            if ports.len() > 1 && port.name.is_none() {
                problems.required(&format!("spec.ports[{index}].name"));
            } else if ports[..index].iter().any(|earlier| earlier.name == port.name) {
                problems.duplicate(&format!("spec.ports[{index}].name"), &port.name);
            }
            if let Some(IntOrString::Int(target)) = port.target_port
                && !(1..=65535).contains(&target)
            {
                let why = "must be between 1 and 65535, inclusive";
                problems.invalid(&format!("spec.ports[{index}].targetPort"), target, why);
            }
            if ports[..index].iter().any(|earlier| (earlier.port, &earlier.protocol) == (port.port, &port.protocol)) {
                problems.duplicate(&format!("spec.ports[{index}]"), port);
            }
        }
    }

    fn validate_change(&mut self, old: &Self, problems: &mut Problems) {
        let (Some(new), Some(old)) = (&mut self.spec, &old.spec) else { return };
        if new.cluster_ip.is_some() && new.cluster_ip != old.cluster_ip {
            problems.invalid("spec.clusterIPs[0]", [&new.cluster_ip], "may not change once set");
        }
        new.ip_families = new.ip_families.take().or_else(|| old.ip_families.clone());
        new.ip_family_policy = new.ip_family_policy.take().or_else(|| old.ip_family_policy.clone());
        new.cluster_ip.clone_from(&old.cluster_ip);
        new.cluster_ips.clone_from(&old.cluster_ips);
    }

    fn field(&self, path: &str) -> Option<&str> {
        let spec = self.spec.as_ref()?;
        if path == "spec.type" { spec.type_.as_deref() } else { spec.cluster_ip.as_deref() }
    }
}

impl Kind for Endpoints {
    const ID: ResourceId = ResourceId::Endpoints;
}

impl Kind for EndpointSlice {
    const ID: ResourceId = ResourceId::EndpointSlice;
}
