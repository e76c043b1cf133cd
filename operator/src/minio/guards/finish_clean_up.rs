//! With the Deployment gone no migration runs again, so nothing else would delete the old claim.

use crate::minio::{
    objects::Routing,
    repair::{Remains, Repair, RepairGuard},
};

pub struct FinishCleanUp;

impl RepairGuard for FinishCleanUp {
    fn repair(&self, remains: Remains) -> Option<Repair> {
        (remains.claim && !remains.deployment && remains.routing == Some(Routing::New))
            .then_some(Repair::DeleteOldClaim)
    }
}
