//! `change`: a user gives systems new values for some of their keys.

use std::collections::BTreeMap;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use shakedown_core::{
    fault::{Fault, FaultContext, Intent, Result, Scope},
    history::Harm,
    parse::{ParseError, Unread, UnreadKeys, yaml::plain},
    state::SystemName,
    system::{Injected, SystemSpecs},
};

use super::accepted;

/// A user gives some of a system's keys new values.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Change(
    #[schemars(schema_with = "shakedown_core::scenario::schema::changes")] BTreeMap<SystemName, UnreadKeys>,
);

#[async_trait]
impl Fault for Change {
    fn validate(&self, scope: &Scope<'_>) -> std::result::Result<(), ParseError> {
        if self.0.is_empty() || self.0.values().any(|keys| keys.0.is_empty()) {
            return Err(ParseError::new("it needs a system and a key, as in {mysql: {revision: second}}"));
        }
        self.0.iter().try_for_each(|(name, Unread(keys))| {
            let validated = scope.system(name)?.validate_change(keys, scope.workers);
            validated.map_err(|error| error.within(name.as_str()))
        })
    }

    fn update_specs(&self, systems: &mut SystemSpecs) {
        for (name, Unread(keys)) in &self.0 {
            let grown = systems.0.get(name).and_then(|system| system.foresee(keys));
            systems.0.extend(grown.map(|system| (name.clone(), system)));
        }
    }

    fn harm(&self) -> Harm {
        Harm::None
    }

    async fn inject<'a>(&self, cx: &'a dyn FaultContext) -> Result<Injected<'a>> {
        let mut changes = Vec::new();
        for (name, system) in &cx.systems {
            let Some(Unread(keys)) = self.0.get(name) else { continue };
            let meant = keys.iter().map(|(key, value)| (key.clone(), told(value))).collect::<Value>();
            cx.declare(Intent::Keys(name.clone(), meant));
            system.change(keys).await?;
            changes.extend(keys.iter().map(|(key, value)| format!("{key} of {name} to {}", told(value))));
        }
        Ok(accepted(format!("change {}", changes.join(", "))))
    }
}

/// No key of a system takes a fraction, so `7.1` is text, and is told as it would be with quotes.
fn told(value: &Value) -> Value {
    let meaning = plain::meaning(value);
    plain::text(value).filter(|_| meaning.is_f64()).map_or_else(|| meaning.into_owned(), Value::from)
}
