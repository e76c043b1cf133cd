//! The part of an assertion that picks a value out of an object.

use std::str::FromStr;

use derive_more::Display;
use serde_json::Value;
use serde_with::DeserializeFromStr;

use crate::parse::ParseError;

/// `spec.containers.0.image`, `status.conditions[type=Ready].reason`, or a JSON pointer where a key has dots.
#[derive(Clone, Debug, Display, DeserializeFromStr)]
#[display("{text}")]
pub struct Field {
    text: String,
    steps: Vec<Step>,
}

#[derive(Clone, Debug)]
enum Step {
    Pointer(String),
    /// The first item of a list in which this key has this value.
    Item(String, String),
}

impl Field {
    pub fn of<'a>(&self, object: &'a Value) -> &'a Value {
        let follow = |value: &'a Value, step: &Step| match step {
            Step::Pointer(pointer) => value.pointer(pointer),
            Step::Item(key, wanted) => value.as_array()?.iter().find(|item| match &item[key] {
                Value::String(text) => text == wanted,
                other => wanted.parse::<Value>().is_ok_and(|wanted| wanted == *other),
            }),
        };
        self.steps.iter().try_fold(object, follow).unwrap_or(&Value::Null)
    }
}

fn steps_of(text: &str) -> Option<Vec<Step>> {
    let (keys, picked) = text.split_once('[').map_or((text, None), |(keys, rest)| (keys, Some(rest)));
    if keys.split('.').any(str::is_empty) || keys.contains(['{', ']', ' ']) {
        return None;
    }
    let mut steps = vec![Step::Pointer(format!("/{}", keys.replace('~', "~0").replace('/', "~1").replace('.', "/")))];
    if let Some(picked) = picked {
        let (item, rest) = picked.split_once(']')?;
        let (key, value) =
            item.split_once('=').filter(|(key, _)| !key.is_empty() && key.chars().all(char::is_alphanumeric))?;
        steps.push(Step::Item(key.into(), value.into()));
        if !rest.is_empty() {
            steps.extend(steps_of(rest.strip_prefix('.')?)?);
        }
    }
    Some(steps)
}

impl FromStr for Field {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        const MOST_ITEMS: usize = 16;
        let steps = match text.starts_with('/') {
            true => Some(vec![Step::Pointer(text.into())]),
            false => (text.matches('[').count() <= MOST_ITEMS).then(|| steps_of(text)).flatten(),
        };
        let forms = "spec.containers.0.image, as spec.containers[name=db].image, or as /metadata/labels/app.kubernetes.io~1name";
        let steps =
            steps.ok_or_else(|| ParseError::new(format_args!("{text:?} is not a field: write it as {forms}")))?;
        Ok(Self { text: text.into(), steps })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_item_is_picked_by_its_key() {
        let ports = json!([{"port": 80, "name": "web"}, {"port": 443, "name": "a.b/c"}]);
        let object = json!({"spec": {"containers": [{"name": "side"}, {"name": "db", "ports": ports}]}});
        let cases = [
            ("spec.containers[name=db].ports[port=443].name", json!("a.b/c")),
            ("spec.containers.1.ports[name=a.b/c].port", json!(443)),
            ("spec.containers[name=side]", json!({"name": "side"})),
            ("spec.containers[name=none].name", Value::Null),
        ];
        for (field, value) in cases {
            assert_eq!(*field.parse::<Field>().unwrap().of(&object), value, "{field}");
        }
        for wrong in ["a[0]", "a[b=c", "a[b=c]d", "[b=c]", "a[=c]", "a[?(@.b==c)]"] {
            assert!(wrong.parse::<Field>().is_err(), "{wrong}");
        }
    }
}
