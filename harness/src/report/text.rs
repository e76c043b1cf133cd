//! A run in words: what happened, and why the verdict is what it is.

use std::path::Path;

use super::{Plain, Report};
use crate::{
    checks::Verdict,
    extension::Front,
    history::Event,
    scenario::{Guest, Scenario},
};

/// A longer timeline loses its middle, and a longer list of lost writes its end.
const MOST_LINES: usize = 60;
pub(super) const MOST_TROUBLES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// The verdict and its reasons.
    Outcome,
    /// Also the timeline, and how to run it again.
    Story,
    /// Also the operator's API writes and log, and nothing is shortened.
    Everything,
}

pub fn timeline_line(event: &Event) -> String {
    format!("  {:>8}  {:<8}  {}", event.at, event.lane, event.text)
}

impl Report {
    pub fn text(&self, detail: Detail) -> String {
        let mut lines = vec![self.headline()];
        if detail >= Detail::Story {
            lines
                .extend(self.scenario.description.iter().flat_map(|text| text.lines()).map(|line| format!("  {line}")));
            lines.push(String::new());
            lines.extend(self.story(detail));
            lines.push(String::new());
        }
        lines.extend(self.reasons());
        if detail >= Detail::Story {
            lines.extend(self.losses(detail));
        }
        let most = if detail == Detail::Everything { usize::MAX } else { MOST_TROUBLES };
        lines.extend(self.troubles(most).iter().map(|trouble| format!("  {trouble}")));
        lines.extend(self.program_notes().iter().map(|note| format!("  {note}")));
        lines.push(format!("  {}", self.figures()));
        lines.extend(self.replay().filter(|_| detail >= Detail::Story).map(|command| format!("  replay: {command}")));
        lines.iter().map(|line| format!("{}\n", Plain(line))).collect()
    }

    fn headline(&self) -> String {
        let scenario = &self.scenario;
        let outcome =
            if self.is_as_expected() { "as expected".into() } else { format!("EXPECTED {}", scenario.expect) };
        let verdict = self.verdict().to_string().to_uppercase();
        format!(
            "{}: {verdict}, {outcome} ({}, seed {}, {})",
            scenario.name,
            self.place(),
            scenario.seed.0,
            policy(scenario)
        )
    }

    fn story(&self, detail: Detail) -> Vec<String> {
        let told = self.timeline.iter().filter(|event| detail == Detail::Everything || !event.lane.is_detail());
        let mut lines: Vec<_> = told.map(timeline_line).collect();
        if detail < Detail::Everything && lines.len() > MOST_LINES {
            let middle = MOST_LINES / 2..lines.len() - MOST_LINES / 2;
            let note = format!("  ... {} more events; report.txt has them all", middle.len());
            lines.splice(middle, [note]);
        }
        lines
    }

    fn reasons(&self) -> Vec<String> {
        let violations = self.findings.violations.iter().map(|violation| {
            let reason = violation.reason;
            format!("  violated {} ({}) at {}: {}", reason.check, reason.code, violation.at, violation.message)
        });
        let excused = self
            .findings
            .excused
            .iter()
            .map(|it| format!("  excused by a fault of moments before, at {}: {}", it.at, it.message));
        let doubts = self.findings.doubts.iter().map(|doubt| format!("  in doubt: {doubt}"));
        let applied = self.findings.applied.iter().filter(|_| self.verdict() == Verdict::Pass);
        let all_clear = applied.map(|(check, shown)| format!("  passed {check}: {shown}"));
        violations.chain(excused).chain(doubts).chain(all_clear).collect()
    }

    fn losses(&self, detail: Detail) -> Vec<String> {
        let lost = &self.findings.lost;
        let shown = if detail == Detail::Everything { lost.len() } else { lost.len().min(MOST_LINES) };
        let lines = lost[..shown].iter().map(|lost| {
            format!("  lost {}/{} ({}), acknowledged at {}", lost.system, lost.key, lost.reason.code, lost.acknowledged)
        });
        let rest = (shown < lost.len()).then(|| format!("  ... {} more; report.txt has them all", lost.len() - shown));
        lines.chain(rest).collect()
    }

    pub(super) fn figures(&self) -> String {
        let Self { acknowledged, unknown, faults_injected, operator_actions, ended, trace, .. } = self;
        let lost = self.findings.lost.len();
        format!(
            "writes: {acknowledged} acknowledged, {unknown} unknown, {lost} lost; faults confirmed: {faults_injected}; \
             disruptions by the operator: {operator_actions}; time: {ended}; trace: {trace}"
        )
    }
}

/// What operates the cluster.
pub fn policy(scenario: &Scenario) -> String {
    let without: String = scenario.policy.without.iter().map(|guard| format!(" without {guard}")).collect();
    let built_in =
        (scenario.has_routines() || !scenario.is_bespoke()).then(|| format!("{}{without}", scenario.policy.name));
    let own = scenario.guest().map(|guest| match guest {
        Guest::Function(_) => "your operator".into(),
        Guest::Program(program) => program.name().into(),
    });
    built_in.into_iter().chain(own).reduce(|one, other| format!("{one} and {other}")).unwrap_or("no operator".into())
}

/// How to run the file again, under the scenario's seed and policy.
pub fn replay(path: &Path, scenario: &Scenario) -> String {
    let (seed, policy) = (scenario.seed.0, &scenario.policy);
    let without: String = policy.without.iter().map(|guard| format!(" --without {guard}")).collect();
    match &scenario.setting.extensions.front {
        Front::Library => format!(".seed({seed}){}", replay_as_it_is(path, scenario)),
        _ if scenario.is_bespoke() && !scenario.has_routines() => {
            format!("{} --seed {seed}", replay_as_it_is(path, scenario))
        }
        _ => format!("{} --seed {seed} --policy {}{without}", replay_as_it_is(path, scenario), policy.name),
    }
}

pub fn replay_as_it_is(path: &Path, scenario: &Scenario) -> String {
    match &scenario.setting.extensions.front {
        Front::Shakedown => format!("shakedown run {}", shell_word(path)),
        Front::Program(program) => format!("{} run {}", shell_word(program), shell_word(path)),
        Front::Library if path.as_os_str().is_empty() => ".run(the same text)".into(),
        Front::Library => format!(".run({:?})", path.to_string_lossy()),
    }
}

pub fn shell_word(path: &Path) -> String {
    let path = path.to_string_lossy();
    let path = if path.starts_with('-') { format!("./{path}") } else { path.into() };
    let is_bare = path.chars().all(|c| c.is_alphanumeric() || "._-/".contains(c));
    if is_bare { path } else { format!("'{}'", path.replace('\'', r"'\''")) }
}

/// `outcomes` has each scenario's name, and whether it was as expected.
pub fn tally<'a>(outcomes: impl Iterator<Item = (&'a str, bool)>, planned: usize) -> String {
    let (expected, surprises): (Vec<_>, Vec<_>) = outcomes.partition(|(_, is_as_expected)| *is_as_expected);
    let mut line = format!("{} of {planned} as expected", expected.len());
    if !surprises.is_empty() {
        let names: Vec<_> = surprises.iter().map(|(name, _)| Plain(name).to_string()).collect();
        line += &format!("; not as expected: {}", names.join(", "));
    }
    if let missing @ 1.. = planned - expected.len() - surprises.len() {
        line += &format!("; {missing} without a verdict");
    }
    line
}
