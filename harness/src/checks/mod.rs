//! The checks: pure functions of a history. They share no code with the operator, and do not know
//! its policy.

mod assertions;
mod availability;
mod converges;
mod evidence;
mod no_data_loss;
mod no_unsafe_restart;
mod operator_alive;
mod single_primary;
#[cfg(test)]
mod tests;

use std::{collections::BTreeSet, fmt, str::FromStr};

pub use assertions::{NAME as ASSERTIONS, hold_now as assertions_hold};
pub use availability::Outage;
pub use converges::NAME as CONVERGES;
pub use no_data_loss::NAME as NO_DATA_LOSS;
pub use no_unsafe_restart::NAME as NO_UNSAFE_RESTART;
pub use operator_alive::HUNG;
pub use single_primary::NAME as SINGLE_PRIMARY;

use crate::{
    extension::Record,
    history::{History, Key, Moment},
    scenario::{FaultsExceeded, Setting, intern},
    systems::{self, SystemName},
};

const CHECKS: &[Check] = &[
    no_data_loss::CHECK,
    no_unsafe_restart::CHECK,
    single_primary::CHECK,
    converges::CHECK,
    availability::CHECK,
    operator_alive::CHECK,
    assertions::CHECK,
];

/// No check: a search reports the harness's own failures under this name.
pub const HARNESS: CheckName = CheckName("harness");

struct Check {
    name: CheckName,
    /// Those that it gives whatever the system. Systems add their own.
    reasons: &'static [Reason],
    judge: fn(&History, &mut Findings),
    /// What its silence shows, unless it could not have failed.
    proves: fn(&History) -> Option<String>,
}

pub fn judge(history: &History, faults_exceeded: FaultsExceeded) -> Findings {
    let mut findings = Findings { faults_exceeded, ..Findings::default() };
    CHECKS.iter().for_each(|check| (check.judge)(history, &mut findings));
    for check in history.checks.iter().filter(|_| !history.was_cut_short()) {
        findings.violations.extend(check.judge(&Record(history)).into_iter().map(|problem| Violation {
            reason: CheckName(check.name()).reason(problem.reason),
            system: None,
            at: problem.at.map_or(history.ending.at, Moment),
            message: problem.message,
            variant: String::new(),
        }));
        findings.applied.push((CheckName(check.name()), "it held".into()));
    }
    findings.applied.splice(..0, CHECKS.iter().filter_map(|check| Some((check.name, (check.proves)(history)?))));
    if findings.applied.is_empty() {
        findings
            .doubts
            .push("no check could have failed: give the scenario a system, an assertion or an operator".into());
    }
    if !history.unmodelled.is_empty() {
        findings.doubt_what_may_follow();
    }
    findings.doubts.splice(..0, evidence::gaps(history));
    findings.violations.sort_by_key(|violation| violation.at);
    findings
}

#[derive(Debug, Default)]
pub struct Findings {
    pub violations: Vec<Violation>,
    /// What would be violations, had a fault not only just made them so.
    pub excused: Vec<Violation>,
    /// The checks that could have failed, each with what it shows if it did not.
    pub applied: Vec<(CheckName, String)>,
    pub outages: Vec<Outage>,
    /// Why a run without violations would prove nothing.
    pub doubts: Vec<String>,
    /// Every acknowledged change that did not last, whoever is to blame.
    pub lost: Vec<LostWrite>,
    faults_exceeded: FaultsExceeded,
}

impl Findings {
    pub fn verdict(&self) -> Verdict {
        match (&self.violations[..], &self.doubts[..]) {
            ([], []) => Verdict::Pass,
            ([], _) => Verdict::Inconclusive,
            _ => Verdict::Fail,
        }
    }

    /// An operator that the simulator could not answer may exit or get stuck for that alone.
    fn doubt_what_may_follow(&mut self) {
        let stalls = [operator_alive::NAME, CONVERGES, ASSERTIONS, availability::NAME];
        let may_follow =
            |violation: &mut Violation| stalls.contains(&violation.reason.check) && violation.reason != HUNG;
        let doubted = self.violations.extract_if(.., may_follow);
        self.doubts.extend(
            doubted.map(|violation| format!("{}, perhaps for what the simulator does not model", violation.message)),
        );
    }

    /// Notes harm that is the faults' doing, not the operator's.
    fn blame_faults(&mut self, violation: Violation) {
        match self.faults_exceeded {
            FaultsExceeded::Inconclusive => self.doubts.push(violation.message),
            FaultsExceeded::Fail => self.violations.push(violation),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    Pass,
    Fail,
    Inconclusive,
}

#[derive(Clone, Debug)]
pub struct Violation {
    pub reason: Reason,
    /// `None` if it is the operator's as a whole.
    pub system: Option<SystemName>,
    pub at: Moment,
    pub message: String,
    /// What tells it from another of the same reason and system: the assertion, or the cause. It may be empty.
    pub variant: String,
}

impl Violation {
    fn of(system: &SystemName, reason: Reason, at: Moment, what: String) -> Self {
        Self { reason, system: Some(system.clone()), at, message: format!("{system}: {what}"), variant: String::new() }
    }

    fn caused(self, variant: impl Into<String>) -> Self {
        Self { variant: variant.into(), ..self }
    }

    /// With its reason, it says which finding this is. Baselines store it.
    pub fn subject(&self) -> String {
        match (&self.system, &*self.variant) {
            (Some(system), "") => system.to_string(),
            (Some(system), variant) => format!("{system}: {variant}"),
            (None, variant) => variant.into(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct LostWrite {
    pub system: SystemName,
    pub key: Key,
    pub reason: Reason,
    pub acknowledged: Moment,
}

/// A stable code for one way to violate a check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reason {
    pub check: CheckName,
    pub code: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CheckName(&'static str);

impl CheckName {
    pub const fn reason(self, code: &'static str) -> Reason {
        Reason { check: self, code }
    }

    /// The check that an earlier run named, which may have been a user's.
    pub fn stored(name: &str) -> Self {
        Self(intern(name))
    }

    pub fn reasons(self) -> Vec<Reason> {
        let own = CHECKS.iter().flat_map(|check| check.reasons).copied();
        let all: BTreeSet<_> = own.chain(systems::reasons()).filter(|reason| reason.check == self).collect();
        all.into_iter().collect()
    }

    /// Whether the user may have codes of their own for it, in the scenario that is being read.
    pub fn takes_users_reasons(self) -> bool {
        let is_modelled =
            [CONVERGES, NO_UNSAFE_RESTART].contains(&self) && !Setting::current().extensions.models.is_empty();
        self == ASSERTIONS || is_modelled || !is_built_in(self.0)
    }

    pub fn all() -> Vec<Self> {
        let own = Setting::current().extensions.checks.iter().map(|check| Self(check.name())).collect::<Vec<_>>();
        CHECKS.iter().map(|check| check.name).chain(own).collect()
    }
}

/// The names of the systems for which the check could have failed, if there are any.
fn judged_by(history: &History, check: CheckName, applies: impl Fn(&SystemName) -> bool) -> Option<String> {
    let judged = history.ending.grounds.iter().filter(|(name, ground)| applies(name) && ground.can_fail(check));
    judged.map(|(name, _)| name.to_string()).reduce(|all, name| format!("{all}, {name}"))
}

pub fn is_built_in(name: &str) -> bool {
    name == HARNESS.0 || CHECKS.iter().any(|check| check.name.0 == name)
}

#[derive(Debug, thiserror::Error)]
#[error("there is no check {name:?}; the checks are {known}")]
pub struct UnknownCheck {
    name: String,
    known: String,
}

impl FromStr for CheckName {
    type Err = UnknownCheck;

    fn from_str(text: &str) -> Result<Self, UnknownCheck> {
        let known: Vec<_> = Self::all().iter().map(|name| name.0).collect();
        let found = known.iter().find(|name| **name == text).map(|name| Self(name));
        found.ok_or_else(|| UnknownCheck { name: text.into(), known: known.join(", ") })
    }
}

impl fmt::Display for CheckName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Inconclusive => "inconclusive",
        })
    }
}
