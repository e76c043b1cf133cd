//! `holdLock`: an operator from elsewhere takes the database's lock, as soon as it is free.

use std::time::Duration;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use shakedown_ports::{
    foundationdb::{FoundationDb, Transaction},
    network::Caller,
};

use super::{Config, config_of};
use crate::{
    chaos::Dice,
    faults::{Fault, Injected, Result, see},
    history::Harm,
    runner::Stage,
    scenario::{Invalid, Scope, Span},
    systems::{
        SystemName,
        foundationdb::{Installation, LOCK_KEY, OUTSIDER},
    },
};

/// An operator from elsewhere takes FoundationDB's lock, once it is free.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with system and for")]
pub struct HoldLock {
    system: SystemName,
    /// How long it keeps the lock.
    #[serde(rename = "for")]
    lasts: Span,
}

async fn swap(database: &dyn FoundationDb, old: Option<String>, new: Option<String>) -> bool {
    database
        .commit(&Transaction { expects: vec![(LOCK_KEY.into(), old)], writes: vec![(LOCK_KEY.into(), new)] })
        .await
        .is_ok()
}

#[async_trait]
impl Fault for HoldLock {
    fn validate(&self, scope: &Scope<'_>) -> std::result::Result<(), Invalid> {
        let has_locks = config_of(scope, &self.system)?.operators > 1;
        if has_locks { Ok(()) } else { Err(Invalid::Action("there are no locks with one operator".into())) }
    }

    fn draw(dice: &mut Dice<'_>) -> Option<Value> {
        Some(json!({"system": dice.system_of::<Config>()?.0.as_str(), "for": dice.length()}))
    }

    fn lies_in_wait(&self) -> bool {
        true
    }

    fn harm(&self) -> Harm {
        Harm::Passing
    }

    fn lasts(&self) -> Option<Span> {
        Some(self.lasts)
    }

    async fn inject<'a>(&self, stage: &'a Stage) -> Result<Injected<'a>> {
        let system = stage.system::<Installation>(&self.system)?;
        // The lease outlasts the fault a little, and frees the lock if the release cannot get through.
        let (start, end) = (stage.backend.clock().now(), self.lasts.0 + Duration::from_secs(1));
        let record =
            json!({"owner": OUTSIDER, "start": start.as_second(), "end": (start + end).as_second()}).to_string();
        let held = record.clone();
        let take = move || {
            let record = record.clone();
            async move { Ok(swap(&*system.database(Caller::Client), None, Some(record)).await) }
        };
        Ok(Injected::new("take the lock from elsewhere".into(), see("the lock is taken".into(), take)).healed_by(
            async move {
                swap(&*system.database(Caller::Client), Some(held), None).await;
                Ok(())
            },
        ))
    }
}
