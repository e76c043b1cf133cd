//! The maintenance check is content with a bare write quorum. No working drive is taken while
//! another is down, or is about to be.

use shakedown_ports::minio::DriveState;

use crate::kubernetes::name_of;
use crate::minio::{
    objects::is_serving,
    rebalance::{Cause, RebalanceGuard, Replacement, Snapshot, Stop},
};

pub struct AllDrivesOnline;

impl RebalanceGuard for AllDrivesOnline {
    fn vet(&self, snapshot: &Snapshot, replacement: Replacement<'_>) -> Result<(), Stop> {
        if replacement.cause == Cause::Unschedulable {
            return Ok(());
        }
        if let Some(pod) = snapshot.pods.iter().find(|pod| !is_serving(pod)) {
            return Err(Stop::Veto(format!("{} is not ready", name_of(pod))));
        }
        if snapshot.pods.len() < snapshot.replicas {
            return Err(Stop::Veto("a pod is missing".into()));
        }
        let offline = snapshot.other_drive(replacement.pod, DriveState::Offline)?;
        offline.map_or(Ok(()), |slot| Err(Stop::Veto(format!("drive {slot} is offline"))))
    }
}
