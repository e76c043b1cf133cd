//! What a pod's PVCs demand of its node.

use std::sync::Arc;

use k8s_openapi::api::{
    core::v1::{Node, NodeSelector, PersistentVolume, PersistentVolumeClaim, Pod},
    storage::v1::StorageClass,
};

use crate::{
    api::{
        Api, ApiError, Key, Object, Part, PodExt,
        kinds::{
            pod::{ephemeral_pvc, ephemeral_volumes},
            storage::{Backing, ONE_POD, SELECTED_NODE, bound_volume, named_volume, waits_for_pod},
            volume::VolumeExt,
        },
    },
    control::{
        node_affinity::node_matches,
        ownership::controller_of,
        reference_to,
        volumes::{free_volumes, is_in_topology, reserved_volume},
    },
};

const ELSEWHERE: &str = "node(s) didn't match PersistentVolume's node affinity";
const NONE_FREE: &str = "node(s) didn't find available persistent volumes to bind";
const IN_USE: &str =
    "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod";

#[derive(Default)]
pub struct Storage {
    pinned: Vec<NodeSelector>,
    unbound: Vec<Unbound>,
    /// Another pod has a PVC of its that is for one pod alone.
    is_taken: bool,
}

/// A PVC that waits for its pod.
struct Unbound {
    pvc: Arc<PersistentVolumeClaim>,
    /// The node that was chosen for it before.
    chosen: Option<String>,
    /// Its class, if that makes volumes.
    provider: Option<Arc<StorageClass>>,
    /// Those made by hand that it could have.
    volumes: Vec<Arc<PersistentVolume>>,
}

/// How such a PVC gets its volume: this one, or else a new one.
pub struct Binding(Arc<PersistentVolumeClaim>, Option<Arc<PersistentVolume>>);

impl Storage {
    /// Fails, with the scheduler's reason, if they rule out every node.
    pub fn of(api: &Api, pod: &Pod) -> Result<Self, String> {
        await_ephemeral(api, pod)?;
        let mut storage = Self::default();
        for name in pod.pvcs() {
            let pvc = api
                .get::<PersistentVolumeClaim>(&pod.key().sibling(&name))
                .ok_or_else(|| format!("persistentvolumeclaim {name:?} not found"))?;
            if pvc.is_terminating() {
                return Err(format!("persistentvolumeclaim {name:?} is being deleted"));
            }
            let uses_it = |other: Arc<Pod>| {
                other.node().is_some() && !other.has_finished() && other.pvcs().any(|own| own == name)
            };
            let mut modes = pvc.spec.iter().flat_map(|spec| spec.access_modes.iter().flatten());
            storage.is_taken |= modes.any(|mode| mode == ONE_POD) && api.within(pod.namespace()).any(uses_it);
            if let Some(volume) = bound_volume(&pvc) {
                let volume = api.get::<PersistentVolume>(&Key::global(volume)).ok_or_else(|| {
                    format!("persistentvolumeclaim {name:?} bound to non-existent persistentvolume {volume:?}")
                })?;
                storage.pinned.extend(volume.nodes().cloned());
                continue;
            }
            let class = api.class_of(&pvc).filter(|class| waits_for_pod(class) && named_volume(&pvc).is_none());
            let class = class.ok_or("pod has unbound immediate PersistentVolumeClaims")?;
            let volumes = reserved_volume(api, &pvc).map_or_else(|| free_volumes(api, &pvc), |volume| vec![volume]);
            let chosen = pvc.annotation(SELECTED_NODE).map(Into::into);
            storage.unbound.push(Unbound { pvc, chosen, provider: Backing::of(&class).map(|_| class), volumes });
        }
        Ok(storage)
    }

    pub fn has_demands(&self) -> bool {
        self.is_taken || !self.pinned.is_empty() || !self.unbound.is_empty()
    }

    /// Why the pod cannot go there.
    pub fn objection(&self, node: &Node) -> Option<&'static str> {
        if self.is_taken {
            Some(IN_USE)
        } else if !self.pinned.iter().all(|selector| node_matches(selector, node)) {
            Some(ELSEWHERE)
        } else {
            self.volumes_on(node).find_map(Result::err)
        }
    }

    /// What is still to be bound if the pod goes to a node that fits.
    pub fn bindings_on(&self, node: &Node) -> Result<Vec<Binding>, &'static str> {
        let pairs = self.unbound.iter().zip(self.volumes_on(node));
        pairs.map(|(unbound, volume)| Ok(Binding(unbound.pvc.clone(), volume?.cloned()))).collect()
    }

    /// For each unbound PVC, the volume made by hand that it would get there, if any.
    fn volumes_on(&self, node: &Node) -> impl Iterator<Item = Result<Option<&Arc<PersistentVolume>>, &'static str>> {
        let mut taken = Vec::new();
        self.unbound.iter().map(move |Unbound { chosen, provider, volumes, .. }| {
            let is_spare = |volume: &&Arc<PersistentVolume>| {
                volume.nodes().is_none_or(|nodes| node_matches(nodes, node)) && !taken.contains(&volume.name())
            };
            match (chosen, volumes.iter().find(is_spare)) {
                (Some(chosen), _) if chosen != node.name() => Err(ELSEWHERE),
                (Some(_), _) => Ok(None),
                (None, None) if !provider.as_ref().is_some_and(|class| is_in_topology(class, node)) => Err(NONE_FREE),
                (None, volume) => Ok(volume.inspect(|&volume| taken.push(volume.name()))),
            }
        })
    }
}

impl Binding {
    /// Tells the binder or the provisioner.
    pub fn begin(&self, api: &mut Api, node: &str) -> Result<(), ApiError> {
        match self {
            Self(pvc, Some(volume)) => api.edit(&volume.key(), Part::Main, |volume: &mut PersistentVolume| {
                volume.spec.get_or_insert_default().claim_ref = Some(reference_to(&**pvc));
            }),
            Self(pvc, None) => api.edit(&pvc.key(), Part::Main, |pvc: &mut PersistentVolumeClaim| {
                pvc.metadata.annotations.get_or_insert_default().insert(SELECTED_NODE.into(), node.into());
            }),
        }
    }
}

fn await_ephemeral(api: &Api, pod: &Pod) -> Result<(), String> {
    for name in ephemeral_volumes(pod).map(|volume| ephemeral_pvc(pod, volume)) {
        let pvc = api.get::<PersistentVolumeClaim>(&pod.key().sibling(&name)).ok_or_else(|| {
            format!("waiting for ephemeral volume controller to create the persistentvolumeclaim {name:?}")
        })?;
        if controller_of(&*pvc).is_none_or(|owner| owner.uid != pod.uid()) {
            let namespace = pod.namespace();
            return Err(format!(
                "PVC {namespace}/{name} was not created for pod {namespace}/{} (pod is not owner)",
                pod.name()
            ));
        }
    }
    Ok(())
}
