//! Binds PVCs to volumes that were made by hand. For a PVC that waits for its pod, the scheduler picks the volume.

use std::sync::Arc;

use k8s_openapi::api::core::v1::{CSIPersistentVolumeSource, PersistentVolume, PersistentVolumeClaim};

use super::matching::{free_volumes, reserved_volume, suits};
use crate::{
    api::{
        Api, Change, Key, Object, OrBug, Part, Ref, ResourceId, Result,
        kinds::{
            storage::{FILE_SHARES, bound_volume, named_volume, waits_for_pod},
            volume::VolumeExt,
        },
    },
    control::{Controller, reference_to, subset::Subset},
    engine::{Context, DiskPlace, VolumeName},
};

#[derive(Default)]
pub struct Binder {
    unbound: Subset,
    /// Most clusters never have such a volume.
    is_needed: bool,
}

impl Controller for Binder {
    const NAME: &'static str = "persistent-volume-binder";

    fn on_change(&mut self, change: &Change, cx: &mut Context<'_>) {
        if change.new_state().is_some_and(PersistentVolume::is_made_by_hand) {
            self.is_needed = true;
            cx.soon(change.at.clone());
        }
        if self.is_needed && matches!(change.at.resource, ResourceId::Volume | ResourceId::Pvc) {
            cx.soon_each(self.unbound.current(cx.api, |pvc| bound_volume(pvc).is_none()));
        }
    }

    fn reconcile(&mut self, subject: &Ref, cx: &mut Context<'_>) -> Result<()> {
        if subject.resource == ResourceId::Volume {
            let is_new = cx.api.get::<PersistentVolume>(&subject.key).is_some_and(|volume| volume.phase() == "Pending");
            return if is_new { set_phase(cx.api, &subject.key, "Available") } else { Ok(()) };
        }
        let is_waiting = |pvc: &Arc<PersistentVolumeClaim>| bound_volume(pvc).is_none() && !pvc.is_terminating();
        let Some(pvc) = cx.api.get(&subject.key).filter(is_waiting) else { return Ok(()) };
        let Some(volume) = volume_for(cx.api, &pvc) else { return Ok(()) };
        let place = volume.host().map_or_else(|| network_place(&volume), |host| DiskPlace::Local(host.into()));
        let claim = Some(reference_to(&*pvc));
        cx.api.edit(&volume.key(), Part::Main, |volume: &mut PersistentVolume| {
            volume.spec.get_or_insert_default().claim_ref = claim;
        })?;
        bind(&subject.key, &volume, place, cx)
    }
}

/// The volume that it can be bound to now.
pub fn volume_for(api: &Api, pvc: &PersistentVolumeClaim) -> Option<Arc<PersistentVolume>> {
    let reserved = reserved_volume(api, pvc);
    match named_volume(pvc) {
        Some(name) => (reserved.filter(|volume| volume.name() == name))
            .or_else(|| api.get(&Key::global(name)).filter(|volume| suits(volume, pvc))),
        None if api.class_of(pvc).is_some_and(|class| waits_for_pod(&class)) => reserved,
        None => reserved.or_else(|| free_volumes(api, pvc).into_iter().next()),
    }
}

/// As in Kubernetes, one that many nodes may use is never kept from any. Nothing attaches a file share.
pub fn network_place(volume: &PersistentVolume) -> DiskPlace {
    let spec = volume.spec.as_ref().or_bug("a volume has a spec");
    let is_share = |source: &CSIPersistentVolumeSource| FILE_SHARES.iter().any(|word| source.driver.contains(word));
    let is_shared = spec.nfs.is_some()
        || spec.csi.as_ref().is_some_and(is_share)
        || spec.access_modes.iter().flatten().any(|mode| mode.ends_with("Many"));
    if is_shared { DiskPlace::Shared } else { DiskPlace::Attached(None) }
}

/// The volume's `claimRef` already names the PVC.
pub fn bind(pvc: &Key, volume: &PersistentVolume, place: DiskPlace, cx: &mut Context<'_>) -> Result<()> {
    let spec = volume.spec.clone().or_bug("a volume has a spec");
    cx.machines.place_disk(VolumeName(volume.name().into()), place);
    set_phase(cx.api, &volume.key(), "Bound")?;
    cx.api.edit(pvc, Part::Whole, |pvc: &mut PersistentVolumeClaim| {
        pvc.spec.get_or_insert_default().volume_name = Some(volume.name().into());
        let status = pvc.status.get_or_insert_default();
        (status.phase, status.capacity, status.access_modes) = (Some("Bound".into()), spec.capacity, spec.access_modes);
    })
}

pub fn set_phase(api: &mut Api, volume: &Key, phase: &str) -> Result<()> {
    api.edit(volume, Part::Status, |volume: &mut PersistentVolume| {
        volume.status.get_or_insert_default().phase = Some(phase.into())
    })
}
