//! The routines, each with its guards and its planners' outcomes.

use crate::{GuardName, Outcome, foundationdb, mariadb, minio, mysql, role_labels};

/// What is known of a routine without running it.
pub struct RoutineInfo {
    /// The name of its page in the manual.
    pub name: &'static str,
    /// In the order in which they are consulted.
    pub guards: Vec<GuardName>,
    /// Everything that its planners can conclude.
    pub outcomes: &'static [Outcome],
}

/// Every routine.
pub fn routines() -> [RoutineInfo; 5] {
    let info = |name, guards, outcomes| RoutineInfo { name, guards, outcomes };
    [
        info("minio", minio::guard_names().collect(), minio::outcomes::ALL),
        info("mysql", mysql::guard_names().collect(), mysql::outcomes::ALL),
        info("role-labels", role_labels::guard_names().collect(), role_labels::outcomes::ALL),
        info("mariadb", mariadb::guard_names().collect(), mariadb::outcomes::ALL),
        info("foundationdb", foundationdb::guard_names().collect(), foundationdb::outcomes::ALL),
    ]
}
