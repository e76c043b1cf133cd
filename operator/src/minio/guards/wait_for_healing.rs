//! A healing drive counts as online however empty it is, and some releases' maintenance check
//! ignores it. So MinIO is asked directly.

use shakedown_ports::minio::DriveState;

use crate::minio::rebalance::{Cause, RebalanceGuard, Replacement, Snapshot, Stop};

pub struct WaitForHealing;

impl RebalanceGuard for WaitForHealing {
    fn vet(&self, snapshot: &Snapshot, replacement: Replacement<'_>) -> Result<(), Stop> {
        if replacement.cause == Cause::Unschedulable {
            return Ok(());
        }
        let healing = snapshot.other_drive(replacement.pod, DriveState::Healing)?;
        healing.map_or(Ok(()), |slot| Err(Stop::Veto(format!("drive {slot} is healing"))))
    }
}
