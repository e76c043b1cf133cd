//! A scenario as plain data, which the search can edit and write out.

use std::sync::Arc;

use serde_json::{Map, Value, json};
use shakedown_operator::{Policy, PolicyName};

use super::{Expectation, Scenario, Setting, yaml};

#[derive(Clone, Debug, Default)]
pub struct Document(pub Map<String, Value>, pub(super) Arc<Setting>);

impl Document {
    pub fn to_yaml(&self) -> String {
        yaml::write(&self.0)
    }

    /// It goes through its own text, so that what runs is just what a saved file would hold.
    pub fn read(&self) -> Result<Scenario, yaml::BadFile> {
        self.1.enter(|| yaml::parse_one(&self.to_yaml())).map_err(yaml::BadFile::without_position)
    }

    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.0.insert(key.into(), value.into());
    }

    pub fn steps(&self) -> &[Value] {
        self.0.get("steps").and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }

    pub fn set_steps(&mut self, steps: Vec<Value>) {
        if steps.is_empty() { _ = self.0.remove("steps") } else { self.set("steps", steps) }
    }

    pub fn set_expectation(&mut self, expect: Expectation) {
        let Expectation::Violation { check, reason, only } = expect else {
            self.0.remove("expect");
            return;
        };
        let mut keys = json!({"violation": check.to_string()});
        reason.iter().for_each(|reason| keys["reason"] = reason.code.into());
        if only {
            keys["only"] = true.into();
        }
        self.set("expect", keys);
    }

    pub fn set_policy(&mut self, policy: &Policy) {
        let mut keys = self.0.get("operator").and_then(Value::as_object).cloned().unwrap_or_default();
        keys.remove("without");
        keys.insert("policy".into(), policy.name.to_string().into());
        if policy.name == PolicyName::Hardened && !policy.without.is_empty() {
            keys.insert("without".into(), policy.without.iter().map(ToString::to_string).collect());
        }
        self.set("operator", keys);
    }
}

impl Scenario {
    /// Its file, with the keys that flags can replace as they now are.
    pub fn document(&self) -> Document {
        let mut document = (*self.source).clone();
        document.set("seed", self.seed.0);
        if self.has_routines() || self.source.has_choices() {
            document.set_policy(&self.policy);
        }
        document.set_expectation(self.expect);
        document
    }
}
