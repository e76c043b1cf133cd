//! Which volumes that were made by hand suit a PVC, and which nodes a class can serve.

use std::sync::Arc;

use k8s_openapi::api::{
    core::v1::{Node, PersistentVolume, PersistentVolumeClaim, TopologySelectorTerm},
    storage::v1::StorageClass,
};
use shakedown_ports::ZONE_LABEL;

use crate::api::{
    Api, Object,
    kinds::{storage::requested_size, volume::VolumeExt},
    quantity::thousandths,
    selector::{labels_of, selects},
};

fn size(volume: &PersistentVolume) -> Option<u128> {
    volume.spec.as_ref()?.capacity.as_ref()?.get("storage").and_then(thousandths)
}

fn has_room(volume: &PersistentVolume, pvc: &PersistentVolumeClaim) -> bool {
    let (Some(has), Some(wants)) = (&volume.spec, &pvc.spec) else { return false };
    !volume.is_terminating()
        && size(volume) >= requested_size(pvc).and_then(thousandths)
        && has.volume_mode == wants.volume_mode
        && wants.access_modes.iter().flatten().all(|mode| has.access_modes.iter().flatten().any(|own| own == mode))
}

/// Whether it is free, and of the PVC's class, size and modes.
pub fn suits(volume: &PersistentVolume, pvc: &PersistentVolumeClaim) -> bool {
    let has = volume.spec.as_ref().and_then(|spec| spec.storage_class_name.as_deref());
    let wants = pvc.spec.as_ref().and_then(|spec| spec.storage_class_name.as_deref());
    volume.claim().is_none() && has.unwrap_or("") == wants.unwrap_or("") && has_room(volume, pvc)
}

/// The one whose `claimRef` names the PVC. Its class does not matter.
pub fn reserved_volume(api: &Api, pvc: &PersistentVolumeClaim) -> Option<Arc<PersistentVolume>> {
    api.all::<PersistentVolume>().find(|volume| {
        volume.claim().is_some_and(|claim| {
            (&claim.namespace, &claim.name) == (&pvc.metadata.namespace, &pvc.metadata.name)
                && claim.uid.as_ref().is_none_or(|uid| uid.is_empty() || uid == pvc.uid())
        }) && has_room(volume, pvc)
    })
}

/// The smallest first.
pub fn free_volumes(api: &Api, pvc: &PersistentVolumeClaim) -> Vec<Arc<PersistentVolume>> {
    let selector = pvc.spec.as_ref().and_then(|spec| spec.selector.as_ref());
    let is_picked = |volume: &PersistentVolume| selector.is_none_or(|selector| selects(selector, labels_of(volume)));
    let mut free: Vec<_> = (api.all::<PersistentVolume>())
        .filter(|volume| volume.phase() == "Available" && suits(volume, pvc) && is_picked(volume))
        .collect();
    free.sort_by_key(|volume| size(volume));
    free
}

pub fn is_in_topology(class: &StorageClass, node: &Node) -> bool {
    let admits = |term: &TopologySelectorTerm| {
        let mut rules = term.match_label_expressions.iter().flatten();
        // A driver copies the zone to a label of its own.
        let label = |key: &str| node.label(key).or(node.label(ZONE_LABEL).filter(|_| key.ends_with("/zone")));
        rules.all(|rule| label(&rule.key).is_some_and(|own| rule.values.iter().any(|value| value == own)))
    };
    let terms = class.allowed_topologies.as_deref().unwrap_or(&[]);
    terms.is_empty() || terms.iter().any(admits)
}
