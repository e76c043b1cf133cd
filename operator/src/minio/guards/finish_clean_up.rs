//! No migration runs once the Deployment has gone, or on too few nodes. After the cut-over, nothing else
//! would then delete what is left of the single server. While the new store is unwell, that may be the last copy.

use crate::minio::repair::{Remains, Repair, RepairGuard};

pub struct FinishCleanUp;

impl RepairGuard for FinishCleanUp {
    fn repair(&self, remains: Remains) -> Option<Repair> {
        match remains {
            Remains { healthy: true, deployment: true, .. } => Some(Repair::DeleteDeployment),
            Remains { healthy: true, claim: true, .. } => Some(Repair::DeleteOldClaim),
            _ => None,
        }
    }
}
