//! The actions that only FoundationDB has.

mod defects;
mod handicaps;
mod hold_lock;

use super::{TYPE, config::Config};
use crate::{
    scenario::{Invalid, Scope},
    systems::{ActionType, SystemName},
};

pub const ALL: &[ActionType] = &[
    defects::LOSE_KILLS,
    defects::STRAY_ARGUMENT,
    handicaps::SKEW_CLOCK,
    handicaps::DELAY_REPORTS,
    ActionType::of::<hold_lock::HoldLock>("holdLock"),
];

fn config_of<'a>(scope: &'a Scope<'_>, system: &SystemName) -> Result<&'a Config, Invalid> {
    scope.system_of(system, TYPE.name)
}
