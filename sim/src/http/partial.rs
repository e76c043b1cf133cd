//! An object's metadata alone.

use serde_json::{Value, json};

pub const META_VERSION: &str = "meta.k8s.io/v1";
pub const KIND: &str = "PartialObjectMetadata";

pub fn metadata_of(object: &Value) -> Value {
    json!({"apiVersion": META_VERSION, "kind": KIND, "metadata": object["metadata"]})
}
