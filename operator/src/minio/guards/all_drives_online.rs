//! The maintenance check is content with a bare write quorum. No working drive is taken while
//! another is down, or is about to be.

use crate::kubernetes::name_of;
use crate::minio::rebalance::{Cause, RebalanceGuard, Replacement, Stop, Survey};

pub struct AllDrivesOnline;

impl RebalanceGuard for AllDrivesOnline {
    fn vet<'a>(&self, survey: &Survey<'a>, replacement: Replacement<'a>) -> Result<(), Stop> {
        if replacement.cause == Cause::Unschedulable {
            return Ok(());
        }
        if let Some(pod) = survey.first_not_serving() {
            return Err(Stop::Veto(format!("{} is not ready", name_of(pod))));
        }
        if survey.snapshot.pods.len() < survey.snapshot.replicas {
            return Err(Stop::Veto("a pod is missing".into()));
        }
        let offline = survey.other_offline(replacement.pod)?;
        offline.map_or(Ok(()), |slot| Err(Stop::Veto(format!("drive {slot} is offline"))))
    }
}
