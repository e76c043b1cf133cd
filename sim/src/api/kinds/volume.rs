//! PersistentVolumes.

use k8s_openapi::api::core::v1::{NodeSelector, ObjectReference, PersistentVolume, PersistentVolumeStatus};

use super::storage::{VOLUME_PROTECTION, protect, validate_access_modes};
use crate::api::{Admission, Kind, Object, Problems, ResourceId, object::spec_and_status, quantity};

pub trait VolumeExt {
    fn phase(&self) -> &str;
    fn claim(&self) -> Option<&ObjectReference>;
    /// Those that can use it, unless all can.
    fn nodes(&self) -> Option<&NodeSelector>;
    fn is_local(&self) -> bool;
    /// The node that has a local one.
    fn host(&self) -> Option<&str>;
    /// Rather than by the simulator's provisioner.
    fn is_made_by_hand(&self) -> bool;
}

impl VolumeExt for PersistentVolume {
    fn phase(&self) -> &str {
        self.status.as_ref().and_then(|status| status.phase.as_deref()).unwrap_or("Pending")
    }

    fn claim(&self) -> Option<&ObjectReference> {
        self.spec.as_ref()?.claim_ref.as_ref()
    }

    fn nodes(&self) -> Option<&NodeSelector> {
        self.spec.as_ref()?.node_affinity.as_ref()?.required.as_ref()
    }

    fn is_local(&self) -> bool {
        self.spec.as_ref().is_some_and(|spec| spec.local.is_some() || spec.host_path.is_some())
    }

    fn host(&self) -> Option<&str> {
        let [term] = &self.nodes().filter(|_| self.is_local())?.node_selector_terms[..] else { return None };
        let mut rules = term.match_expressions.iter().chain(&term.match_fields).flatten();
        rules.find_map(|rule| match (&*rule.key, &*rule.operator, rule.values.as_deref()?) {
            ("kubernetes.io/hostname" | "metadata.name", "In", [name]) => Some(&**name),
            _ => None,
        })
    }

    fn is_made_by_hand(&self) -> bool {
        let uid = self.claim().and_then(|claim| claim.uid.as_deref());
        uid.is_none() || self.name().strip_prefix("pvc-") != uid
    }
}

impl Kind for PersistentVolume {
    const ID: ResourceId = ResourceId::Volume;
    spec_and_status!();

    fn set_defaults(&mut self) {
        let spec = self.spec.get_or_insert_default();
        spec.persistent_volume_reclaim_policy.get_or_insert_with(|| "Retain".into());
        spec.volume_mode.get_or_insert_with(|| "Filesystem".into());
        quantity::canonicalise(&mut spec.capacity);
    }

    fn admit(&mut self, _: &mut Admission) {
        protect(&mut self.metadata, VOLUME_PROTECTION);
        self.status = Some(PersistentVolumeStatus { phase: Some("Pending".into()), ..Default::default() });
    }

    fn validate(&self, problems: &mut Problems) {
        let Some(spec) = &self.spec else { return };
        if spec.access_modes.as_ref().is_none_or(Vec::is_empty) {
            problems.required("spec.accessModes");
        }
        validate_access_modes(spec.access_modes.as_deref(), "spec.accessModes", problems);
        if spec.capacity.as_ref().is_none_or(|capacity| !capacity.contains_key("storage")) {
            problems.required("spec.capacity");
        }
        if spec.local.is_some() && self.nodes().is_none() {
            problems.required_because("spec.nodeAffinity", "Local volume requires node affinity");
        }
        let roams = self.is_local() && self.host().is_none();
        problems.not_modelled_if(roams, "a local or hostPath volume whose nodeAffinity does not name one host");
        let policy = spec.persistent_volume_reclaim_policy.as_deref();
        problems.not_modelled_if(policy == Some("Recycle"), "the reclaim policy Recycle");
    }

    fn validate_change(&mut self, old: &Self, problems: &mut Problems) {
        let is_used = !matches!(old.phase(), "Pending" | "Available");
        problems.not_modelled_if(is_used && self.claim() != old.claim(), "a used volume that is given to another PVC");
    }
}
