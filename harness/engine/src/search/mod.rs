//! Runs a scenario under many seeds, and turns the failures into a few findings with small reproducers.
//!
//! Cases are filed in their order, and threads only work ahead, so the number of threads changes nothing.

mod case_run;
mod coverage;
mod cure;
mod determinism;
mod exploration;
mod guided;
mod ingredients;
mod merge;
mod novelty;
mod pool;
mod shard;
mod shrink;
pub mod systematic;
mod triage;
mod trial;
mod verify;

use std::cell::Cell;

use case_run::CaseRun;
pub use coverage::Coverage;
pub use determinism::{Divergence, Repetition, Replay, RunEvent, repeat};
use exploration::Entry;
pub use exploration::{Conclusion, Exploration, Tally};
use itertools::Itertools;
pub use merge::{Merger, ShardFile, ShardLog};
pub use pool::{RunPool, Stopped};
use serde::{Deserialize, Serialize};
use shakedown_core::{parse::ParseError, scenario::Scenario};
use shakedown_ports::Seed;
pub use shard::Shard;
pub use shrink::Reproducer;
pub use triage::Finding;
use triage::Triage;
pub use trial::Trial;
pub use verify::{Proof, Verification, verify};

use crate::chaos::ScenarioGenerator;

/// Guided cases share their references and need little shrinking, so this many cost about as much as a seed or two.
const GUIDED_IN_A_TURN: u64 = 8;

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
    /// The guided cases and then the first seed's others, thinned out to no more than there are seeds.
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

/// A case's place in the order of filing. Each turn has a seed and a systematic case, or several guided ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    turn: u64,
    origin: Origin,
    /// Among the cases of its origin.
    number: u64,
}

/// Follows a search as it goes.
pub trait SearchObserver: Sync {
    fn ran(&self, _origin: Origin) {}
    fn shrinking(&self, _what: &str) {}
    fn filed(&self, _findings: usize) {}
}

pub fn explore(scenario: &Scenario, plan: Plan, pool: &RunPool, observer: &dyn SearchObserver) -> Exploration {
    search(scenario, plan, None, pool, observer)
}

/// Runs only the cases of the log's shard, and notes each in it.
pub fn explore_part(
    scenario: &Scenario,
    plan: Plan,
    log: &mut ShardLog,
    pool: &RunPool,
    observer: &dyn SearchObserver,
) -> Exploration {
    let exploration = search(scenario, plan, Some(log), pool, observer);
    log.close(&exploration);
    exploration
}

fn search(
    scenario: &Scenario,
    plan: Plan,
    mut log: Option<&mut ShardLog>,
    pool: &RunPool,
    observer: &dyn SearchObserver,
) -> Exploration {
    let generator = pool.within(|| ScenarioGenerator::new(scenario, pool.stop()));
    let shard = log.as_ref().map(|log| log.shard);
    let seeds = |count: u64| (plan.first_seed.0..=u64::MAX).take(count.try_into().unwrap_or(usize::MAX)).map(Seed);
    let (base_seeds, most) = match plan.systematic {
        // A case names one call of an earlier run, which a run that cannot be replayed may not make.
        _ if !scenario.is_deterministic() => (0, None),
        Systematic::InProportion => (1, plan.seeds),
        Systematic::Of(base_seeds) => (base_seeds, None),
    };
    let mut exploration = Exploration::new(scenario, plan.first_seed, shard);
    exploration.program.leaks.extend(Replay::leak_of_seed(&generator, scenario, plan.first_seed, pool.stop()));
    let mut triage = Triage::new(pool, observer);
    let mut guided = match (plan.systematic, base_seeds) {
        (Systematic::InProportion, 1) => guided::cases(&generator, scenario, plan.first_seed, pool),
        _ => Vec::new(),
    };
    let systematic_cases = Cell::new(guided.len() as u64);
    guided.truncate(most.map_or(usize::MAX, |most| most.try_into().unwrap_or(usize::MAX)));
    let most = most.map(|most| most - guided.len() as u64);
    let bases = seeds(base_seeds).take_while(|_| !pool.stop().is_cancelled());
    let cases = bases.flat_map(|seed| {
        let (cases, count) = pool.within(|| systematic::cases(&generator, seed, most, pool.stop()));
        systematic_cases.update(|total| total + count);
        cases
    });
    // The first seed comes after the first guided cases, which shrink sooner.
    let (count, head_start) = (guided.len() as u64, u64::from(!guided.is_empty()));
    let turn = |number: u64| number.min(count) / GUIDED_IN_A_TURN + number.saturating_sub(count);
    let random = seeds(plan.seeds.unwrap_or(u64::MAX)).map(Case::Seed);
    let random = numbered(random, Origin::Random, shard, |number| number.saturating_add(head_start));
    let systematic = numbered(guided.into_iter().chain(cases).map(Case::Systematic), Origin::Systematic, shard, turn);
    let mut all = random.merge_by(systematic, |one, other| one.0 <= other.0);
    let generator = &generator;
    let next = |triage: &Triage<'_>| {
        let ((position, case), cures) = (all.next()?, triage.cures());
        let cases_by_then = systematic_cases.get();
        Some(move |pool: &RunPool| {
            let outcome = case.run(generator, pool)?;
            observer.ran(position.origin);
            outcome.iter().for_each(|case| case.prepare(&cures, pool));
            Ok((Entry::of(position, &outcome), outcome.ok(), cases_by_then))
        })
    };
    // How far the threads have worked ahead must not show in a search that gives up.
    let mut cases_at_end = None;
    pool.stream(&mut triage, next, |triage, (entry, case, cases_by_then)| {
        exploration.count(&entry);
        if let Some(case) = &case {
            exploration.coverage.add(&case.scenario, &case.trial);
            exploration.weigh(case);
            triage.file(case);
        }
        if let Some(log) = &mut log {
            log.note(entry, case.as_ref());
        }
        cases_at_end = exploration.should_give_up().then_some(cases_by_then);
        cases_at_end.is_none()
    });
    exploration.systematic_cases = cases_at_end.unwrap_or(systematic_cases.get());
    exploration.findings = triage.findings;
    exploration
}

/// Those of the cases that fall to the shard.
fn numbered(
    cases: impl Iterator<Item = Case>,
    origin: Origin,
    shard: Option<Shard>,
    turn: impl Fn(u64) -> u64,
) -> impl Iterator<Item = (Position, Case)> {
    let own = (0..).zip(cases).filter(move |(number, _)| shard.is_none_or(|shard| shard.has(*number)));
    own.map(move |(number, case)| (Position { turn: turn(number), origin, number }, case))
}

enum Case {
    Seed(Seed),
    Systematic(systematic::Case),
}

impl Case {
    fn run(&self, generator: &ScenarioGenerator, pool: &RunPool) -> Result<Result<CaseRun, ParseError>, Stopped> {
        let origin = if let Self::Seed(_) = self { Origin::Random } else { Origin::Systematic };
        let run = |scenario| {
            let case = CaseRun::run(scenario, origin, pool);
            let is_empty = case.as_ref().is_ok_and(|case| case.trial.is_empty);
            (case, is_empty)
        };
        let outcome = match self {
            Self::Seed(seed) => generator.play(*seed, run),
            Self::Systematic(case) => case.scenario().map(|scenario| run(scenario).0),
        };
        outcome.map_or_else(|error| Ok(Err(error)), |case| case.map(Ok))
    }
}
