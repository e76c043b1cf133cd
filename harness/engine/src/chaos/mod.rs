//! Turns a scenario that leaves things to its seed into an ordinary one, with every key and step explicit.
//!
//! Nothing here knows a controller. Where the operator's calls matter, they are learnt from [`ObservedCalls`].

mod observed_calls;
mod schedule;

use std::{iter::repeat, time::Duration};

pub(crate) use observed_calls::calls_of;
use schedule::StepSchedule;
pub(crate) use schedule::clock_time;
use serde_json::{Value, json};
use shakedown_core::{
    fault::{Action, ObservedCalls, Sampler},
    parse::{ParseError, Span},
    scenario::{Chaos, FaultName, Scenario, UserAction, Users},
};
use shakedown_ports::Seed;
use tokio_util::sync::CancellationToken;

use crate::runner::Launch;

/// An action may not suit what else was drawn, such as a lag of replicas that there are not.
const ATTEMPTS: u32 = 20;
const DRAWS: u32 = 12;

/// A scenario, ready to be generated for any seed.
pub struct ScenarioGenerator {
    scenario: Scenario,
    observed_calls: ObservedCalls,
}

impl ScenarioGenerator {
    /// Learns the operator's calls, if the scenario has faults to aim and running it would not take real time.
    pub fn new(scenario: &Scenario, interrupt: &CancellationToken) -> Self {
        let blind = Self::blind(scenario);
        if scenario.chaos.as_ref().is_none_or(|chaos| chaos.count == 0) || !scenario.is_deterministic() {
            return blind;
        }
        Self { observed_calls: observed_calls::learn(&blind, interrupt), ..blind }
    }

    /// One that knows none of the operator's calls, and so aims at none.
    pub fn blind(scenario: &Scenario) -> Self {
        Self { scenario: scenario.clone(), observed_calls: ObservedCalls::default() }
    }

    /// The scenario that the seed runs. It may take a few runs in the simulator to tell.
    pub fn deal(&self, seed: Seed, interrupt: &CancellationToken) -> Result<Scenario, ParseError> {
        let launch = Launch::unwatched(interrupt);
        self.play(seed, |scenario| {
            let is_empty = scenario.awaits_drawn_fault
                && scenario.is_deterministic()
                && matches!(launch.run(&scenario).outcome, Some(Ok(run)) if run.is_empty());
            (scenario, is_empty)
        })
    }

    /// A run in which no drawn fault took hold and nothing failed is empty, and the seed draws again. `run`
    /// says whether it was. This gives what `run` made of the first draw that was not, or else of the last.
    pub fn play<T>(&self, seed: Seed, mut run: impl FnMut(Scenario) -> (T, bool)) -> Result<T, ParseError> {
        let mut attempt = |number| self.draw(seed, number, u32::MAX).map(&mut run);
        let mut last = attempt(0);
        for number in 1..DRAWS {
            if matches!(last, Ok((_, false))) {
                break;
            }
            last = attempt(number).or(last);
        }
        last.map(|(outcome, _)| outcome)
    }

    /// With `most_faults` at zero, it has only the seed's keys and users' actions.
    pub fn draw(&self, seed: Seed, attempt: u32, most_faults: u32) -> Result<Scenario, ParseError> {
        if !self.scenario.leaves_something_to_draw() {
            return Ok(self.scenario.with_seed(seed));
        }
        let mut open = self.scenario.document();
        open.set("seed", seed.0);
        open.0.remove("chaos");
        let base = open.choose(seed)?;
        let Some(chaos) = &self.scenario.chaos else { return Ok(base) };

        let (seed, mut schedule) = (seed.child(&format!("chaos/{attempt}")), StepSchedule::of(&base));
        let user_actions = chaos.users.as_ref().map(|users| draw_user_actions(users, &base, seed, &mut schedule));
        let most_faults = most_faults.min(chaos.count);
        self.draw_faults(chaos, most_faults, &base, seed, &mut schedule);

        let mut document = base.document();
        document.set_steps(schedule.into_steps());
        let mut generated = document.read()?;
        let mut user_actions = user_actions.into_iter().flatten();
        for step in generated.steps.iter_mut().skip(base.steps.len()) {
            (step.drawn, step.user_action) = (true, user_actions.next());
        }
        generated.awaits_drawn_fault = most_faults > 0;
        Ok(generated)
    }

    /// The seed's keys with no drawn fault, and these entries of `users.actions` from `from` on, with at least a third of
    /// `duration` after them.
    pub(crate) fn with_only(&self, entries: &[&UserAction], seed: Seed, from: Duration) -> Option<Scenario> {
        let mut open = self.scenario.document();
        open.set("seed", seed.0);
        open.0.remove("chaos");
        let of_entry = |(number, entry): (u32, &&UserAction)| repeat(number).zip(entry.actions(seed.child("alone")));
        let (numbers, actions): (Vec<_>, Vec<_>) = (1..).zip(entries).flat_map(of_entry).unzip();
        let base = open.choose(seed).ok()?;
        let (mut schedule, third) = (StepSchedule::of(&base), base.duration.0.as_secs() / 3);
        let span = third * entries.len().max(1) as u64;
        let gap = span / actions.len().max(1) as u64;
        for (number, action) in (0..).zip(actions) {
            schedule.add_named(from + Duration::from_secs(gap * number), action);
        }
        let mut document = base.document();
        document.set_steps(schedule.into_steps());
        document.set("duration", json!(Span(base.duration.0.max(from + Duration::from_secs(span + third)))));
        let mut generated = document.read().ok()?;
        for (step, number) in generated.steps.iter_mut().skip(base.steps.len()).zip(numbers) {
            (step.drawn, step.user_action) = (true, Some(number));
        }
        Some(generated)
    }

    fn draw_faults(&self, chaos: &Chaos, most: u32, base: &Scenario, seed: Seed, schedule: &mut StepSchedule) {
        if most == 0 {
            return;
        }
        let mut sampler = base.sampler(&self.observed_calls, seed.stream("kinds"));
        // Whole kinds are off for a seed, so that those that are on come in numbers.
        let share = sampler.one_of([0.25, 0.5, 1.0]);
        let kinds: Vec<_> = chaos.faults.iter().copied().filter(|_| sampler.chance(share)).collect();
        let kinds = if kinds.is_empty() { &chaos.faults } else { &kinds };
        let count = sampler.up_to(most).max(sampler.up_to(most));

        for number in 1..=count {
            sampler.restart(seed.stream(&format!("fault/{number}")));
            let moment = schedule.draw_moment(&mut sampler);
            let Some((keys, action)) = draw_action(kinds, base, &mut sampler) else { continue };
            schedule.add(schedule.adjust(moment, &action, &mut sampler), keys, Some(&action));
        }
    }
}

/// Gives, for each step, the number of the entry that it belongs to.
fn draw_user_actions(users: &Users, base: &Scenario, seed: Seed, schedule: &mut StepSchedule) -> Vec<u32> {
    let nothing = ObservedCalls::default();
    let mut sampler = base.sampler(&nothing, seed.stream("users"));
    let count = if users.count == 0 || sampler.chance(0.1) { 0 } else { sampler.up_to(users.count) };
    let (mut actions, mut user_actions) = (Vec::new(), Vec::new());
    for number in 1..=count {
        let attempt = |attempt| {
            let actions = sampler.pick(&users.actions)?.actions(seed.child(&format!("errand/{number}/{attempt}")));
            actions.iter().all(|action| base.admits(action).is_ok()).then_some(actions)
        };
        actions.extend((0..ATTEMPTS).find_map(attempt).into_iter().flatten());
        user_actions.resize(actions.len(), number);
    }
    if users.overlap && base.has_unmanaged_objects() {
        let mut sampler = base.sampler(&nothing, seed.stream("overlap"));
        // An entry's own actions keep their order.
        for at in (1..actions.len()).chain(1..actions.len()) {
            if user_actions[at - 1] != user_actions[at] && sampler.chance(0.25) {
                actions.swap(at - 1, at);
                user_actions.swap(at - 1, at);
            }
        }
    }
    schedule.add_user_actions(actions, &mut sampler);
    user_actions
}

fn draw_action(kinds: &[FaultName], base: &Scenario, sampler: &mut Sampler<'_>) -> Option<(Value, Action)> {
    (0..ATTEMPTS).find_map(|_| {
        let FaultName(key) = *sampler.pick(kinds)?;
        sampler.call_trigger = None;
        let keys = json!({key: (base.context.registry.action(key)?.draw)(sampler)?});
        let action = base.admits(&keys).ok()?;
        Some((keys, action))
    })
}
