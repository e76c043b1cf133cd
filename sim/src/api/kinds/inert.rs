//! Kinds that are stored, and that nothing in the cluster acts on.

use k8s_openapi::api::{
    coordination::v1::Lease,
    core::v1::{LimitRange, ServiceAccount},
    networking::v1::{Ingress, IngressStatus, NetworkPolicy},
};

use crate::api::{Admission, Kind, Problems, ResourceId, object::spec_and_status};

impl Kind for Lease {
    const ID: ResourceId = ResourceId::Lease;

    fn set_defaults(&mut self) {
        self.spec.get_or_insert_default();
    }

    fn validate(&self, problems: &mut Problems) {
        let Some(spec) = &self.spec else { return };
        if let Some(seconds) = spec.lease_duration_seconds.filter(|seconds| *seconds <= 0) {
            problems.invalid("spec.leaseDurationSeconds", seconds, "must be greater than 0");
        }
        problems.not_negative("spec.leaseTransitions", spec.lease_transitions);
        problems.not_modelled_if(spec.strategy.is_some(), "coordinated leader election");
    }
}

impl Kind for ServiceAccount {
    const ID: ResourceId = ResourceId::ServiceAccount;
}

impl Kind for NetworkPolicy {
    const ID: ResourceId = ResourceId::NetworkPolicy;
    const HAS_GENERATION: bool = true;

    fn set_defaults(&mut self) {
        let spec = self.spec.get_or_insert_default();
        if spec.policy_types.as_ref().is_none_or(Vec::is_empty) {
            let egress = spec.egress.as_ref().is_some_and(|rules| !rules.is_empty()).then_some("Egress");
            spec.policy_types = Some(["Ingress"].into_iter().chain(egress).map(Into::into).collect());
        }
        let inward = spec.ingress.iter_mut().flatten().map(|rule| &mut rule.ports);
        let outward = spec.egress.iter_mut().flatten().map(|rule| &mut rule.ports);
        for port in inward.chain(outward).flatten().flatten() {
            port.protocol.get_or_insert_with(|| "TCP".into());
        }
    }

    fn same_spec(&self, other: &Self) -> bool {
        self.spec == other.spec
    }
}

impl Kind for Ingress {
    const ID: ResourceId = ResourceId::Ingress;
    const HAS_GENERATION: bool = true;
    spec_and_status!();

    fn admit(&mut self, _: &mut Admission) {
        self.status = Some(IngressStatus { load_balancer: Some(Default::default()) });
    }
}

/// Served so that it can be listed, as `kubectl describe namespace` does.
impl Kind for LimitRange {
    const ID: ResourceId = ResourceId::LimitRange;

    fn validate(&self, problems: &mut Problems) {
        let has_limits = self.spec.as_ref().is_some_and(|spec| *spec != Default::default());
        problems.not_modelled_if(has_limits, "limits on a namespace's pods and PVCs");
    }
}
