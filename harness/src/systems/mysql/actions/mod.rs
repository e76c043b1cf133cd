//! The actions that only MySQL has, one to a file. It shares `backup` with MariaDB.

mod backup;
mod exhaust_quota;
mod kill_container;
mod lag_replication;

use crate::systems::ActionType;

pub const ALL: &[ActionType] = &[
    ActionType::of::<backup::Backup>("backup"),
    ActionType::of::<lag_replication::LagReplication>("lagReplication"),
    ActionType::of::<exhaust_quota::ExhaustQuota>("exhaustQuota"),
    ActionType::of::<kill_container::KillContainer>("killContainer"),
];
