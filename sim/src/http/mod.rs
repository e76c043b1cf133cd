//! The Kubernetes HTTP API, served in process.

mod accept;
mod authorization;
mod call;
mod conversion;
mod discovery;
mod list;
mod objects;
mod partial;
mod protobuf;
mod reviews;
mod route;
mod service;
mod table;
mod view;
mod watch;

use std::sync::Arc;

use bytes::Bytes;
pub use protobuf::{decode_protobuf, wire::ProtobufError};
use serde_json::{Value, json};
pub use service::ApiService;
pub use table::plain;

use crate::api::{Api, ApiError, Resource, Stored, to_json};

/// The answer to a call.
enum Reply {
    Json {
        code: u16,
        body: Bytes,
    },
    Document {
        media_type: &'static str,
        body: Bytes,
    },
    Watch(watch::Subscription),
    /// Its objects are as they are stored, and a webhook must bring them into this version.
    Unconverted(Box<Self>, Arc<Resource>),
}

impl Reply {
    fn object(code: u16, api: &Api, resource: &Resource, object: &Stored) -> Self {
        Self::Json { code, body: api.store.json_of(resource.id, object) }
    }

    fn value(code: u16, value: &Value) -> Self {
        Self::Json { code, body: to_json(value).into() }
    }

    fn status(code: u16, status: &kube::core::Status) -> Self {
        Self::Json { code, body: status_json(status).into() }
    }
}

impl From<ApiError> for Reply {
    fn from(error: ApiError) -> Self {
        Self::status(error.0.code, &error.0)
    }
}

fn segments(head: &http::request::Parts) -> impl Iterator<Item = &str> {
    head.uri.path().split('/').filter(|segment| !segment.is_empty())
}

/// One line of a watch. Its type comes first, as from a real server, so that a client can read it in one go.
fn event_line(event: &str, object: &[u8]) -> Bytes {
    [br#"{"type":""#, event.as_bytes(), br#"","object":"#, object, b"}\n"].concat().into()
}

/// An answer as it is sent, be it an object, a list or a watch's event.
fn answer_text(answer: &Value) -> Bytes {
    match (answer.get("kind"), answer["type"].as_str().zip(answer.get("object"))) {
        (None, Some((event, object))) => event_line(event, &to_json(object)),
        _ => to_json(answer).into(),
    }
}

fn status_json(status: &kube::core::Status) -> Vec<u8> {
    let mut typed = json!({"kind": "Status", "apiVersion": "v1", "metadata": {}});
    json_patch::merge(&mut typed, &json!(status));
    to_json(&typed)
}
