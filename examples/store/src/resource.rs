//! The custom resource.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a user asks for.
#[derive(Clone, Debug, CustomResource, Deserialize, Serialize, JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "Store", namespaced, status = "Status", doc = "A replicated store")]
#[kube(printcolumn = r#"{"name": "Members", "type": "integer", "jsonPath": ".status.members"}"#)]
pub struct Spec {
    /// How many members.
    pub replicas: u16,
    /// Of each member's volume.
    pub size: String,
    /// What each member reserves.
    pub cpu: String,
    /// What members read when they start.
    #[serde(default)]
    pub config: String,
}

/// What the operator has seen.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    /// How many pods there were when all were last ready.
    pub members: Option<u16>,
    /// The version of the ConfigMap that the members are to be restarted for.
    pub config_version: Option<String>,
}
