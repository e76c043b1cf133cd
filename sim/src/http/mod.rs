//! The Kubernetes HTTP API, served in process.

mod call;
mod list;
mod objects;
mod service;
mod subresources;
mod watch;

use bytes::Bytes;
pub use service::ApiService;
pub use watch::Watchers;

use crate::api::{Api, ApiError, Resource, Stored};

/// The answer to a call.
enum Reply {
    Json { code: u16, body: Bytes },
    Watch(watch::Subscription),
}

impl Reply {
    fn object(code: u16, api: &Api, resource: &Resource, object: &Stored) -> Self {
        Self::Json { code, body: api.store.json_of(resource.id, object) }
    }

    fn value(code: u16, value: &serde_json::Value) -> Self {
        Self::Json { code, body: serde_json::to_vec(value).unwrap_or_default().into() }
    }

    fn status(code: u16, status: &kube::core::Status) -> Self {
        Self::value(code, &status_object(status))
    }
}

impl From<ApiError> for Reply {
    fn from(error: ApiError) -> Self {
        Self::status(error.0.code, &error.0)
    }
}

fn status_object(status: &kube::core::Status) -> serde_json::Value {
    let mut object = serde_json::json!({"kind": "Status", "apiVersion": "v1", "metadata": {}});
    json_patch::merge(&mut object, &serde_json::json!(status));
    object
}
