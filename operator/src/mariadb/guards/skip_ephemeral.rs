//! Ephemeral storage has no claims, so there is nothing to resize and nothing wrong.

use super::Guard;
use crate::mariadb::storage::{Plan, Snapshot};

pub struct SkipEphemeral;

impl Guard for SkipEphemeral {
    fn amend(&self, snapshot: &Snapshot, plan: Plan) -> Plan {
        if snapshot.ephemeral { Plan::Rest } else { plan }
    }
}
