//! `pauseOperator`: the operator freezes, and then carries on from where it was.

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

/// The operator freezes, and then carries on with what it knew.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with for")]
pub struct PauseOperator {
    /// How long it lasts. Without this it stays.
    #[serde(rename = "for")]
    lasts: Option<Span>,
}

#[async_trait]
impl Fault for PauseOperator {
    fn validate(&self, _: &Scope<'_>) -> std::result::Result<(), Invalid> {
        Ok(())
    }

    fn draw(dice: &mut Dice<'_>) -> Option<Value> {
        Some(json!({"for": dice.length()}))
    }

    fn harm(&self) -> Harm {
        if_lasting(self.lasts, Harm::Blocking)
    }

    fn hindrance(&self) -> Option<Hindrance> {
        Some(Hindrance::CutOff)
    }

    fn needs_operator(&self) -> bool {
        true
    }

    fn lasts(&self) -> Option<Span> {
        self.lasts
    }

    async fn inject<'a>(&self, stage: &'a Stage) -> Result<Injected<'a>> {
        stage.operator.pause();
        let confirmation = see("there is an operator to freeze".into(), || async { Ok(stage.operator.is_running()) });
        Ok(Injected::new("pause the operator".into(), confirmation).healed_by(async {
            stage.operator.resume();
            Ok(())
        }))
    }
}
