//! Tells whether a real server would have lost writes without its operator, by playing the same faults with that paused.

use serde_json::json;
use shakedown_core::{
    checks,
    error::{Error, Result},
    history::{History, StepOutcome},
    parse::{Span, read},
    scenario::{Scenario, Step, Trigger},
    state::SystemName,
};

use crate::runner::Run;

/// `play` gives `None` if it is interrupted.
pub fn assign_blame(
    scenario: &Scenario,
    mut run: Run,
    play: impl FnOnce(&Scenario) -> Option<Result<Run>>,
) -> Option<Result<Run>> {
    let has_lost = |run: &Run, name: &SystemName| run.findings.lost.iter().any(|loss| loss.system == *name);
    let real = scenario.systems.iter().filter(|(name, system)| system.has_real_clients() && has_lost(&run, name));
    let losers: Vec<_> = real.map(|(name, _)| name.clone()).collect();
    if losers.is_empty() {
        return Some(Ok(run));
    }
    let control = match run.history.has_operator.then(|| without_operator(scenario, &run.history)) {
        Some(Ok(control)) => Some(play(&control)?),
        Some(Err(error)) => Some(Err(error)),
        None => None,
    };
    Some(control.transpose().map(|control| {
        for name in losers {
            let is_whole = |control: &Run| {
                let ledger = control.history.ledgers.get(&name);
                !has_lost(control, &name) && ledger.is_some_and(|ledger| ledger.read_back.len() == ledger.writes.len())
            };
            run.history.is_operator_to_blame.insert(name.clone(), control.as_ref().is_some_and(is_whole));
        }
        run.findings = checks::judge(&scenario.context.registry.checks, &run.history, scenario.faults_exceeded);
        run
    }))
}

/// Each step comes when it did, since a paused operator makes no call for a trigger to wait for. The operator works until
/// the first of them, or with none, until the first write.
fn without_operator(scenario: &Scenario, history: &History) -> Result<Scenario> {
    let retimed = scenario.steps.iter().zip(&history.steps).filter_map(|(step, record)| match &record.fate {
        StepOutcome::TookHold(injection) | StepOutcome::Unconfirmed(injection, _) => {
            Some(Step { trigger: Trigger::At(Span(injection.began.0)), ..step.clone() })
        }
        StepOutcome::NeverFired | StepOutcome::NoEffect(_) => None,
    });
    let first_write =
        || history.ledgers.values().flat_map(|ledger| ledger.writes.values().flatten()).map(|write| write.sent).min();
    let from = history.injections().map(|injection| injection.began).min().or_else(first_write).unwrap_or_default();
    let pause = scenario.context.enter(|| read::<Step>(&json!({"at": "0s", "pauseOperator": {}})));
    let pause = Step { trigger: Trigger::At(Span(from.0)), ..pause.map_err(|error| Error::Bug(error.to_string()))? };
    let mut control = scenario.clone();
    control.steps = [pause].into_iter().chain(retimed.filter(|step| !step.action.fault().needs_operator())).collect();
    Ok(control)
}
