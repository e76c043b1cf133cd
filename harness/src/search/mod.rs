//! Runs a scenario under many seeds, and turns the failures into a few findings with small reproducers.
//!
//! Cases are filed in their order, and threads only work ahead, so the number of threads changes nothing.

mod coverage;
mod cure;
mod lab;
mod shrink;
mod systematic;
#[cfg(test)]
mod tests;
mod triage;
mod trial;
mod verify;

use std::time::Duration;

pub use coverage::Coverage;
pub use lab::{Lab, Stopped};
use rayon::prelude::*;
use shakedown_ports::Seed;
pub use shrink::Reproducer;
pub use triage::Finding;
use triage::{Suspect, Triage};
pub use verify::{Proof, verify};

use crate::{
    chaos::Deck,
    checks::Verdict,
    history::TraceHash,
    scenario::{BadFile, Expectation, Scenario},
};

/// So many cases for each thread are run before any is filed.
const AHEAD: usize = 16;
const DOUBTS_KEPT: usize = 10;

#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub first_seed: Seed,
    /// `None` goes on until the lab is stopped.
    pub seeds: Option<u64>,
    pub systematic: Systematic,
}

#[derive(Clone, Copy, Debug)]
pub enum Systematic {
    /// The first seed's cases, thinned out to no more than there are seeds.
    InProportion,
    /// Every case of so many seeds.
    Of(u64),
}

/// Where a run came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Random,
    Systematic,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub passed: u64,
    pub failed: u64,
    pub inconclusive: u64,
}

impl Tally {
    pub fn runs(self) -> u64 {
        self.passed + self.failed + self.inconclusive
    }

    fn count(&mut self, verdict: Verdict) {
        *match verdict {
            Verdict::Pass => &mut self.passed,
            Verdict::Fail => &mut self.failed,
            Verdict::Inconclusive => &mut self.inconclusive,
        } += 1;
    }
}

pub struct Exploration {
    pub scenario: Scenario,
    pub first_seed: Seed,
    pub seeds: Tally,
    pub systematic: Tally,
    /// How many systematic cases there are, run or not.
    pub systematic_cases: u64,
    pub simulated: Duration,
    /// Of the seeds and cases, in their order.
    pub trace: TraceHash,
    pub findings: Vec<Finding>,
    pub coverage: Coverage,
    /// The first few inconclusive seeds, each with its first doubt.
    pub doubts: Vec<(Seed, String)>,
    /// Some run had the violation that the scenario expects.
    met_expectation: bool,
    /// Some run had a violation that the scenario rules out.
    surprised: bool,
}

/// Follows a search as it goes.
pub trait Onlooker: Sync {
    fn ran(&self, _origin: Origin) {}
    fn shrinking(&self, _what: &str) {}
    fn filed(&self, _findings: usize) {}
}

pub fn explore(scenario: &Scenario, plan: Plan, lab: &Lab, onlooker: &dyn Onlooker) -> Result<Exploration, BadFile> {
    let deck = Deck::new(scenario, lab.stop());
    let seeds = |count: u64| (plan.first_seed.0..=u64::MAX).take(count.try_into().unwrap_or(usize::MAX)).map(Seed);
    let (passes, most) = match plan.systematic {
        Systematic::InProportion => (1, plan.seeds),
        Systematic::Of(passes) => (passes, None),
    };
    let mut exploration = Exploration::new(scenario, plan.first_seed);
    let mut triage = Triage::new(lab, onlooker);
    let mut random = seeds(plan.seeds.unwrap_or(u64::MAX)).map(Case::Seed);
    let mut passes = systematic::Passes::new(&deck, seeds(passes), most, lab.stop());
    while !lab.stop().is_cancelled() {
        let turns = (0..lab.jobs() * AHEAD).flat_map(|_| [random.next(), passes.next().map(Case::Systematic)]);
        let cases: Vec<_> = turns.flatten().collect();
        if cases.is_empty() {
            break;
        }
        let attempt = |case: Case| {
            let (origin, scenario) = case.deal(&deck)?;
            let suspect = Suspect::run(scenario, origin, lab).ok();
            Ok(suspect.inspect(|suspect| {
                onlooker.ran(origin);
                triage.prepare(suspect);
            }))
        };
        let suspects =
            lab.install(|| cases.into_par_iter().with_max_len(1).map(attempt).collect::<Vec<Result<_, BadFile>>>());
        for suspect in suspects.into_iter().filter_map(Result::transpose) {
            let suspect = suspect?;
            exploration.count(&suspect);
            triage.file(&suspect);
        }
    }
    exploration.systematic_cases = passes.seen();
    exploration.findings = triage.into_findings();
    Ok(exploration)
}

enum Case {
    Seed(Seed),
    Systematic(systematic::Case),
}

impl Case {
    fn deal(self, deck: &Deck) -> Result<(Origin, Scenario), BadFile> {
        Ok(match self {
            Self::Seed(seed) => (Origin::Random, deck.deal(seed)?),
            Self::Systematic(case) => (Origin::Systematic, case.scenario()?),
        })
    }
}

impl Exploration {
    fn new(scenario: &Scenario, first_seed: Seed) -> Self {
        Self {
            scenario: scenario.clone(),
            first_seed,
            seeds: Tally::default(),
            systematic: Tally::default(),
            systematic_cases: 0,
            simulated: Duration::ZERO,
            trace: TraceHash::default(),
            findings: Vec::new(),
            coverage: Coverage::of(scenario),
            doubts: Vec::new(),
            met_expectation: false,
            surprised: false,
        }
    }

    fn count(&mut self, Suspect { scenario, origin, trial, .. }: &Suspect) {
        let tally = if *origin == Origin::Random { &mut self.seeds } else { &mut self.systematic };
        tally.count(trial.verdict());
        self.trace = self.trace.then(trial.trace);
        self.simulated += trial.simulated;
        self.coverage.add(scenario, trial);
        if (*origin, trial.verdict()) == (Origin::Random, Verdict::Inconclusive) && self.doubts.len() < DOUBTS_KEPT {
            self.doubts.extend(trial.findings.doubts.first().map(|doubt| (scenario.seed, doubt.clone())));
        }
        if trial.verdict() == Verdict::Fail && !trial.is_broken() {
            let is_met = self.scenario.expect.is_met_by(&trial.findings);
            self.met_expectation |= is_met;
            self.surprised |= !is_met && !matches!(self.scenario.expect, Expectation::Violation { only: false, .. });
        }
    }

    /// Whether it had the violations that the scenario expects, in some run, and none that it rules out.
    pub fn is_as_expected(&self) -> bool {
        !self.surprised && (self.met_expectation || self.scenario.expect == Expectation::Pass)
    }

    /// No seed ran, or more than 2% of them proved nothing.
    pub fn is_inconclusive(&self) -> bool {
        self.seeds.runs() == 0 || self.seeds.inconclusive * 50 > self.seeds.runs()
    }
}
