//! What a search keeps of one run.

use std::time::Duration;

use shakedown_core::{
    checks::{ASSERTIONS, CONVERGES, Findings, HARNESS, HUNG, NO_UNSAFE_RESTART, SAME_END_STATE, Verdict, Violation},
    error::{Error, Result},
    history::{ProgramNotes, StepOutcome, TraceHash},
    moment::Moment,
    state::{Reason, SystemName},
};
use shakedown_ports::Marks;

use super::novelty::{self, Sequences};
use crate::runner::Run;

const HARNESS_PANICKED: Reason = HARNESS.reason("panicked");
const HARNESS_HUNG: Reason = HARNESS.reason("hung");
pub const BAD_INPUT: Reason = HARNESS.reason("bad-input");
const HARNESS_FAILED: Reason = HARNESS.reason("failed");

#[derive(Debug, Default)]
pub struct Trial {
    /// A failure of the harness stands here as a violation.
    pub findings: Findings,
    pub simulated: Duration,
    /// One for each step, or none at all if the harness failed.
    pub steps: Vec<StepResult>,
    pub marks: Marks,
    pub program: ProgramNotes,
    pub trace: TraceHash,
    pub sequences: Sequences,
    /// As [`Run::is_empty`].
    pub is_empty: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct StepResult {
    /// `None` if it never fired, or had nothing to strike.
    pub at: Option<Moment>,
    pub took_hold: bool,
}

/// How a bug shows itself.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Symptom {
    pub system: Option<SystemName>,
    pub reason: Reason,
    /// Which assertion it is, or the kind of the object that ends otherwise.
    pub assertion: Option<String>,
}

impl Symptom {
    fn is_akin_to(&self, other: &Self) -> bool {
        (&self.system, self.reason.check, &self.assertion) == (&other.system, other.reason.check, &other.assertion)
    }

    /// Whether it tells only how things were left, and nothing of what the operator did wrong.
    pub fn is_of_the_end(&self) -> bool {
        [CONVERGES, ASSERTIONS, SAME_END_STATE].contains(&self.reason.check)
    }

    /// Each attempt to see it again would take as long as the watchdog waits.
    pub fn is_a_hang(&self) -> bool {
        [HUNG, HARNESS_HUNG].contains(&self.reason)
    }
}

impl From<&Violation> for Symptom {
    fn from(violation: &Violation) -> Self {
        Self {
            system: violation.system.clone(),
            reason: violation.reason,
            assertion: [ASSERTIONS, SAME_END_STATE]
                .contains(&violation.reason.check)
                .then(|| violation.variant.clone()),
        }
    }
}

impl From<Result<Run>> for Trial {
    fn from(outcome: Result<Run>) -> Self {
        let is_empty = outcome.as_ref().is_ok_and(Run::is_empty);
        let Run { history, mut findings, marks, trace } = match outcome {
            Ok(run) => run,
            Err(error) => return Self::broken_by(&error),
        };
        findings.lost = Vec::new();
        let steps = history.steps.iter().map(|step| match &step.fate {
            StepOutcome::TookHold(injection) => StepResult { at: Some(injection.began), took_hold: true },
            StepOutcome::Unconfirmed(injection, _) => StepResult { at: Some(injection.began), took_hold: false },
            StepOutcome::NeverFired | StepOutcome::NoEffect(_) => StepResult { at: None, took_hold: false },
        });
        let sequences = novelty::sequences(&history);
        let (simulated, steps) = (history.ending.at.0, steps.collect());
        Self { findings, simulated, steps, marks, program: history.program, trace, sequences, is_empty }
    }
}

impl Trial {
    fn broken_by(error: &Error) -> Self {
        let reason = match error {
            Error::Bug(_) => HARNESS_PANICKED,
            Error::Hung(_) => HARNESS_HUNG,
            _ if error.is_bad_input() => BAD_INPUT,
            _ => HARNESS_FAILED,
        };
        let mut trial = Self::default();
        trial.findings.violations.push(Violation {
            reason,
            system: None,
            at: Moment::default(),
            message: error.to_string(),
            variant: String::new(),
        });
        trial
    }

    pub fn verdict(&self) -> Verdict {
        self.findings.verdict()
    }

    pub fn is_broken(&self) -> bool {
        self.findings.violations.iter().any(|violation| violation.reason.check == HARNESS)
    }

    pub fn violation(&self, symptom: &Symptom) -> Option<&Violation> {
        self.findings.violations.iter().find(|violation| Symptom::from(*violation) == *symptom)
    }

    /// Whether the symptom's check holds for its system. Another reason of that check is no cure.
    pub fn is_rid_of(&self, symptom: &Symptom) -> bool {
        let is_akin = |violation: &Violation| symptom.is_akin_to(&violation.into());
        !self.is_broken() && !self.findings.violations.iter().any(is_akin)
    }

    /// Whether the symptom's bug has gone. Each unsafe restart stands by itself, so one can go while others
    /// stay. Losses and shortfalls shade into one another.
    pub fn is_past(&self, symptom: &Symptom) -> bool {
        match symptom.reason.check {
            NO_UNSAFE_RESTART => !self.is_broken() && self.violation(symptom).is_none(),
            _ => self.is_rid_of(symptom),
        }
    }

    /// The first violation of each check by each system, earliest first.
    pub fn symptoms(&self) -> Vec<Symptom> {
        let mut symptoms = Vec::<Symptom>::new();
        for symptom in self.findings.violations.iter().map(Symptom::from) {
            if !symptoms.iter().any(|known| known.is_akin_to(&symptom)) {
                symptoms.push(symptom);
            }
        }
        symptoms
    }
}
