//! Finds where the API server keeps a kind.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::{
    Api, Client,
    core::{DynamicObject, GroupVersionKind},
    discovery::{ApiCapabilities, ApiResource, Scope, group, pinned_kind},
};

use super::{ObjectKind, ObjectRef};
use crate::error::Result;

/// As with kubectl, an object that names no namespace is in `default`, if its kind has namespaces.
pub async fn api_of(
    admin: &Client,
    kind: &GroupVersionKind,
    namespace: Option<&str>,
) -> kube::Result<Api<DynamicObject>> {
    Ok(api_at(admin, pinned_kind(admin, kind).await?, namespace))
}

fn api_at(admin: &Client, found: (ApiResource, ApiCapabilities), namespace: Option<&str>) -> Api<DynamicObject> {
    match found {
        (resource, traits) if traits.scope == Scope::Cluster => Api::all_with(admin.clone(), &resource),
        (resource, _) => Api::namespaced_with(admin.clone(), namespace.unwrap_or("default"), &resource),
    }
}

pub async fn api_for(admin: &Client, object: &ObjectRef) -> kube::Result<Api<DynamicObject>> {
    Ok(api_at(admin, as_served(admin, object.kind).await?, object.namespace.as_deref()))
}

/// Once an upgrade has retired the scenario's version of the kind, it is at the one that kubectl would take.
pub async fn as_served(admin: &Client, kind: ObjectKind) -> kube::Result<(ApiResource, ApiCapabilities)> {
    let kind = kind.in_full();
    match pinned_kind(admin, &kind).await {
        Err(error) if is_unserved(&error) => {
            let served = group(admin, &kind.group).await?.resources_by_stability();
            served.into_iter().find(|(resource, _)| resource.kind == kind.kind).ok_or(error)
        }
        found => found,
    }
}

/// Whether discovery has not found the version, or the kind in it.
pub fn is_unserved(error: &kube::Error) -> bool {
    matches!(error, kube::Error::Discovery(_)) || matches!(error, kube::Error::Api(status) if status.code == 404)
}

/// What the reference of an object in `namespace` points at, if that exists.
pub async fn owner(client: &Client, namespace: &str, reference: &OwnerReference) -> Result<Option<DynamicObject>> {
    let found = match api_of(client, &GroupVersionKind::from(reference.clone()), Some(namespace)).await {
        Ok(api) => api.get_opt(&reference.name).await,
        Err(error) => Err(error),
    };
    match found {
        Ok(found) => Ok(found.filter(|owner| owner.metadata.uid.as_ref() == Some(&reference.uid))),
        // A reference may name anything, even a kind that the cluster lacks.
        Err(kube::Error::Api(status)) if status.code < 502 => Ok(None),
        Err(kube::Error::Discovery(_) | kube::Error::BuildRequest(_)) => Ok(None),
        Err(error) => Err(error.into()),
    }
}
