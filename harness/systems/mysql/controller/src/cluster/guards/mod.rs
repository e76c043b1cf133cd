//! The controller's guards, one to a file. Within each list they are consulted in order.

mod all_members_present;
mod live_reads;
mod members_in_step;
mod none_leaving;
mod pace_rollout;
mod replace_failed_pod;
mod retry_soon;
mod semi_sync;
mod switchover;

use shakedown_ports::{GuardName, Policy};

use super::{reconcile::ReconcileGuard, update::UpdateGuard};

/// `live-reads` comes last, so that it sees how long all the other questions took.
const UPDATE: &[(GuardName, &dyn UpdateGuard)] = &[
    (
        GuardName(
            "replace-failed-pod",
            "Restarts an outdated pod whose server is down and that has been unready for a minute",
        ),
        &replace_failed_pod::ReplaceFailedPod,
    ),
    (
        GuardName("all-members-present", "Takes no member while a pod is missing"),
        &all_members_present::AllMembersPresent,
    ),
    (GuardName("none-leaving", "Takes no member while a pod is terminating"), &none_leaving::NoneLeaving),
    (
        GuardName("members-in-step", "Asks every server, and takes none unless all are online and follow one primary"),
        &members_in_step::MembersInStep,
    ),
    (
        GuardName("switchover", "Has the primary hand over to the member that is furthest ahead"),
        &switchover::Switchover,
    ),
    (
        GuardName(
            "live-reads",
            "Plans again from the API server's own objects, acts within 4 s of reading them, and deletes by uid",
        ),
        &live_reads::LiveReads,
    ),
];

const RECONCILE: &[(GuardName, &dyn ReconcileGuard)] = &[
    (
        GuardName("semi-sync", "Has an asynchronous primary acknowledge only what a majority of the servers holds"),
        &semi_sync::SemiSync,
    ),
    (GuardName("retry-soon", "Retries a failed reconcile after 5 s"), &retry_soon::RetrySoon),
    (
        GuardName(
            "pace-rollout",
            "Carries out a RollingUpdate as an ordered update, so that the other guards apply to it",
        ),
        &pace_rollout::PaceRollout,
    ),
];

/// The guards that a policy leaves on.
pub struct Guards {
    pub update: Vec<(GuardName, &'static dyn UpdateGuard)>,
    pub reconcile: Vec<(GuardName, &'static dyn ReconcileGuard)>,
}

impl Guards {
    pub fn of(policy: &Policy) -> Self {
        Self { update: policy.select(UPDATE), reconcile: policy.select(RECONCILE) }
    }
}

pub fn names() -> impl Iterator<Item = GuardName> {
    UPDATE.iter().map(|guard| guard.0).chain(RECONCILE.iter().map(|guard| guard.0))
}
