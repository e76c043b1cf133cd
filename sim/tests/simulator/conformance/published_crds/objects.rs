//! Draws an object from a CRD's schema.

use rand::{RngExt, seq::IndexedRandom};
use regex::Regex;
use shakedown_ports::{Random, Seed};

use crate::conformance::prelude::*;

/// The first that fits a pattern is taken, from a place that the seed picks.
const TEXTS: [&str; 14] = [
    "a",
    "b-1",
    "Name",
    "1",
    "10",
    "1Gi",
    "500m",
    "30s",
    "7d",
    "1.2.3",
    "0 0 * * *",
    "https://a.example/b",
    "/a/b",
    "a/b",
];
const ODD_TEXTS: [&str; 8] = ["", " ", "é😀", "!", "2025-02-30T00:00:00Z", "2025-01-01t00:00:00z", "YQ", "-1"];

pub fn random(crd: &Value, seed: u64) -> Value {
    let (spec, random) = (&crd["spec"], &mut Seed(seed).stream(name(crd)));
    let (version, mut places) = (&spec["versions"][0], Vec::new());
    let schema = &version["schema"]["openAPIV3Schema"]["properties"]["spec"];
    let mut object = json!({
        "apiVersion": format!("{}/{}", text(&spec["group"]), text(&version["name"])),
        "kind": spec["names"]["kind"],
        "metadata": {"name": "a"},
        "spec": draw(schema, "/spec", &mut places, random),
    });
    let place = places.choose(random).filter(|_| random.random_bool(0.7));
    if let Some(value) = place.and_then(|place| object.pointer_mut(place)) {
        spoil(value, random);
    }
    object
}

/// Something that is likely to fit. It adds the place of each value to `places`.
fn draw(schema: &Value, place: &str, places: &mut Vec<String>, random: &mut Random) -> Value {
    places.push(place.into());
    if let Some(allowed) = items(&schema["enum"]).choose(random) {
        return allowed.clone();
    }
    let mut inner =
        |schema: &Value, key: &str, random: &mut Random| draw(schema, &format!("{place}/{key}"), places, random);
    match (schema["type"].as_str(), schema["format"].as_str()) {
        (Some("object"), _) if schema["additionalProperties"].is_object() => {
            json!({"key": inner(&schema["additionalProperties"], "key", random)})
        }
        (Some("object"), _) => {
            let fields: Vec<_> = schema["properties"].as_object().into_iter().flatten().collect();
            // A few at each level, or else an object would hold thousands.
            let share = (if place == "/spec" { 4.0 } else { 1.5 } / fields.len().max(1) as f64).min(0.6);
            let mut object = serde_json::Map::new();
            for (key, field) in fields {
                if items(&schema["required"]).contains(&json!(key)) || random.random_bool(share) {
                    object.insert(key.clone(), inner(field, key, random));
                }
            }
            object.into()
        }
        (Some("array"), _) => {
            let length = schema["minItems"].as_u64().unwrap_or(0).max(random.random_range(0..3).min(1));
            (0..length).map(|index| inner(&schema["items"], &index.to_string(), random)).collect()
        }
        (Some("integer" | "number"), _) => (schema["minimum"].as_i64().unwrap_or(0) + random.random_range(0..3)).into(),
        (Some("boolean"), _) => random.random_bool(0.5).into(),
        (_, Some("date-time")) => "2025-01-01T00:00:00Z".into(),
        (_, Some("byte")) => "YQ==".into(),
        (_, Some("uuid")) => "123e4567-e89b-12d3-a456-426614174000".into(),
        (None, _) if random.random_bool(0.5) => 1.into(),
        _ => {
            let pattern = schema["pattern"].as_str().map(|pattern| Regex::new(pattern).unwrap());
            let mut texts = TEXTS.iter().cycle().skip(random.random_range(0..TEXTS.len())).take(TEXTS.len());
            texts
                .find(|text| pattern.as_ref().is_none_or(|pattern| pattern.is_match(text)))
                .copied()
                .unwrap_or("a")
                .into()
        }
    }
}

fn spoil(value: &mut Value, random: &mut Random) {
    let strangers =
        [Value::Null, json!(true), json!(7), json!(1.5), json!("text"), json!([]), json!([null]), json!({})];
    match (random.random_range(0..5), &mut *value) {
        (0 | 1, _) | (_, Value::Bool(_) | Value::Null) => *value = strangers.choose(random).unwrap().clone(),
        (2, Value::Object(fields)) => _ = fields.insert("unknown".into(), json!({"a": null})),
        (_, Value::Object(fields)) => fields.retain(|_, _| random.random_bool(0.5)),
        (_, Value::Array(items)) => items.extend(items.clone()),
        (_, Value::Number(_)) => {
            *value = [json!(-1), json!(70_000), json!(1_u64 << 31), json!(2.0)].choose(random).unwrap().clone()
        }
        (2, Value::String(text)) => *text = "a".repeat(300),
        (_, Value::String(text)) => *text = (*ODD_TEXTS.choose(random).unwrap()).into(),
    }
}
