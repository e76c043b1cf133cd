//! The checks: pure functions of a history. They share no code with the operator, and do not know
//! its policy.

mod assertions;
mod availability;
mod converges;
mod evidence;
mod findings;
mod no_data_loss;
mod no_unsafe_restart;
mod operator_alive;
mod problem;
mod real_loss;
mod same_end_state;
mod simple;
mod single_primary;

use std::sync::Arc;

pub use assertions::{NAME as ASSERTIONS, hold_now as assertions_hold};
pub use converges::{NAME as CONVERGES, ROLLOUT_UNFINISHED};
pub use findings::{FaultsExceeded, Findings, LostWrite, Outage, Verdict, Violation};
pub use no_data_loss::{FAULTS_EXCEEDED, NAME as NO_DATA_LOSS};
pub use no_unsafe_restart::NAME as NO_UNSAFE_RESTART;
pub use operator_alive::HUNG;
pub use problem::Problem;
pub use same_end_state::NAME as SAME_END_STATE;
pub use simple::{Check, Record, Simple};
pub use single_primary::NAME as SINGLE_PRIMARY;

use crate::{
    history::History,
    state::{CheckName, Reason, SystemName},
};

const RULES: &[Rule] = &[
    no_data_loss::CHECK,
    no_unsafe_restart::CHECK,
    single_primary::CHECK,
    converges::CHECK,
    availability::CHECK,
    operator_alive::CHECK,
    assertions::CHECK,
    same_end_state::CHECK,
];

/// No check: a search reports the harness's own failures under this name.
pub const HARNESS: CheckName = CheckName("harness");

/// Judges a whole run from its history.
pub trait Checker: Send + Sync {
    /// As reports and `expect: {violation: NAME}` give it.
    fn name(&self) -> CheckName;
    /// Those that it gives whatever the system, or `None` if it may give any. Systems add their own.
    fn reasons(&self) -> Option<&[Reason]> {
        None
    }
    /// The kinds whose objects it needs in [`History::changes`], such as `Pod`.
    fn kinds(&self) -> &[&'static str] {
        &[]
    }
    /// Adds its violations and its doubts.
    fn judge(&self, history: &History, findings: &mut Findings);
    /// What its silence shows, unless it could not have failed.
    fn proves(&self, history: &History) -> Option<String>;
}

/// Those that judge every run.
pub fn standard() -> Vec<Arc<dyn Checker>> {
    RULES.iter().map(|rule| Arc::new(*rule) as _).collect()
}

/// A checker that is only functions.
#[derive(Clone, Copy)]
struct Rule {
    name: CheckName,
    reasons: Option<&'static [Reason]>,
    judge: fn(&History, &mut Findings),
    proves: fn(&History) -> Option<String>,
}

impl Checker for Rule {
    fn name(&self) -> CheckName {
        self.name
    }

    fn reasons(&self) -> Option<&[Reason]> {
        self.reasons
    }

    fn judge(&self, history: &History, findings: &mut Findings) {
        (self.judge)(history, findings);
    }

    fn proves(&self, history: &History) -> Option<String> {
        (self.proves)(history)
    }
}

pub fn judge(checkers: &[Arc<dyn Checker>], history: &History, faults_exceeded: FaultsExceeded) -> Findings {
    let mut findings = Findings { faults_exceeded, ..Findings::default() };
    for checker in checkers {
        checker.judge(history, &mut findings);
        findings.applied.extend(checker.proves(history).map(|shown| (checker.name(), shown)));
    }
    if findings.applied.is_empty() {
        let doubt = "no check could have failed: give the scenario a system, an assertion or an operator";
        findings.doubts.push(doubt.into());
    }
    if !(history.unmodelled.is_empty() && history.sandbox_gaps.is_empty()) {
        doubt_what_may_follow(&mut findings);
    }
    findings.doubts.splice(..0, evidence::gaps(history));
    findings.violations.sort_by_key(|violation| violation.at);
    findings
}

/// An operator that the simulator could not answer may exit or get stuck for that alone.
fn doubt_what_may_follow(findings: &mut Findings) {
    let stalls = [operator_alive::NAME, CONVERGES, ASSERTIONS, availability::NAME];
    let may_follow = |found: &mut Violation| stalls.contains(&found.reason.check) && found.reason != HUNG;
    for violation in Vec::from_iter(findings.violations.extract_if(.., may_follow)) {
        findings.suspect(format!("{}, perhaps for what the simulator does not model", violation.message));
    }
}

/// The names of the systems for which the check could have failed, if there are any.
fn judged_by(history: &History, check: CheckName, applies: impl Fn(&SystemName) -> bool) -> Option<String> {
    let judged = history.ending.true_states.iter().filter(|(name, state)| applies(name) && state.can_fail(check));
    judged.map(|(name, _)| name.to_string()).reduce(|all, name| format!("{all}, {name}"))
}
