//! A scenario as plain data, which the search can edit and write out.

use std::{path::Path, sync::Arc};

use serde_json::{Map, Value, json};
use shakedown_ports::{Policy, PolicyName};

use super::{Expectation, FORMAT_VERSION, Scenario, ScenarioContext};
use crate::{
    parse::{
        ParseError, read, read_keys,
        yaml::{self, plain},
    },
    registry::Registry,
};

#[derive(Clone, Debug, Default)]
pub struct Document(pub Map<String, Value>, pub Arc<ScenarioContext>);

impl Document {
    /// These keys, whose paths start beside `file`. That need not exist.
    pub fn as_if_at(file: &Path, keys: Map<String, Value>, registry: &Arc<Registry>) -> Self {
        Self(keys, ScenarioContext::new(registry.clone(), file.parent().unwrap_or(file).into(), None))
    }

    pub fn to_yaml(&self) -> String {
        yaml::write(&self.0)
    }

    pub fn of(node: &yaml::Node, context: &Arc<ScenarioContext>) -> Result<Self, ParseError> {
        match node.value() {
            Value::Object(keys) if keys.contains_key("apiVersion") && keys.contains_key("kind") => {
                Err(ParseError::new("this is a Kubernetes object, and no scenario")
                    .on_keys(["apiVersion"])
                    .help("keep it out of the folder of scenarios, and name it under `manifests`"))
            }
            Value::Object(keys) => Ok(Self(keys, context.clone())),
            _ => Err(ParseError::new("a scenario is a map, with at least `version: 1` and a `name`")),
        }
    }

    /// Just as a file with its [text](Self::to_yaml) would be read. What it leaves to the seed is not checked.
    pub fn read(&self) -> Result<Scenario, ParseError> {
        self.clone().into_scenario()
    }

    /// Reads it, and makes sure of all that can be known before a run.
    pub fn vet(self) -> Result<Scenario, ParseError> {
        let scenario = self.into_scenario()?;
        scenario.validate_draws()?;
        scenario.vet_programs()?;
        Ok(scenario)
    }

    pub(super) fn into_scenario(mut self) -> Result<Scenario, ParseError> {
        self.0.retain(|_, value| !value.is_null());
        // Before the rest, since another version may have other keys.
        let version = self.0.get("version").and_then(|version| plain::meaning(version).as_u64());
        if let Some(other) = version.filter(|version| *version != FORMAT_VERSION) {
            let cause = format_args!("this release reads format version {FORMAT_VERSION}, and not {other}");
            return Err(ParseError::at("version", cause));
        }
        if let Some(manifests) = self.0.get("manifests") {
            self.1.learn_kinds(&self.1.enter(|| read(manifests)).map_err(|error| error.within("manifests"))?);
        }
        let mut scenario = if self.has_choices() { self.first_choice()? } else { self.settled_scenario()? };
        scenario.source = Arc::new(self);
        Ok(scenario)
    }

    fn settled_scenario(&self) -> Result<Scenario, ParseError> {
        let mut scenario: Scenario = self.1.enter(|| read_keys(&self.0))?;
        scenario.policy = scenario.operator.policy();
        scenario.find_deployment();
        scenario.steps.iter().for_each(|step| step.action.fault().update_specs(&mut scenario.systems));
        scenario.validate().map(|()| scenario)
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

    fn set_policy(&mut self, policy: &Policy) {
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
        if self.has_controllers() || self.source.has_choices() {
            document.set_policy(&self.policy);
        }
        document.set_expectation(self.expect);
        document
    }
}
