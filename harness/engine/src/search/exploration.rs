//! What a search has seen so far, and what follows from it.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use shakedown_core::{
    checks::{Findings, HARNESS, HUNG, Verdict},
    history::{ProgramNotes, TraceHash},
    parse::{ParseError, yaml::flow},
    scenario::{Expectation, Scenario},
    state::{CheckName, Reason},
};
use shakedown_ports::Seed;

use super::{
    Coverage, Finding, Origin, Position, Shard,
    case_run::CaseRun,
    novelty::{Novelty, Sequences},
    trial::BAD_INPUT,
};

const MOST_HANGS: u32 = 2;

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
    pub novelty: Novelty,
    /// Of all its runs.
    pub program: ProgramNotes,
    hangs: u32,
    /// Each inconclusive seed, with its first doubt.
    pub doubts: Vec<(Seed, String)>,
    /// Each inconclusive systematic case, by its number. Its doubt begins with the step that it added.
    pub systematic_doubts: Vec<(u64, String)>,
    /// How many of the inconclusive runs, of either origin, may hide a violation.
    pub suspect_runs: u64,
    /// The checks that could have failed in some run.
    pub applied: BTreeSet<CheckName>,
    /// How many seeds had an outage that no user asked for, and the longest of those.
    pub outages: u64,
    pub longest_outage: Option<(Duration, Seed)>,
    /// Every reason and subject that any run failed for, whichever finding it was put down to.
    pub first_failures: BTreeMap<(Reason, String), FirstFailure>,
    /// The part of the search that this is, unless it is the whole.
    pub shard: Option<Shard>,
    /// How many of the seeds that failed had doubts as well.
    failed_in_doubt: u64,
    /// Some run may hide a violation, if only behind another.
    has_suspicion: bool,
    /// Some seed had the violation that the scenario expects.
    met_expectation: bool,
    /// Some run had a violation that the scenario rules out.
    surprised: bool,
}

/// The first run that failed for some reason.
#[derive(Clone, Debug)]
pub struct FirstFailure {
    pub seed: Seed,
    pub origin: Origin,
    pub message: String,
}

/// All that the totals need of one case.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    #[serde(flatten)]
    pub position: Position,
    pub verdict: Verdict,
    /// `None` if it could not be run.
    pub trace: Option<TraceHash>,
    pub simulated: Duration,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doubt: Option<String>,
    /// One of its doubts may hide a violation, whatever its verdict.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub suspect: bool,
    /// The checks that could have failed.
    pub applied: Vec<String>,
    /// The longest that no user asked for.
    pub outage: Duration,
    #[serde(default, skip_serializing_if = "Sequences::is_empty")]
    pub sequences: Sequences,
}

impl Entry {
    pub(super) fn of(position: Position, outcome: &Result<CaseRun, ParseError>) -> Self {
        let CaseRun { trial, scenario, .. } = match outcome {
            Ok(case) => case,
            Err(error) => {
                let doubt = Some(format!("what it draws is not a valid scenario: {error}"));
                let (trace, simulated, applied, outage, sequences) = Default::default();
                return Self {
                    position,
                    verdict: Verdict::Inconclusive,
                    trace,
                    simulated,
                    doubt,
                    suspect: false,
                    applied,
                    outage,
                    sequences,
                };
            }
        };
        let verdict = trial.verdict();
        let Findings { doubts, suspicion, .. } = &trial.findings;
        let doubt = suspicion.as_ref().or(doubts.first()).filter(|_| verdict == Verdict::Inconclusive).cloned();
        let suspect = suspicion.is_some();
        let added = || scenario.document().steps().last().map(flow).filter(|_| position.origin == Origin::Systematic);
        let doubt = doubt.map(|doubt| added().map_or(doubt.clone(), |step| format!("with {step}, {doubt}")));
        let applied = trial.findings.applied.iter().map(|(check, _)| check.to_string()).collect();
        let unasked = trial.findings.outages.iter().filter(|outage| !outage.was_asked_for);
        let outage = unasked.map(|outage| outage.length()).max().unwrap_or_default();
        let (trace, sequences) = (Some(trial.trace), trial.sequences.clone());
        Self { position, verdict, trace, simulated: trial.simulated, doubt, suspect, applied, outage, sequences }
    }
}

impl Exploration {
    pub fn new(scenario: &Scenario, first_seed: Seed, shard: Option<Shard>) -> Self {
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
            novelty: Novelty::default(),
            program: ProgramNotes::default(),
            hangs: 0,
            doubts: Vec::new(),
            systematic_doubts: Vec::new(),
            suspect_runs: 0,
            applied: BTreeSet::new(),
            outages: 0,
            longest_outage: None,
            first_failures: BTreeMap::new(),
            shard,
            failed_in_doubt: 0,
            has_suspicion: false,
            met_expectation: false,
            surprised: false,
        }
    }

    pub(super) fn count(&mut self, entry: &Entry) {
        let is_random = entry.position.origin == Origin::Random;
        if is_random { &mut self.seeds } else { &mut self.systematic }.count(entry.verdict);
        self.trace = entry.trace.map_or(self.trace, |next| self.trace.then(next));
        self.novelty.add(&entry.sequences);
        self.simulated = self.simulated.saturating_add(entry.simulated);
        self.applied.extend(entry.applied.iter().map(|name| CheckName::stored(name)));
        self.has_suspicion |= entry.suspect;
        self.suspect_runs += u64::from(entry.suspect && entry.verdict == Verdict::Inconclusive);
        if !is_random {
            return self.systematic_doubts.extend(entry.doubt.clone().map(|doubt| (entry.position.number + 1, doubt)));
        }
        let seed = Seed(self.first_seed.0.wrapping_add(entry.position.number));
        self.doubts.extend(entry.doubt.clone().map(|doubt| (seed, doubt)));
        self.outages += u64::from(!entry.outage.is_zero());
        if entry.outage > self.longest_outage.map_or(Duration::ZERO, |(longest, _)| longest) {
            self.longest_outage = Some((entry.outage, seed));
        }
    }

    /// Holds a run against what the scenario expects.
    pub(super) fn weigh(&mut self, CaseRun { scenario, origin, trial, .. }: &CaseRun) {
        self.program.add(&trial.program);
        for violation in &trial.findings.violations {
            self.hangs += u32::from(violation.reason == HUNG);
            let failure = || FirstFailure { seed: scenario.seed, origin: *origin, message: violation.message.clone() };
            let first = self.first_failures.entry((violation.reason, violation.subject())).or_insert_with(failure);
            // Only a seed's own run can be replayed by its seed.
            if first.origin > *origin {
                *first = failure();
            }
        }
        if trial.verdict() == Verdict::Fail && !trial.is_broken() {
            self.failed_in_doubt += u64::from(*origin == Origin::Random && !trial.findings.doubts.is_empty());
            let is_met = self.scenario.expect.is_met_by(&trial.findings);
            // A systematic case has a fault that the scenario has not.
            self.met_expectation |= is_met && *origin == Origin::Random;
            self.surprised |= !is_met && !matches!(self.scenario.expect, Expectation::Violation { only: false, .. });
        }
    }

    /// Each hang takes as long to tell as hundreds of runs. A shard goes on, as `merge` needs all its cases.
    pub fn has_hung_enough(&self) -> bool {
        self.hangs >= MOST_HANGS && self.shard.is_none()
    }

    /// Every other seed would fail in the same way.
    fn has_bad_input(&self) -> bool {
        self.first_failures.keys().any(|(reason, _)| *reason == BAD_INPUT)
    }

    pub(super) fn should_give_up(&self) -> bool {
        self.has_bad_input() || self.has_hung_enough()
    }

    /// Whether it would have been inconclusive, had no run failed.
    pub fn has_doubts(&self) -> bool {
        self.has_suspicion || self.are_too_many(self.seeds.inconclusive + self.failed_in_doubt)
    }

    fn are_too_many(&self, in_doubt: u64) -> bool {
        in_doubt * 50 > self.seeds.runs()
    }

    pub fn conclusion(&self) -> Conclusion {
        match self.conclusion_but_for_surprises() {
            Conclusion::BadInput => Conclusion::BadInput,
            _ if self.surprised => Conclusion::Unexpected,
            other => other,
        }
    }

    /// What it would be if the scenario ruled no violation out.
    pub fn conclusion_but_for_surprises(&self) -> Conclusion {
        // What one shard lacks, another may have.
        let is_whole = self.shard.is_none();
        if self.has_bad_input() {
            Conclusion::BadInput
        } else if is_whole && !(self.met_expectation || self.scenario.expect == Expectation::Pass) {
            Conclusion::Unexpected
        } else if self.first_failures.keys().any(|(reason, _)| reason.check == HARNESS) {
            Conclusion::Broken
        } else if is_whole
            && (self.seeds.runs() == 0 || self.suspect_runs > 0 || self.are_too_many(self.seeds.inconclusive))
        {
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
    /// No seed ran, more than 2% of them proved nothing, or some run may hide a violation.
    Inconclusive,
    /// The harness failed in some run.
    Broken,
    Unexpected,
    /// The cluster refuses a manifest, or the operator cannot be started.
    BadInput,
}

#[cfg(test)]
mod tests {
    use shakedown_core::scenario::load_text;

    use super::*;

    /// Counts a hundred seeds that pass, and one systematic case.
    fn with_case(verdict: Verdict, suspect: bool) -> Exploration {
        let text =
            "{version: 1, name: it, duration: 1m, assert: [{object: ConfigMap/it, field: metadata.name, is: it}],
            manifests: [{apiVersion: v1, kind: ConfigMap, metadata: {name: it}}]}";
        let (_, scenario) = load_text(text.as_bytes(), &<_>::default()).unwrap().remove(0);
        let entry = |origin, number, verdict, suspect| {
            let (trace, simulated, doubt, applied, outage, sequences) = Default::default();
            let position = Position { turn: number, origin, number };
            Entry { position, verdict, trace, simulated, doubt, suspect, applied, outage, sequences }
        };
        let mut exploration = Exploration::new(&scenario, Seed(0), None);
        (0..100).for_each(|number| exploration.count(&entry(Origin::Random, number, Verdict::Pass, false)));
        exploration.count(&entry(Origin::Systematic, 0, verdict, suspect));
        exploration
    }

    #[test]
    fn one_case_that_may_hide_a_violation_counts_even_if_it_fails_for_another() {
        assert_eq!(with_case(Verdict::Inconclusive, true).conclusion(), Conclusion::Inconclusive);
        assert_eq!(with_case(Verdict::Inconclusive, false).conclusion(), Conclusion::AsExpected);
        assert!(with_case(Verdict::Fail, true).has_doubts());
        assert!(!with_case(Verdict::Fail, false).has_doubts());
    }
}
