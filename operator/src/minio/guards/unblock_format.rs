//! A new set formats only when every server answers, and an unhealthy store is never rebalanced. A server whose
//! volume ties it to a lost or cordoned node would stall the migration for ever, so it starts afresh elsewhere.

use crate::minio::repair::{Remains, Repair, RepairGuard};

pub struct UnblockFormat;

impl RepairGuard for UnblockFormat {
    fn repair(&self, remains: Remains) -> Option<Repair> {
        remains.format_blocked.then_some(Repair::MoveBlocker)
    }
}
