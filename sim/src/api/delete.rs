//! Deleting objects: preconditions, grace periods, finalizers and propagation.

use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::SignedDuration};
use kube::core::{Status, response::StatusDetails};

use super::{Api, ApiError, Commit, Key, Object, Ref, Resource, ResourceId, Result, Stored, error::details};

pub const ORPHAN_FINALIZER: &str = "orphan";
pub const FOREGROUND_FINALIZER: &str = "foregroundDeletion";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Propagation {
    Orphan,
    Background,
    Foreground,
}

/// The options of a delete call.
#[derive(Clone, Debug, Default)]
pub struct Deletion {
    pub grace_seconds: Option<i64>,
    pub propagation: Option<Propagation>,
    pub uid: Option<String>,
    pub resource_version: Option<String>,
    pub commit: Commit,
}

impl Deletion {
    pub fn immediate() -> Self {
        Self { grace_seconds: Some(0), ..Self::default() }
    }
}

/// The object as a delete call left it.
pub struct Deleted {
    pub object: Stored,
    pub gone: bool,
}

impl Deleted {
    /// The `Status` that some kinds answer with, in place of the object, once it is gone.
    pub fn receipt(&self, resource: &Resource) -> Option<Status> {
        use ResourceId::{Claim, Pod, Service, StorageClass, Volume};
        let details = StatusDetails {
            uid: self.object.uid().into(),
            ..details(&resource.group, &resource.plural, self.object.name())
        };
        (self.gone && !matches!(resource.id, Pod | Service | Claim | Volume | StorageClass))
            .then(|| Status::success().with_details(details))
    }
}

impl Api {
    pub fn delete_object(&mut self, resource: &Resource, key: &Key, options: &Deletion) -> Result<Deleted> {
        let old = self.fetch(resource, key)?;
        if matches!(resource.id, ResourceId::Namespace | ResourceId::Definition) {
            return Err(ApiError::not_modelled(format_args!("deleting {resource}")));
        }
        let version = old.meta().resource_version.as_deref().unwrap_or_default();
        for (field, expected, actual) in
            [("UID", &options.uid, old.uid()), ("ResourceVersion", &options.resource_version, version)]
        {
            if let Some(expected) = expected.as_deref().filter(|expected| *expected != actual) {
                return Err(ApiError::unmet(resource, &key.name, field, expected, actual));
            }
        }

        let mut object = old.duplicate();
        if let Some(propagation) = options.propagation {
            set_propagation(object.as_mut(), propagation);
        }
        mark_terminating(object.as_mut(), old.grace_period(options.grace_seconds), self.stamp());
        if object.meta().deletion_grace_period_seconds == Some(0) && object.meta().finalizers.is_none() {
            // Only a pod is marked on its way out.
            if resource.id != ResourceId::Pod {
                object = old.duplicate();
            }
            if options.commit == Commit::Keep {
                self.store.remove(&Ref { resource: resource.id, key: key.clone() });
                object.meta_mut().resource_version = Some(self.store.version().to_string());
            }
            return Ok(Deleted { object: object.into(), gone: true });
        }
        let object = if object.same_as(old.as_ref()) { old } else { self.commit(resource, object, options.commit) };
        Ok(Deleted { object, gone: false })
    }
}

fn set_propagation(object: &mut dyn Object, propagation: Propagation) {
    let wanted = match propagation {
        Propagation::Orphan => Some(ORPHAN_FINALIZER),
        Propagation::Foreground => Some(FOREGROUND_FINALIZER),
        Propagation::Background => None,
    };
    if wanted.is_some_and(|name| object.has_finalizer(name)) {
        return;
    }
    let mut finalizers = object.meta_mut().finalizers.take().unwrap_or_default();
    finalizers.retain(|name| name != ORPHAN_FINALIZER && name != FOREGROUND_FINALIZER);
    finalizers.extend(wanted.map(String::from));
    object.meta_mut().finalizers = (!finalizers.is_empty()).then_some(finalizers);
}

/// A second delete can shorten the grace period, counted from the first, but never lengthen it.
fn mark_terminating(object: &mut dyn Object, grace: i64, now: Time) {
    let meta = object.meta_mut();
    let (from, offset) = match (&meta.deletion_timestamp, meta.deletion_grace_period_seconds) {
        (Some(_), Some(given)) if given <= grace => return,
        (Some(deadline), Some(given)) => (deadline.0, grace - given),
        _ => {
            meta.generation = meta.generation.map(|generation| generation + 1);
            (now.0, grace)
        }
    };
    meta.deletion_timestamp = Some(Time(from.saturating_add(SignedDuration::from_secs(offset)).unwrap_or(from)));
    meta.deletion_grace_period_seconds = Some(grace);
}
