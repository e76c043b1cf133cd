//! A request's body, in each format that an API server takes. It is only read: what is forwarded is what came.

use http::{header::CONTENT_TYPE, request::Parts};
use serde_json::Value;
use shakedown_sim::{ProtobufError, decode_protobuf};

const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";

#[derive(Debug, thiserror::Error)]
pub enum BodyError {
    #[error("bad JSON: {0}")]
    Json(#[from] serde_json::Error),
    #[error("bad YAML: {0}")]
    Yaml(#[from] serde_yaml::Error),
    #[error("bad protobuf: {0}")]
    Protobuf(#[from] ProtobufError),
    #[error("its media type is {0:?}")]
    MediaType(String),
    #[error("it is of the kind {found:?}, not {expected}")]
    Kind { found: String, expected: &'static str },
    #[error("bad options: {0}")]
    Options(serde_json::Error),
}

pub fn read(head: &Parts, body: &[u8]) -> Result<Value, BodyError> {
    Ok(match media_type(head).as_str() {
        "application/json" | "" => serde_json::from_slice(body)?,
        "application/yaml" => serde_yaml::from_slice(body)?,
        PROTOBUF => decode_protobuf(body)?,
        other => return Err(BodyError::MediaType(other.into())),
    })
}

/// As text for the log of requests. Bytes that are no text are escaped, so that two runs still differ in them.
pub fn show(head: &Parts, body: &[u8]) -> String {
    if media_type(head) != PROTOBUF
        && let Ok(text) = str::from_utf8(body)
    {
        return text.into();
    }
    decode_protobuf(body).map_or_else(|_| body.escape_ascii().to_string(), |object| object.to_string())
}

fn media_type(head: &Parts) -> String {
    let given = head.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    given.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}
