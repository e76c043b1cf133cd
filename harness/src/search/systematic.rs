//! From a run with no drawn fault, one case for each way to upset each of the operator's calls and watches.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
    vec,
};

use serde_json::{Value, json};
use shakedown_ports::Seed;
use tokio_util::sync::CancellationToken;

use crate::{
    chaos::{Deck, calls_of},
    history::Moment,
    scenario::{BadFile, CallFilter, Phase, Scenario, Span, Trigger, Verb},
};

/// Idle passes repeat their calls for ever. After so many, a call is skipped until something new happens.
const REPEATS: u32 = 2;
const DOWN_FOR: &str = "5s";
const LAG_BY: &str = "30s";
const LAG_FOR: &str = "1m";
/// A watch starts to lag this long before the event of interest.
const LEAD: Duration = Duration::from_secs(1);

/// The calm scenario and one more step.
pub struct Case {
    calm: Arc<Scenario>,
    step: Value,
}

impl Case {
    pub fn scenario(&self) -> Result<Scenario, BadFile> {
        let mut document = self.calm.document();
        document.set_steps(document.steps().iter().cloned().chain([self.step.clone()]).collect());
        let mut scenario = document.read()?;
        let drawn = self.calm.steps.iter().map(|step| (step.drawn, step.errand)).chain([(true, None)]);
        scenario.steps.iter_mut().zip(drawn).for_each(|(step, drawn)| (step.drawn, step.errand) = drawn);
        scenario.awaits_drawn_fault = true;
        Ok(scenario)
    }
}

/// The cases of one seed after another.
pub struct Passes<'a, S> {
    deck: &'a Deck,
    seeds: S,
    most: Option<u64>,
    stop: &'a CancellationToken,
    cases: vec::IntoIter<Case>,
    seen: u64,
}

impl<'a, S> Passes<'a, S> {
    pub fn new(deck: &'a Deck, seeds: S, most: Option<u64>, stop: &'a CancellationToken) -> Self {
        Self { deck, seeds, most, stop, cases: Vec::new().into_iter(), seen: 0 }
    }

    /// How many cases the seeds so far have, before any thinning.
    pub fn seen(&self) -> u64 {
        self.seen
    }
}

impl<S: Iterator<Item = Seed>> Iterator for Passes<'_, S> {
    type Item = Case;

    fn next(&mut self) -> Option<Case> {
        while self.cases.len() == 0 && !self.stop.is_cancelled() {
            // A seed that cannot be dealt is reported when it is run.
            let Ok(calm) = self.deck.deal_calm(self.seeds.next()?).map(Arc::new) else { continue };
            let steps = steps(&calm, &calls_of(&calm, self.stop));
            let all = steps.len() as u64;
            let wanted = self.most.map_or(all, |most| most.min(all));
            let evenly = (0..wanted).map(|number| steps[(number * all / wanted) as usize].clone());
            self.cases = evenly.map(|step| Case { calm: calm.clone(), step }).collect::<Vec<_>>().into_iter();
            self.seen += all;
        }
        self.cases.next()
    }
}

pub(super) fn steps(calm: &Scenario, calls: &[(Moment, CallFilter)]) -> Vec<Value> {
    let clock = calm.steps.iter().filter_map(|step| if let Trigger::At(at) = step.trigger { Some(at.0) } else { None });
    // The times of the scenario's steps, and of the first write of each sort.
    let mut news: BTreeSet<_> = clock.collect();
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
            steps.extend(upsets(call, occurrence, is_write));
        }
    }

    let watched: BTreeSet<_> =
        calls.iter().filter(|(_, it)| it.verb == Some(Verb::Watch)).filter_map(|(_, it)| it.kind).collect();
    let starts: BTreeSet<_> = news.iter().map(|time| time.saturating_sub(LEAD).as_secs()).collect();
    for at in starts.into_iter().map(Duration::from_secs).filter(|at| *at < calm.duration.0) {
        for kind in watched.iter().map(ToString::to_string) {
            steps.push(json!({"at": Span(at), "lagWatch": {"kind": kind, "by": LAG_BY, "for": LAG_FOR}}));
            steps
                .push(json!({"at": Span(at), "lagWatch": {"kind": kind, "by": LAG_BY, "merge": true, "for": LAG_FOR}}));
        }
    }
    steps
}

/// A read changes nothing by landing, so it fails in only one way.
fn upsets(call: &CallFilter, occurrence: u32, is_write: bool) -> impl Iterator<Item = Value> {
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
