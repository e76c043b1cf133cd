//! A case as a shard's file holds it. One that failed has all that is needed to file it without running it again.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use shakedown_core::{
    checks::{Verdict, Violation},
    moment::Moment,
    registry::Registry,
    scenario::Scenario,
    state::{CheckName, SystemName},
    text::intern,
};
use shakedown_ports::GuardName;

use crate::search::{
    case_run::CaseRun,
    exploration::Entry,
    trial::{BAD_INPUT, StepResult, Trial},
};

#[derive(Serialize, Deserialize)]
pub struct StoredEntry {
    #[serde(flatten)]
    pub entry: Entry,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Box<StoredFailure>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StoredFailure {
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
    #[serde(rename = "errand")]
    user_action: Option<u32>,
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

impl StoredEntry {
    /// Such a case ends its search.
    pub fn is_bad_input(&self) -> bool {
        let mut violations = self.failure.iter().flat_map(|failure| &failure.violations);
        violations.any(|violation| violation.check == BAD_INPUT.check.to_string() && violation.reason == BAD_INPUT.code)
    }

    /// `None` if it did not fail. `whole` is the scenario that it was drawn from. An error says how the file is damaged.
    pub fn case(&self, whole: &Scenario) -> Result<Option<CaseRun>, String> {
        if (self.entry.verdict == Verdict::Fail)
            != self.failure.as_ref().is_some_and(|failed| !failed.violations.is_empty())
        {
            return Err("a case's verdict does not fit its violations".into());
        }
        let Some(stored) = &self.failure else { return Ok(None) };
        let mut document = whole.document();
        document.0 = stored.scenario.clone();
        let mut scenario = document.read().map_err(|error| error.to_string())?;
        if scenario.steps.len() != stored.steps.len() {
            return Err("a case's steps do not fit its scenario".into());
        }
        scenario.awaits_drawn_fault = stored.awaits_drawn_fault;
        for (step, stored) in scenario.steps.iter_mut().zip(&stored.steps) {
            (step.drawn, step.user_action) = (stored.drawn, stored.user_action);
        }
        let taken = stored.steps.iter().filter_map(|step| step.taken);
        let mut trial = Trial {
            simulated: self.entry.simulated,
            trace: self.entry.trace.unwrap_or_default(),
            steps: taken.map(|(at, took_hold)| StepResult { at: at.map(Moment), took_hold }).collect(),
            ..trial_with(&stored.violations)?
        };
        trial.findings.doubts.clone_from(&stored.doubts);
        let registry = scenario.context.registry.clone();
        let guarded =
            stored.guarded.iter().map(|(on, found)| Ok((guards(&registry, on)?, Arc::new(trial_with(found)?))));
        Ok(Some(CaseRun {
            scenario,
            origin: self.entry.position.origin,
            trial: Arc::new(trial),
            off: guards(&registry, &stored.guards_off)?,
            guarded: Mutex::new(guarded.collect::<Result<_, String>>()?),
        }))
    }
}

impl From<&CaseRun> for StoredFailure {
    fn from(CaseRun { scenario, trial, off, guarded, .. }: &CaseRun) -> Self {
        let steps = scenario.steps.iter().enumerate().map(|(index, step)| StoredStep {
            drawn: step.drawn,
            user_action: step.user_action,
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

fn trial_with(violations: &[StoredViolation]) -> Result<Trial, String> {
    let mut trial = Trial::default();
    for stored in violations {
        trial.findings.violations.push(Violation {
            reason: CheckName::stored(&stored.check).reason(intern(&stored.reason)),
            system: stored
                .system
                .as_deref()
                .map(str::parse::<SystemName>)
                .transpose()
                .map_err(|error| error.to_string())?,
            at: Moment(stored.at),
            message: stored.message.clone(),
            variant: stored.variant.clone(),
        });
    }
    Ok(trial)
}

pub fn guards<'a, C: FromIterator<GuardName>>(
    registry: &Registry,
    names: impl IntoIterator<Item = &'a String>,
) -> Result<C, String> {
    names.into_iter().map(|name| registry.guard(name).map_err(|error| error.to_string())).collect()
}
