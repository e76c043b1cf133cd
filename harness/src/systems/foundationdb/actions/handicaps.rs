//! `skewClock`: one operator's clock is wrong. `delayReports`: its status reports arrive late.

use std::sync::Arc;

use async_trait::async_trait;
use k8s_openapi::jiff::SignedDuration;
use serde::{Deserialize, de::Error as _};
use serde_json::{Value, json};

use super::{Config, config_of};
use crate::{
    chaos::Dice,
    faults::{Fault, Injected, Result, if_lasting},
    history::Harm,
    runner::Stage,
    scenario::{Invalid, Scope, Span},
    systems::{
        SystemName,
        foundationdb::{Installation, operator_name, port::Handicap},
    },
};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map with system, operator, by and for")]
struct Keys {
    system: SystemName,
    operator: Option<u8>,
    by: Span,
    #[serde(rename = "for")]
    lasts: Option<Span>,
}

#[derive(Debug)]
struct Impose(Handicap, Keys);

pub fn skew_clock(mut keys: Value) -> serde_json::Result<Arc<dyn Fault>> {
    let behind = keys.as_object_mut().and_then(|keys| keys.remove("behind")).map_or(Ok(false), bool::deserialize)?;
    let keys = Keys::deserialize(keys)?;
    let by = SignedDuration::try_from(keys.by.0).map_err(serde_json::Error::custom)?;
    Ok(Arc::new(Impose(Handicap::Skew(if behind { -by } else { by }), keys)))
}

pub fn delay_reports(keys: Value) -> serde_json::Result<Arc<dyn Fault>> {
    let keys = Keys::deserialize(keys)?;
    Ok(Arc::new(Impose(Handicap::LateReports(keys.by.0), keys)))
}

pub fn draw(dice: &mut Dice<'_>) -> Option<Value> {
    let (system, config) = dice.system_of::<Config>()?;
    let operator = dice.up_to(config.operators.into());
    Some(json!({"system": system.as_str(), "operator": operator, "by": dice.length(), "for": dice.length()}))
}

pub fn draw_skew(dice: &mut Dice<'_>) -> Option<Value> {
    let mut keys = draw(dice)?;
    keys["behind"] = dice.chance(0.5).into();
    Some(keys)
}

impl Impose {
    fn operator(&self) -> u8 {
        self.1.operator.unwrap_or(1)
    }
}

#[async_trait]
impl Fault for Impose {
    fn validate(&self, scope: &Scope<'_>) -> std::result::Result<(), Invalid> {
        if self.1.by.0.is_zero() {
            return Err(Invalid::Action("by: it must be longer than 0s".into()));
        }
        config_of(scope, &self.1.system)?.vet_operator(self.operator())
    }

    fn lies_in_wait(&self) -> bool {
        true
    }

    /// A clock may always be wrong, so one that stays wrong is no excuse.
    fn harm(&self) -> Harm {
        match self.0 {
            Handicap::Skew(_) => Harm::Passing,
            Handicap::LateReports(_) => if_lasting(self.1.lasts, Harm::Blocking),
        }
    }

    fn lasts(&self) -> Option<Span> {
        self.1.lasts
    }

    async fn inject<'a>(&self, stage: &'a Stage) -> Result<Injected<'a>> {
        let (handicaps, operator, handicap) =
            (&stage.system::<Installation>(&self.1.system)?.handicaps, self.operator(), self.0);
        handicaps.impose(operator, handicap);
        let (name, by) = (operator_name(operator), self.1.by);
        let description = match handicap {
            Handicap::Skew(skew) if skew.is_negative() => format!("set the clock of {name} back by {by}"),
            Handicap::Skew(_) => format!("set the clock of {name} forward by {by}"),
            Handicap::LateReports(_) => format!("delay the status reports of {name} by {by}"),
        };
        Ok(Injected::new(description, async { Ok("it applies from the operator's next call".into()) }).healed_by(
            async move {
                handicaps.lift(operator, handicap);
                Ok(())
            },
        ))
    }
}
