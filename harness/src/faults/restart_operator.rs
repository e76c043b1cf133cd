//! `restartOperator`: the operator is asked to stop, as in an upgrade, and may come back to a cache that is behind.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Fault, Injected, Result, if_lasting, see};
use crate::{
    chaos::Dice,
    history::Harm,
    runner::Stage,
    scenario::{Invalid, Scope, Span},
};

/// The operator is asked to stop, and has 30 s.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with for, and perhaps stale")]
pub struct RestartOperator {
    /// How long it lasts. Without this it stays.
    #[serde(rename = "for")]
    lasts: Option<Span>,
    /// It comes back to an API server whose cache is so far behind.
    stale: Option<Span>,
}

#[async_trait]
impl Fault for RestartOperator {
    fn validate(&self, _: &Scope<'_>) -> std::result::Result<(), Invalid> {
        match (self.stale, self.lasts) {
            (Some(_), None) => Err(Invalid::key("stale", "without `for`, the operator does not come back")),
            (stale, _) => stale.map_or(Ok(()), |by| by.require_length("stale")),
        }
    }

    fn draw(dice: &mut Dice<'_>) -> Option<Value> {
        let mut keys = json!({"for": dice.length().min(dice.length())});
        if dice.chance(0.7) {
            keys["stale"] = json!(dice.length().max(dice.length()));
        }
        Some(keys)
    }

    fn harm(&self) -> Harm {
        if_lasting(self.lasts, Harm::Blocking)
    }

    fn lasts(&self) -> Option<Span> {
        self.lasts
    }

    fn looks_back(&self) -> bool {
        self.stale.is_some()
    }

    async fn inject<'a>(&self, stage: &'a Stage) -> Result<Injected<'a>> {
        stage.operator.retire();
        let (stale, confirmation) =
            (self.stale, see("the operator is down".into(), || async { Ok(!stage.operator.is_running()) }));
        let note = stale.map(|by| format!(" (it will find the API server's cache {by} behind)")).unwrap_or_default();
        Ok(Injected::new(format!("stop the operator{note}"), confirmation).healed_by(async move {
            stale.into_iter().for_each(|by| stage.operator.past.rewind(by.0));
            stage.operator.let_up();
            Ok(())
        }))
    }
}
