//! The runs with no faults that a run's end is held against.
//!
//! They keep only the order of the users' actions, and have seeds of their own, so that many runs can share one.

use std::{sync::Arc, time::Duration};

use serde_json::{Value, json};
use shakedown_core::{
    checks::{CONVERGES, Violation},
    end_state::EndState,
    error::Result,
    history::{Harm, History, StepOutcome},
    parse::Span,
    scenario::{Expectation, Scenario, Step, Trigger},
};
use shakedown_ports::Seed;
use xxhash_rust::xxh3::xxh3_64;

use crate::runner::Run;

/// Before each of the users' actions.
const GAP: Duration = Duration::from_secs(120);
/// So few are enough to show that a store serves.
const WRITES_PER_SECOND: f64 = 0.2;
/// So many end states are kept. Then all are forgotten.
const MOST_KNOWN: usize = 1000;
/// The keys that make no difference to a reference.
const OWN_KEYS: [&str; 9] = ["name", "description", "seed", "steps", "chaos", "duration", "settle", "assert", "expect"];

/// `None` if it is interrupted.
pub type Play<'a> = &'a dyn Fn(&Scenario) -> Option<Result<Run>>;

/// As the lists of [`References`](shakedown_core::end_state::References).
#[derive(Clone, Copy, Debug)]
pub enum Variant {
    Calm,
    Fresh,
    Unedited,
}

/// One of a user's actions that took effect.
struct Action<'a> {
    step: &'a Step,
    keys: Value,
    /// It came before the operator's first call, and so is part of the start.
    is_at_start: bool,
}

pub struct ReferenceRuns<'a> {
    scenario: &'a Scenario,
    actions: Vec<Action<'a>>,
    /// A digest of the rest of the scenario.
    setting: u64,
}

pub fn end_state_of(scenario: &Scenario, history: &History) -> EndState {
    // Nobody makes a user's own bare pod again.
    let applied = scenario.applied();
    let written = scenario.manifests.iter().chain(applied.iter().flat_map(|some| some.iter()));
    let bare: Vec<_> = written.filter(|one| one.kind.kind == "Pod").map(|pod| &*pod.name).collect();
    EndState::of(history, |kind, name| {
        scenario.end_state.ignores(kind, name) || (kind == "Pod" && bare.contains(&name))
    })
}

impl<'a> ReferenceRuns<'a> {
    pub fn of(scenario: &'a Scenario, history: &History) -> Self {
        let mut document = scenario.document();
        let mut actions = Vec::new();
        for ((step, record), keys) in scenario.steps.iter().zip(&history.steps).zip(document.steps()) {
            let (fault, key) = (step.action.fault(), step.action.key);
            if let StepOutcome::TookHold(taken) | StepOutcome::Unconfirmed(taken, _) = &record.fate
                && (fault.harm() == Harm::None || fault.command().is_some())
            {
                let is_at_start = matches!(step.trigger, Trigger::At(at) if at.0.is_zero());
                actions.push((taken.at, Action { step, keys: json!({key: keys[key]}), is_at_start }));
            }
        }
        actions.sort_by_key(|(at, _)| *at);
        document.0.retain(|key, _| !OWN_KEYS.contains(&&**key));
        let setting = xxh3_64(Value::from(document.0).to_string().as_bytes());
        Self { scenario, actions: actions.into_iter().map(|(_, action)| action).collect(), setting }
    }

    /// Gives it with a digest that another has only if it is the same run.
    fn scenario(&self, variant: Variant, seed: u64, tail: Duration) -> (Scenario, u64) {
        let (mut reference, mut now) = (self.scenario.clone(), Duration::ZERO);
        let (mut folded, mut kept) = (reference.manifests.clone(), Vec::new());
        reference.steps.clear();
        for Action { step, keys, is_at_start } in &self.actions {
            let may_fold = !is_at_start && !matches!(variant, Variant::Calm);
            if may_fold && step.action.fault().edit().is_some_and(|edit| folded.fold(edit)) {
                continue;
            }
            now += GAP * u32::from(!is_at_start);
            reference.steps.push(Step { trigger: Trigger::At(Span(now)), drawn: false, ..(*step).clone() });
            kept.push((now, keys));
        }
        if let Variant::Fresh = variant {
            reference.manifests = folded;
        }
        let objects = reference.manifests.iter().filter(|one| one.defines().is_none());
        let mut objects: Vec<_> = objects.map(|one| xxh3_64(one.object.to_string().as_bytes())).collect();
        objects.sort_unstable();
        let digest = xxh3_64(json!([self.setting, seed, tail, kept, objects]).to_string().as_bytes());
        (reference.seed, reference.duration) = (Seed(seed).child("reference"), Span(now + tail));
        (reference.settle, reference.expect) = (Span(GAP), Expectation::Pass);
        (reference.awaits_drawn_fault, reference.is_patient) = (false, false);
        reference.workload.writes_per_second = reference.workload.writes_per_second.min(WRITES_PER_SECOND);
        reference.assertions.clear();
        (reference, digest)
    }

    /// It goes on for `tail` after its last action. The inner `None` is for a run that is no fit measure.
    pub fn play(&self, variant: Variant, seed: u64, tail: Duration, play: Play<'_>) -> Option<Option<Arc<EndState>>> {
        let (reference, _) = self.scenario(variant, seed, tail);
        Some(play(&reference)?.ok().and_then(|run| measure(&reference, &run)))
    }

    /// The same, for runs that their seeds decide.
    pub fn recall(&self, variant: Variant, seed: u64, tail: Duration, play: Play<'_>) -> Option<Option<Arc<EndState>>> {
        let (reference, digest) = self.scenario(variant, seed, tail);
        let mut all = self.scenario.context.end_states.lock();
        if all.len() >= MOST_KNOWN {
            all.clear();
        }
        let place = all.entry(digest).or_default().clone();
        drop(all);
        let mut known = place.lock();
        if known.is_none() {
            *known = Some(play(&reference)?.ok().and_then(|run| measure(&reference, &run)));
        }
        known.clone()
    }
}

fn measure(reference: &Scenario, Run { history, findings, .. }: &Run) -> Option<Arc<EndState>> {
    let is_whole = history.steps.iter().all(|step| matches!(step.fate, StepOutcome::TookHold(_)))
        && history.unapplied.is_empty()
        && history.unmodelled.is_empty()
        && history.sandbox_gaps.is_empty();
    let is_unfinished = |violation: &Violation| violation.reason.check == CONVERGES;
    let is_at_rest = !history.was_cut_short() && !findings.violations.iter().any(is_unfinished);
    let state = (is_whole && is_at_rest).then(|| end_state_of(reference, history));
    state.filter(|state| !state.has_stuck_pod()).map(Arc::new)
}
