//! What the Storage phase and its guards see of a resize, and what they can make of it.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::{
    api::{apps::v1::StatefulSet, core::v1::PersistentVolumeClaim},
    apimachinery::pkg::api::resource::Quantity,
};
use kube::ResourceExt;
use shakedown_ports::Field;

use crate::{
    conditions::Marker,
    error::Refusal,
    objects::{STORAGE, ordinal_of},
    resource::MariaDb,
    size::{BadSize, Size},
};

#[derive(Clone, Debug)]
pub struct Snapshot {
    pub marker: Option<Marker>,
    pub replicas: u16,
    pub desired: Option<Size>,
    pub ephemeral: bool,
    pub resize_in_use_volumes: bool,
    pub wait_for_volume_resize: bool,
    pub set: Option<Set>,
    /// In no particular order.
    pub pvcs: Vec<Pvc>,
}

#[derive(Clone, Copy, Debug)]
pub struct Set {
    /// What its template for the data requests, if it has one.
    pub size: Option<Size>,
    pub ready: i32,
    pub terminating: bool,
}

#[derive(Clone, Debug)]
pub struct Pvc {
    pub name: String,
    /// False if a scale-down left it behind.
    pub in_use: bool,
    pub request: Option<Size>,
    /// `None` until it is bound.
    pub capacity: Option<Size>,
    /// It has a condition that says so.
    pub expanding: bool,
}

fn storage_in(amounts: Option<&BTreeMap<String, Quantity>>) -> Option<Size> {
    amounts?.get("storage")?.0.parse().ok()
}

pub fn capacity_of(pvc: &PersistentVolumeClaim) -> Option<Size> {
    storage_in(pvc.status.as_ref()?.capacity.as_ref())
}

pub fn request_of(pvc: &PersistentVolumeClaim) -> Option<Size> {
    storage_in(pvc.spec.as_ref()?.resources.as_ref()?.requests.as_ref())
}

impl Snapshot {
    pub fn of(
        resource: &MariaDb,
        set: Option<&StatefulSet>,
        pvcs: &[Arc<PersistentVolumeClaim>],
    ) -> Result<Self, BadSize> {
        let (storage, replicas) = (&resource.spec.storage, resource.spec.replicas);
        Ok(Self {
            marker: resource.conditions().marker(),
            replicas,
            desired: storage.desired_size()?,
            ephemeral: storage.is_ephemeral(),
            resize_in_use_volumes: storage.resize_in_use_volumes != Some(false),
            wait_for_volume_resize: storage.wait_for_volume_resize != Some(false),
            set: set.map(Set::of),
            pvcs: pvcs.iter().map(|pvc| Pvc::of(pvc, replicas)).collect(),
        })
    }

    pub fn waits_for_volumes(&self) -> bool {
        self.resize_in_use_volumes && self.wait_for_volume_resize
    }

    /// A new PVC that asks for enough does not count: it only has yet to be bound.
    pub fn has_outgrown_a_pvc(&self) -> bool {
        self.short_pvcs().any(|pvc| pvc.capacity.is_some() || pvc.request < self.desired)
    }

    /// The PVCs in use that fall short of what the resource's two flags promise of a finished resize.
    pub fn short_pvcs(&self) -> impl Iterator<Item = &Pvc> {
        let size = |pvc: &Pvc| if self.wait_for_volume_resize { pvc.capacity } else { pvc.request };
        let short = self.pvcs.iter().filter(move |pvc| pvc.in_use && size(pvc) < self.desired);
        short.filter(|_| self.resize_in_use_volumes)
    }
}

impl Set {
    fn of(set: &StatefulSet) -> Self {
        let mut templates = set.spec.given().into_iter().flat_map(|spec| spec.volume_claim_templates.iter().flatten());
        Self {
            size: templates.find(|template| template.name_any() == STORAGE).and_then(request_of),
            ready: set.status.as_ref().and_then(|status| status.ready_replicas).unwrap_or(0),
            terminating: set.metadata.deletion_timestamp.is_some(),
        }
    }
}

impl Pvc {
    fn of(pvc: &PersistentVolumeClaim, replicas: u16) -> Self {
        let mut conditions = pvc.status.iter().flat_map(|status| status.conditions.iter().flatten());
        let name = pvc.name_any();
        Self {
            in_use: ordinal_of(&name).is_some_and(|ordinal| ordinal < replicas),
            name,
            request: request_of(pvc),
            capacity: capacity_of(pvc),
            expanding: conditions.any(|condition| {
                condition.status == "True" && matches!(&*condition.type_, "Resizing" | "FileSystemResizePending")
            }),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Plan {
    /// The conditions stay as they are.
    Rest,
    NoStatefulSet,
    Refuse(Refusal),
    /// These steps, up to the first that fails, and then a look at its [`Progress`].
    Resize(Vec<Step>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Mark(Marker),
    GrowPvc { name: String, to: Size },
    OrphanSet,
    EnsureSet,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Progress {
    NoStatefulSet,
    Wait(Wait),
    Done,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Wait {
    #[error("PVCs are being resized")]
    Expanding,
    #[error("{ready} of {replicas} pods are ready")]
    Pods { ready: i32, replicas: u16 },
    #[error("{0} is still too small")]
    ShortPvc(String),
    #[error("the StatefulSet has yet to be replaced")]
    OldSet,
}
