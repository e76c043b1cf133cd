//! Gives each `Certificate` its Secret, and each object that asks for it the CA.

use std::pin::pin;

use futures::{StreamExt, stream};
use k8s_openapi::{ByteString, api::core::v1::Secret};
use kube::{
    Api, Client, ResourceExt,
    api::{ListParams, Patch, PatchParams},
    core::DynamicObject,
    runtime::{watcher, watcher::Config},
};
use serde_json::{Value, json};
use shakedown_core::{
    error::{Error, Result},
    fault::Cluster,
    kubernetes::ObjectKind,
};

use super::{CERTIFICATE, CLUSTER_ISSUER, ISSUER, certificate::issue};

const INJECT_FROM: &str = "cert-manager.io/inject-ca-from";
const NAME_ANNOTATION: &str = "cert-manager.io/certificate-name";
const ADMISSION: &str = "admissionregistration.k8s.io";
const MUTATING: ObjectKind =
    ObjectKind::custom("MutatingWebhookConfiguration", ADMISSION, "v1", "mutatingwebhookconfigurations");
const VALIDATING: ObjectKind =
    ObjectKind::custom("ValidatingWebhookConfiguration", ADMISSION, "v1", "validatingwebhookconfigurations");
const CRD: ObjectKind =
    ObjectKind::custom("CustomResourceDefinition", "apiextensions.k8s.io", "v1", "customresourcedefinitions");
const SECRET: ObjectKind = ObjectKind::custom("Secret", "", "v1", "secrets");

fn all(admin: &Client, kind: ObjectKind) -> Api<DynamicObject> {
    Api::all_with(admin.clone(), &kind.resource())
}

/// Returns only if the harness fails.
pub async fn follow(cluster: &Cluster) -> Result<()> {
    let admin = &cluster.backend.admin();
    let kinds = [CERTIFICATE, ISSUER, CLUSTER_ISSUER, SECRET, MUTATING, VALIDATING, CRD];
    let watches = kinds.map(|kind| watcher(all(admin, kind), Config::default()).map(move |_| kind).boxed());
    let mut changes = pin!(stream::select_all(watches).ready_chunks(1024));
    let mut are_crds_due = false;
    while let Some(changed) = changes.next().await {
        are_crds_due |= changed.contains(&CRD);
        match reconcile(cluster, admin, are_crds_due).await {
            Ok(()) => are_crds_due = false,
            // Something has changed meanwhile, or a webhook is in the way.
            Err(Error::Api(error)) if matches!(*error, kube::Error::Api(_)) => are_crds_due = true,
            Err(error) => return Err(error),
        }
        // A watch that fails tries again at once.
        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
    }
    Ok(())
}

/// CRDs are large and seldom change, so they are not read each time.
async fn reconcile(cluster: &Cluster, admin: &Client, are_crds_due: bool) -> Result<()> {
    let certificates = all(admin, CERTIFICATE).list(&ListParams::default()).await?.items;
    for wanted in &certificates {
        let (namespace, name, spec) = (wanted.namespace().unwrap_or_default(), wanted.name_any(), &wanted.data["spec"]);
        let (Some(secret), Some(issuer)) = (spec["secretName"].as_str(), issuer_of(admin, wanted).await?) else {
            continue;
        };
        let holds_the_key = |other: &&DynamicObject| other.data["spec"]["secretName"] == issuer["ca"]["secretName"];
        let signer = certificates.iter().find(holds_the_key);
        if signer.is_none() && issuer["selfSigned"].is_null() {
            cluster.recorder.unmodelled(format!("Certificate/{name}: the stand-in for cert-manager has only self-signed issuers, and CAs that it has made"));
            continue;
        }
        let Ok(issued) = issue(cluster.seed, wanted, signer) else {
            cluster.recorder.unmodelled(format!("Certificate/{name}: the stand-in for cert-manager cannot issue it"));
            continue;
        };
        let [certificate, key, authority] =
            [issued.certificate, issued.key, issued.authority].map(|pem| json!(ByteString(pem.into())));
        let secrets = Api::<Secret>::namespaced(admin.clone(), &namespace);
        let data = json!({"tls.crt": certificate, "tls.key": key, "ca.crt": authority});
        let is_new = secrets.get_opt(secret).await?.is_none_or(|present| json!(present.data) != data);
        if is_new {
            let metadata = json!({"name": secret, "annotations": {NAME_ANNOTATION: name}});
            let object = json!({"apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/tls", "metadata": metadata, "data": data});
            secrets.patch(secret, &PatchParams::apply("cert-manager").force(), &Patch::Apply(object)).await?;
        }
        if wanted.data["status"].is_null() {
            let ready = json!({"status": {"conditions": [{"type": "Ready", "status": "True", "reason": "Ready"}]}});
            let own = Api::<DynamicObject>::namespaced_with(admin.clone(), &namespace, &CERTIFICATE.resource());
            own.patch_status(&name, &PatchParams::default(), &Patch::Merge(ready)).await?;
        }
        for kind in [MUTATING, VALIDATING].into_iter().chain((is_new || are_crds_due).then_some(CRD)) {
            inject(&all(admin, kind), &format!("{namespace}/{name}"), &authority).await?;
        }
    }
    Ok(())
}

/// Its spec.
async fn issuer_of(admin: &Client, certificate: &DynamicObject) -> Result<Option<Value>> {
    let reference = &certificate.data["spec"]["issuerRef"];
    let issuers = match reference["kind"].as_str() {
        Some("ClusterIssuer") => all(admin, CLUSTER_ISSUER),
        _ => Api::namespaced_with(admin.clone(), &certificate.namespace().unwrap_or_default(), &ISSUER.resource()),
    };
    let all = issuers.list(&ListParams::default()).await?;
    Ok(all
        .into_iter()
        .find(|issuer| reference["name"] == issuer.name_any())
        .map(|mut issuer| issuer.data["spec"].take()))
}

async fn inject(objects: &Api<DynamicObject>, certificate: &str, authority: &Value) -> Result<()> {
    for object in objects.list(&ListParams::default()).await? {
        let hooks = (0..object.data["webhooks"].as_array().map_or(0, Vec::len))
            .map(|at| format!("/webhooks/{at}/clientConfig"));
        let clients = hooks.chain(["/spec/conversion/webhook/clientConfig".into()]);
        let lacking =
            clients.filter(|path| object.data.pointer(path).is_some_and(|client| client["caBundle"] != *authority));
        let additions: Vec<_> =
            lacking.map(|path| json!({"op": "add", "path": path + "/caBundle", "value": authority})).collect();
        if !additions.is_empty() && object.annotations().get(INJECT_FROM).is_some_and(|from| from == certificate) {
            let additions = serde_json::from_value(additions.into()).map_err(|error| Error::Bug(error.to_string()))?;
            objects.patch(&object.name_any(), &PatchParams::default(), &Patch::<()>::Json(additions)).await?;
        }
    }
    Ok(())
}
