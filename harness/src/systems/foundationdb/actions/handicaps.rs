//! `skewClock`: one operator's clock is wrong. `delayReports`: its status reports arrive late.

use std::sync::Arc;

use async_trait::async_trait;
use k8s_openapi::jiff::SignedDuration;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Config, config_of};
use crate::{
    chaos::Dice,
    faults::{Fault, Injected, Result, if_lasting},
    history::Harm,
    runner::Stage,
    scenario::{Invalid, Mistake, Scope, Span, read, schema::described},
    systems::{
        ActionType, SystemName,
        foundationdb::{Installation, operator_name, port::Handicap},
    },
};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with system, operator, by and for")]
struct Keys {
    system: SystemName,
    /// Which operator, counted from 1. The default is the first.
    operator: Option<u8>,
    /// By how much.
    by: Span,
    /// How long it lasts. Without this it stays.
    #[serde(rename = "for")]
    lasts: Option<Span>,
}

#[derive(Debug)]
struct Impose(Handicap, Keys);

pub const SKEW_CLOCK: ActionType = ActionType {
    key: "skewClock",
    read: skew_clock,
    schema: |generator| {
        let mut schema =
            described::<Keys>(generator, "The clock of one of FoundationDB's operators is wrong.").to_value();
        schema["properties"]["behind"] = described::<bool>(generator, "It is slow, and not fast.").into();
        schema.try_into().unwrap_or_default()
    },
    draw: draw_skew,
};

pub const DELAY_REPORTS: ActionType = ActionType {
    key: "delayReports",
    read: |keys| read(keys).map(|keys: Keys| Arc::new(Impose(Handicap::LateReports(keys.by.0), keys)) as _),
    schema: |generator| described::<Keys>(generator, "One of FoundationDB's operators gets its status reports late."),
    draw,
};

fn skew_clock(keys: &Value) -> std::result::Result<Arc<dyn Fault>, Mistake> {
    let mut keys = keys.clone();
    let behind = keys.as_object_mut().and_then(|keys| keys.remove("behind"));
    let behind = behind.as_ref().map_or(Ok(false), read).map_err(|mistake| mistake.within("behind"))?;
    let keys: Keys = read(&keys)?;
    let by = SignedDuration::try_from(keys.by.0).map_err(|error| Mistake::at("by", error))?;
    Ok(Arc::new(Impose(Handicap::Skew(if behind { -by } else { by }), keys)))
}

fn draw(dice: &mut Dice<'_>) -> Option<Value> {
    let (system, config) = dice.system_of::<Config>()?;
    let operator = dice.up_to(config.operators.into());
    Some(json!({"system": system.as_str(), "operator": operator, "by": dice.length(), "for": dice.length()}))
}

fn draw_skew(dice: &mut Dice<'_>) -> Option<Value> {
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
        self.1.by.require_length("by")?;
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
