//! Calls and answers, less what two clusters cannot agree on.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::calls::Call;
use crate::support::items;

/// How many calls are shown before the first that differs.
const CONTEXT: usize = 4;

pub struct Exchange {
    call: String,
    pub code: u16,
    answer: Value,
}

/// Numbers uids and versions in the order in which they appear, so that only their sameness is compared.
pub struct Normaliser {
    namespace: String,
    aliases: BTreeMap<(String, String), usize>,
}

impl Normaliser {
    pub fn new(namespace: &str) -> Self {
        Self { namespace: namespace.into(), aliases: BTreeMap::new() }
    }

    pub fn exchange(&mut self, call: &Call, code: u16, mut answer: Value) -> Exchange {
        if let Some(list) = answer["items"].as_array() {
            // A list's own version moves with the whole cluster, and only the simulator gives its items a kind.
            let mut list = list.clone();
            list.iter_mut().for_each(|item| json_patch::merge(item, &json!({"apiVersion": null, "kind": null})));
            answer = json!({"kind": answer["kind"], "items": list});
        } else if code >= 400 {
            answer = gist(code, &answer);
        }
        let mut body = call.body.clone();
        self.rewrite(&mut body);
        self.rewrite(&mut answer);
        let call = format!("{} {} ({}) {body}", call.method, call.path, call.media_type);
        Exchange { call: call.replace(&self.namespace, "trial"), code, answer }
    }

    fn rewrite(&mut self, value: &mut Value) {
        match value {
            Value::String(text) => *text = text.replace(&self.namespace, "trial"),
            Value::Array(items) => items.iter_mut().for_each(|item| self.rewrite(item)),
            Value::Object(fields) => {
                // The simulator tracks who owns each field only after an apply.
                fields.remove("managedFields");
                for (field, value) in fields {
                    match (field.as_str(), value.as_str()) {
                        ("uid" | "resourceVersion", Some(given)) => *value = self.alias(field, given).into(),
                        ("creationTimestamp" | "deletionTimestamp", Some(_)) => *value = "a time".into(),
                        _ => self.rewrite(value),
                    }
                }
            }
            _ => {}
        }
    }

    fn alias(&mut self, field: &str, given: &str) -> String {
        let next = self.aliases.len();
        format!("#{}", self.aliases.entry((field.into(), given.into())).or_insert(next))
    }
}

/// The reason of a refusal, the fields that it blames, and its message unless that quotes values or types.
fn gist(code: u16, status: &Value) -> Value {
    let causes = items(&status["details"]["causes"]).iter();
    let mut blamed: Vec<_> = causes.map(|cause| format!("{} {}", cause["field"], cause["reason"])).collect();
    blamed.sort();
    blamed.dedup();
    let message = status["message"].as_str().unwrap_or_default();
    let quotes = matches!(code, 415 | 422) || message.to_lowercase().contains("precondition");
    json!({"reason": status["reason"].as_str().unwrap_or_default(), "blamed": blamed, "message": (!quotes).then_some(message)})
}

pub fn first_difference(simulated: &[Exchange], other: &[Exchange]) -> Option<String> {
    let at = simulated.iter().zip(other).position(|(a, b)| (a.code, &a.answer) != (b.code, &b.answer))?;
    let before = simulated[at.saturating_sub(CONTEXT)..at].iter();
    let before: String = before.map(|earlier| format!("  after {} -> {}\n", earlier.call, earlier.code)).collect();
    let (a, b) = (&simulated[at], &other[at]);
    let (call, changes) = (&a.call, json_patch::diff(&a.answer, &b.answer));
    Some(format!(
        "call {at}:\n{before}  {call}\n  simulator: {} {}\n  the other: {} {}\n  from one to the other: {changes}",
        a.code, a.answer, b.code, b.answer
    ))
}
