//! Processes that are split between versions may leave the database unavailable, and upstream does
//! nothing without a report. The coordinators still tell their protocols, and tell every operator the
//! same, so all can recreate the pods that are not on the majority's version.

use shakedown_ports::foundationdb::Version;

use super::Guard;
use crate::foundationdb::report::Report;

pub struct MendSplit;

impl Guard for MendSplit {
    fn rallying_version(&self, known: &[Version], report: &Report) -> Option<Version> {
        let all = report.coordinators();
        let speaking = |version: &Version| {
            let protocol = version.protocol_prefix();
            all.iter().filter(|it| it.reachable && it.protocol.starts_with(&protocol)).count()
        };
        let is_majority = |count: usize| count > all.len() / 2;
        // With no majority the database may already have run on the newest version, and cannot go back.
        let newest = || {
            let newest = known.iter().filter(|it| speaking(it) > 0).max()?;
            let is_quorate = is_majority(all.iter().filter(|it| it.reachable).count());
            known.iter().find(|it| is_quorate && it.is_compatible(*newest))
        };
        known.iter().find(|it| is_majority(speaking(it))).or_else(newest).copied()
    }
}
