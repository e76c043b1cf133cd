//! What the Storage phase sees in its caches.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::{
    api::{apps::v1::StatefulSet, core::v1::PersistentVolumeClaim},
    apimachinery::pkg::api::resource::Quantity,
};
use kube::ResourceExt;
use shakedown_ports::Field;

use crate::mariadb::{
    BadSize, Size,
    conditions::Marker,
    objects::{STORAGE, ordinal_of},
    resource::MariaDb,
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
    pub claims: Vec<Claim>,
}

#[derive(Clone, Copy, Debug)]
pub struct Set {
    /// What its template for the data requests, if it has one.
    pub size: Option<Size>,
    pub ready: i32,
    pub terminating: bool,
}

#[derive(Clone, Debug)]
pub struct Claim {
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

fn request_of(claim: &PersistentVolumeClaim) -> Option<Size> {
    storage_in(claim.spec.as_ref()?.resources.as_ref()?.requests.as_ref())
}

impl Snapshot {
    pub fn of(
        resource: &MariaDb,
        set: Option<&StatefulSet>,
        claims: &[Arc<PersistentVolumeClaim>],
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
            claims: claims.iter().map(|claim| Claim::of(claim, replicas)).collect(),
        })
    }

    pub fn waits_for_volumes(&self) -> bool {
        self.resize_in_use_volumes && self.wait_for_volume_resize
    }

    /// A new claim that asks for enough does not count: it only has yet to be bound.
    pub fn has_outgrown_a_claim(&self) -> bool {
        self.short_claims().any(|claim| claim.capacity.is_some() || claim.request < self.desired)
    }

    /// The claims in use that fall short of what the resource's two flags promise of a finished resize.
    pub fn short_claims(&self) -> impl Iterator<Item = &Claim> {
        let size = |claim: &Claim| if self.wait_for_volume_resize { claim.capacity } else { claim.request };
        let short = self.claims.iter().filter(move |claim| claim.in_use && size(claim) < self.desired);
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

impl Claim {
    fn of(claim: &PersistentVolumeClaim, replicas: u16) -> Self {
        let mut conditions = claim.status.iter().flat_map(|status| status.conditions.iter().flatten());
        let name = claim.name_any();
        Self {
            in_use: ordinal_of(&name).is_some_and(|ordinal| ordinal < replicas),
            name,
            request: request_of(claim),
            capacity: storage_in(claim.status.as_ref().and_then(|status| status.capacity.as_ref())),
            expanding: conditions
                .any(|it| it.status == "True" && matches!(&*it.type_, "Resizing" | "FileSystemResizePending")),
        }
    }
}
