//! Puts a user's own objects into the cluster.

pub mod cert_manager;
mod refusal;

use std::time::Duration;

use k8s_openapi::api::storage::v1::StorageClass;
use kube::{
    Api, Client,
    api::{DeleteParams, Patch, PatchParams},
    core::{DynamicObject, GroupVersionKind, TypeMeta},
};
pub use refusal::{diagnose, is_misfit};
use serde_json::{Value, json};
use shakedown_core::{
    error::{Error, Result},
    kubernetes::{ObjectKind, api_of, create, is_webhook_failure, unless_gone, wait_for},
    scenario::{Manifest, Manifests},
};
use shakedown_ports::LOCAL_PROVISIONER;

/// The field manager of all that a scenario writes.
pub const MANAGER: &str = "shakedown";
/// As kind calls its own default, whose volumes no fault could reach.
const DEFAULT_CLASS: &str = "standard";
const IS_DEFAULT: &str = "storageclass.kubernetes.io/is-default-class";
const PATIENCE: Duration = Duration::from_secs(60);

/// It goes on past an object that is refused, so that its error has every refusal. It gives back those that
/// `waits` picks, and those whose webhooks cannot yet be called.
pub async fn load(admin: &Client, manifests: &Manifests, waits: impl Fn(&Manifest) -> bool) -> Result<Vec<Manifest>> {
    let classes = Api::<StorageClass>::all(admin.clone());
    unless_gone(classes.delete(DEFAULT_CLASS, &DeleteParams::default()).await)?;
    let is_class = |manifest: &Manifest| manifest.kind.kind == "StorageClass" && manifest.name == DEFAULT_CLASS;
    if !manifests.iter().any(is_class) {
        let is_default = |manifest: &Manifest| manifest.object["metadata"]["annotations"][IS_DEFAULT] == "true";
        let class = json!({
            "metadata": {"name": DEFAULT_CLASS, "annotations": {IS_DEFAULT: (!manifests.iter().any(is_default)).to_string()}},
            "provisioner": LOCAL_PROVISIONER,
            "volumeBindingMode": "WaitForFirstConsumer",
            "allowVolumeExpansion": true,
        });
        create(&classes, class).await?;
    }
    if cert_manager::is_needed(manifests) {
        cert_manager::install(admin).await?;
    }
    let (mut refusals, mut waiting) = (Vec::new(), Vec::new());
    for manifest in in_order(manifests.to_apply()) {
        let outcome = if waits(&manifest) { None } else { Some(discover_and_apply(admin, &manifest).await) };
        match outcome.filter(|outcome| !outcome.as_ref().is_err_and(is_webhook_failure)) {
            None => waiting.push(manifest),
            Some(Err(error)) => refusals.extend(diagnose(&manifest, error)?),
            Some(Ok(_)) => {
                if let Some(kind) = manifest.defines() {
                    await_served(admin, kind).await?;
                }
            }
        }
    }
    if refusals.is_empty() { Ok(waiting) } else { Err(Error::Manifests(refusals)) }
}

async fn await_served(admin: &Client, kind: ObjectKind) -> Result<()> {
    let is_served = || async { Ok(api_of(admin, &kind.in_full(), None).await.is_ok()) };
    wait_for(&format!("{kind} to be served"), PATIENCE, is_served).await
}

pub fn has_webhooks(manifest: &Manifest) -> bool {
    manifest.kind.group == "admissionregistration.k8s.io" && manifest.kind.kind.ends_with("WebhookConfiguration")
}

/// The rest may need namespaces and CRDs.
pub fn comes_first(manifest: &Manifest) -> bool {
    manifest.kind.kind == "Namespace" || manifest.defines().is_some()
}

pub fn in_order(mut manifests: Vec<Manifest>) -> Vec<Manifest> {
    manifests.sort_by_key(|manifest| !comes_first(manifest));
    manifests
}

pub async fn discover_and_apply(admin: &Client, manifest: &Manifest) -> kube::Result<DynamicObject> {
    apply(&api_of(admin, &manifest.kind, manifest.namespace()).await?, manifest).await
}

/// `manifest` is one of [`Manifests::to_apply`].
pub async fn apply(api: &Api<DynamicObject>, manifest: &Manifest) -> kube::Result<DynamicObject> {
    match (send(api, manifest, &manifest.object).await, &manifest.kubectl_reading) {
        // The field decides whether `0400` in a scenario is text, and only the server knows the field's type.
        (Err(kube::Error::Api(status)), Some(other)) if refusal::is_misfit(&status) || status.code == 422 => {
            match send(api, manifest, other).await {
                Err(_) if !refusal::is_misfit(&status) => Err(kube::Error::Api(status)),
                outcome => outcome,
            }
        }
        (outcome, _) => outcome,
    }
}

async fn send(api: &Api<DynamicObject>, manifest: &Manifest, object: &Value) -> kube::Result<DynamicObject> {
    let mut object = Manifest::without_server_metadata(object.clone());
    if manifest.is_exported()
        && let Some(Value::Array(references)) = object.pointer_mut("/metadata/ownerReferences")
    {
        for reference in std::mem::take(references) {
            references.extend(renewed(&api.clone().into_client(), reference, manifest.namespace()).await?);
        }
    }
    let options = PatchParams::apply(MANAGER).force().validation_strict();
    match api.patch(&manifest.name, &options, &Patch::Apply(&object)).await {
        // Server-side apply refuses a variable or a port that is listed twice. `kubectl apply` creates such an object.
        Err(kube::Error::Api(status))
            if status.message.contains("duplicate entries") && api.get_opt(&manifest.name).await?.is_none() =>
        {
            // kube's own `create` cannot ask for strict validation.
            let request =
                http::Request::post(format!("{}?fieldManager={MANAGER}&fieldValidation=Strict", api.resource_url()))
                    .header(http::header::CONTENT_TYPE, "application/json")
                    .body(object.to_string().into_bytes());
            api.clone().into_client().request(request.map_err(kube::Error::HttpError)?).await
        }
        outcome => outcome,
    }
}

/// An owner reference from another cluster, to the owner of that name in this one, if there is any.
async fn renewed(admin: &Client, mut reference: Value, namespace: Option<&str>) -> kube::Result<Option<Value>> {
    let types = serde_json::from_value::<TypeMeta>(reference.clone()).ok();
    let (Some(Ok(kind)), Some(name)) = (types.map(GroupVersionKind::try_from), reference["name"].as_str()) else {
        return Ok(Some(reference));
    };
    let owner = match api_of(admin, &kind, namespace).await {
        Ok(owners) => owners.get_opt(name).await?,
        Err(kube::Error::Api(_) | kube::Error::Discovery(_)) => None,
        Err(error) => return Err(error),
    };
    Ok(owner.map(|owner| {
        reference["uid"] = owner.metadata.uid.into();
        reference
    }))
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
