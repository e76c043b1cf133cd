//! One object as the cells of its row read it: by JSON pointer, since fields differ between versions of the API.

use serde_json::Value;
use shakedown_ports::Timestamp;

use super::age;

pub const NONE: &str = "<none>";
pub const UNKNOWN: &str = "<unknown>";
pub const UNSET: &str = "<unset>";

pub struct Row<'a> {
    pub object: &'a Value,
    pub now: Timestamp,
}

impl<'a> Row<'a> {
    pub fn at(&self, pointer: &str) -> &'a Value {
        self.object.pointer(pointer).unwrap_or(&Value::Null)
    }

    pub fn text(&self, pointer: &str) -> &'a str {
        text(self.at(pointer))
    }

    pub fn number(&self, pointer: &str) -> i64 {
        self.at(pointer).as_i64().unwrap_or(0)
    }

    pub fn items(&self, pointer: &str) -> &'a [Value] {
        items(self.at(pointer))
    }

    /// The entries of a map, in the order of their keys.
    pub fn entries(&self, pointer: &str) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
        self.at(pointer).as_object().into_iter().flatten()
    }

    pub fn time(&self, pointer: &str) -> Option<Timestamp> {
        self.text(pointer).parse().ok()
    }

    pub fn since(&self, then: Option<Timestamp>) -> String {
        then.map_or_else(|| UNKNOWN.into(), |then| age::spell(self.now.duration_since(then).as_secs()))
    }

    pub fn is_terminating(&self) -> bool {
        !self.at("/metadata/deletionTimestamp").is_null()
    }

    pub fn condition(&self, name: &str) -> Option<&'a Value> {
        self.items("/status/conditions").iter().find(|condition| condition["type"] == name)
    }

    pub fn holds(&self, condition: &str) -> bool {
        self.condition(condition).is_some_and(|condition| condition["status"] == "True")
    }

    /// A label selector as `--selector` would take it.
    pub fn selector(&self, pointer: &str) -> String {
        let labels = self.entries(&format!("{pointer}/matchLabels"));
        let mut terms: Vec<_> = labels.map(|(key, value)| (key.as_str(), format!("{key}={}", text(value)))).collect();
        for term in self.items(&format!("{pointer}/matchExpressions")) {
            let (key, mut values) = (text(&term["key"]), items(&term["values"]).iter().map(text).collect::<Vec<_>>());
            values.sort_unstable();
            let spelling = match text(&term["operator"]) {
                "Exists" => key.into(),
                "DoesNotExist" => format!("!{key}"),
                operator => format!("{key} {} ({})", operator.to_lowercase(), values.join(",")),
            };
            terms.push((key, spelling));
        }
        terms.sort_by_key(|(key, _)| *key);
        join_or(terms.into_iter().map(|(_, spelling)| spelling), NONE)
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A string without its quotes, and anything else as JSON.
pub fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

pub fn join_or(parts: impl IntoIterator<Item = impl Into<String>>, if_none: &str) -> String {
    let parts: Vec<String> = parts.into_iter().map(Into::into).collect();
    if parts.is_empty() { if_none.into() } else { parts.join(",") }
}
