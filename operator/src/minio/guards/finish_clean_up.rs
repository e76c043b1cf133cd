//! No migration runs once the Deployment has gone, or on too few nodes. After the cut-over, nothing else
//! would then delete what is left of the single server.

use crate::minio::{
    objects::Routing,
    repair::{Remains, Repair, RepairGuard},
};

pub struct FinishCleanUp;

impl RepairGuard for FinishCleanUp {
    fn repair(&self, remains: Remains) -> Option<Repair> {
        match remains {
            Remains { routing: Some(Routing::New), deployment: true, .. } => Some(Repair::DeleteDeployment),
            Remains { routing: Some(Routing::New), claim: true, .. } => Some(Repair::DeleteOldClaim),
            _ => None,
        }
    }
}
