//! Runs a scenario under many seeds, and turns the failures into a few findings with small reproducers.
//!
//! Cases are filed in their order, and threads only work ahead, so the number of threads changes nothing.

mod coverage;
mod cure;
mod determinism;
mod exploration;
mod lab;
mod shard;
mod shrink;
mod systematic;
#[cfg(test)]
mod tests;
mod triage;
mod trial;
mod verify;

pub use coverage::Coverage;
pub use determinism::{Divergence, Happening, Repetition, Replay, repeat};
use exploration::Entry;
pub use exploration::{Conclusion, Exploration, Tally};
pub use lab::{Lab, Stopped};
use serde::{Deserialize, Serialize};
use shakedown_ports::Seed;
pub use shard::{Logbook, Logbooks, Merger, Shard};
pub use shrink::Reproducer;
pub use triage::Finding;
use triage::{Suspect, Triage};
pub use verify::{Proof, Verification, verify};

use crate::{
    chaos::Deck,
    scenario::{BadFile, Scenario},
};

/// So many cases for each thread are run before any is filed.
const AHEAD: usize = 16;

#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub first_seed: Seed,
    /// `None` goes on until the lab is stopped.
    pub seeds: Option<u64>,
    pub systematic: Systematic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Systematic {
    /// The first seed's cases, thinned out to no more than there are seeds.
    InProportion,
    /// Every case of so many seeds.
    Of(u64),
}

/// Where a run came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Origin {
    Random,
    Systematic,
}

/// A case's place in the order of filing: a seed, then a systematic case, and so on by turns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// Among the cases of its origin.
    number: u64,
    origin: Origin,
}

/// Follows a search as it goes.
pub trait Onlooker: Sync {
    fn ran(&self, _origin: Origin) {}
    fn shrinking(&self, _what: &str) {}
    fn filed(&self, _findings: usize) {}
}

pub fn explore(scenario: &Scenario, plan: Plan, lab: &Lab, onlooker: &dyn Onlooker) -> Exploration {
    search(scenario, plan, None, lab, onlooker)
}

/// Runs only the cases of the logbook's shard, and notes each in it.
pub fn explore_part(
    scenario: &Scenario,
    plan: Plan,
    logbook: &mut Logbook,
    lab: &Lab,
    onlooker: &dyn Onlooker,
) -> Exploration {
    let exploration = search(scenario, plan, Some(logbook), lab, onlooker);
    logbook.close(&exploration);
    exploration
}

fn search(
    scenario: &Scenario,
    plan: Plan,
    mut logbook: Option<&mut Logbook>,
    lab: &Lab,
    onlooker: &dyn Onlooker,
) -> Exploration {
    let (deck, shard) = (Deck::new(scenario, lab.stop()), logbook.as_ref().map(|logbook| logbook.shard()));
    let seeds = |count: u64| (plan.first_seed.0..=u64::MAX).take(count.try_into().unwrap_or(usize::MAX)).map(Seed);
    let (passes, most) = match plan.systematic {
        // A case names one call of an earlier run, which a run that cannot be replayed may not make.
        _ if !scenario.is_deterministic() => (0, None),
        Systematic::InProportion => (1, plan.seeds),
        Systematic::Of(passes) => (passes, None),
    };
    let mut exploration = Exploration::new(scenario, plan.first_seed, shard);
    exploration.program.leaks.extend(Replay::leak_of_seed(&deck, scenario, plan.first_seed, lab.stop()));
    let mut triage = Triage::new(lab, onlooker);
    let mut passes = systematic::Passes::new(&deck, seeds(passes), most, lab.stop());
    let mut random = numbered(seeds(plan.seeds.unwrap_or(u64::MAX)).map(Case::Seed), Origin::Random, shard);
    let mut systematic = numbered(passes.by_ref().map(Case::Systematic), Origin::Systematic, shard);
    // Few at first, so that a short search has time to shrink what it finds.
    for ahead in (1..).map(|round: usize| round.min(AHEAD) * lab.jobs()).take_while(|_| !lab.stop().is_cancelled()) {
        let cases: Vec<_> = (0..ahead).flat_map(|_| [random.next(), systematic.next()]).flatten().collect();
        if cases.is_empty() || triage.has_bad_input() || exploration.has_hung_enough() {
            break;
        }
        let attempt = |(position, case): &(Position, Case)| {
            let outcome = case.run(position.origin, &deck, lab)?;
            onlooker.ran(position.origin);
            outcome.iter().for_each(|suspect| triage.prepare(suspect));
            Ok((Entry::of(*position, &outcome), outcome.ok()))
        };
        for (entry, suspect) in lab.until_stopped(&cases, attempt) {
            if exploration.has_hung_enough() {
                break;
            }
            exploration.count(&entry);
            if let Some(suspect) = &suspect {
                exploration.coverage.add(&suspect.scenario, &suspect.trial);
                exploration.weigh(suspect);
                triage.file(suspect);
            }
            if let Some(logbook) = &mut logbook {
                logbook.note(entry, suspect.as_ref());
            }
        }
    }
    drop(systematic);
    exploration.systematic_cases = passes.seen();
    exploration.findings = triage.into_findings();
    exploration
}

/// Those of the cases that fall to the shard.
fn numbered(
    cases: impl Iterator<Item = Case>,
    origin: Origin,
    shard: Option<Shard>,
) -> impl Iterator<Item = (Position, Case)> {
    let own = (0..).zip(cases).filter(move |(number, _)| shard.is_none_or(|shard| shard.has(*number)));
    own.map(move |(number, case)| (Position { number, origin }, case))
}

enum Case {
    Seed(Seed),
    Systematic(systematic::Case),
}

impl Case {
    fn run(&self, origin: Origin, deck: &Deck, lab: &Lab) -> Result<Result<Suspect, BadFile>, Stopped> {
        let run = |scenario| {
            let suspect = Suspect::run(scenario, origin, lab);
            let is_empty = suspect.as_ref().is_ok_and(|it| it.trial.is_empty);
            (suspect, is_empty)
        };
        let outcome = match self {
            Self::Seed(seed) => deck.play(*seed, run),
            Self::Systematic(case) => case.scenario().map(|scenario| run(scenario).0),
        };
        outcome.map_or_else(|error| Ok(Err(error)), |suspect| suspect.map(Ok))
    }
}
