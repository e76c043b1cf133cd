//! The actions that only FoundationDB has.

mod defects;
mod handicaps;
mod hold_lock;

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{TYPE, config::Config};
use crate::{
    faults::Fault,
    scenario::{Invalid, Scope},
    systems::{ActionType, SystemName},
};

pub const ALL: &[ActionType] = &[
    ActionType { key: "loseKills", read: defects::lose_kills, draw: defects::draw },
    ActionType { key: "strayArgument", read: defects::stray_argument, draw: defects::draw },
    ActionType { key: "skewClock", read: handicaps::skew_clock, draw: handicaps::draw_skew },
    ActionType { key: "delayReports", read: handicaps::delay_reports, draw: handicaps::draw },
    ActionType { key: "holdLock", read: read::<hold_lock::HoldLock>, draw: hold_lock::HoldLock::draw },
];

fn read<F: Fault + DeserializeOwned + 'static>(keys: Value) -> serde_json::Result<Arc<dyn Fault>> {
    Ok(Arc::new(F::deserialize(keys)?))
}

fn config_of<'a>(scope: &'a Scope<'_>, system: &SystemName) -> Result<&'a Config, Invalid> {
    scope.system_of(system, TYPE.name)
}
