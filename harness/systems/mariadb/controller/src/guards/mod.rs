//! The controller's guards, one to a file. They are consulted in order.

mod ignore_unused_claims;
mod keep_needed_members;
mod recover_during_resize;
mod resume_resize;
mod run_later_phases;
mod skip_ephemeral;
mod steady_retry;
mod verify_capacity;

use std::time::Duration;

use shakedown_ports::{GuardName, Policy};

use crate::{
    phase::Phase,
    resize::{Plan, Snapshot, Wait},
};

pub const ALL: &[(GuardName, &dyn Guard)] = &[
    (GuardName("skip-ephemeral", "Finds nothing to resize in ephemeral storage"), &skip_ephemeral::SkipEphemeral),
    (
        GuardName("resume-resize", "Plans the steps that are still owed from the PVCs and the StatefulSet"),
        &resume_resize::ResumeResize,
    ),
    (
        GuardName("ignore-unused-claims", "Does not wait for a PVC that a scale-down left unmounted"),
        &ignore_unused_claims::IgnoreUnusedClaims,
    ),
    (
        GuardName(
            "verify-capacity",
            "Marks a resize as done only when the PVCs have the capacity and the StatefulSet is the new one",
        ),
        &verify_capacity::VerifyCapacity,
    ),
    (
        GuardName("run-later-phases", "Goes on with the reconcile when Storage fails or waits"),
        &run_later_phases::RunLaterPhases,
    ),
    (
        GuardName("recover-during-resize", "Declares an outage during a resize too"),
        &recover_during_resize::RecoverDuringResize,
    ),
    (
        GuardName(
            "keep-needed-members",
            "Retires members only down to the first that serves, and none during an outage",
        ),
        &keep_needed_members::KeepNeededMembers,
    ),
    (GuardName("steady-retry", "Retries a failed reconcile after 5 s"), &steady_retry::SteadyRetry),
];

/// Each count runs from ordinal 0 to the last member that it applies to.
#[derive(Clone, Copy, Debug)]
pub struct MemberCounts {
    pub wanted: u16,
    /// They have pods that are not terminating.
    pub running: u16,
    pub with_pvcs: u16,
    /// The lowest ordinal among those that run and serve.
    pub first_synced: Option<u16>,
    /// There is an outage, and the wanted members all answer, but have no data or cannot rule out later writes.
    pub awaits_retired: bool,
}

/// Each default leaves the controller as it is upstream.
pub trait Guard: Sync {
    /// A plan to follow in place of the one so far.
    fn replan(&self, _: &Snapshot) -> Option<Plan> {
        None
    }

    /// Takes out what a resize need not wait for.
    fn narrow(&self, _: &mut Snapshot) {}

    fn veto_done(&self, _: &Snapshot) -> Option<Wait> {
        None
    }

    /// Whether the reconcile goes on although this phase has failed or asked to be repeated.
    fn goes_on_after(&self, _: Phase) -> bool {
        false
    }

    fn minds_health_during_resize(&self) -> bool {
        false
    }

    /// How to choose the number of members during and after a scale-down, in place of taking the resource's.
    fn sizing(&self) -> Option<fn(&MemberCounts) -> u16> {
        None
    }

    /// The wait after a failed reconcile, in place of one that doubles.
    fn retry_delay(&self) -> Option<Duration> {
        None
    }
}

/// The guards that a policy leaves on.
pub struct Guards(Vec<(GuardName, &'static dyn Guard)>);

impl Guards {
    pub fn of(policy: &Policy) -> Self {
        Self(policy.select(ALL))
    }

    pub fn iter(&self) -> impl Iterator<Item = (GuardName, &'static dyn Guard)> {
        self.0.iter().copied()
    }

    /// The first answer that a guard gives, which the controller is to act on.
    pub fn first<T>(&self, ask: impl Fn(&dyn Guard) -> Option<T>) -> Option<T> {
        self.iter().find_map(|(name, guard)| ask(guard).inspect(|_| name.acted()))
    }

    pub fn any(&self, ask: impl Fn(&dyn Guard) -> bool) -> bool {
        self.first(|guard| ask(guard).then_some(())).is_some()
    }
}
