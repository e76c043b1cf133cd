//! A run in words: what happened, and why the verdict is what it is.

use std::path::Path;

use itertools::{Itertools, chain};
use shakedown_core::{
    checks::{Verdict, Violation},
    history::Event,
    registry::Frontend,
    scenario::{OperatorUnderTest, Scenario},
    state::Reason,
    text::Plain,
};

use super::Report;

/// A longer timeline loses its middle, and a longer list of lost writes its end.
const MAX_LINES: usize = 60;
pub(super) const MAX_INCIDENTS: usize = 3;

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
            let description = self.scenario.description.as_deref().unwrap_or_default();
            lines.extend(description.lines().map(|line| format!("  {line}")));
            lines.push(String::new());
            lines.extend(self.story(detail));
            lines.push(String::new());
        }
        lines.extend(self.reasons());
        if detail >= Detail::Story {
            lines.extend(self.losses(detail));
        }
        let most = if detail == Detail::Everything { usize::MAX } else { MAX_INCIDENTS };
        lines.extend(self.incidents(most).iter().map(|incident| format!("  {incident}")));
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
        let (name, seed) = (&scenario.name, scenario.seed.0);
        format!("{name}: {verdict}, {outcome} ({}, seed {seed}, {})", self.place(), policy(scenario))
    }

    fn story(&self, detail: Detail) -> Vec<String> {
        let told = self.timeline.iter().filter(|event| detail == Detail::Everything || !event.lane.is_detail());
        let mut lines: Vec<_> = told.map(timeline_line).collect();
        if detail < Detail::Everything && lines.len() > MAX_LINES {
            let middle = MAX_LINES / 2..lines.len() - MAX_LINES / 2;
            let note = format!("  ... {} more events; report.txt has them all", middle.len());
            lines.splice(middle, [note]);
        }
        lines
    }

    fn reasons(&self) -> Vec<String> {
        let violations = self
            .violations()
            .iter()
            .map(|Violation { reason, at, message, .. }| format!("  violated {} at {at}: {message}", title(*reason)));
        let excused =
            self.findings.excused.iter().map(|Violation { at, message, .. }| {
                format!("  excused by a fault of moments before, at {at}: {message}")
            });
        let doubts = self.findings.doubts.iter().map(|doubt| format!("  in doubt: {doubt}"));
        let applied = self.findings.applied.iter().filter(|_| self.verdict() == Verdict::Pass);
        let all_clear = applied.map(|(check, shown)| format!("  passed {check}: {shown}"));
        chain!(violations, excused, doubts, all_clear).collect()
    }

    fn losses(&self, detail: Detail) -> Vec<String> {
        let lost = &self.findings.lost;
        let shown = if detail == Detail::Everything { lost.len() } else { lost.len().min(MAX_LINES) };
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
    let built_in = scenario.has_controllers().then(|| format!("{}{without}", scenario.policy.name));
    let own = scenario.external_operator().map(|operator| match operator {
        OperatorUnderTest::Function(_) => "your operator".into(),
        OperatorUnderTest::Program(program) => program.name().into(),
        OperatorUnderTest::Image(image) => image.to_string(),
    });
    built_in.into_iter().chain(own).reduce(|one, other| format!("{one} and {other}")).unwrap_or("no operator".into())
}

/// How to run the file again, under the scenario's seed and policy.
pub fn replay(path: &Path, scenario: &Scenario) -> String {
    let (seed, policy) = (scenario.seed.0, &scenario.policy);
    let without: String = policy.without.iter().map(|guard| format!(" --without {guard}")).collect();
    let command = replay_unchanged(path, scenario);
    match &scenario.context.registry.front {
        Frontend::Library => format!(".seed({seed}){command}"),
        _ if !scenario.has_controllers() => format!("{command} --seed {seed}"),
        _ => format!("{command} --seed {seed} --policy {}{without}", policy.name),
    }
}

pub fn replay_unchanged(path: &Path, scenario: &Scenario) -> String {
    match &scenario.context.registry.front {
        Frontend::Shakedown => format!("shakedown run {}", shell_word(path)),
        Frontend::Program(program) => format!("{} run {}", shell_word(program), shell_word(path)),
        Frontend::Library if path.as_os_str().is_empty() => ".run(the same text)".into(),
        Frontend::Library => format!(".run({:?})", path.to_string_lossy()),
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
        line += &format!("; not as expected: {}", surprises.iter().map(|(name, _)| Plain(name)).join(", "));
    }
    if let missing @ 1.. = planned - expected.len() - surprises.len() {
        line += &format!("; {missing} without a verdict");
    }
    line
}

/// As in `no-data-loss (write-missing)`.
pub fn title(Reason { check, code }: Reason) -> String {
    format!("{check} ({code})")
}

pub fn counted(count: u64, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}

/// What these violations come to, in plain words.
pub fn describe_violations<'a>(violations: impl IntoIterator<Item = &'a Violation>) -> String {
    let sentence = |violation: &Violation| match violation.reason.check.0 {
        "no-data-loss" => "Acknowledged writes were lost.".into(),
        "no-unsafe-restart" => "The operator took down something that the system could not spare.".into(),
        "single-primary" => "The system had a second primary, or clients were pointed at a former one.".into(),
        "converges" => "The system did not come to rest in the state that was asked for.".into(),
        "availability" => "Writes failed for longer than the scenario allows.".into(),
        "operator-alive" => "The operator stopped by itself, or hung.".into(),
        "assertions" => "An assertion of the scenario did not hold.".into(),
        "harness" => "Shakedown could not finish a run.".into(),
        own => format!("The check {own} failed."),
    };
    violations.into_iter().map(sentence).unique().join(" ")
}
