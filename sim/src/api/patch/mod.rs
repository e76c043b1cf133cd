//! The three kinds of patch.

mod strategic;

use serde_json::Value;

use super::{ApiError, Resource, Result};

pub const MERGE: &str = "application/merge-patch+json";
pub const JSON: &str = "application/json-patch+json";
pub const STRATEGIC: &str = "application/strategic-merge-patch+json";

/// Applies `patch`, of the given media type, to an object of `resource`.
pub fn apply(resource: &Resource, document: &mut Value, media_type: &str, patch: &[u8]) -> Result<()> {
    let unreadable = |error| ApiError::bad_request(format_args!("error decoding patch: {error}"));
    match media_type {
        MERGE => json_patch::merge(document, &serde_json::from_slice(patch).map_err(unreadable)?),
        JSON => {
            let operations: json_patch::Patch = serde_json::from_slice(patch).map_err(unreadable)?;
            json_patch::patch(document, &operations).map_err(|error| {
                ApiError::new(
                    422,
                    "Invalid",
                    format_args!("the server rejected our request due to an error in our request: {error}"),
                )
            })?;
        }
        STRATEGIC if !resource.is_custom() => {
            strategic::apply(&resource.kind, document, &serde_json::from_slice(patch).map_err(unreadable)?)?;
        }
        _ if media_type.starts_with("application/apply-patch") => {
            return Err(ApiError::not_modelled("server-side apply"));
        }
        _ => {
            let message = format_args!("the body of the request was in an unknown format: {media_type}");
            return Err(ApiError::new(415, "UnsupportedMediaType", message));
        }
    }
    Ok(())
}
