//! `lagWatch`: the operator's watches of one kind report late, so that its caches are stale.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Fault, Injected, Result, tampering};
use crate::{
    chaos::Dice,
    history::Harm,
    runner::{Hindrance, Lag, Stage},
    scenario::{Invalid, ObjectKind, Scope, Span},
};

/// The operator's watches of one kind report late.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with kind, by, merge and for")]
pub struct LagWatch {
    kind: ObjectKind,
    /// How late.
    by: Span,
    /// A change that is still held back when its object changes again is never reported.
    #[serde(default)]
    merge: bool,
    /// How long it lasts. Without this it stays.
    #[serde(rename = "for")]
    lasts: Option<Span>,
}

#[async_trait]
impl Fault for LagWatch {
    fn validate(&self, _: &Scope<'_>) -> std::result::Result<(), Invalid> {
        self.by.require_length("by")
    }

    fn draw(dice: &mut Dice<'_>) -> Option<Value> {
        let (by, lasts) = (dice.length(), dice.length().max(dice.length()));
        let mut keys = json!({"kind": dice.watched()?.to_string(), "by": by, "for": lasts});
        if dice.chance(0.3) {
            keys["merge"] = true.into();
        }
        Some(keys)
    }

    fn lies_in_wait(&self) -> bool {
        true
    }

    /// A watch may always lag, so even one that lags for good is no excuse.
    fn harm(&self) -> Harm {
        Harm::Passing
    }

    fn hindrance(&self) -> Option<Hindrance> {
        Some(Hindrance::of_lag(self.by.0))
    }

    fn needs_operator(&self) -> bool {
        true
    }

    fn lasts(&self) -> Option<Span> {
        self.lasts
    }

    async fn inject<'a>(&self, stage: &'a Stage) -> Result<Injected<'a>> {
        let rule = stage.operator.tampering.lag(self.kind, Lag { by: self.by.0, merges: self.merge });
        let description =
            format!("delay {}watches of {} by {}", if self.merge { "and merge " } else { "" }, self.kind, self.by);
        Ok(tampering(stage, self.lasts, rule, description, "an event was held back"))
    }
}
