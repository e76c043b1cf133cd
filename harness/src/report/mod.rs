//! Tells how runs ended: in words, in JSON, and in files.

mod compare;
mod determinism;
mod entry;
mod gated;
mod guards;
mod html;
mod json;
mod junit;
mod markdown;
mod plain;
mod program;
mod publication;
mod runs;
mod search;
mod stroke;
#[cfg(test)]
mod tests;
mod text;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    path::{Path, PathBuf},
};

pub use compare::{Agreement, Comparison, Comparisons};
pub use determinism::Repetitions;
pub use entry::{Entry, Standing};
pub use guards::GuardList;
pub use plain::Plain;
pub use publication::{Publication, replace};
pub use runs::Runs;
pub use search::{Searches, cure};
use stroke::Stroke;
use tempfile::NamedTempFile;
pub use text::{Detail, shell_word, timeline_line};

use crate::{
    backend::BackendName,
    checks::{Findings, Verdict, Violation},
    history::{Chart, Disruption, Ending, Event, Moment, Outcome, ProgramNotes, StuckPod, TraceHash, Way},
    runner::Run,
    scenario::{Expectation, Scenario},
};

pub const USUAL_OUT: &str = "reports/latest";

/// What is kept of a run. Its ledgers and grounds, which are large, are not.
pub struct Report {
    path: PathBuf,
    scenario: Scenario,
    backend: BackendName,
    findings: Findings,
    timeline: Vec<Event>,
    program: ProgramNotes,
    acknowledged: usize,
    unknown: usize,
    faults_injected: usize,
    operator_actions: usize,
    /// The operator's deletions and kills.
    actions: Vec<(Moment, String)>,
    /// The same, and those of what is no system's, in order. They name their system only if there are several.
    takings: Vec<(Moment, String)>,
    strokes: Vec<Stroke>,
    /// Empty if the run had none.
    chart: Chart,
    end_state: Vec<String>,
    stuck_pods: Vec<StuckPod>,
    converged: Option<Moment>,
    ended: Moment,
    trace: TraceHash,
}

impl Report {
    pub fn new(
        path: &Path,
        scenario: &Scenario,
        backend: BackendName,
        Run { history, findings, trace, .. }: Run,
    ) -> Self {
        let writes = |outcome| history.ledgers.values().map(|ledger| ledger.count(outcome)).sum();
        let action = |it: &Disruption| (it.at, format!("{}: {} {}", it.system, it.target.fate(), it.target));
        let owner =
            |it: &Disruption| if scenario.systems.0.len() > 1 { format!(" of {}", it.system) } else { "".into() };
        let way = |one: &Disruption| {
            if one.cause.way == Way::Call { String::new() } else { format!(" by {}", one.cause.way.code()) }
        };
        // What goes with its owner goes in no fixed order, so two runs would part there for nothing.
        let acts = history.disruptions.iter().filter(|disruption| !disruption.cause.way.follows_another());
        let owned = history
            .disruptions
            .iter()
            .map(|it| (it.at, format!("{} {}{}{}", it.target.fate(), it.target, owner(it), way(it))));
        let strays = history.strays.iter().map(|(at, target)| (*at, format!("{} {target}", target.fate())));
        let mut takings: Vec<_> = owned.chain(strays).collect();
        takings.sort_by_key(|(at, _)| *at);
        Self {
            takings,
            strokes: Stroke::all_of(&history),
            actions: acts.map(action).collect(),
            end_state: end_state(&history.ending),
            stuck_pods: history.ending.stuck_pods.clone(),
            path: path.into(),
            scenario: scenario.clone(),
            backend,
            findings,
            acknowledged: writes(Outcome::Acknowledged),
            unknown: writes(Outcome::Unknown),
            faults_injected: history.faults_injected(),
            operator_actions: history.operator_actions(),
            converged: history.converged_at(),
            ended: history.ending.at,
            timeline: history.timeline,
            program: history.program,
            chart: history.chart.unwrap_or_default(),
            trace,
        }
    }

    /// The systems for which no real server ran.
    fn stand_ins(&self) -> Vec<&str> {
        let systems =
            self.scenario.systems.iter().filter(|(_, it)| self.backend == BackendName::Kind && it.is_stand_in());
        systems.map(|(name, _)| name.as_str()).collect()
    }

    fn place(&self) -> String {
        match &self.stand_ins()[..] {
            [] if self.backend == BackendName::Sim && !self.is_deterministic() => "sim, not deterministic".into(),
            [] => self.backend.to_string(),
            systems => format!("{} with a stand-in for {}", self.backend, systems.join(" and ")),
        }
    }

    pub fn verdict(&self) -> Verdict {
        self.findings.verdict()
    }

    pub fn violations(&self) -> &[Violation] {
        &self.findings.violations
    }

    fn is_deterministic(&self) -> bool {
        self.backend == BackendName::Sim && self.why_not_deterministic().is_empty()
    }

    /// On kind that goes without saying.
    fn why_not_deterministic(&self) -> Vec<String> {
        let is_simulated = self.backend == BackendName::Sim;
        if is_simulated { program::why_not_deterministic(&self.scenario, &self.program) } else { Vec::new() }
    }

    fn program_notes(&self) -> Vec<String> {
        program::lines(&self.why_not_deterministic(), &self.program)
    }

    /// Its longest outages, and the pods that could not start.
    fn troubles(&self, most: usize) -> Vec<String> {
        let mut outages: Vec<_> = self.findings.outages.iter().collect();
        outages.sort_by_key(|outage| std::cmp::Reverse(outage.length()));
        let rest = outages.len().checked_sub(most).filter(|rest| *rest > 0);
        let rest = rest.map(|rest| format!("{rest} shorter outages are in report.txt"));
        let outages = outages.iter().take(most).map(|outage| format!("outage of {outage}"));
        outages.chain(rest).chain(self.stuck_pods.iter().take(most).map(ToString::to_string)).collect()
    }

    /// The command that gives this very run again, if any does.
    pub fn replay(&self) -> Option<String> {
        self.is_deterministic().then(|| text::replay(&self.path, &self.scenario))
    }

    pub fn scenario(&self) -> &Scenario {
        &self.scenario
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn has_doubts(&self) -> bool {
        !self.findings.doubts.is_empty()
    }

    pub fn disruptions(&self) -> usize {
        self.operator_actions
    }

    pub fn seconds_to_converge(&self) -> Option<f64> {
        self.converged.map(json::seconds)
    }

    pub fn expectation(&self) -> Expectation {
        self.scenario.expect
    }

    pub fn is_as_expected(&self) -> bool {
        self.scenario.expect.is_met_by(&self.findings)
    }
}

/// Three lines for each system.
fn end_state(ending: &Ending) -> Vec<String> {
    let mut lines = Vec::new();
    for ((name, ground), holdings) in ending.grounds.iter().zip(ending.holdings.values()) {
        let missed: BTreeSet<_> = ground.shortfalls().iter().map(|it| it.reason.code).collect();
        let missed = Vec::from_iter(missed).join(", ");
        lines.push(format!("{name}: {}", if missed.is_empty() { "at its goal" } else { &missed }));
        lines.push(format!("{name}: {} of {} pods ready", holdings.ready_pods, holdings.pods));
        let mut sizes = BTreeMap::<_, usize>::new();
        for size in &holdings.claims {
            *sizes.entry(size.as_ref().map_or("no size yet", |it| &it.0)).or_default() += 1;
        }
        let sizes = Vec::from_iter(sizes.iter().map(|(size, count)| format!("{count} of {size}"))).join(", ");
        lines.push(format!("{name}: claims: {}", if sizes.is_empty() { "none" } else { &sizes }));
    }
    lines
}

/// So that a long run does not end with nowhere to put its results.
pub fn vet_folder(folder: &Path) -> Result<(), Vec<String>> {
    let written = fs::create_dir_all(folder).and_then(|()| NamedTempFile::new_in(folder));
    written.map(drop).map_err(|error| vec![cannot_write(folder, &error)])
}

pub fn cannot_write(folder: &Path, error: &io::Error) -> String {
    format!("cannot write reports to {}: {error}", folder.display())
}
