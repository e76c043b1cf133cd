//! Tells whether real servers would have lost writes without their operator, by playing the same faults with that paused.

use std::{collections::BTreeSet, time::Duration};

use serde_json::{Value, json};
use shakedown_core::{
    checks::{self, FAULTS_EXCEEDED},
    error::{Error, Result},
    history::{ControlRun, Event, Harm, History, Lane, StepOutcome},
    ledger::Outcome,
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
    is_on_kind: bool,
    mut play: impl FnMut(&Scenario) -> Option<Result<Run>>,
) -> Option<Result<Run>> {
    let losers: Vec<_> =
        run.history.real_servers.keys().filter(|name| has_unexplained_loss(&run, name)).cloned().collect();
    for name in &losers {
        let (outcome, from) = match decide(scenario, &run.history, name, is_on_kind, &mut play) {
            Ok(decided) => decided?,
            Err(error) => return Some(Err(error)),
        };
        let found = match outcome {
            ControlRun::Whole => "keep its writes",
            ControlRun::Lossy => "lose writes too",
            ControlRun::Unclear => "do not all take hold, or leave keys that cannot be read",
        };
        let text = format!("{name}: with the operator paused from {from}, the same steps {found}");
        run.history.timeline.push(Event { at: run.history.ending.at, lane: Lane::Run, text });
        run.history.real_servers.entry(name.clone()).and_modify(|servers| servers.control = Some(outcome));
    }
    if !losers.is_empty() {
        run.findings = checks::judge(&scenario.context.registry.checks, &run.history, scenario.faults_exceeded);
    }
    Some(Ok(run))
}

/// Gives how the deciding run went, and from when its operator was paused. That is never before the first write.
fn decide(
    scenario: &Scenario,
    history: &History,
    system: &SystemName,
    is_on_kind: bool,
    play: &mut impl FnMut(&Scenario) -> Option<Result<Run>>,
) -> Result<Option<(ControlRun, Moment)>> {
    let writes = history.ledgers.get(system).into_iter().flat_map(|ledger| ledger.writes.values().flatten());
    let first_write = writes.filter(|write| write.outcome == Outcome::Acknowledged).map(|write| write.at).min();
    let starts =
        |fits: fn(Harm) -> bool| history.injections().filter(move |step| fits(step.harm)).map(|step| step.began);
    let first_step = starts(|_| true).min().max(first_write).unwrap_or_default();
    let mut attempt = |from| {
        let (mut control, awaited) = without_operator(scenario, history, from)?;
        // A real cluster is slower to serve in one run than in another, so there its steps count from when it does.
        for step in control.steps.iter_mut().filter(|_| is_on_kind) {
            if let Trigger::At(Span(at)) = &mut step.trigger {
                *at = at.saturating_sub(first_write.unwrap_or_default().0);
            }
        }
        Ok::<_, Error>(play(&control).transpose()?.map(|control| (outcome_of(&control, &awaited, system), from)))
    };
    let mut outcome = attempt(first_step)?;
    // The operator may have done the harm before any step came.
    if let (Some((ControlRun::Lossy, _)), Some(sooner)) = (outcome, first_write.filter(|at| *at < first_step)) {
        outcome = attempt(sooner)?;
    }
    // By its earlier work, which was sound, it may have put the only copies on the disks that a later fault took.
    match (outcome, starts(|harm| harm == Harm::Destructive).max()) {
        (Some((ControlRun::Whole, from)), Some(later)) if later > from => attempt(later),
        _ => Ok(outcome),
    }
}

fn outcome_of(control: &Run, awaited: &[usize], system: &SystemName) -> ControlRun {
    let History { steps, sandbox_gaps, ledgers, .. } = &control.history;
    let is_alike =
        sandbox_gaps.is_empty() && awaited.iter().all(|at| matches!(steps[*at].fate, StepOutcome::TookHold(_)));
    let Some(ledger) = ledgers.get(system) else { return ControlRun::Unclear };
    let is_read = !ledger.writes.is_empty() && ledger.read_back.len() == ledger.writes.len();
    let mut losses = control.findings.lost.iter().filter(|loss| loss.system == *system);
    match is_alike && is_read {
        _ if losses.any(|loss| loss.reason != FAULTS_EXCEEDED || !ledger.precedes_outage(loss.acknowledged)) => {
            ControlRun::Lossy
        }
        true => ControlRun::Whole,
        false => ControlRun::Unclear,
    }
}

/// Gives the scenario, and the positions of the steps that must take hold in it.
///
/// Each step comes when it did, since a paused operator makes no call for a trigger to wait for.
fn without_operator(scenario: &Scenario, history: &History, from: Moment) -> Result<(Scenario, Vec<usize>)> {
    let step_at = |Moment(at), mut action: Value| {
        action["at"] = "0s".into();
        let step = scenario.context.enter(|| read::<Step>(&action)).map_err(|error| Error::Bug(error.to_string()))?;
        Ok::<_, Error>(Step { trigger: Trigger::At(Span(at)), ..step })
    };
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
    for (at, pod) in restarts_for_edits(history, from) {
        steps.push((step_at(at, json!({"deletePod": {"pod": pod}}))?, true));
    }
    let mut control = scenario.clone();
    control.is_control = true;
    let awaited = steps.iter().enumerate().filter(|(_, (_, must_hold))| *must_hold).map(|(at, _)| at).collect();
    control.steps = steps.into_iter().map(|(step, _)| step).collect();
    Ok((control, awaited))
}

/// A user's edit may have called for the restarts that followed it. So those members are restarted, one at a time.
fn restarts_for_edits(history: &History, paused: Moment) -> Vec<(Moment, &str)> {
    let Some(edited) = history.requests.first().map(|request| request.at) else { return Vec::new() };
    let (mut seen, mut next) = (BTreeSet::new(), edited);
    let stops = history.disruptions.iter().filter(|stop| stop.at >= edited.max(paused) && stop.unsettles());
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
