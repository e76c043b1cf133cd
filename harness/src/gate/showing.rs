//! What a gate needs to know of a run or a search.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use shakedown_ports::Seed;

use crate::{
    checks::{HARNESS, Reason, Verdict},
    report::Report,
    scenario::Expectation,
    search::{Exploration, Origin},
    status::Status,
};

#[derive(Clone, Debug)]
pub struct Showing {
    pub scenario: String,
    pub path: PathBuf,
    /// With no baseline.
    pub status: Status,
    /// If all that was found were accepted.
    pub status_but_for_findings: Status,
    /// Each reason of the operator's violations, with the first message.
    pub found: BTreeMap<Reason, String>,
    /// The one that the scenario's own `expect` asks for, and that is so no news.
    pub expected: Expectation,
    pub has_doubts: bool,
    /// How many a search ran.
    pub seeds: Option<u64>,
    /// A search has none.
    pub figures: Option<Figures>,
    /// The commands that replay the run, or the search's reproducers.
    pub replays: Vec<String>,
}

#[derive(Clone, Copy, Debug)]
pub struct Figures {
    pub seed: Seed,
    pub disruptions: u64,
    /// `None` if it never did.
    pub seconds_to_converge: Option<f64>,
}

impl Showing {
    pub fn of_run(report: &Report) -> Self {
        let (scenario, violations, expected) = (report.scenario(), report.violations(), report.expectation());
        let status_but_for_findings = match (expected, report.verdict()) {
            (Expectation::Pass, Verdict::Inconclusive) => Status::Inconclusive,
            (Expectation::Pass, _) => Status::AsExpected,
            _ if violations.iter().any(|violation| expected.names(violation.reason)) => Status::AsExpected,
            _ => Status::Unexpected,
        };
        Self {
            scenario: scenario.name.clone(),
            path: report.path().into(),
            status: report.into(),
            status_but_for_findings,
            found: violations.iter().rev().map(|violation| (violation.reason, violation.message.clone())).collect(),
            expected,
            has_doubts: report.has_doubts(),
            seeds: None,
            figures: Some(Figures {
                seed: scenario.seed,
                disruptions: report.disruptions() as u64,
                seconds_to_converge: report.seconds_to_converge(),
            }),
            replays: report.replay().into_iter().collect(),
        }
    }

    pub fn of_search(path: &Path, exploration: &Exploration) -> Self {
        let found =
            exploration.sightings.iter().filter(|(reason, _)| reason.check != HARNESS).map(|(reason, first)| {
                let case = if first.origin == Origin::Systematic { "a systematic case of " } else { "" };
                (*reason, format!("{} (first in {case}seed {})", first.message, first.seed.0))
            });
        Self {
            scenario: exploration.scenario.name.clone(),
            path: path.into(),
            status: exploration.conclusion().into(),
            status_but_for_findings: exploration.conclusion_but_for_surprises().into(),
            found: found.collect(),
            expected: exploration.scenario.expect,
            has_doubts: exploration.has_doubts(),
            seeds: Some(exploration.seeds.runs()),
            figures: None,
            replays: Vec::new(),
        }
    }

    /// Whether the harness got to the end of it.
    pub fn is_sound(&self) -> bool {
        !matches!(self.status_but_for_findings, Status::Broken | Status::BadInput)
    }

    pub(super) fn expects(&self, reason: Reason) -> bool {
        self.expected.names(reason)
    }
}
