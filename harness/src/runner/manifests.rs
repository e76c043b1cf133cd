//! Puts a user's own objects into the cluster.

use std::time::Duration;

use k8s_openapi::api::storage::v1::StorageClass;
use kube::{
    Api, Client,
    api::{DeleteParams, Patch, PatchParams},
    core::{DynamicObject, GroupVersionKind},
    discovery::{Scope, pinned_kind},
};
use serde_json::json;

use crate::{
    backend::LOCAL_PROVISIONER,
    error::{Error, Result},
    kubernetes::{create, unless_gone, wait_for},
    scenario::{Manifest, Manifests, ObjectRef},
};

/// The field manager of all that a scenario writes.
pub const MANAGER: &str = "shakedown";
/// As kind calls its own default, whose volumes no fault could reach.
const DEFAULT_CLASS: &str = "standard";
const PATIENCE: Duration = Duration::from_secs(60);

/// Namespaces and definitions come first, since the rest may need them.
pub async fn load(admin: &Client, manifests: &Manifests) -> Result<()> {
    let classes = Api::<StorageClass>::all(admin.clone());
    unless_gone(classes.delete(DEFAULT_CLASS, &DeleteParams::default()).await)?;
    let is_class = |it: &Manifest| it.kind.kind == "StorageClass" && it.name == DEFAULT_CLASS;
    if !manifests.iter().any(is_class) {
        let class = json!({
            "metadata": {"name": DEFAULT_CLASS, "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
            "provisioner": LOCAL_PROVISIONER,
            "volumeBindingMode": "WaitForFirstConsumer",
            "allowVolumeExpansion": true,
        });
        create(&classes, class).await?;
    }
    let (first, rest): (Vec<_>, Vec<_>) =
        manifests.iter().partition(|it| it.kind.kind == "Namespace" || it.defines().is_some());
    for manifest in first.into_iter().chain(rest) {
        let applied = async { apply(&api_of(admin, &manifest.kind, manifest.namespace()).await?, manifest).await };
        if let Err(error) = applied.await {
            return Err(Error::Manifest { object: manifest.to_string(), cause: why_refused(error)? });
        }
        if let Some(kind) = manifest.defines() {
            let is_served = || async { Ok(api_of(admin, &kind.in_full(), None).await.is_ok()) };
            wait_for(&format!("{kind} to be served"), PATIENCE, is_served).await?;
        }
    }
    Ok(())
}

pub async fn apply(api: &Api<DynamicObject>, manifest: &Manifest) -> kube::Result<DynamicObject> {
    let options = PatchParams::apply(MANAGER).force().validation_strict();
    api.patch(&manifest.name, &options, &Patch::Apply(&manifest.object)).await
}

/// As with kubectl, an object that names no namespace is in `default`, if its kind has namespaces.
pub async fn api_of(
    admin: &Client,
    kind: &GroupVersionKind,
    namespace: Option<&str>,
) -> kube::Result<Api<DynamicObject>> {
    Ok(match pinned_kind(admin, kind).await? {
        (resource, traits) if traits.scope == Scope::Cluster => Api::all_with(admin.clone(), &resource),
        (resource, _) => Api::namespaced_with(admin.clone(), namespace.unwrap_or("default"), &resource),
    })
}

pub async fn api_for(admin: &Client, object: &ObjectRef) -> kube::Result<Api<DynamicObject>> {
    api_of(admin, &object.kind.in_full(), object.namespace.as_deref()).await
}

/// What the server objects to in a user's object. Any other error is the harness's.
pub fn why_refused(error: kube::Error) -> Result<String> {
    match error {
        kube::Error::Api(status) if status.code < 502 => Ok(status.message),
        kube::Error::Discovery(_) => Ok("the cluster does not serve its kind".into()),
        kube::Error::BuildRequest(error) => Ok(error.to_string()),
        other => Err(other.into()),
    }
}
