//! A case as a shard's file holds it. One that failed has all that is needed to file it without running it again.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use shakedown_operator::GuardName;

use crate::{
    checks::{CheckName, Verdict, Violation},
    history::{Moment, TraceHash},
    scenario::{Scenario, intern},
    search::{
        Entry, Origin, Position, Suspect,
        trial::{BAD_INPUT, Taken, Trial},
    },
};

#[derive(Serialize, Deserialize)]
pub struct StoredEntry {
    number: u64,
    origin: Origin,
    verdict: Verdict,
    trace: Option<TraceHash>,
    simulated: Duration,
    #[serde(skip_serializing_if = "Option::is_none")]
    doubt: Option<String>,
    /// The checks that could have failed, and the longest outage.
    applied: Vec<String>,
    outage: Duration,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure: Option<Box<StoredSuspect>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StoredSuspect {
    scenario: Map<String, Value>,
    awaits_drawn_fault: bool,
    steps: Vec<StoredStep>,
    violations: Vec<StoredViolation>,
    doubts: Vec<String>,
    guards_off: Vec<String>,
    /// The violations of each run that was made with more guards on.
    guarded: Vec<(Vec<String>, Vec<StoredViolation>)>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct StoredStep {
    drawn: bool,
    errand: Option<u32>,
    /// When it fired and whether it took hold, unless the harness failed.
    taken: Option<(Option<Duration>, bool)>,
}

#[derive(Serialize, Deserialize)]
struct StoredViolation {
    check: String,
    reason: String,
    system: Option<String>,
    at: Duration,
    message: String,
    variant: String,
}

/// Why a stored case makes no sense.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Damage(String);

fn damage(cause: impl ToString) -> Damage {
    Damage(cause.to_string())
}

impl StoredEntry {
    pub fn new(
        Entry { position, verdict, trace, simulated, doubt, applied, outage }: Entry,
        failure: Option<StoredSuspect>,
    ) -> Self {
        let Position { number, origin } = position;
        Self {
            number,
            origin,
            verdict,
            trace,
            simulated,
            doubt,
            applied: applied.iter().map(ToString::to_string).collect(),
            outage,
            failure: failure.map(Box::new),
        }
    }

    pub fn position(&self) -> Position {
        Position { number: self.number, origin: self.origin }
    }

    /// Such a case ends its search.
    pub fn is_bad_input(&self) -> bool {
        let mut violations = self.failure.iter().flat_map(|failure| &failure.violations);
        violations.any(|it| it.check == BAD_INPUT.check.to_string() && it.reason == BAD_INPUT.code)
    }

    pub fn entry(&self) -> Entry {
        let Self { verdict, trace, simulated, outage, .. } = *self;
        let applied = self.applied.iter().map(|name| CheckName::stored(name)).collect();
        Entry { position: self.position(), verdict, trace, simulated, doubt: self.doubt.clone(), applied, outage }
    }

    /// `None` if it did not fail. `whole` is the scenario that it was drawn from.
    pub fn suspect(&self, whole: &Scenario) -> Result<Option<Suspect>, Damage> {
        if (self.verdict == Verdict::Fail) != self.failure.as_ref().is_some_and(|it| !it.violations.is_empty()) {
            return Err(damage("a case's verdict does not fit its violations"));
        }
        let Some(stored) = &self.failure else { return Ok(None) };
        let mut document = whole.document();
        document.0 = stored.scenario.clone();
        let mut scenario = document.read().map_err(damage)?;
        if scenario.steps.len() != stored.steps.len() {
            return Err(damage("a case's steps do not fit its scenario"));
        }
        scenario.awaits_drawn_fault = stored.awaits_drawn_fault;
        for (step, stored) in scenario.steps.iter_mut().zip(&stored.steps) {
            (step.drawn, step.errand) = (stored.drawn, stored.errand);
        }
        let taken = stored.steps.iter().filter_map(|step| step.taken);
        let mut trial = Trial {
            simulated: self.simulated,
            trace: self.trace.unwrap_or_default(),
            steps: taken.map(|(at, took_hold)| Taken { at: at.map(Moment), took_hold }).collect(),
            ..trial_with(&stored.violations)?
        };
        trial.findings.doubts.clone_from(&stored.doubts);
        let guarded = stored.guarded.iter().map(|(on, found)| Ok((guards(on)?, Arc::new(trial_with(found)?))));
        Ok(Some(Suspect {
            scenario,
            origin: self.origin,
            trial: Arc::new(trial),
            off: guards(&stored.guards_off)?,
            guarded: Mutex::new(guarded.collect::<Result<_, Damage>>()?),
        }))
    }
}

impl From<&Suspect> for StoredSuspect {
    fn from(Suspect { scenario, trial, off, guarded, .. }: &Suspect) -> Self {
        let steps = scenario.steps.iter().enumerate().map(|(index, step)| StoredStep {
            drawn: step.drawn,
            errand: step.errand,
            taken: trial.steps.get(index).map(|taken| (taken.at.map(|at| at.0), taken.took_hold)),
        });
        let guarded = guarded.lock();
        let guarded = guarded.iter().map(|(on, trial)| (on.iter().map(ToString::to_string).collect(), stored(trial)));
        Self {
            scenario: scenario.document().0,
            awaits_drawn_fault: scenario.awaits_drawn_fault,
            steps: steps.collect(),
            violations: stored(trial),
            doubts: trial.findings.doubts.clone(),
            guards_off: off.iter().map(ToString::to_string).collect(),
            guarded: guarded.collect(),
        }
    }
}

fn stored(trial: &Trial) -> Vec<StoredViolation> {
    let store = |violation: &Violation| StoredViolation {
        check: violation.reason.check.to_string(),
        reason: violation.reason.code.into(),
        system: violation.system.as_ref().map(ToString::to_string),
        at: violation.at.0,
        message: violation.message.clone(),
        variant: violation.variant.clone(),
    };
    trial.findings.violations.iter().map(store).collect()
}

fn trial_with(violations: &[StoredViolation]) -> Result<Trial, Damage> {
    let mut trial = Trial::default();
    for stored in violations {
        trial.findings.violations.push(Violation {
            reason: CheckName::stored(&stored.check).reason(intern(&stored.reason)),
            system: stored.system.as_deref().map(str::parse).transpose().map_err(damage)?,
            at: Moment(stored.at),
            message: stored.message.clone(),
            variant: stored.variant.clone(),
        });
    }
    Ok(trial)
}

pub fn guards<'a, C: FromIterator<GuardName>>(names: impl IntoIterator<Item = &'a String>) -> Result<C, Damage> {
    names.into_iter().map(|name| name.parse().map_err(damage)).collect()
}
