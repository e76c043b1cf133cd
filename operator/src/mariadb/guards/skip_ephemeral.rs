//! Ephemeral storage has no claims, so there is nothing to resize and nothing wrong.

use super::Guard;
use crate::mariadb::storage::{Plan, Snapshot};

pub struct SkipEphemeral;

impl Guard for SkipEphemeral {
    fn replan(&self, snapshot: &Snapshot) -> Option<Plan> {
        snapshot.ephemeral.then_some(Plan::Rest)
    }
}
