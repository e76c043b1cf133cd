//! Schemas for CRDs. All are bounded, since a real server refuses a CEL rule that could cost too much.

use serde_json::{Value, json};

use crate::support::*;

pub fn object(properties: Value) -> Value {
    json!({"type": "object", "properties": properties})
}

pub fn integer() -> Value {
    json!({"type": "integer"})
}

pub fn string() -> Value {
    json!({"type": "string", "maxLength": 20})
}

pub fn list_of(items: Value) -> Value {
    json!({"type": "array", "maxItems": 5, "items": items})
}

pub fn map_of(values: Value) -> Value {
    json!({"type": "object", "maxProperties": 5, "additionalProperties": values})
}

/// A map list of these objects, each with a `name` added as its key.
pub fn named_list_of(items: Value) -> Value {
    let items = with(items, json!({"required": ["name"], "properties": {"name": string()}}));
    with(list_of(items), json!({"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]}))
}

pub fn with_rules(schema: Value, rules: Value) -> Value {
    with(schema, json!({"x-kubernetes-validations": rules}))
}

pub fn with_rule(schema: Value, rule: &str) -> Value {
    with_rules(schema, json!([{"rule": rule}]))
}

pub fn root_schema(definition: &mut Value) -> &mut Value {
    &mut definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
}

/// Creates a CRD of widgets, and gives their path once they are served.
pub async fn install(k: &Kubernetes, definition: Value) -> String {
    k.create(DEFINITIONS, definition).await;
    k.until("widgets are served", async || k.read(&k.widgets()).await.is_ok()).await;
    k.widgets()
}
