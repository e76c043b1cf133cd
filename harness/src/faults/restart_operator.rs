//! `restartOperator`: the operator is asked to stop, as in an upgrade, and may come back to a cache that is behind.

use std::time::Duration;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Fault, Injected, Result, if_lasting, see};
use crate::{
    chaos::Dice,
    history::Harm,
    runner::{Hindrance, Stage},
    scenario::{Invalid, Scope, Span, validate_command},
};

/// The operator is asked to stop, and has 30 s.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with for, and perhaps stale or command")]
pub struct RestartOperator {
    /// How long it lasts. Without this it stays.
    #[serde(rename = "for")]
    lasts: Option<Span>,
    /// It comes back to an API server whose cache is so far behind.
    stale: Option<Span>,
    /// It comes back as this program, with these arguments: an upgrade. Without `for`, it does so after a second.
    #[schemars(length(min = 1))]
    command: Option<Vec<String>>,
}

#[async_trait]
impl Fault for RestartOperator {
    fn validate(&self, scope: &Scope<'_>) -> std::result::Result<(), Invalid> {
        if let Some(command) = &self.command {
            validate_command(command)?;
            if !scope.has_program {
                return Err(Invalid::key("command", "it replaces operator.command, which this scenario lacks"));
            }
        }
        match self.stale {
            Some(_) if self.lasts.is_none() && self.command.is_none() => {
                Err(Invalid::key("stale", "without `for`, the operator does not come back"))
            }
            stale => stale.map_or(Ok(()), |by| by.require_length("stale")),
        }
    }

    fn command(&self) -> Option<&[String]> {
        self.command.as_deref()
    }

    fn draw(dice: &mut Dice<'_>) -> Option<Value> {
        let mut keys = json!({"for": dice.length().min(dice.length())});
        if dice.chance(0.7) {
            keys["stale"] = json!(dice.length().max(dice.length()));
        }
        Some(keys)
    }

    fn harm(&self) -> Harm {
        if_lasting(self.lasts(), Harm::Blocking)
    }

    fn hindrance(&self) -> Option<Hindrance> {
        Some(Hindrance::Delayed)
    }

    fn needs_operator(&self) -> bool {
        true
    }

    fn lasts(&self) -> Option<Span> {
        self.lasts.or(self.command.as_ref().map(|_| Span(Duration::from_secs(1))))
    }

    fn looks_back(&self) -> bool {
        self.stale.is_some()
    }

    async fn inject<'a>(&self, stage: &'a Stage) -> Result<Injected<'a>> {
        stage.operator.retire();
        let (stale, confirmation) =
            (self.stale, see("the operator is down".into(), || async { Ok(!stage.operator.is_running()) }));
        let note = stale.map(|by| format!(" (it will find the API server's cache {by} behind)")).unwrap_or_default();
        let upgrade = self.command.as_ref().map(|command| format!(", to come back as {}", command.join(" ")));
        if self.command.is_some() {
            stage.operator.upgrade.lock().clone_from(&self.command);
        }
        Ok(Injected::new(format!("stop the operator{}{note}", upgrade.unwrap_or_default()), confirmation).healed_by(
            async move {
                stale.into_iter().for_each(|by| stage.operator.past.rewind(by.0));
                stage.operator.let_up();
                Ok(())
            },
        ))
    }
}
