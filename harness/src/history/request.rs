//! What a user's step asked for, as far as the change that it made shows.

use serde_json::Value;

use super::Moment;

#[derive(Clone, Debug)]
pub struct Request {
    pub at: Moment,
    /// Its index.
    pub step: usize,
    /// Each with its path, which begins with the object's name.
    pub edits: Vec<(Vec<String>, Edit)>,
}

/// What one changed value may say about the number of members.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    /// A number was lowered to this, or first set.
    Lowered(usize),
    /// Something was switched on or off, as a pause is.
    Switched,
    /// A list lost an entry.
    Shortened,
    /// It could mean anything.
    Other,
    /// It cannot ask for fewer members.
    Unrelated,
}

const SWITCH_WORDS: [&str; 6] = ["true", "false", "on", "off", "yes", "no"];

impl Request {
    /// An object that is created has no `before`, and one that is deleted no `after`.
    pub fn between(step: usize, object: String, before: &Value, after: &Value) -> Self {
        let mut edits = Vec::new();
        if before.is_null() || after.is_null() {
            edits.push((vec![object], Edit::Other));
        } else {
            compare(&mut vec![object], before, after, &mut edits);
        }
        Self { at: Moment::now(), step, edits }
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
    let mut descend = |key: String, before: &Value, after: &Value| {
        path.push(key);
        compare(path, before, after, edits);
        path.pop();
    };
    let edit = match (before, after) {
        (Value::Object(_) | Value::Null, Value::Object(_) | Value::Null) => {
            let keys = [before, after].into_iter().flat_map(Value::as_object).flat_map(|map| map.keys());
            let keys: std::collections::BTreeSet<_> = keys.collect();
            return keys.into_iter().for_each(|key| descend(key.clone(), &before[key], &after[key]));
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            return old
                .iter()
                .zip(new)
                .enumerate()
                .for_each(|(index, (old, new))| descend(index.to_string(), old, new));
        }
        (Value::Array(old), Value::Array(new)) if new.len() < old.len() => Edit::Shortened,
        _ => match (number(before), number(after)) {
            (Some(old), Some(new)) if new >= old => Edit::Unrelated,
            (_, Some(new)) => Edit::Lowered(new),
            _ if is_switch(before) || is_switch(after) => Edit::Switched,
            _ if is_metadata => Edit::Unrelated,
            _ => Edit::Other,
        },
    };
    edits.push((path.clone(), edit));
}

/// A ConfigMap and an annotation hold their numbers as text.
fn number(value: &Value) -> Option<usize> {
    value.as_u64().or_else(|| value.as_str()?.parse().ok())?.try_into().ok()
}

fn is_switch(value: &Value) -> bool {
    value.is_boolean()
        || value.as_str().is_some_and(|text| SWITCH_WORDS.iter().any(|word| word.eq_ignore_ascii_case(text)))
}
