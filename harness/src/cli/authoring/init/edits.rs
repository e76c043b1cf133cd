//! Edits to try on a resource, from its fields and from those that its CRD allows.

use itertools::Itertools;
use serde_json::{Value, json};
use shakedown_core::history::is_count_name;

use super::observation::at_path;

/// Of each purpose. Each costs a run.
const MOST: usize = 4;
/// A field that the resource lacks is tried only this far below one that it has.
const MOST_ABSENT: usize = 2;
const DEEPEST: usize = 8;
/// No node has so many processors.
const TOO_MUCH: &str = "1000";
const COMMENT: &str = "# changed\n";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    Scale,
    Storage,
    Release,
    Config,
    Resources,
    /// It is always taken back.
    TooMuch,
}

/// One field of the resource, and another value for it.
#[derive(Clone)]
pub struct Edit {
    pub purpose: Purpose,
    /// It starts with `spec`.
    path: Vec<String>,
    /// So much of the path is there already.
    present: usize,
    pub from: Value,
    pub to: Value,
}

struct Walk<'a> {
    resource: &'a Value,
    image: Option<&'a str>,
    found: Vec<Edit>,
}

impl Walk<'_> {
    fn visit(&mut self, path: &mut Vec<String>, present: usize, schema: &Value) {
        let value = at_path(self.resource, path);
        let present = if value.is_null() { present } else { path.len() };
        if path.len() > DEEPEST || path.len() - present > MOST_ABSENT {
            return;
        }
        for (purpose, inner, to) in next_values(path, value, schema, self.image) {
            let mut path = path.clone();
            path.extend(inner.iter().map(ToString::to_string));
            let present =
                (present..=path.len()).rfind(|end| !at_path(self.resource, &path[..*end]).is_null()).unwrap_or(present);
            self.found.push(Edit { purpose, from: at_path(self.resource, &path).clone(), path, present, to });
        }
        let keys = [value, &schema["properties"]].into_iter().filter_map(Value::as_object).flat_map(|keys| keys.keys());
        let keys = keys
            .unique()
            .map(|key| (key.clone(), schema["properties"].get(key).unwrap_or(&schema["additionalProperties"])));
        // A list's first item stands for the others.
        for (key, schema) in keys.chain(value.get(0).map(|_| ("0".into(), &schema["items"]))) {
            path.push(key);
            self.visit(path, present, schema);
            path.pop();
        }
    }
}

impl Edit {
    /// `schema` is the CRD's for the whole resource, and `image` is what its members run.
    pub fn candidates(resource: &Value, schema: &Value, image: Option<&str>) -> Vec<Self> {
        let mut walk = Walk { resource, image, found: Vec::new() };
        walk.visit(&mut vec!["spec".into()], 0, &schema["properties"]["spec"]);
        // What the sample's author has set is likelier to matter.
        walk.found
            .sort_by_key(|edit| (edit.purpose, edit.from.is_null(), edit.path.len() - edit.present, edit.path.len()));
        let by_purpose = walk.found.into_iter().chunk_by(|edit| edit.purpose);
        let most = |purpose| if purpose >= Purpose::Resources { MOST / 2 } else { MOST };
        by_purpose.into_iter().flat_map(|(purpose, edits)| edits.take(most(purpose))).collect()
    }

    /// An operator that parses its configuration drops a comment.
    pub fn second_try(&self) -> Option<Self> {
        let to = format!("{}shakedown = 1\n", self.to.as_str()?.strip_suffix(COMMENT)?).into();
        Some(Self { to, ..self.clone() })
    }

    pub fn field(&self) -> String {
        self.path.join(".")
    }

    pub fn there(&self, object: &Value) -> Value {
        self.set(object, &self.to)
    }

    pub fn back(&self, object: &Value) -> Value {
        let added = &self.path[..self.path.len().min(self.present + 1)];
        match &self.from {
            Value::Null if self.is_in_a_list() => {
                json!({"patch": {"object": object, "json": [{"op": "remove", "path": pointer(added)}]}})
            }
            Value::Null => json!({"patch": {"object": object, "merge": nested(added, &Value::Null)}}),
            from => self.set(object, from),
        }
    }

    pub fn set(&self, object: &Value, value: &Value) -> Value {
        if !self.is_in_a_list() {
            return json!({"patch": {"object": object, "merge": nested(&self.path, value)}});
        }
        let (there, rest) = self.path.split_at(self.path.len().min(self.present + 1));
        json!({"patch": {"object": object, "json": [{"op": "add", "path": pointer(there), "value": nested(rest, value)}]}})
    }

    /// A merge patch replaces a list whole.
    fn is_in_a_list(&self) -> bool {
        self.path.iter().any(|key| key == "0")
    }
}

fn nested(path: &[String], value: &Value) -> Value {
    path.iter().rfold(value.clone(), |inner, key| json!({key: inner}))
}

fn pointer(path: &[String]) -> String {
    path.iter().map(|key| format!("/{}", key.replace('~', "~0").replace('/', "~1"))).join("")
}

/// What a user might well write next, each with the keys that lead to it from the field.
fn next_values(
    path: &[String],
    value: &Value,
    schema: &Value,
    image: Option<&str>,
) -> Vec<(Purpose, &'static [&'static str], Value)> {
    let (key, whole) = (path.last().map_or("", String::as_str), path.join(".").to_lowercase());
    let ends_in = |words: &[&str]| words.iter().any(|word| key.to_lowercase().ends_with(word));
    let is_of_storage = ["storage", "disk", "volume", "persist"].iter().any(|word| whole.contains(word));
    let is_map = schema["additionalProperties"]["type"] == "string"
        || value.as_object().is_some_and(|map| map.values().all(Value::is_string) && schema["properties"].is_null());
    let own = |purpose, to: Option<Value>| Vec::from_iter(to.map(|to| (purpose, &[][..], to)));
    match (value, schema["type"].as_str()) {
        _ if key == "resources"
            && !is_of_storage
            && (value.is_object() || schema["properties"]["requests"].is_object()) =>
        {
            let has_limit = !value["limits"]["cpu"].is_null();
            let less = (Purpose::Resources, &["requests", "memory"][..], "96Mi".into());
            let more = (!has_limit).then(|| (Purpose::TooMuch, &["requests", "cpu"][..], TOO_MUCH.into()));
            [less].into_iter().chain(more).collect()
        }
        (Value::Number(_), _) | (Value::Null, Some("integer")) if is_count_name(key) || ends_in(&["shards"]) => own(
            Purpose::Scale,
            Some(value.as_u64().unwrap_or(1)).filter(|count| *count < 10).map(|count| (count + 2).into()),
        ),
        (Value::String(text), _) if is_of_storage && doubled(text).is_some() => {
            own(Purpose::Storage, doubled(text).map(Into::into))
        }
        (Value::String(text), _) if ends_in(&["image", "version", "tag"]) && key != "apiVersion" => {
            own(Purpose::Release, next_release(text).map(Into::into))
        }
        (Value::Null, Some("string")) if key == "image" && path.len() == 2 => {
            own(Purpose::Release, image.and_then(next_release).map(Into::into))
        }
        _ if is_map && (ends_in(&["config", "configuration", "parameters"]) || key == "podAnnotations") => {
            vec![(Purpose::Config, &["shakedown"][..], "1".into())]
        }
        (Value::String(text), _) if ends_in(&["config", "configuration", "properties"]) => own(
            Purpose::Config,
            Some(if text.contains('\n') { format!("{text}\n{COMMENT}") } else { format!("{text}2") }.into()),
        ),
        (Value::Null, Some("string")) if ends_in(&["config", "configuration"]) => {
            own(Purpose::Config, Some(COMMENT.into()))
        }
        _ => Vec::new(),
    }
}

fn doubled(size: &str) -> Option<String> {
    let (amount, unit) =
        ["Mi", "Gi", "Ti", "M", "G", "T"].into_iter().find_map(|unit| Some((size.strip_suffix(unit)?, unit)))?;
    Some(format!("{}{unit}", amount.parse::<u32>().ok()?.checked_mul(2)?))
}

/// With one added to the last number of its tag.
fn next_release(text: &str) -> Option<String> {
    let tag = text.rfind([':', '/']).map_or(Some(0), |at| (text.as_bytes()[at] == b':').then_some(at + 1))?;
    let end = tag + text[tag..].rfind(|c: char| c.is_ascii_digit()).filter(|_| !text.contains('@'))? + 1;
    let start = text[..end].trim_end_matches(|c: char| c.is_ascii_digit()).len();
    Some(format!("{}{}{}", &text[..start], text[start..end].parse::<u32>().ok()?.checked_add(1)?, &text[end..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_field_with_a_likely_next_value_is_edited() {
        let spec = json!({
            "clusterSize": 3, "port": 5, "disk": {"storage": "10Gi"}, "image": "host:5000/db:1.9-slim", "version": "v3.5.21",
            "sidecar": {"image": "host:5000/side"}, "extraConfig": "a = 1\n", "name": "db", "pools": [{"replicas": 1}],
        });
        let fields = json!({"shards": {"type": "integer"}, "timeout": {"type": "integer"}, "resources": {"properties": {"requests": {}}}});
        let edits =
            Edit::candidates(&json!({"spec": spec}), &json!({"properties": {"spec": {"properties": fields}}}), None);
        let found: serde_json::Map<_, _> = edits.into_iter().map(|edit| (edit.field(), edit.to)).collect();
        let wanted = json!({
            "spec.clusterSize": 5, "spec.disk.storage": "20Gi", "spec.image": "host:5000/db:1.10-slim", "spec.shards": 3,
            "spec.version": "v3.5.22", "spec.extraConfig": "a = 1\n\n# changed\n", "spec.pools.0.replicas": 3,
            "spec.resources.requests.memory": "96Mi", "spec.resources.requests.cpu": "1000",
        });
        assert_eq!(Value::from(found), wanted);
    }

    #[test]
    fn a_field_within_a_list_is_added_and_taken_back_without_the_rest_of_the_list() {
        let pool = json!({"properties": {"resources": {"properties": {"requests": {}}}}});
        let schema = json!({"properties": {"spec": {"properties": {"pools": {"items": pool}}}}});
        let edits = Edit::candidates(&json!({"spec": {"pools": [{"name": "a"}]}}), &schema, None);
        let (object, path) = (json!("Db/db"), "/spec/pools/0/resources");
        let added = json!([{"op": "add", "path": path, "value": {"requests": {"memory": "96Mi"}}}]);
        assert_eq!(edits[0].there(&object)["patch"]["json"], added);
        assert_eq!(edits[0].back(&object)["patch"]["json"], json!([{"op": "remove", "path": path}]));
    }
}
