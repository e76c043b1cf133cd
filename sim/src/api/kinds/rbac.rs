//! Roles, their bindings, and the accounts that pods run as.

use k8s_openapi::api::{
    core::v1::{Pod, ServiceAccount},
    rbac::v1::{ClusterRole, ClusterRoleBinding, Role, RoleBinding, RoleRef, Subject},
};

use crate::api::{Api, ApiError, Key, Kind, Object, Problems, Resource, ResourceId, Result};

const RBAC: &str = "rbac.authorization.k8s.io";

impl Kind for Role {
    const ID: ResourceId = ResourceId::Role;
}

impl Kind for ClusterRole {
    const ID: ResourceId = ResourceId::ClusterRole;
}

#[allow(clippy::useless_conversion, reason = "the group is optional in later Kubernetes versions")]
fn default_binding(role: &mut RoleRef, subjects: &mut Option<Vec<Subject>>) {
    if Option::<String>::from(role.api_group.clone()).is_none_or(|group| group.is_empty()) {
        role.api_group = String::from(RBAC).into();
    }
    for subject in subjects.iter_mut().flatten() {
        subject.api_group.take_if(|group| group.is_empty());
        if subject.kind != "ServiceAccount" {
            subject.api_group.get_or_insert_with(|| RBAC.into());
        }
    }
}

macro_rules! binding {
    ($kind:ident) => {
        impl Kind for $kind {
            const ID: ResourceId = ResourceId::$kind;

            fn set_defaults(&mut self) {
                default_binding(&mut self.role_ref, &mut self.subjects);
            }

            fn validate_change(&mut self, old: &Self, problems: &mut Problems) {
                if self.role_ref != old.role_ref {
                    problems.invalid("roleRef", &self.role_ref, "cannot change roleRef");
                }
            }
        }
    };
}
binding!(RoleBinding);
binding!(ClusterRoleBinding);

impl Api {
    /// Refuses a new pod whose account does not exist. Every namespace has `default`, or is about to.
    pub(in crate::api) fn check_account_exists(&self, resource: &Resource, object: &dyn Object) -> Result<()> {
        let named = object.downcast::<Pod>().and_then(|pod| pod.spec.as_ref()?.service_account_name.as_deref());
        let Some(name) = named.filter(|name| !["", "default"].contains(name)) else { return Ok(()) };
        let namespace = object.namespace();
        if self.get::<ServiceAccount>(&Key::new(namespace, name)).is_some() {
            return Ok(());
        }
        let why =
            format_args!("error looking up service account {namespace}/{name}: serviceaccount {name:?} not found");
        Err(ApiError::forbidden(resource, object.name_or_prefix(), why))
    }
}
