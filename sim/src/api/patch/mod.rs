//! The three kinds of patch that know nothing of owners.

mod strategic;

use json_patch::{AddOperation, PatchOperation, jsonptr::Pointer};
use serde_json::Value;

use super::{ApiError, Resource, Result};

pub const APPLY: &str = "application/apply-patch+yaml";
pub const MERGE: &str = "application/merge-patch+json";
pub const JSON: &str = "application/json-patch+json";
pub const STRATEGIC: &str = "application/strategic-merge-patch+json";

/// Applies `patch`, of the given media type, to an object of `resource`.
pub fn apply(resource: &Resource, document: &mut Value, media_type: &str, patch: &[u8]) -> Result<()> {
    check_media_type(resource, media_type)?;
    let unreadable = |error| ApiError::bad_request(format_args!("error decoding patch: {error}"));
    match media_type {
        MERGE => json_patch::merge(document, &serde_json::from_slice(patch).map_err(unreadable)?),
        JSON => {
            let operations: json_patch::Patch = serde_json::from_slice(patch).map_err(unreadable)?;
            for operation in operations.0 {
                let operation = lenient(document, operation);
                json_patch::patch(document, operation.as_slice()).map_err(|_| {
                    ApiError::new(422, "Invalid", "the server rejected our request due to an error in our request")
                })?;
            }
        }
        _ => strategic::apply(&resource.kind, document, &serde_json::from_slice(patch).map_err(unreadable)?)?,
    }
    Ok(())
}

pub fn check_media_type(resource: &Resource, media_type: &str) -> Result<()> {
    match media_type {
        MERGE | JSON => Ok(()),
        STRATEGIC if !resource.is_custom() => Ok(()),
        _ if resource.is_custom() => Err(ApiError::unknown_format(&[JSON, MERGE, APPLY])),
        _ => Err(ApiError::unknown_format(&[JSON, MERGE, STRATEGIC, APPLY])),
    }
}

/// What a real server makes of an operation. Against RFC 6902, it takes a key that a map lacks to hold null.
fn lenient(document: &Value, operation: PatchOperation) -> Option<PatchOperation> {
    let is_absent = |path: &Pointer| {
        let parent = path.parent().and_then(|parent| document.pointer(parent.as_str()));
        parent.is_some_and(Value::is_object) && document.pointer(path.as_str()).is_none()
    };
    match operation {
        PatchOperation::Test(test) if test.value.is_null() && is_absent(&test.path) => None,
        PatchOperation::Replace(replace) if is_absent(&replace.path) => {
            Some(PatchOperation::Add(AddOperation { path: replace.path, value: replace.value }))
        }
        other => Some(other),
    }
}
