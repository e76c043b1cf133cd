//! A migration that stopped before its cut-over may never resume, so clients get the old store back.

use crate::minio::{
    objects::Routing,
    repair::{Remains, Repair, RepairGuard},
};

pub struct RestoreService;

impl RepairGuard for RestoreService {
    fn repair(&self, remains: Remains) -> Option<Repair> {
        (remains.deployment && remains.routing == Some(Routing::Nowhere)).then_some(Repair::RouteToOld)
    }
}
