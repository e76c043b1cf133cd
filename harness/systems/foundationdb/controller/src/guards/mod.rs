//! The controller's guards, one to a file. They are consulted in order.

mod await_leaving;
mod careful_ignore;
mod fault_tolerance;
mod fresh_report;
mod honour_lock;
mod ignore_testers;
mod keep_watch;
mod kill_once;
mod mend_split;
mod process_uptime;
mod timed_lease;
mod withdraw_registration;

use std::time::Duration;

use shakedown_ports::{GuardName, Policy};

use crate::{
    port::{ProcessAddress, Version},
    report::Report,
    resource::Group,
    settings::Versions,
    snapshot::Snapshot,
};

const GUARDS: &[(GuardName, &dyn Guard)] = &[
    (GuardName("honour-lock", "Kills nothing if the lock is refused"), &honour_lock::HonourLock),
    (
        GuardName(
            "timed-lease",
            "Takes another's lock only after seeing its record unchanged for the lease's whole length",
        ),
        &timed_lease::TimedLease,
    ),
    (
        GuardName(
            "fresh-report",
            "Plans again on a report fetched after the lock, and drops the plan if 2 s have passed",
        ),
        &fresh_report::FreshReport,
    ),
    (
        GuardName("full-fault-tolerance", "Bounces only with every coordinator and every copy in service"),
        &fault_tolerance::FullFaultTolerance,
    ),
    (
        GuardName("process-uptime", "Needs each target itself to have been up for the minimum"),
        &process_uptime::ProcessUptime,
    ),
    (GuardName("kill-once", "Sends one round of kill requests"), &kill_once::KillOnce),
    (
        GuardName("ignore-testers", "Neither counts testers nor waits for them in an upgrade"),
        &ignore_testers::IgnoreTesters,
    ),
    (
        GuardName(
            "withdraw-registration",
            "Takes back its registration when it no longer wants that version, or a pod is no longer staged",
        ),
        &withdraw_registration::WithdrawRegistration,
    ),
    (
        GuardName(
            "mend-split",
            "While the database is unavailable, recreates the pods that are not on the coordinators' version",
        ),
        &mend_split::MendSplit,
    ),
    (GuardName("keep-watch", "Goes on reconciling every 10 s while the gate is closed"), &keep_watch::KeepWatch),
    (
        GuardName("careful-ignore", "Holds an upgrade whose ignored pods span more zones than may fail"),
        &careful_ignore::CarefulIgnore,
    ),
    (
        GuardName("await-leaving", "Recreates no pod while another operator's is deleted but still at work"),
        &await_leaving::AwaitLeaving,
    ),
];

/// Why a guard holds a kill back.
type Veto = String;

/// A kill that is about to be sent.
pub struct Kill<'a> {
    pub snapshot: Snapshot<'a>,
    pub targets: &'a [ProcessAddress],
    pub has_lock: bool,
}

/// The operator's pending records are to go, apart from those for one version.
pub struct Withdrawal {
    pub keep: Option<Version>,
}

/// Each method's default is what upstream does.
pub trait Guard: Sync {
    fn vet(&self, _kill: &Kill<'_>) -> Result<(), Veto> {
        Ok(())
    }

    /// Asked last of all, with the time since the lock was asked for.
    fn vet_delay(&self, _delay: Duration) -> Result<(), Veto> {
        Ok(())
    }

    fn rereads_report(&self) -> bool {
        false
    }

    fn times_leases(&self) -> bool {
        false
    }

    fn awaits_leaving_pods(&self) -> bool {
        false
    }

    /// Whether the ignore filter may name more hosts than there are targets.
    fn ignores_any_number(&self) -> bool {
        false
    }

    /// The time until the next reconcile, when the bounce has stopped this one.
    fn wait(&self, asked: Duration) -> Duration {
        asked
    }

    fn kill_rounds(&self, rounds: u32) -> u32 {
        rounds
    }

    /// Whether an upgrade waits for processes of this class.
    fn awaits(&self, _class: &str) -> bool {
        true
    }

    fn withdrawal(&self, _versions: Versions, _groups: &[Group]) -> Option<Withdrawal> {
        None
    }

    /// The version to bring all pods to while the database is unavailable. It is one of those `known`, of
    /// which the earlier are preferred.
    fn rallying_version(&self, _known: &[Version], _report: &Report) -> Option<Version> {
        None
    }
}

/// The guards that a policy leaves on.
pub struct Guards(Vec<(GuardName, &'static dyn Guard)>);

impl Guards {
    pub fn of(policy: &Policy) -> Self {
        Self(policy.select(GUARDS))
    }

    /// The first answer that any guard gives. That guard has acted.
    pub fn first<T>(&self, ask: impl Fn(&dyn Guard) -> Option<T>) -> Option<T> {
        self.0.iter().find_map(|(name, guard)| ask(*guard).inspect(|_| name.acted()))
    }

    /// The first veto, with its guard's name.
    pub fn vet(&self, ask: impl Fn(&dyn Guard) -> Result<(), Veto>) -> Result<(), Veto> {
        self.0.iter().try_for_each(|(name, guard)| {
            ask(*guard).inspect_err(|_| name.acted()).map_err(|why| format!("{why} ({name})"))
        })
    }

    pub fn any(&self, ask: impl Fn(&dyn Guard) -> bool) -> bool {
        self.first(|guard| ask(guard).then_some(())).is_some()
    }

    pub fn amend<T: Copy + PartialEq>(&self, usual: T, ask: impl Fn(&dyn Guard, T) -> T) -> T {
        self.first(|guard| Some(ask(guard, usual)).filter(|amended| *amended != usual)).unwrap_or(usual)
    }

    /// The guard that has leases timed, if one does.
    pub fn lease_timer(&self) -> Option<GuardName> {
        self.0.iter().find(|(_, guard)| guard.times_leases()).map(|(name, _)| *name)
    }

    /// The guard that has other operators' pods looked at, if one does.
    pub fn leaving_watcher(&self) -> Option<GuardName> {
        self.0.iter().find(|(_, guard)| guard.awaits_leaving_pods()).map(|(name, _)| *name)
    }

    pub fn awaits(&self, class: &str) -> bool {
        !self.any(|guard| !guard.awaits(class))
    }

    /// The guard has acted only if there turns out to be something to withdraw.
    pub fn withdrawal(&self, versions: Versions, groups: &[Group]) -> Option<(GuardName, Withdrawal)> {
        self.0.iter().find_map(|(name, guard)| Some((*name, guard.withdrawal(versions, groups)?)))
    }
}

pub fn names() -> impl Iterator<Item = GuardName> {
    GUARDS.iter().map(|guard| guard.0)
}
