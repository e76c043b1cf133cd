//! Runs a scenario under many seeds, and turns the failures into a few findings with small reproducers.
//!
//! Cases are filed in their order, and threads only work ahead, so the number of threads changes nothing.

mod coverage;
mod cure;
mod determinism;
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
pub use determinism::{Divergence, Happening, Repetition, repeat};
pub use lab::{Lab, Stopped};
use shakedown_ports::Seed;
pub use shrink::Reproducer;
pub use triage::Finding;
use triage::{Suspect, Triage};
pub use verify::{Proof, Verification, verify};

use crate::{
    chaos::Deck,
    checks::{HARNESS, Verdict},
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
    /// Some seed had the violation that the scenario expects.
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

pub fn explore(scenario: &Scenario, plan: Plan, lab: &Lab, onlooker: &dyn Onlooker) -> Exploration {
    let deck = Deck::new(scenario, lab.stop());
    let seeds = |count: u64| (plan.first_seed.0..=u64::MAX).take(count.try_into().unwrap_or(usize::MAX)).map(Seed);
    let (passes, most) = match plan.systematic {
        // A case names one call of an earlier run, which a run that cannot be replayed may not make.
        _ if !scenario.is_deterministic() => (0, None),
        Systematic::InProportion => (1, plan.seeds),
        Systematic::Of(passes) => (passes, None),
    };
    let mut exploration = Exploration::new(scenario, plan.first_seed);
    let mut triage = Triage::new(lab, onlooker);
    let mut random = seeds(plan.seeds.unwrap_or(u64::MAX));
    let mut passes = systematic::Passes::new(&deck, seeds(passes), most, lab.stop());
    // Few at first, so that a short search has time to shrink what it finds.
    for ahead in (1..).map(|round: usize| round.min(AHEAD) * lab.jobs()).take_while(|_| !lab.stop().is_cancelled()) {
        let turns = (0..ahead).flat_map(|_| [random.next().map(Case::Seed), passes.next().map(Case::Systematic)]);
        let cases: Vec<_> = turns.flatten().collect();
        if cases.is_empty() || triage.has_bad_input() {
            break;
        }
        let attempt = |case: &Case| {
            let suspect = case.run(&deck, lab)?;
            onlooker.ran(case.origin());
            suspect.iter().for_each(|suspect| triage.prepare(suspect));
            Ok(suspect)
        };
        for (suspect, case) in lab.until_stopped(&cases, attempt).into_iter().zip(&cases) {
            match suspect {
                Ok(suspect) => {
                    exploration.count(&suspect);
                    triage.file(&suspect);
                }
                Err(error) => exploration.doubt(case, format!("what it draws is not a valid scenario: {error}")),
            }
        }
    }
    exploration.systematic_cases = passes.seen();
    exploration.findings = triage.into_findings();
    exploration
}

enum Case {
    Seed(Seed),
    Systematic(systematic::Case),
}

impl Case {
    fn origin(&self) -> Origin {
        if let Self::Seed(_) = self { Origin::Random } else { Origin::Systematic }
    }

    fn run(&self, deck: &Deck, lab: &Lab) -> Result<Result<Suspect, BadFile>, Stopped> {
        let run = |scenario| {
            let suspect = Suspect::run(scenario, self.origin(), lab);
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
            // A systematic case has a fault that the scenario has not.
            self.met_expectation |= is_met && *origin == Origin::Random;
            self.surprised |= !is_met && !matches!(self.scenario.expect, Expectation::Violation { only: false, .. });
        }
    }

    fn doubt(&mut self, case: &Case, why: String) {
        let Case::Seed(seed) = case else { return self.systematic.count(Verdict::Inconclusive) };
        self.seeds.count(Verdict::Inconclusive);
        self.doubts.extend((self.doubts.len() < DOUBTS_KEPT).then_some((*seed, why)));
    }

    pub fn conclusion(&self) -> Conclusion {
        if self.findings.iter().any(|finding| finding.reproducer.violation.reason == trial::BAD_INPUT) {
            Conclusion::BadInput
        } else if self.surprised || !(self.met_expectation || self.scenario.expect == Expectation::Pass) {
            Conclusion::Unexpected
        } else if self.findings.iter().any(|finding| finding.reproducer.violation.reason.check == HARNESS) {
            Conclusion::Broken
        } else if self.seeds.runs() == 0 || self.seeds.inconclusive * 50 > self.seeds.runs() {
            Conclusion::Inconclusive
        } else {
            Conclusion::AsExpected
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conclusion {
    /// Some seed had the violation that the scenario expects, if any, and no run had one that it rules out.
    AsExpected,
    /// No seed ran, or more than 2% of them proved nothing.
    Inconclusive,
    /// The harness failed in some run.
    Broken,
    Unexpected,
    /// The cluster refuses a manifest, or the operator cannot be started.
    BadInput,
}
