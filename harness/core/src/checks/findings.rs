//! What the checks find, and the verdict that follows.

use std::{fmt, ops::Range, time::Duration};

use derive_more::Display;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    ledger::Key,
    moment::Moment,
    state::{CheckName, Reason, SystemName},
};

/// All that the checks found in one run.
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
    /// The first of the doubts that may hide a violation, which a fuller scenario or simulator would tell.
    pub suspicion: Option<String>,
    /// Every acknowledged change that did not last, whoever is to blame.
    pub lost: Vec<LostWrite>,
    pub(super) faults_exceeded: FaultsExceeded,
}

impl Findings {
    pub fn verdict(&self) -> Verdict {
        match (&self.violations[..], &self.doubts[..]) {
            ([], []) => Verdict::Pass,
            ([], _) => Verdict::Inconclusive,
            _ => Verdict::Fail,
        }
    }

    pub(super) fn suspect(&mut self, doubt: String) {
        self.suspicion.get_or_insert_with(|| doubt.clone());
        self.doubts.push(doubt);
    }

    /// An operator may rightly wait for a server that the scenario lacks.
    pub(super) fn doubt_for_want_of_answers(&mut self, violation: &Violation) {
        let help = "add `containers`, or stand-ins under `pods`";
        self.suspect(format!("{}, perhaps since the operator dialled what nothing answers: {help}", violation.message));
    }

    /// Notes harm that is the faults' doing, not the operator's.
    pub(super) fn blame_faults(&mut self, violation: Violation) {
        match self.faults_exceeded {
            FaultsExceeded::Inconclusive => self.doubts.push(violation.message),
            FaultsExceeded::Fail => self.violations.push(violation),
        }
    }
}

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[display(rename_all = "lowercase")]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    Pass,
    Fail,
    Inconclusive,
}

/// The verdict when the faults alone destroyed data or put the goal out of reach.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum FaultsExceeded {
    #[default]
    Inconclusive,
    Fail,
}

/// One failure of a check.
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
    pub fn of(system: &SystemName, reason: Reason, at: Moment, what: String) -> Self {
        Self { reason, system: Some(system.clone()), at, message: format!("{system}: {what}"), variant: String::new() }
    }

    pub(super) fn caused(self, variant: impl Into<String>) -> Self {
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

/// An acknowledged write that did not last.
#[derive(Clone, Debug)]
pub struct LostWrite {
    pub system: SystemName,
    pub key: Key,
    pub reason: Reason,
    pub acknowledged: Moment,
}

/// From the first to the last of some failed writes, between which none was acknowledged.
#[derive(Clone, Debug)]
pub struct Outage {
    pub system: SystemName,
    pub time: Range<Moment>,
    /// A user had asked for the system to stop.
    pub was_asked_for: bool,
}

impl Outage {
    pub fn length(&self) -> Duration {
        self.time.end.since(self.time.start)
    }
}

impl fmt::Display for Outage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let asked = if self.was_asked_for { ", as a user had asked" } else { "" };
        let (seconds, start) = (self.length().as_secs_f64(), self.time.start);
        write!(f, "{}: writes failed for {seconds:.1} s from {start}{asked}", self.system)
    }
}
