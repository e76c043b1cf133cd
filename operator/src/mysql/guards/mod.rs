//! The routine's guards, one to a file. Within each list they are consulted in order.

mod all_members_present;
mod live_reads;
mod members_in_step;
mod none_leaving;
mod pace_rollout;
mod replace_failed_pod;
mod retry_soon;
mod semi_sync;
mod switchover;

use super::{pass::PassGuard, update::UpdateGuard};
use crate::{GuardName, Policy};

/// `live-reads` comes last, so that it sees how long all the other questions took.
const UPDATE: &[(GuardName, &dyn UpdateGuard)] = &[
    (GuardName("replace-failed-pod"), &replace_failed_pod::ReplaceFailedPod),
    (GuardName("all-members-present"), &all_members_present::AllMembersPresent),
    (GuardName("none-leaving"), &none_leaving::NoneLeaving),
    (GuardName("members-in-step"), &members_in_step::MembersInStep),
    (GuardName("switchover"), &switchover::Switchover),
    (GuardName("live-reads"), &live_reads::LiveReads),
];

const PASS: &[(GuardName, &dyn PassGuard)] = &[
    (GuardName("semi-sync"), &semi_sync::SemiSync),
    (GuardName("retry-soon"), &retry_soon::RetrySoon),
    (GuardName("pace-rollout"), &pace_rollout::PaceRollout),
];

/// The guards that a policy leaves on.
pub struct Guards {
    pub update: Vec<(GuardName, &'static dyn UpdateGuard)>,
    pub pass: Vec<(GuardName, &'static dyn PassGuard)>,
}

impl Guards {
    pub fn of(policy: &Policy) -> Self {
        Self { update: policy.select(UPDATE), pass: policy.select(PASS) }
    }
}

pub fn names() -> impl Iterator<Item = GuardName> {
    UPDATE.iter().map(|guard| guard.0).chain(PASS.iter().map(|guard| guard.0))
}
