//! `slowControlPlane`: the scheduler and Kubernetes' own controllers react late.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Fault, Injected, Result, if_lasting, see_strike, until};
use crate::{
    chaos::Dice,
    history::Harm,
    runner::{Hindrance, Stage},
    scenario::{Invalid, Scope, Span},
};

/// The scheduler and Kubernetes' own controllers react late.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with by and for")]
pub struct SlowControlPlane {
    /// Up to how late.
    by: Span,
    /// How long it lasts. Without this it stays.
    #[serde(rename = "for")]
    lasts: Option<Span>,
}

#[async_trait]
impl Fault for SlowControlPlane {
    fn validate(&self, _: &Scope<'_>) -> std::result::Result<(), Invalid> {
        self.by.require_length("by")
    }

    fn draw(dice: &mut Dice<'_>) -> Option<Value> {
        Some(json!({"by": dice.one_of(["1s", "3s", "10s", "30s"]), "for": dice.length()}))
    }

    fn lies_in_wait(&self) -> bool {
        true
    }

    fn harm(&self) -> Harm {
        if_lasting(self.lasts, Harm::Blocking)
    }

    fn hindrance(&self) -> Option<Hindrance> {
        Some(Hindrance::Delayed)
    }

    fn lasts(&self) -> Option<Span> {
        self.lasts
    }

    async fn inject<'a>(&self, stage: &'a Stage) -> Result<Injected<'a>> {
        let (backend, by) = (&*stage.backend, self.by.0);
        backend.set_control_delay(stage.in_force(|faults| {
            faults.slowed.take(by);
            faults.slowed.greatest().unwrap_or_default()
        }));
        let before = backend.control_delays();
        let struck = until(move || backend.control_delays() > before);
        let confirmation = see_strike(stage, self.lasts, "a controller was held up", struck);
        Ok(Injected::new(format!("slow the control plane by up to {}", self.by), confirmation).healed_by(async move {
            backend.set_control_delay(stage.in_force(|faults| {
                faults.slowed.release(&by);
                faults.slowed.greatest().unwrap_or_default()
            }));
            Ok(())
        }))
    }
}
