//! Creating and updating objects.

use super::{
    Api, ApiError, Key, Object, Part, Problems, Resource, Result, Stored,
    admit::Operation,
    apply::Authorship,
    delete::is_free_to_go,
    kinds::{crd, custom, event},
    metadata,
};

/// Whether a write is kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Commit {
    #[default]
    Keep,
    DryRun,
}

impl Api {
    pub fn fetch(&self, resource: &Resource, key: &Key) -> Result<Stored> {
        self.store.get(resource.id, key).cloned().ok_or_else(|| ApiError::not_found(resource, &key.name))
    }

    pub fn create_object(
        &mut self,
        resource: &Resource,
        mut object: Box<dyn Object>,
        commit: Commit,
    ) -> Result<Stored> {
        self.check_namespace_stays(resource, object.as_ref())?;
        self.check_crd_stays(resource, object.name())?;
        metadata::normalise(object.meta_mut());
        self.check_account_exists(resource, object.as_ref())?;
        let mut review = self.begin_review(resource, Operation::Create, object.as_ref(), None, commit);
        if let Some(review) = &mut review {
            object = self.mutate(review, object)?;
            metadata::normalise(object.meta_mut());
        }
        self.check_escalation(resource, object.as_ref(), None)?;
        metadata::initialise(object.meta_mut(), resource.id, &mut self.admission);
        let mut problems = Problems::default();
        custom::shape(resource, object.as_mut());
        object.prepare_create(&mut self.admission, &mut problems);
        custom::check(resource, object.as_mut(), None, &mut problems);
        // A status that was dropped gets its defaults back.
        let storage = self.registry.get(resource.id);
        custom::shape(if resource.is_converted { resource } else { &storage }, object.as_mut());
        event::check(resource, object.as_ref(), None, &mut problems);
        self.default_storage_class(object.as_mut());
        self.resolve_priority(resource, object.as_mut())?;
        self.allocate_for_service(object.as_mut(), &mut problems);
        metadata::validate(object.meta(), resource.id, &mut problems);
        problems.into_result(resource, object.name())?;
        review.iter_mut().try_for_each(|review| self.validate(review, object.as_ref()))?;
        object = self.in_storage_version(&storage, object)?;
        review.iter().for_each(|review| self.end_review(review));
        self.enforce_quotas(resource, object.as_ref())?;
        // Only the storage objects to this, and a dry run never gets that far.
        if object.meta().resource_version.is_some() && commit == Commit::Keep {
            return Err(ApiError::new(500, "", "resourceVersion should not be set on objects to be created"));
        }
        if let Some(existing) = self.store.get(resource.id, &object.key()) {
            return Err(ApiError::already_exists(resource, object.name(), existing.is_terminating()));
        }
        Ok(self.commit(resource, object, commit))
    }

    pub fn update_object(
        &mut self,
        resource: &Resource,
        mut object: Box<dyn Object>,
        part: Part,
        authorship: Authorship<'_>,
        commit: Commit,
    ) -> Result<Stored> {
        let key = object.key();
        let (stored, old) = (self.fetch(resource, &key)?, self.read(resource, &key)?);
        // A controller writes back what it found in storage.
        object = self.in_version(resource, object.as_ref())?.unwrap_or(object);
        metadata::normalise(object.meta_mut());
        check_uid(resource, old.as_ref(), object.meta().uid.as_deref())?;
        let mut problems = Problems::default();
        match &object.meta().resource_version {
            None if resource.needs_version() => {
                problems.invalid("metadata.resourceVersion", 0, "must be specified for an update");
                return problems.into_result(resource, &key.name).map(|()| old);
            }
            Some(version) if Some(version) != old.meta().resource_version.as_ref() => {
                let why = "the object has been modified; please apply your changes to the latest version and try again";
                return Err(ApiError::conflict(resource, &key.name, why));
            }
            _ => {}
        }
        // A binding is no update of the pod.
        let operation = [(Part::Main, Operation::Update), (Part::Status, Operation::UpdateStatus)];
        let operation = operation.into_iter().find_map(|(own, operation)| (own == part).then_some(operation));
        let mut review =
            operation.and_then(|one| self.begin_review(resource, one, old.as_ref(), Some(old.as_ref()), commit));
        if let Some(review) = &mut review {
            object = self.mutate(review, object)?;
            metadata::normalise(object.meta_mut());
        }
        metadata::inherit(object.meta_mut(), old.meta(), &mut problems);
        self.check_escalation(resource, object.as_ref(), Some(old.as_ref()))?;
        let given_owners = object.meta_mut().managed_fields.take();
        custom::shape(resource, object.as_mut());
        if object.prepare_update(old.as_ref(), part, &mut problems) {
            object.meta_mut().generation = old.meta().generation.map(|generation| generation + 1);
        }
        custom::check(resource, object.as_mut(), Some(old.as_ref()), &mut problems);
        self.allocate_for_service(object.as_mut(), &mut problems);
        event::check(resource, object.as_ref(), Some(old.as_ref()), &mut problems);
        metadata::validate(object.meta(), resource.id, &mut problems);
        problems.into_result(resource, &key.name)?;
        self.admit_resize(old.as_ref(), object.as_ref())?;
        review.iter_mut().try_for_each(|review| self.validate(review, object.as_ref()))?;
        let storage = self.registry.get(resource.id);
        if storage.version != resource.version && !resource.is_converted {
            custom::shape(&storage, object.as_mut());
        }
        object.meta_mut().managed_fields = None;
        let owners = authorship.settle(resource, old.as_ref(), object.as_ref(), given_owners, || self.stamp());
        object.meta_mut().managed_fields = owners;
        object = self.in_storage_version(&storage, object)?;

        if object.same_as(stored.as_ref()) {
            return Ok(stored);
        }
        if is_free_to_go(object.as_ref()) {
            if commit == Commit::Keep {
                self.remove(resource, old.as_ref());
            }
            return Ok(object.into());
        }
        Ok(self.commit(resource, object, commit))
    }

    fn in_storage_version(&mut self, storage: &Resource, object: Box<dyn Object>) -> Result<Box<dyn Object>> {
        let Some(mut converted) = self.in_version(storage, object.as_ref())? else { return Ok(object) };
        custom::shape(storage, converted.as_mut());
        Ok(converted)
    }

    pub(super) fn commit(&mut self, resource: &Resource, object: Box<dyn Object>, commit: Commit) -> Stored {
        if commit == Commit::DryRun {
            return object.into();
        }
        if let Some(defined) = object.downcast().map(crd::served_by) {
            self.registry.define(defined);
        }
        self.store.put(resource.id, object)
    }
}

pub fn check_uid(resource: &Resource, object: &dyn Object, expected: Option<&str>) -> Result<()> {
    match expected.filter(|uid| *uid != object.uid()) {
        None => Ok(()),
        Some(uid) => {
            let why =
                format_args!("Precondition failed: UID in precondition: {uid}, UID in object meta: {}", object.uid());
            Err(ApiError::conflict(resource, object.name(), why))
        }
    }
}
