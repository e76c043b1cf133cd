//! PVCs and storage classes.

use std::{cmp::Reverse, sync::Arc};

use k8s_openapi::{
    api::{
        core::v1::{PersistentVolumeClaim, PersistentVolumeClaimSpec, PersistentVolumeClaimStatus},
        storage::v1::StorageClass,
    },
    apimachinery::pkg::{api::resource::Quantity, apis::meta::v1::ObjectMeta},
};

use crate::api::{
    Admission, Api, ApiError, Key, Kind, Object, Problems, ResourceId, Result,
    object::spec_and_status,
    quantity::{self, thousandths},
};

pub const PVC_PROTECTION: &str = "kubernetes.io/pvc-protection";
pub const VOLUME_PROTECTION: &str = "kubernetes.io/pv-protection";
pub const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";
pub const ONE_POD: &str = "ReadWriteOncePod";
/// Words in the names of drivers whose volumes are mounted, and never attached.
pub const FILE_SHARES: [&str; 5] = ["nfs", "efs", "file", "smb", "cephfs"];
const NO_PROVISIONER: &str = "kubernetes.io/no-provisioner";
const BACKING: &str = "shakedown.dev/volumes";

pub fn requested_size(pvc: &PersistentVolumeClaim) -> Option<&Quantity> {
    pvc.spec.as_ref()?.resources.as_ref()?.requests.as_ref()?.get("storage")
}

pub fn capacity(pvc: &PersistentVolumeClaim) -> Option<&Quantity> {
    pvc.status.as_ref()?.capacity.as_ref()?.get("storage")
}

/// The volume that it has, or that its author asks for.
pub fn named_volume(pvc: &PersistentVolumeClaim) -> Option<&str> {
    pvc.spec.as_ref()?.volume_name.as_deref().filter(|name| !name.is_empty())
}

pub fn bound_volume(pvc: &PersistentVolumeClaim) -> Option<&str> {
    named_volume(pvc).filter(|_| pvc.status.as_ref().is_some_and(|status| status.phase.as_deref() != Some("Pending")))
}

pub fn waits_for_pod(class: &StorageClass) -> bool {
    class.volume_binding_mode.as_deref() == Some("WaitForFirstConsumer")
}

/// Where a class's volumes are.
#[derive(Clone, Copy, PartialEq)]
pub enum Backing {
    Local,
    /// On the network, for the nodes of one zone.
    Zonal,
    Network,
}

impl Backing {
    /// `None` if it makes no volumes. Without the annotation, a provisioner's name is all there is to go by.
    pub fn of(class: &StorageClass) -> Option<Self> {
        // Helm charts put the cluster's domain first.
        let name = class.provisioner.trim_start_matches("cluster.local/");
        let is_named = |words: &[&str]| words.iter().any(|word| name.contains(word));
        Some(match class.annotation(BACKING) {
            _ if class.provisioner == NO_PROVISIONER => return None,
            Some("local") => Self::Local,
            Some("zonal") => Self::Zonal,
            Some(_) => Self::Network,
            None if is_named(&FILE_SHARES) || is_named(&["ceph", "rbd", "longhorn"]) => Self::Network,
            None if is_named(&["local", "hostpath", "lvm", "zfs", "directpv"]) => Self::Local,
            None => Self::Zonal,
        })
    }
}

pub(super) fn default_pvc_spec(spec: &mut PersistentVolumeClaimSpec) {
    spec.volume_mode.get_or_insert_with(|| "Filesystem".into());
    let resources = spec.resources.get_or_insert_default();
    [&mut resources.requests, &mut resources.limits].into_iter().for_each(quantity::canonicalise);
}

pub(super) fn validate_access_modes(modes: Option<&[String]>, field: &str, problems: &mut Problems) {
    let modes = modes.unwrap_or(&[]);
    for mode in modes {
        problems.one_of(field, Some(mode), &["ReadOnlyMany", "ReadWriteMany", "ReadWriteOnce", ONE_POD]);
    }
    if modes.iter().any(|mode| mode == ONE_POD) && modes.iter().any(|mode| mode != ONE_POD) {
        problems.forbidden(field, "may not use ReadWriteOncePod with other access modes");
    }
}

pub(super) fn validate_pvc_spec(spec: &PersistentVolumeClaimSpec, path: &str, problems: &mut Problems) {
    let (modes, size) = (&format!("{path}.accessModes"), &format!("{path}.resources[storage]"));
    if spec.access_modes.as_ref().is_none_or(Vec::is_empty) {
        problems.required_because(modes, "at least 1 access mode is required");
    }
    validate_access_modes(spec.access_modes.as_deref(), modes, problems);
    let requested = spec.resources.as_ref().and_then(|resources| resources.requests.as_ref()?.get("storage"));
    match requested.map(|amount| (amount, thousandths(amount))) {
        None => problems.required(size),
        Some((amount, None)) => problems.bad_quantity(size, amount),
        Some((amount, Some(0))) => problems.invalid(size, amount, "must be greater than zero"),
        Some(_) => {}
    }
    problems.not_modelled_if(spec.data_source.is_some() || spec.data_source_ref.is_some(), "PVCs with a data source");
}

fn is_bound(pvc: &PersistentVolumeClaim) -> bool {
    pvc.status.as_ref().is_some_and(|status| status.phase.as_deref() == Some("Bound"))
}

fn size(pvc: &PersistentVolumeClaim) -> Option<u128> {
    requested_size(pvc).and_then(thousandths)
}

pub fn protect(meta: &mut ObjectMeta, finalizer: &str) {
    let finalizers = meta.finalizers.get_or_insert_default();
    if !finalizers.iter().any(|name| name == finalizer) {
        finalizers.push(finalizer.into());
    }
}

impl Api {
    /// The newest of the classes that are marked as the default.
    pub fn default_class(&self) -> Option<String> {
        let marked = (self.all::<StorageClass>())
            .filter(|class| class.annotation("storageclass.kubernetes.io/is-default-class") == Some("true"));
        marked.min_by_key(|class| Reverse(class.metadata.creation_timestamp.clone())).map(|class| class.name().into())
    }

    pub fn class_of(&self, pvc: &PersistentVolumeClaim) -> Option<Arc<StorageClass>> {
        self.get(&Key::global(pvc.spec.as_ref()?.storage_class_name.as_ref()?))
    }

    /// Gives a new PVC that names no class the cluster's default one.
    pub(in crate::api) fn default_storage_class(&self, object: &mut dyn Object) {
        let spec = object.downcast_mut::<PersistentVolumeClaim>().and_then(|pvc| pvc.spec.as_mut());
        if let Some(spec) = spec.filter(|spec| spec.storage_class_name.is_none()) {
            spec.storage_class_name = self.default_class();
        }
    }

    /// The PersistentVolumeClaimResize admission plugin. It sees only changes that are valid, so the PVC is bound.
    pub(in crate::api) fn admit_resize(&self, old: &dyn Object, new: &dyn Object) -> Result<()> {
        let (Some(old), Some(new)) = (old.downcast(), new.downcast::<PersistentVolumeClaim>()) else { return Ok(()) };
        if size(new) <= size(old) || self.class_of(new).is_some_and(|class| class.allow_volume_expansion == Some(true))
        {
            return Ok(());
        }
        let why = "only dynamically provisioned pvc can be resized and the storageclass that provisions the pvc must \
                   support resize";
        Err(ApiError::forbidden(&self.registry.get(ResourceId::Pvc), new.name(), why))
    }
}

impl Kind for PersistentVolumeClaim {
    const ID: ResourceId = ResourceId::Pvc;
    spec_and_status!();

    fn set_defaults(&mut self) {
        default_pvc_spec(self.spec.get_or_insert_default());
        self.status.get_or_insert_default().phase.get_or_insert_with(|| "Pending".into());
    }

    fn admit(&mut self, _: &mut Admission) {
        protect(&mut self.metadata, PVC_PROTECTION);
        self.status = Some(PersistentVolumeClaimStatus { phase: Some("Pending".into()), ..Default::default() });
    }

    fn validate(&self, problems: &mut Problems) {
        self.spec.iter().for_each(|spec| validate_pvc_spec(spec, "spec", problems));
    }

    fn validate_change(&mut self, old: &Self, problems: &mut Problems) {
        // A request that has not yet been met may be lowered, though not all the way back.
        if size(self) < size(old) && size(self) <= capacity(old).and_then(thousandths) {
            problems.forbidden("spec.resources.requests.storage", "field can not be less than status.capacity");
        }
        let (Some(new), Some(mut allowed)) = (&self.spec, old.spec.clone()) else { return };
        if is_bound(old) || size(self) == size(old) {
            allowed.resources.clone_from(&new.resources);
        }
        allowed.volume_name = allowed.volume_name.or_else(|| new.volume_name.clone());
        allowed.storage_class_name = allowed.storage_class_name.or_else(|| new.storage_class_name.clone());
        if allowed != *new {
            let why = "spec is immutable after creation except resources.requests and volumeAttributesClassName for \
                       bound claims";
            problems.forbidden("spec", why);
        }
    }
}

impl Kind for StorageClass {
    const ID: ResourceId = ResourceId::StorageClass;

    fn set_defaults(&mut self) {
        self.reclaim_policy.get_or_insert_with(|| "Delete".into());
        self.volume_binding_mode.get_or_insert_with(|| "Immediate".into());
    }

    fn validate(&self, problems: &mut Problems) {
        problems.one_of("reclaimPolicy", self.reclaim_policy.as_deref(), &["Delete", "Retain"]);
        let modes = ["Immediate", "WaitForFirstConsumer"];
        problems.one_of("volumeBindingMode", self.volume_binding_mode.as_deref(), &modes);
        if self.provisioner.is_empty() {
            problems.required("provisioner");
        }
        let field = format!("metadata.annotations[{BACKING}]");
        self.annotation(BACKING).inspect(|given| problems.one_of(&field, Some(given), &["local", "network", "zonal"]));
    }

    fn validate_change(&mut self, old: &Self, problems: &mut Problems) {
        if self.parameters != old.parameters {
            problems.forbidden("parameters", "updates to parameters are forbidden.");
        }
        if self.provisioner != old.provisioner {
            problems.forbidden("provisioner", "updates to provisioner are forbidden.");
        }
        if self.reclaim_policy != old.reclaim_policy {
            problems.forbidden("reclaimPolicy", "updates to reclaimPolicy are forbidden.");
        }
        problems.immutable("volumeBindingMode", &self.volume_binding_mode, &old.volume_binding_mode);
    }
}
