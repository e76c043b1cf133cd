//! Tells whether real servers would have lost writes without their operator, by playing the same faults with that paused.

use std::{collections::BTreeSet, time::Duration};

use serde_json::{Value, json};
use shakedown_core::{
    checks::{self, FAULTS_EXCEEDED},
    error::{Error, Result},
    history::{ControlRun, Harm, History, StepOutcome},
    moment::Moment,
    parse::{Span, read},
    scenario::{Scenario, Step, Trigger},
    state::{Removal, SystemName},
};

use crate::runner::Run;

/// Between two restarts that stand for a careful operator's.
const TO_CATCH_UP: Duration = Duration::from_secs(60);

fn has_unexplained_loss(run: &Run, system: &SystemName) -> bool {
    run.findings.lost.iter().any(|loss| loss.system == *system && loss.reason != FAULTS_EXCEEDED)
}

/// `play` gives `None` if it is interrupted.
pub fn assign_blame(
    scenario: &Scenario,
    mut run: Run,
    play: impl FnOnce(&Scenario) -> Option<Result<Run>>,
) -> Option<Result<Run>> {
    let losers: Vec<_> =
        run.history.real_servers.keys().filter(|name| has_unexplained_loss(&run, name)).cloned().collect();
    if losers.is_empty() {
        return Some(Ok(run));
    }
    let (control, awaited) = match without_operator(scenario, &run.history) {
        Ok(planned) => planned,
        Err(error) => return Some(Err(error)),
    };
    Some(play(&control)?.map(|control| {
        let took_hold = |at: &usize| matches!(control.history.steps[*at].fate, StepOutcome::TookHold(_));
        let is_alike = control.history.sandbox_gaps.is_empty() && awaited.iter().all(took_hold);
        for (name, servers) in run.history.real_servers.iter_mut().filter(|(name, _)| losers.contains(name)) {
            let is_read = control
                .history
                .ledgers
                .get(name)
                .is_some_and(|ledger| !ledger.writes.is_empty() && ledger.read_back.len() == ledger.writes.len());
            servers.control = Some(match is_alike && is_read {
                _ if has_unexplained_loss(&control, name) => ControlRun::Lossy,
                true => ControlRun::Whole,
                false => ControlRun::Unclear,
            });
        }
        run.findings = checks::judge(&scenario.context.registry.checks, &run.history, scenario.faults_exceeded);
        run
    }))
}

/// Gives the scenario, and the positions of the steps that must take hold in it.
///
/// Each step comes when it did, since a paused operator makes no call for a trigger to wait for. The operator works until
/// the first of them, or with none, until the first write. It is never paused before that write.
fn without_operator(scenario: &Scenario, history: &History) -> Result<(Scenario, Vec<usize>)> {
    let step_at = |Moment(at), mut action: Value| {
        action["at"] = "0s".into();
        let step = scenario.context.enter(|| read::<Step>(&action)).map_err(|error| Error::Bug(error.to_string()))?;
        Ok::<_, Error>(Step { trigger: Trigger::At(Span(at)), ..step })
    };
    let writes = history.ledgers.values().flat_map(|ledger| ledger.writes.values().flatten());
    let first_step = history.injections().map(|injection| injection.began).min();
    let from = first_step.max(writes.map(|write| write.at).min()).unwrap_or_default();
    let mut steps = vec![(step_at(from, json!({"pauseOperator": {}}))?, true)];
    for (step, record) in
        scenario.steps.iter().zip(&history.steps).filter(|(step, _)| !step.action.fault().needs_operator())
    {
        let (StepOutcome::TookHold(injection) | StepOutcome::Unconfirmed(injection, _)) = &record.fate else {
            continue;
        };
        let must_hold = injection.harm != Harm::None && matches!(record.fate, StepOutcome::TookHold(_));
        steps.push((Step { trigger: Trigger::At(Span(injection.began.0)), ..step.clone() }, must_hold));
    }
    for (at, pod) in restarts_for_edits(history) {
        steps.push((step_at(at, json!({"deletePod": {"pod": pod}}))?, true));
    }
    let mut control = scenario.clone();
    control.is_control = true;
    let awaited = steps.iter().enumerate().filter(|(_, (_, must_hold))| *must_hold).map(|(at, _)| at).collect();
    control.steps = steps.into_iter().map(|(step, _)| step).collect();
    Ok((control, awaited))
}

/// A user's edit may have called for the restarts that followed it. So those members are restarted, one at a time.
fn restarts_for_edits(history: &History) -> Vec<(Moment, &str)> {
    let Some(edited) = history.requests.first().map(|request| request.at) else { return Vec::new() };
    let (mut seen, mut next) = (BTreeSet::new(), edited);
    let stops = history.disruptions.iter().filter(|stop| stop.at >= edited && stop.unsettles());
    let restarts = stops.filter_map(|stop| {
        let Some(Removal::Pod(pod)) = stop.target.removal() else { return None };
        seen.insert(pod).then(|| {
            let at = next.max(stop.at);
            next = at + TO_CATCH_UP;
            (at, pod)
        })
    });
    restarts.collect()
}
