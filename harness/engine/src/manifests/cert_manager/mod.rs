//! A stand-in for cert-manager: self-signed and CA issuers, certificates, and the injection of a CA.
//!
//! It is part of the harness, so no fault strikes it. Its certificates never expire.

mod certificate;
mod controller;

pub use controller::follow;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::{Api, Client};
use serde_json::json;
use shakedown_core::{
    error::Result,
    kubernetes::{ObjectKind, create},
    scenario::{Manifest, Manifests},
};

use super::await_served;

const GROUP: &str = "cert-manager.io";
const CERTIFICATE: ObjectKind = ObjectKind::custom("Certificate", GROUP, "v1", "certificates");
const ISSUER: ObjectKind = ObjectKind::custom("Issuer", GROUP, "v1", "issuers");
const CLUSTER_ISSUER: ObjectKind = ObjectKind::custom("ClusterIssuer", GROUP, "v1", "clusterissuers");

/// Whether they use its kinds, and do not bring its CRDs.
pub fn is_needed(manifests: &Manifests) -> bool {
    manifests.iter().any(|manifest| manifest.kind.group == GROUP)
        && manifests.iter().filter_map(Manifest::defines).all(|kind| kind.in_full().group != GROUP)
}

pub(super) async fn install(admin: &Client) -> Result<()> {
    for (kind, scope) in [(CERTIFICATE, "Namespaced"), (ISSUER, "Namespaced"), (CLUSTER_ISSUER, "Cluster")] {
        let plural = kind.resource().plural;
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let version =
            json!({"name": "v1", "served": true, "storage": true, "subresources": {"status": {}}, "schema": schema});
        let spec = json!({"group": GROUP, "scope": scope, "names": {"kind": kind.name(), "plural": plural}, "versions": [version]});
        let crd = json!({"metadata": {"name": format!("{plural}.{GROUP}")}, "spec": spec});
        create(&Api::<CustomResourceDefinition>::all(admin.clone()), crd).await?;
        await_served(admin, kind).await?;
    }
    Ok(())
}
