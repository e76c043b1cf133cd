//! The checks: pure functions of a history. They share no code with the operator, and do not know
//! its policy.

mod converges;
mod evidence;
mod no_data_loss;
mod no_unsafe_restart;
mod operator_alive;
mod single_primary;
#[cfg(test)]
mod tests;

use std::{fmt, str::FromStr};

pub use converges::NAME as CONVERGES;
pub use no_data_loss::NAME as NO_DATA_LOSS;
pub use no_unsafe_restart::NAME as NO_UNSAFE_RESTART;
pub use operator_alive::HUNG;

use crate::{
    history::{History, Key, Moment},
    scenario::FaultsExceeded,
    systems::{self, SystemName},
};

const CHECKS: &[Check] =
    &[no_data_loss::CHECK, no_unsafe_restart::CHECK, single_primary::CHECK, converges::CHECK, operator_alive::CHECK];

/// No check: a search reports the harness's own failures under this name.
pub const HARNESS: CheckName = CheckName("harness");

struct Check {
    name: CheckName,
    /// Those that it gives whatever the system. Systems add their own.
    reasons: &'static [Reason],
    judge: fn(&History, &mut Findings),
}

pub fn judge(history: &History, faults_exceeded: FaultsExceeded) -> Findings {
    let mut findings = Findings { faults_exceeded, ..Findings::default() };
    CHECKS.iter().for_each(|check| (check.judge)(history, &mut findings));
    findings.doubts.extend(evidence::gaps(history));
    findings.violations.sort_by_key(|violation| violation.at);
    findings
}

#[derive(Debug, Default)]
pub struct Findings {
    pub violations: Vec<Violation>,
    /// What would be violations, had a fault not only just made them so.
    pub excused: Vec<Violation>,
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

    /// Notes harm that is the faults' doing, not the operator's.
    fn blame_faults(&mut self, violation: Violation) {
        match self.faults_exceeded {
            FaultsExceeded::Inconclusive => self.doubts.push(violation.message),
            FaultsExceeded::Fail => self.violations.push(violation),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
}

impl Violation {
    fn of(system: &SystemName, reason: Reason, at: Moment, what: String) -> Self {
        Self { reason, system: Some(system.clone()), at, message: format!("{system}: {what}") }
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

    pub fn reasons(self) -> Vec<Reason> {
        let own = CHECKS.iter().flat_map(|check| check.reasons).copied();
        own.chain(systems::reasons()).filter(|reason| reason.check == self).collect()
    }
}

#[derive(Debug, thiserror::Error)]
#[error("there is no check {0:?}; the checks are {known}", known = CHECKS.iter().map(|check| check.name.0).collect::<Vec<_>>().join(", "))]
pub struct UnknownCheck(String);

impl FromStr for CheckName {
    type Err = UnknownCheck;

    fn from_str(text: &str) -> Result<Self, UnknownCheck> {
        CHECKS.iter().map(|check| check.name).find(|name| name.0 == text).ok_or_else(|| UnknownCheck(text.into()))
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
