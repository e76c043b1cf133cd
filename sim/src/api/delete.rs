//! Deleting objects: preconditions, grace periods, finalizers and propagation.

use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::SignedDuration};
use kube::core::{Status, response::StatusDetails};

use super::{
    Api, ApiError, Commit, Key, Object, OrBug, Ref, Resource, ResourceId, Result, Stored,
    admit::Operation,
    error::details,
    kinds::{crd, namespace, pod},
};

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
        use ResourceId::{Pod, Pvc, Service, ServiceAccount, StorageClass, Volume};
        let details = StatusDetails {
            uid: self.object.uid().into(),
            ..details(&resource.group, &resource.plural, self.object.name())
        };
        (self.gone && !matches!(resource.id, Pod | Service | ServiceAccount | Pvc | Volume | StorageClass))
            .then(|| Status::success().with_details(details))
    }
}

impl Api {
    pub fn delete_object(&mut self, resource: &Resource, key: &Key, options: &Deletion) -> Result<Deleted> {
        let old = self.fetch(resource, key)?;
        let version = old.meta().resource_version.as_deref().or_bug("a stored object has a version");
        for (field, expected, actual) in
            [("UID", &options.uid, old.uid()), ("ResourceVersion", &options.resource_version, version)]
        {
            if let Some(expected) = expected.as_deref().filter(|expected| *expected != actual) {
                return Err(ApiError::unmet(resource, &key.name, field, expected, actual));
            }
        }
        let shown = self.read(resource, key)?;
        if let Some(review) =
            self.begin_review(resource, Operation::Delete, shown.as_ref(), Some(shown.as_ref()), options.commit)
        {
            self.admit_document(review, serde_json::Value::Null)?;
        }

        let mut object = old.duplicate();
        // For the sake of old clients, a Job leaves its pods behind unless the call says otherwise.
        let is_orphaning =
            resource.id == ResourceId::Job && !old.has_finalizer(FOREGROUND_FINALIZER) && !old.is_terminating();
        if let Some(propagation) = options.propagation.or(is_orphaning.then_some(Propagation::Orphan)) {
            set_propagation(object.as_mut(), propagation);
        }
        if let Some(crd) = object.downcast_mut().filter(|_| !old.is_terminating()) {
            crd::begin_deletion(crd, self.stamp());
        }
        let grace = old.downcast().map_or(0, |pod| pod::grace_period(pod, options.grace_seconds));
        match object.downcast_mut() {
            Some(namespace) => namespace::begin_deletion(resource, namespace, self.stamp())?,
            None => mark_terminating(object.as_mut(), grace, self.stamp()),
        }
        if is_free_to_go(object.as_ref()) {
            // Only a pod is marked on its way out, in a write of its own that watches see.
            if resource.id != ResourceId::Pod {
                object = old.duplicate();
            } else if !object.same_as(old.as_ref()) {
                self.commit(resource, object.duplicate(), options.commit);
            }
            if options.commit == Commit::Keep {
                self.remove(resource, old.as_ref());
                object.meta_mut().resource_version = Some(self.store.version().to_string());
            }
            return Ok(Deleted { object: object.into(), gone: true });
        }
        let object = if object.same_as(old.as_ref()) { old } else { self.commit(resource, object, options.commit) };
        Ok(Deleted { object, gone: false })
    }

    pub(super) fn remove(&mut self, resource: &Resource, object: &dyn Object) {
        if let Some(versions) = object.downcast().map(crd::served_by) {
            self.registry.define(versions.into_iter().map(|version| Resource { served: false, ..version }).collect());
        }
        self.store.remove(&Ref { resource: resource.id, key: object.key() });
    }
}

/// Whether the object has been deleted, and nothing holds it any longer.
pub(super) fn is_free_to_go(object: &dyn Object) -> bool {
    object.is_terminating()
        && object.meta().deletion_grace_period_seconds.unwrap_or(0) == 0
        && object.meta().finalizers.is_none()
        && !object.downcast().is_some_and(namespace::awaits_emptying)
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
