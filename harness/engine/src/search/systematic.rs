//! From a run with no drawn fault, one case for each way to disturb each of the operator's calls and watches.

use std::{
    collections::{BTreeMap, BTreeSet},
    iter::repeat,
    sync::Arc,
    time::Duration,
};

use serde_json::{Value, json};
use shakedown_core::{
    kubernetes::{CallFilter, Phase, Verb},
    moment::Moment,
    parse::{ParseError, Span},
    scenario::Scenario,
};
use shakedown_ports::Seed;
use tokio_util::sync::CancellationToken;

use crate::chaos::{ScenarioGenerator, calls_of, clock_time};

/// Idle reconciles repeat their calls for ever. After so many, a call is skipped until something new happens.
const REPEATS: u32 = 2;
pub(super) const DOWN_FOR: &str = "5s";
pub(super) const LAG_BY: &str = "30s";
pub(super) const LAG_FOR: &str = "1m";
/// A watch starts to lag this long before the event of interest.
pub(super) const LEAD: Duration = Duration::from_secs(1);

/// A scenario without drawn faults, and the faults to add.
pub(super) struct Case {
    pub base: Arc<Scenario>,
    pub steps: Vec<Value>,
    /// In place of the base's. What is cut from that goes to `settle`, which ends as soon as all is at rest.
    pub duration: Option<Duration>,
}

impl Case {
    pub fn scenario(&self) -> Result<Scenario, ParseError> {
        let mut document = self.base.document();
        document.set_steps(document.steps().iter().chain(&self.steps).cloned().collect());
        if let Some(duration) = self.duration {
            document.set("duration", json!(Span(duration)));
            document.set("settle", json!(Span(self.base.settle.0 + self.base.duration.0.saturating_sub(duration))));
        }
        let mut scenario = document.read()?;
        let drawn = self.base.steps.iter().map(|step| (step.drawn, step.user_action)).chain(repeat((true, None)));
        scenario.steps.iter_mut().zip(drawn).for_each(|(step, drawn)| (step.drawn, step.user_action) = drawn);
        scenario.awaits_drawn_fault = !self.steps.is_empty();
        Ok(scenario)
    }
}

/// The seed's cases, thinned out evenly to `most`, and how many there were before that.
pub(super) fn cases(
    generator: &ScenarioGenerator,
    seed: Seed,
    most: Option<u64>,
    stop: &CancellationToken,
) -> (Vec<Case>, u64) {
    // A seed that draws no valid scenario is reported when it is run.
    let Ok(base) = generator.draw(seed, 0, 0).map(Arc::new) else { return (Vec::new(), 0) };
    let steps = steps(&base, &calls_of(&base, stop).0);
    let all = steps.len() as u64;
    let wanted = most.map_or(all, |most| most.min(all));
    let evenly = (0..wanted).map(|number| steps[(number * all / wanted) as usize].clone());
    (evenly.map(|step| Case { base: base.clone(), steps: vec![step], duration: None }).collect(), all)
}

pub fn steps(base: &Scenario, calls: &[(Moment, CallFilter)]) -> Vec<Value> {
    // The times of the scenario's steps, and of the first write of each sort.
    let mut news: BTreeSet<_> = base.steps.iter().filter_map(clock_time).collect();
    let (mut steps, mut occurrences, mut repeats, mut last) =
        (Vec::new(), BTreeMap::new(), BTreeMap::new(), Duration::ZERO);
    for (at, call) in calls {
        // A trigger that gives no name counts the calls that have one too.
        let sorts = BTreeSet::from([call.clone(), CallFilter { name: None, ..call.clone() }]);
        sorts.into_iter().for_each(|sort| *occurrences.entry(sort).or_insert(0) += 1);
        let (occurrence, is_write) = (occurrences[call], call.verb.is_some_and(Verb::is_write));
        let is_new = is_write && (occurrence == 1 || matches!(call.verb, Some(Verb::Delete | Verb::Kill)));
        if is_new || news.range(last..=at.0).any(|time| *time > last) {
            repeats.clear();
        }
        news.extend(is_new.then_some(at.0));
        last = at.0;
        let repeated = repeats.entry(call).or_insert(0);
        *repeated += 1;
        if *repeated <= REPEATS {
            steps.extend(faults_at(call, occurrence, is_write));
        }
    }

    let watched: BTreeSet<_> =
        calls.iter().filter(|(_, call)| call.verb == Some(Verb::Watch)).filter_map(|(_, call)| call.kind).collect();
    let starts: BTreeSet<_> = news.iter().map(|time| time.saturating_sub(LEAD).as_secs()).collect();
    for at in starts.into_iter().map(Duration::from_secs).filter(|at| *at < base.duration.0) {
        for kind in watched.iter().map(ToString::to_string) {
            steps.push(json!({"at": Span(at), "lagWatch": {"kind": kind, "by": LAG_BY, "for": LAG_FOR}}));
            steps
                .push(json!({"at": Span(at), "lagWatch": {"kind": kind, "by": LAG_BY, "merge": true, "for": LAG_FOR}}));
        }
    }
    steps
}

/// A read changes nothing by landing, so it fails in only one way.
fn faults_at(call: &CallFilter, occurrence: u32, is_write: bool) -> impl Iterator<Item = Value> {
    let step = |phase, action: &str, keys: Value| {
        let mut step = call.trigger(occurrence, phase);
        step[action] = keys;
        step
    };
    let failure = |applied: bool| {
        let mut keys = call.keys("verb");
        keys["occurrence"] = 1.into();
        if applied {
            keys["applied"] = true.into();
        }
        step(Phase::Before, "failApi", keys)
    };
    let is_api = call.verb != Some(Verb::Kill);
    let crash = is_write.then(|| step(Phase::Applied, "crashOperator", json!({"for": DOWN_FOR})));
    [crash, is_api.then(|| failure(false)), (is_api && is_write).then(|| failure(true))].into_iter().flatten()
}
