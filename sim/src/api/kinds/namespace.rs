//! Namespaces.

use k8s_openapi::{
    api::core::v1::{Namespace, NamespaceSpec, NamespaceStatus},
    apimachinery::pkg::apis::meta::v1::Time,
};
use kube::core::response::StatusCause;

use crate::api::{
    Admission, Api, ApiError, Key, Kind, Object, Problems, Resource, ResourceId, Result, Selectable,
    object::spec_and_status,
};

const PERMANENT: [&str; 3] = ["default", "kube-system", "kube-public"];

/// Whether the namespace controller has yet to empty it.
pub fn awaits_emptying(namespace: &Namespace) -> bool {
    namespace.spec.as_ref().is_some_and(|spec| spec.finalizers.is_some())
}

pub fn begin_deletion(resource: &Resource, namespace: &mut Namespace, now: Time) -> Result<()> {
    if PERMANENT.contains(&namespace.name()) {
        return Err(ApiError::forbidden(resource, namespace.name(), "this namespace may not be deleted"));
    }
    namespace.metadata.deletion_timestamp.get_or_insert(now);
    namespace.status.get_or_insert_default().phase = Some("Terminating".into());
    Ok(())
}

impl Kind for Namespace {
    const ID: ResourceId = ResourceId::Namespace;
    const SELECTABLE: Selectable<Self> = &[("status.phase", |namespace| namespace.status.as_ref()?.phase.as_deref())];
    spec_and_status!();

    fn set_defaults(&mut self) {
        let name = self.metadata.name.clone().unwrap_or_default();
        self.metadata.labels.get_or_insert_default().insert("kubernetes.io/metadata.name".into(), name);
    }

    fn admit(&mut self, _: &mut Admission) {
        self.spec = Some(NamespaceSpec { finalizers: Some(vec!["kubernetes".into()]) });
        self.status = Some(NamespaceStatus { phase: Some("Active".into()), ..Default::default() });
    }

    fn validate_change(&mut self, old: &Self, _: &mut Problems) {
        self.copy_spec(old);
    }
}

impl Api {
    /// Refuses a new object whose namespace is missing or on its way out.
    pub(in crate::api) fn check_namespace_stays(&self, resource: &Resource, object: &dyn Object) -> Result<()> {
        let name = object.namespace();
        if !resource.namespaced
            || !self.fetch(&self.registry.get(ResourceId::Namespace), &Key::global(name))?.is_terminating()
        {
            return Ok(());
        }
        let why = format_args!("unable to create new content in namespace {name} because it is being terminated");
        let mut error = ApiError::forbidden(resource, object.name_or_prefix(), why);
        if let Some(details) = &mut error.0.details {
            details.causes.push(StatusCause {
                reason: "NamespaceTerminating".into(),
                message: format!("namespace {name} is being terminated"),
                field: "metadata.namespace".into(),
            });
        }
        Err(error)
    }
}
