//! `crashOperator`: the operator stops where it is, and starts again with no memory.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Fault, Injected, Result, if_lasting, see};
use crate::{
    chaos::Dice,
    history::Harm,
    runner::{Hindrance, Stage},
    scenario::{Invalid, Scope, Span},
};

/// The operator stops where it is, and loses its memory.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with for")]
pub struct CrashOperator {
    /// How long it lasts. Without this it stays.
    #[serde(rename = "for")]
    lasts: Option<Span>,
}

#[async_trait]
impl Fault for CrashOperator {
    fn validate(&self, _: &Scope<'_>) -> std::result::Result<(), Invalid> {
        Ok(())
    }

    fn draw(dice: &mut Dice<'_>) -> Option<Value> {
        // Most crashes are over at once, and a quick return is what meets half-done work.
        Some(json!({"for": dice.length().min(dice.length())}))
    }

    fn harm(&self) -> Harm {
        if_lasting(self.lasts, Harm::Blocking)
    }

    fn hindrance(&self) -> Option<Hindrance> {
        Some(Hindrance::Delayed)
    }

    fn needs_operator(&self) -> bool {
        true
    }

    fn lasts(&self) -> Option<Span> {
        self.lasts
    }

    async fn inject<'a>(&self, stage: &'a Stage) -> Result<Injected<'a>> {
        stage.operator.hold_down();
        let confirmation = see("the operator is down".into(), || async { Ok(!stage.operator.is_running()) });
        Ok(Injected::new("crash the operator".into(), confirmation).healed_by(async {
            stage.operator.let_up();
            Ok(())
        }))
    }
}
