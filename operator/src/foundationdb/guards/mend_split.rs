//! Processes that are split between versions may leave the database unavailable, and upstream does
//! nothing without a report. The coordinators still tell their protocols, and tell every operator the
//! same, so all can recreate the pods that are not on the majority's version.

use shakedown_ports::foundationdb::Version;

use super::Guard;
use crate::foundationdb::{report::Report, settings::Versions};

pub struct MendSplit;

impl Guard for MendSplit {
    fn rallying_version(&self, versions: Versions, report: &Report) -> Option<Version> {
        let Versions { running, desired } = versions;
        let all = report.coordinators();
        let speaking = |version: Version| {
            all.iter().filter(|it| it.reachable && it.protocol.starts_with(&version.protocol_prefix())).count()
        };
        let is_majority = |count: usize| count > all.len() / 2;
        // With no majority the database may already have run on the newer version, and cannot go back.
        let can_go_forward = speaking(desired) > 0 && is_majority(all.iter().filter(|it| it.reachable).count());
        if is_majority(speaking(running)) { Some(running) } else { can_go_forward.then_some(desired) }
    }
}
