//! The actions that only MySQL has, one to a file. It shares `backup` with MariaDB.

mod backup;
mod exhaust_quota;
mod kill_container;
mod lag_replication;

use std::sync::Arc;

use serde::de::DeserializeOwned;

use crate::{faults::Fault, systems::ActionType};

pub const ALL: &[ActionType] = &[
    action::<backup::Backup>("backup"),
    action::<lag_replication::LagReplication>("lagReplication"),
    action::<exhaust_quota::ExhaustQuota>("exhaustQuota"),
    action::<kill_container::KillContainer>("killContainer"),
];

const fn action<F: Fault + DeserializeOwned + 'static>(key: &'static str) -> ActionType {
    ActionType { key, read: |keys| Ok(Arc::new(F::deserialize(keys)?)), draw: F::draw }
}
