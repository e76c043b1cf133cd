//! What a user's step asked for, as far as the change that it made shows.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::{moment::Moment, state::SystemName};

#[derive(Clone, Debug)]
pub struct Request {
    pub at: Moment,
    /// Its index.
    pub step: usize,
    /// Each with its path, which begins with the object's name.
    pub edits: Vec<(Vec<String>, Edit)>,
    /// The texts that it wrote into an object that was there, each with the path of its edit.
    pub texts: Vec<(Vec<String>, String)>,
    pub is_deletion: bool,
}

/// A user's step took away the resource of a system.
#[derive(Clone, Debug)]
pub struct Discard {
    pub at: Moment,
    /// Its index.
    pub step: usize,
    pub system: SystemName,
}

/// What one changed value may say about the number of members.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    /// It asks for so many: the step says so, or the field's name does.
    Members(usize),
    /// A number, or the length of a list. `is_named` if it is called what a count of members is, and no other such field
    /// of the object had its value.
    Count { from: Option<usize>, to: usize, is_named: bool },
    /// It could mean anything.
    Other,
    /// It cannot ask for fewer members.
    Unrelated,
}

const ON: [&str; 3] = ["true", "on", "yes"];
const OFF: [&str; 3] = ["false", "off", "no"];
/// What operators call the number of members, and the switch that stops them all.
const COUNT_NAMES: [&str; 9] =
    ["replicas", "size", "instances", "members", "nodes", "servers", "replicaCount", "clusterSize", "nodeCount"];
const STOP_NAMES: [&str; 5] = ["pause", "stop", "shutdown", "suspend", "hibernat"];

impl Request {
    /// An object that is created has no `before`, and one that is deleted no `after`.
    pub fn between(step: usize, object: String, before: &Value, after: &Value) -> Self {
        let mut edits = Vec::new();
        if before.is_null() || after.is_null() {
            edits.push((vec![object], Edit::Other));
        } else {
            compare(&mut vec![object], before, after, &mut edits);
        }
        // With `spec.proxy.size` and `spec.mysql.size` both at three, nothing shows which of them counts the members.
        for (path, edit) in &mut edits {
            if let Edit::Count { from: Some(from), is_named, .. } = edit {
                *is_named &= outermost_name(path).is_some() || counts_of(*from, &before["spec"]) <= 1;
            }
        }
        let mut texts = Vec::new();
        for (path, _) in edits.iter().filter(|(path, _)| path.len() > 1) {
            let written = path[1..]
                .iter()
                .try_fold(after, |value, key| value.get(key).or_else(|| value.get(key.parse::<usize>().ok()?)));
            texts.extend(written.into_iter().flat_map(texts_in).map(|text| (path.clone(), text)));
        }
        Self { at: Moment::now(), step, edits, texts, is_deletion: after.is_null() }
    }

    /// A system's keys have known meanings, so one that is not named for its members asks for none to go.
    pub fn of_keys(step: usize, system: &SystemName, keys: &Value) -> Self {
        let mut request = Self::between(step, system.to_string(), &json!({"spec": {}}), &json!({"spec": keys}));
        let others = request.edits.iter_mut().filter(|(_, edit)| !matches!(edit, Edit::Members(_)));
        others.for_each(|(_, edit)| *edit = Edit::Unrelated);
        request
    }

    /// Whatever it changed asks for so many members.
    pub fn asking_for(mut self, members: Option<usize>) -> Self {
        self.edits.iter_mut().for_each(|(_, edit)| *edit = members.map_or(*edit, Edit::Members));
        self
    }

    /// Whether it wrote the value at `path`, or something that holds it.
    pub fn touches(&self, path: &[String]) -> bool {
        self.edits.iter().any(|(own, _)| own.starts_with(path) || path.starts_with(own))
    }
}

fn compare(path: &mut Vec<String>, before: &Value, after: &Value, edits: &mut Vec<(Vec<String>, Edit)>) {
    let is_metadata = path.get(1).is_some_and(|key| key == "metadata");
    let is_servers = match &path[1..] {
        [key] => key == "status",
        [_, key] => is_metadata && key != "labels" && key != "annotations",
        _ => false,
    };
    if before == after || is_servers {
        return;
    }
    let is_named = path.last().is_some_and(|key| is_count_name(key));
    let mut descend = |key: String, before: &Value, after: &Value| {
        path.push(key);
        compare(path, before, after, edits);
        path.pop();
    };
    let edit = match (before, after) {
        (Value::Object(_) | Value::Null, Value::Object(_) | Value::Null) => {
            let keys = [before, after].into_iter().flat_map(Value::as_object).flat_map(|map| map.keys());
            let keys: BTreeSet<_> = keys.collect();
            return keys.into_iter().for_each(|key| descend(key.clone(), &before[key], &after[key]));
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            let pairs = old.iter().zip(new).enumerate();
            return pairs.for_each(|(index, (old, new))| descend(index.to_string(), old, new));
        }
        (Value::Array(old), Value::Array(new)) if new.len() < old.len() => {
            Edit::Count { from: Some(old.len()), to: new.len(), is_named }
        }
        _ => {
            let name = outermost_name(path).unwrap_or_default();
            match (number(before), number(after)) {
                (None, Some(to)) if is_count_name(name) => Edit::Members(to),
                (from, Some(to)) => Edit::Count { from, to, is_named },
                _ if is_one_of(after, &ON) && STOP_NAMES.iter().any(|stem| name.starts_with(stem)) => Edit::Members(0),
                _ if is_metadata && !is_switch(before) && !is_switch(after) => Edit::Unrelated,
                _ => Edit::Other,
            }
        }
    };
    edits.push((path.clone(), edit));
}

fn texts_in(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => vec![text.clone()],
        Value::Array(items) => items.iter().flat_map(texts_in).collect(),
        Value::Object(fields) => fields.values().flat_map(texts_in).collect(),
        _ => Vec::new(),
    }
}

pub fn is_count_name(key: &str) -> bool {
    key.rsplit('/').next().is_some_and(|name| COUNT_NAMES.contains(&name))
}

/// How many fields within `value` are named as counts of members, and hold this one.
fn counts_of(count: usize, value: &Value) -> usize {
    let holds_it = |field: &Value| field.as_array().map(Vec::len).or_else(|| number(field)) == Some(count);
    match value {
        Value::Object(fields) => {
            let within = |(key, field): (&String, _)| {
                usize::from(is_count_name(key) && holds_it(field)) + counts_of(count, field)
            };
            fields.iter().map(within).sum()
        }
        Value::Array(items) => items.iter().map(|item| counts_of(count, item)).sum(),
        _ => 0,
    }
}

/// A ConfigMap and an annotation hold their numbers as text.
fn number(value: &Value) -> Option<usize> {
    value.as_u64().or_else(|| value.as_str()?.parse().ok())?.try_into().ok()
}

/// A field further in, such as `spec.backup.suspend`, speaks of some other part than the members.
fn outermost_name(path: &[String]) -> Option<&str> {
    match path {
        [_, _, name] => Some(name),
        [_, metadata, _, key] if metadata == "metadata" => key.rsplit('/').next(),
        _ => None,
    }
}

fn is_switch(value: &Value) -> bool {
    is_one_of(value, &ON) || is_one_of(value, &OFF)
}

fn is_one_of(value: &Value, words: &[&str]) -> bool {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_lowercase);
    words.contains(&&*text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_nested_count_is_named_only_if_no_other_held_its_value() {
        let is_named = |before: Value, after: Value| {
            let request = Request::between(0, "Db/db".into(), &json!({"spec": before}), &json!({"spec": after}));
            matches!(request.edits[..], [(_, Edit::Count { is_named: true, .. })])
        };
        let sizes = |db, proxy| json!({"db": {"size": db}, "proxy": {"replicas": proxy}});
        assert!(is_named(sizes(3, 2), sizes(1, 2)));
        assert!(!is_named(sizes(3, 3), sizes(3, 1)));
        assert!(is_named(json!({"size": 3, "proxy": {"size": 3}}), json!({"size": 1, "proxy": {"size": 3}})));
        assert!(!is_named(json!({"zones": [1, 2, 3]}), json!({"zones": [1]})));
    }
}
