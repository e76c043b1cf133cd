//! Turns a scenario that leaves things to its seed into an ordinary one, with every key and step explicit.
//!
//! Nothing here knows a routine. Where the operator's calls matter, they are learnt from [`Repertoire`].

mod dice;
mod moments;
mod repertoire;
#[cfg(test)]
mod tests;

pub use dice::Dice;
use moments::Timetable;
pub use repertoire::{Repertoire, calls_of};
use serde_json::{Value, json};
use shakedown_ports::Seed;
use tokio_util::sync::CancellationToken;

pub use crate::extension::Loss;
use crate::{
    faults::Action,
    runner::Launch,
    scenario::{BadFile, Chaos, FaultName, Scenario, Users},
};

/// An action may not suit what else was drawn, such as a lag of replicas that there are not.
const ATTEMPTS: u32 = 20;
const DRAWS: u32 = 12;

/// A scenario, ready to be dealt for any seed.
pub struct Deck {
    scenario: Scenario,
    repertoire: Repertoire,
}

impl Deck {
    /// Rehearses the scenario, if it has faults to aim and a rehearsal would not take real time.
    pub fn new(scenario: &Scenario, interrupt: &CancellationToken) -> Self {
        let blind = Self::blind(scenario);
        if scenario.chaos.as_ref().is_none_or(|chaos| chaos.count == 0) || !scenario.is_deterministic() {
            return blind;
        }
        Self { repertoire: Repertoire::learn(&blind, interrupt), ..blind }
    }

    /// One that knows none of the operator's calls, and so aims at none.
    fn blind(scenario: &Scenario) -> Self {
        Self { scenario: scenario.clone(), repertoire: Repertoire::default() }
    }

    /// The scenario that the seed runs. It may take a few runs in the simulator to tell.
    pub fn deal(&self, seed: Seed, interrupt: &CancellationToken) -> Result<Scenario, BadFile> {
        let launch = Launch::unwatched(interrupt);
        let is_empty = |scenario: &Scenario| {
            scenario.awaits_drawn_fault && scenario.is_deterministic() && matches!(launch.run(scenario).outcome, Some(Ok(run)) if run.is_empty())
        };
        self.play(seed, |scenario| {
            let is_empty = is_empty(&scenario);
            (scenario, is_empty)
        })
    }

    /// A run in which no drawn fault took hold and nothing failed is empty, and the seed draws again. `run`
    /// says whether it was. This gives what `run` made of the first draw that was not, or else of the last.
    pub fn play<T>(&self, seed: Seed, mut run: impl FnMut(Scenario) -> (T, bool)) -> Result<T, BadFile> {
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

    /// With the seed's keys and users' actions, and none of its faults.
    pub fn deal_calm(&self, seed: Seed) -> Result<Scenario, BadFile> {
        self.draw(seed, 0, 0)
    }

    fn draw(&self, seed: Seed, attempt: u32, most_faults: u32) -> Result<Scenario, BadFile> {
        if !self.scenario.leaves_something_to_draw() {
            return Ok(self.scenario.with_seed(seed));
        }
        let mut open = self.scenario.document();
        open.set("seed", seed.0);
        open.0.remove("chaos");
        let base = open.choose(seed)?;
        let Some(chaos) = &self.scenario.chaos else { return Ok(base) };

        let (seed, mut timetable) = (seed.child(&format!("chaos/{attempt}")), Timetable::of(&base));
        let errands = chaos.users.as_ref().map(|users| draw_errands(users, &base, seed, &mut timetable));
        let most_faults = most_faults.min(chaos.count);
        self.draw_faults(chaos, most_faults, &base, seed, &mut timetable);

        let mut document = base.document();
        document.set_steps(timetable.into_steps());
        let mut dealt = document.read()?;
        let mut errands = errands.into_iter().flatten();
        dealt.steps.iter_mut().skip(base.steps.len()).for_each(|step| (step.drawn, step.errand) = (true, errands.next()));
        dealt.awaits_drawn_fault = most_faults > 0;
        Ok(dealt)
    }

    fn draw_faults(&self, chaos: &Chaos, most: u32, base: &Scenario, seed: Seed, timetable: &mut Timetable) {
        if most == 0 {
            return;
        }
        let mut dice = Dice::new(base, &self.repertoire, seed.stream("kinds"));
        // Whole kinds are off for a seed, so that those that are on come in numbers.
        let share = dice.one_of([0.25, 0.5, 1.0]);
        let kinds: Vec<_> = chaos.faults.iter().copied().filter(|_| dice.chance(share)).collect();
        let kinds = if kinds.is_empty() { &chaos.faults } else { &kinds };
        let count = dice.up_to(most).max(dice.up_to(most));

        for number in 1..=count {
            dice.restart(seed.stream(&format!("fault/{number}")));
            let moment = timetable.draw_moment(&mut dice);
            let Some((keys, action)) = draw_action(kinds, base, &mut dice) else { continue };
            timetable.add_fault(timetable.adjust(moment, &action, &mut dice), keys, &action);
        }
    }
}

/// One errand at a time, so that a change and its revert have nothing between them. Gives the errand of each step.
fn draw_errands(users: &Users, base: &Scenario, seed: Seed, timetable: &mut Timetable) -> Vec<u32> {
    let nothing = Repertoire::default();
    let mut dice = Dice::new(base, &nothing, seed.stream("users"));
    let count = if users.count == 0 || dice.chance(0.1) { 0 } else { dice.up_to(users.count) };
    let (mut actions, mut errands) = (Vec::new(), Vec::new());
    for number in 1..=count {
        let attempt = |attempt| {
            let actions = dice.pick(&users.actions)?.actions(seed.child(&format!("errand/{number}/{attempt}")));
            actions.iter().all(|action| base.admits(action).is_ok()).then_some(actions)
        };
        actions.extend((0..ATTEMPTS).find_map(attempt).into_iter().flatten());
        errands.resize(actions.len(), number);
    }
    timetable.add_errands(actions, &mut dice);
    errands
}

fn draw_action(kinds: &[FaultName], base: &Scenario, dice: &mut Dice<'_>) -> Option<(Value, Action)> {
    (0..ATTEMPTS).find_map(|_| {
        let FaultName(key) = *dice.pick(kinds)?;
        dice.ambush = None;
        let keys = json!({key: Action::draw(key, dice)?});
        let action = base.admits(&keys).ok()?;
        Some((keys, action))
    })
}
