//! The structural schema of a custom resource: pruning, defaults and validation.

use serde_json::{Map, Value};

use super::Problems;

/// Rules that are not checked here, so a definition that has one is refused.
const UNENFORCED: [&str; 3] = ["pattern", "multipleOf", "x-kubernetes-validations"];

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

fn field_schema<'a>(schema: &'a Value, name: &str) -> Option<&'a Value> {
    schema["properties"].get(name).or(schema.get("additionalProperties").filter(|rest| **rest != false))
}

/// The first rule, at any depth, that [`check`] would pass over.
pub fn unenforced_rule(schema: &Value) -> Option<&'static str> {
    let single = ["items", "additionalProperties", "not"].into_iter().filter_map(|keyword| schema.get(keyword));
    let branches = ["allOf", "anyOf", "oneOf"].into_iter().flat_map(|keyword| list(&schema[keyword]));
    let mut inner = properties(schema).map(|(_, field)| field).chain(single).chain(branches);
    UNENFORCED.into_iter().find(|rule| schema.get(rule).is_some()).or_else(|| inner.find_map(unenforced_rule))
}

/// Drops the fields that the schema does not know, and fills in its defaults.
pub fn shape(schema: &Value, fields: &mut Map<String, Value>) {
    let embedded = schema["x-kubernetes-embedded-resource"] == true;
    let is_envelope = |name: &str| embedded && matches!(name, "apiVersion" | "kind" | "metadata");
    fields.retain(|name, value| match field_schema(schema, name) {
        Some(field) => !value.is_null() || field["nullable"] == true,
        None => is_envelope(name) || schema["x-kubernetes-preserve-unknown-fields"] == true,
    });
    for (name, default) in properties(schema).filter_map(|(name, field)| Some((name, field.get("default")?))) {
        fields.entry(name).or_insert_with(|| default.clone());
    }
    for (name, value) in fields.iter_mut().filter(|(name, _)| !is_envelope(name)) {
        field_schema(schema, name).into_iter().for_each(|field| shape_value(field, value));
    }
}

fn shape_value(schema: &Value, value: &mut Value) {
    match (value, schema.get("items")) {
        (Value::Object(fields), _) => shape(schema, fields),
        (Value::Array(items), Some(item_schema)) => items.iter_mut().for_each(|item| shape_value(item_schema, item)),
        _ => {}
    }
}

/// Notes each way in which `value`, found at `path`, breaks the schema.
pub fn check(schema: &Value, value: &Value, path: &str, problems: &mut Problems) {
    if value.is_null() && schema["nullable"] == true {
        return;
    }
    if !has_type(schema, value) {
        return problems.invalid(path, format_args!("{value}: has the wrong type"));
    }
    if schema.get("enum").is_some_and(|allowed| !list(allowed).contains(value)) {
        problems.invalid(path, format_args!("{value}: must be one of {}", schema["enum"]));
    }
    if let Some(bound) = broken_bound(schema, value) {
        problems.invalid(path, format_args!("{value}: breaks the {bound} of {}", schema[bound]));
    }
    if !fits_branches(schema, value) {
        problems.invalid(path, "must satisfy the schema's allOf, anyOf, oneOf and not");
    }
    for (index, item) in list(value).iter().enumerate() {
        check(&schema["items"], item, &format!("{path}[{index}]"), problems);
    }
    let Some(fields) = value.as_object() else { return };
    let child = |name: &str| if path.is_empty() { name.into() } else { format!("{path}.{name}") };
    for name in list(&schema["required"]).iter().filter_map(Value::as_str).filter(|name| !fields.contains_key(*name)) {
        problems.required(&child(name));
    }
    for (name, value) in fields {
        field_schema(schema, name).into_iter().for_each(|field| check(field, value, &child(name), problems));
    }
}

fn has_type(schema: &Value, value: &Value) -> bool {
    let is_integer = value.as_f64().is_some_and(|number| number.fract() == 0.0);
    match schema["type"].as_str() {
        Some("object") => value.is_object(),
        Some("array") => value.is_array(),
        Some("string") => value.is_string(),
        Some("boolean") => value.is_boolean(),
        Some("number") => value.is_number(),
        Some("integer") => is_integer,
        _ => schema["x-kubernetes-int-or-string"] != true || is_integer || value.is_string(),
    }
}

fn broken_bound(schema: &Value, value: &Value) -> Option<&'static str> {
    let (size, least, most) = match value {
        Value::Number(number) => (number.as_f64()?, "minimum", "maximum"),
        Value::String(text) => (text.chars().count() as f64, "minLength", "maxLength"),
        Value::Array(items) => (items.len() as f64, "minItems", "maxItems"),
        Value::Object(fields) => (fields.len() as f64, "minProperties", "maxProperties"),
        Value::Null | Value::Bool(_) => return None,
    };
    let on_edge = |bound: f64, exclusive: &str| size == bound && schema[exclusive] == true;
    let low = schema[least].as_f64().is_some_and(|bound| size < bound || on_edge(bound, "exclusiveMinimum"));
    let high = schema[most].as_f64().is_some_and(|bound| size > bound || on_edge(bound, "exclusiveMaximum"));
    low.then_some(least).or(high.then_some(most))
}

fn fits_branches(schema: &Value, value: &Value) -> bool {
    let fits = |branch: &Value| {
        let mut problems = Problems::default();
        check(branch, value, "", &mut problems);
        problems.is_empty()
    };
    let fitting = |keyword| schema.get(keyword).map(|all| list(all).iter().filter(|branch| fits(branch)).count());
    list(&schema["allOf"]).iter().all(fits)
        && fitting("anyOf") != Some(0)
        && fitting("oneOf").is_none_or(|count| count == 1)
        && !schema.get("not").is_some_and(fits)
}
