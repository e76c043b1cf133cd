//! Stands for every provisioner: makes a volume for a PVC's chosen node, binds it, and reclaims it once the PVC has gone.
//!
//! Making and removing a local volume is work on its node, so both wait until the node reaches the API server.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use k8s_openapi::{
    api::{
        core::v1::{
            CSIPersistentVolumeSource, LocalVolumeSource, Node, NodeSelector, NodeSelectorRequirement,
            NodeSelectorTerm, PersistentVolume, PersistentVolumeClaim, PersistentVolumeSpec, VolumeNodeAffinity,
        },
        storage::v1::StorageClass,
    },
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use rand::seq::IndexedRandom;
use shakedown_ports::{NodeName, ZONE_LABEL};

use super::{
    binder::{bind, network_place, set_phase, volume_for},
    matching::is_in_topology,
};
use crate::{
    api::{
        Api, Deletion, Key, Object, Part, Ref, ResourceId, Result,
        kinds::{
            storage::{Backing, SELECTED_NODE, bound_volume, named_volume, requested_size, waits_for_pod},
            taints,
            volume::VolumeExt,
        },
    },
    control::{reference_to, subset::Subset},
    engine::{Actor, Context, DiskPlace, Event, VolumeName},
};

const PROVISIONED_BY: &str = "pv.kubernetes.io/provisioned-by";

#[derive(Default)]
pub struct Provisioner {
    unbound: Subset,
    released: Subset,
}

impl Actor for Provisioner {
    fn name(&self) -> &'static str {
        "volume-provisioner"
    }

    fn reaction(&self) -> Range<u64> {
        100..1500
    }

    fn is_control_plane(&self) -> bool {
        true
    }

    fn notice(&mut self, event: &Event, cx: &mut Context<'_>) {
        match event {
            Event::Object(change) if change.at.resource == ResourceId::Pvc => {
                match (change.new_state(), change.old()) {
                    (Some(pvc), _) if bound_volume(pvc).is_none() => cx.soon(change.at.clone()),
                    (None, Some(pvc)) => cx.soon_each(Vec::from_iter(
                        bound_volume(pvc).map(|name| Ref::to::<PersistentVolume>(Key::global(name))),
                    )),
                    _ => {}
                }
            }
            Event::Object(change) if change.at.resource == ResourceId::Volume && change.new.is_none() => {
                let owner =
                    change.old::<PersistentVolume>().and_then(|volume| volume.spec.as_ref()?.claim_ref.as_ref());
                let pvc = owner.and_then(|pvc| Some(Key::new(pvc.namespace.as_ref()?, pvc.name.as_ref()?)));
                pvc.filter(|pvc| is_lost(cx.api, pvc))
                    .into_iter()
                    .for_each(|pvc| cx.soon(Ref::to::<PersistentVolumeClaim>(pvc)));
            }
            // A PVC that it seemed to suit may need a new volume after all.
            Event::Object(change) if change.old().is_some_and(PersistentVolume::is_made_by_hand) => {
                cx.soon_each(self.unbound.current(cx.api, |pvc| bound_volume(pvc).is_none()));
            }
            Event::Object(change) if !matches!(change.at.resource, ResourceId::StorageClass | ResourceId::Node) => {}
            Event::Object(_) | Event::Node(_) => {
                cx.soon_each(self.unbound.current(cx.api, |pvc| bound_volume(pvc).is_none()));
                cx.soon_each(self.released.current(cx.api, |volume: &PersistentVolume| volume.phase() == "Released"));
            }
            _ => {}
        }
    }

    fn act(&mut self, subject: &Ref, cx: &mut Context<'_>) -> Result<()> {
        match subject.resource {
            ResourceId::Pvc if is_lost(cx.api, &subject.key) => mark_lost(cx.api, &subject.key),
            ResourceId::Pvc => provision(&subject.key, cx),
            _ => reclaim(subject, cx),
        }
    }
}

/// Whether the PVC names a volume that no longer exists.
fn is_lost(api: &Api, pvc: &Key) -> bool {
    let pvc = api.get::<PersistentVolumeClaim>(pvc);
    pvc.as_deref().and_then(bound_volume).is_some_and(|name| api.get::<PersistentVolume>(&Key::global(name)).is_none())
}

fn mark_lost(api: &mut Api, pvc: &Key) -> Result<()> {
    api.edit(pvc, Part::Status, |pvc: &mut PersistentVolumeClaim| {
        let status = pvc.status.get_or_insert_default();
        (status.phase, status.capacity, status.access_modes) = (Some("Lost".into()), None, None);
    })
}

fn provision(key: &Key, cx: &mut Context<'_>) -> Result<()> {
    let is_waiting = |pvc: &PersistentVolumeClaim| bound_volume(pvc).is_none() && !pvc.is_terminating();
    let Some(pvc) = cx.api.get(key).filter(|pvc| is_waiting(pvc)) else { return Ok(()) };
    // A PVC that came before the default class gets it too.
    if pvc.spec.as_ref().is_some_and(|spec| spec.storage_class_name.is_none() && spec.volume_name.is_none()) {
        let default = cx.api.default_class();
        return cx.api.edit(key, Part::Main, |pvc: &mut PersistentVolumeClaim| {
            pvc.spec.get_or_insert_default().storage_class_name = default;
        });
    }
    let Some(class) = cx.api.class_of(&pvc) else { return Ok(()) };
    // No provisioner takes a PVC that picks among existing volumes.
    let picks = named_volume(&pvc).is_some() || pvc.spec.as_ref().is_some_and(|spec| spec.selector.is_some());
    let Some(backing) = Backing::of(&class).filter(|_| !picks && volume_for(cx.api, &pvc).is_none()) else {
        return Ok(());
    };
    let node = match pvc.annotation(SELECTED_NODE) {
        Some(name) => Some(NodeName::from(name)),
        None if !waits_for_pod(&class) => {
            let is_usable = |node: &Arc<Node>| {
                let is_worker = node.name() != NodeName::control_plane().as_str();
                is_worker && (backing != Backing::Local || taints(node).is_empty()) && is_in_topology(&class, node)
            };
            cx.api.all::<Node>().filter(is_usable).collect::<Vec<_>>().choose(cx.random).map(|node| node.name().into())
        }
        None => None,
    };
    let Some(node) = node.filter(|node| backing != Backing::Local || cx.machines.is_online(node)) else {
        return Ok(());
    };

    let volume = new_volume(cx.api, &pvc, &class, backing, &node);
    let place = if backing == Backing::Local { DiskPlace::Local(node) } else { network_place(&volume) };
    cx.api.create(volume.clone())?;
    bind(key, &volume, place, cx)
}

fn reclaim(subject: &Ref, cx: &mut Context<'_>) -> Result<()> {
    let Some(volume) = cx.api.get::<PersistentVolume>(&subject.key) else { return Ok(()) };
    let policy = volume.spec.as_ref().and_then(|spec| spec.persistent_volume_reclaim_policy.as_deref());
    let is_to_go = policy == Some("Delete");
    // Nothing knows how to delete a folder that no provisioner made.
    if is_to_go && volume.is_local() && volume.annotation(PROVISIONED_BY).is_none() {
        return set_phase(cx.api, &subject.key, "Failed");
    }
    set_phase(cx.api, &subject.key, "Released")?;
    let disk = VolumeName(subject.key.name.as_str().into());
    if is_to_go && cx.machines.reaches_disk(&disk) {
        cx.machines.remove_disk(&disk);
        cx.api.delete(subject, &Deletion::default())?;
    }
    Ok(())
}

fn new_volume(
    api: &Api,
    pvc: &PersistentVolumeClaim,
    class: &StorageClass,
    backing: Backing,
    node: &NodeName,
) -> PersistentVolume {
    let name = format!("pvc-{}", pvc.uid());
    let zone = || Some(api.get::<Node>(&Key::global(node.as_str()))?.label(ZONE_LABEL)?.to_owned());
    let place = match backing {
        Backing::Local => Some(("kubernetes.io/hostname", node.to_string())),
        Backing::Zonal => zone().map(|zone| (ZONE_LABEL, zone)),
        Backing::Network => None,
    };
    let node_affinity = place.map(|(key, value)| {
        let there = NodeSelectorRequirement { key: key.into(), operator: "In".into(), values: Some(vec![value]) };
        let term = NodeSelectorTerm { match_expressions: Some(vec![there]), match_fields: None };
        VolumeNodeAffinity { required: Some(NodeSelector { node_selector_terms: vec![term] }) }
    });
    let is_local = backing == Backing::Local;
    let csi = CSIPersistentVolumeSource {
        driver: class.provisioner.clone(),
        volume_handle: name.clone(),
        ..Default::default()
    };
    let spec = PersistentVolumeSpec {
        access_modes: pvc.spec.as_ref().and_then(|spec| spec.access_modes.clone()),
        capacity: requested_size(pvc).map(|size| BTreeMap::from([("storage".into(), size.clone())])),
        claim_ref: Some(reference_to(pvc)),
        csi: (!is_local).then_some(csi),
        local: is_local.then(|| LocalVolumeSource { path: format!("/var/volumes/{name}"), fs_type: None }),
        node_affinity,
        persistent_volume_reclaim_policy: class.reclaim_policy.clone(),
        storage_class_name: Some(class.name().into()),
        volume_mode: pvc.spec.as_ref().and_then(|spec| spec.volume_mode.clone()),
        ..Default::default()
    };
    let annotations = BTreeMap::from([(PROVISIONED_BY.into(), class.provisioner.clone())]);
    PersistentVolume {
        metadata: ObjectMeta { name: Some(name), annotations: Some(annotations), ..Default::default() },
        spec: Some(spec),
        status: None,
    }
}
