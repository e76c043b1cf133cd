//! `lagReplication`: asynchronous replicas fall behind their primary, and stay ready.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use shakedown_sim::mysql::{Lag, LagStage};

use crate::{
    chaos::Dice,
    faults::{Fault, Injected, Result, if_lasting, see},
    history::Harm,
    runner::Stage,
    scenario::{Invalid, Scope, Span},
    systems::{
        SystemName,
        mysql::{Config, Installation, TYPE, config::Replication},
    },
};

/// MySQL's asynchronous replicas fall behind their primary.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with system, by, stage and for")]
pub struct LagReplication {
    system: SystemName,
    /// How far.
    by: Span,
    /// What they are late to do with each transaction. The default is receive.
    #[serde(default)]
    stage: LateStage,
    /// How long it lasts. Without this it stays.
    #[serde(rename = "for")]
    lasts: Option<Span>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum LateStage {
    #[default]
    Receive,
    Apply,
}

#[async_trait]
impl Fault for LagReplication {
    fn validate(&self, scope: &Scope<'_>) -> std::result::Result<(), Invalid> {
        if scope.system_of::<Config>(&self.system, TYPE.name)?.replication != Replication::Async {
            return Err(Invalid::Action(format!("{} needs replication: async", self.system)));
        }
        self.by.require_length("by")
    }

    fn draw(dice: &mut Dice<'_>) -> Option<Value> {
        let (system, stage) = (dice.system_of::<Config>()?.0.as_str(), dice.one_of(["receive", "apply"]));
        Some(json!({"system": system, "by": dice.length(), "stage": stage, "for": dice.length()}))
    }

    fn lies_in_wait(&self) -> bool {
        true
    }

    fn harm(&self) -> Harm {
        if_lasting(self.lasts, Harm::Blocking)
    }

    fn lasts(&self) -> Option<Span> {
        self.lasts
    }

    async fn inject<'a>(&self, stage: &'a Stage) -> Result<Injected<'a>> {
        let (servers, system) = (&*stage.system::<Installation>(&self.system)?.servers, &self.system);
        let late = match self.stage {
            LateStage::Receive => LagStage::Receive,
            LateStage::Apply => LagStage::Apply,
        };
        let lag = Lag { stage: late, by: self.by.0 };
        servers.set_lag(lag, true);
        let confirmation = see("a replica is behind".into(), || servers.is_lagging());
        Ok(Injected::new(format!("hold the replicas of {system} back by {}", self.by), confirmation).healed_by(
            async move {
                servers.set_lag(lag, false);
                Ok(())
            },
        ))
    }
}
