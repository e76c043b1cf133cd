//! `change`: a user gives systems new values for some of their keys.

use std::collections::BTreeMap;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Fault, Injected, Result, accepted};
use crate::{
    history::Harm,
    runner::Stage,
    scenario::{Invalid, Scope},
    systems::SystemName,
};

#[derive(Debug, Deserialize)]
#[serde(transparent)]
pub struct Change(BTreeMap<SystemName, Map<String, Value>>);

#[async_trait]
impl Fault for Change {
    fn validate(&self, scope: &Scope<'_>) -> std::result::Result<(), Invalid> {
        if self.0.is_empty() || self.0.values().any(Map::is_empty) {
            return Err(Invalid::Action(
                "change: it needs a system and a key, as in {mysql: {revision: second}}".into(),
            ));
        }
        self.0.iter().try_for_each(|(name, keys)| scope.system(name)?.validate_change(keys))
    }

    fn harm(&self) -> Harm {
        Harm::None
    }

    async fn inject<'a>(&self, stage: &'a Stage) -> Result<Injected<'a>> {
        let mut changes = Vec::new();
        for (name, system) in &stage.systems {
            let Some(keys) = self.0.get(name) else { continue };
            system.change(keys).await?;
            changes.extend(keys.iter().map(|(key, value)| format!("{key} of {name} to {value}")));
        }
        Ok(accepted(format!("change {}", changes.join(", "))))
    }
}
