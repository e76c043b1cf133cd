//! The actions that only MySQL has, one to a file. It shares `backup` with MariaDB.

mod backup;
mod exhaust_quota;
mod kill_container;
mod lag_replication;

use std::sync::Arc;

use serde::de::DeserializeOwned;

use crate::{faults::Fault, systems::ActionType};

pub const ALL: &[ActionType] = &[
    ActionType { key: "backup", read: read::<backup::Backup>, draw: |_| None },
    ActionType {
        key: "lagReplication",
        read: read::<lag_replication::LagReplication>,
        draw: lag_replication::LagReplication::draw,
    },
    ActionType { key: "exhaustQuota", read: read::<exhaust_quota::ExhaustQuota>, draw: |_| None },
    ActionType { key: "killContainer", read: read::<kill_container::KillContainer>, draw: |_| None },
];

fn read<F: Fault + DeserializeOwned + 'static>(keys: serde_json::Value) -> serde_json::Result<Arc<dyn Fault>> {
    Ok(Arc::new(F::deserialize(keys)?))
}
