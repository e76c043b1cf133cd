//! A search in words.

use std::path::Path;

use super::{Search, Searches};
use crate::{
    report::{
        Plain, program,
        text::{policy, replay, replay_as_it_is, tally},
    },
    scenario::flow,
    search::{Conclusion, Exploration, Finding, Reproducer, Shard, Tally},
};

impl Searches {
    pub fn summary(&self) -> String {
        let explorations = self.done.iter().map(|search| &search.exploration);
        tally(explorations.map(|it| (&*it.scenario.name, it.conclusion() == Conclusion::AsExpected)), self.planned)
    }
}

impl Search {
    /// It lists at most so many doubts of seeds, and as many of systematic cases.
    pub fn text(&self, most_doubts: usize) -> String {
        let Exploration { scenario, seeds, systematic, findings, .. } = &self.exploration;
        let outcome = match self.exploration.conclusion() {
            Conclusion::Unexpected => format!("EXPECTED {}", scenario.expect),
            Conclusion::BadInput => "THE SCENARIO CANNOT BE SET UP".into(),
            Conclusion::Broken => "THE HARNESS FAILED".into(),
            Conclusion::Inconclusive => "INCONCLUSIVE".into(),
            Conclusion::AsExpected => "as expected".into(),
        };
        let mut lines = vec![
            format!(
                "{}: {}, {outcome} ({})",
                scenario.name,
                counted(findings.len() as u64, "finding"),
                policy(scenario)
            ),
            format!("  {} from {}: {}", counted(seeds.runs(), "seed"), self.exploration.first_seed.0, verdicts(*seeds)),
        ];
        lines.extend(self.exploration.shard.map(|shard| format!("  {}", part(shard))));
        if let cases @ 1.. = self.exploration.systematic_cases {
            lines.push(format!("  {} of {cases} systematic cases: {}", systematic.runs(), verdicts(*systematic)));
        }
        for (finding, path) in findings.iter().zip(&self.reproducers) {
            lines.push(String::new());
            lines.extend(account(finding, path));
        }
        lines.push(String::new());
        lines.extend(self.scope().into_iter().chain(self.doubts(most_doubts)).map(|line| format!("  {line}")));
        if let Some((seed, _)) = self.exploration.doubts.first() {
            lines.push(format!("  replay: {}", replay(&self.path, &scenario.with_seed(*seed))));
        }
        let notes = &self.exploration.program;
        let notes = program::lines(&program::why_not_deterministic(scenario, notes), notes);
        lines.extend(notes.iter().map(|note| format!("  {note}")));
        lines.extend(
            self.exploration.has_hung_enough().then(|| "  it stopped early, since each hang is slow to tell".into()),
        );
        lines.extend(self.coverage());
        lines.iter().map(|line| format!("{}\n", Plain(line))).collect()
    }

    /// The checks that applied, and the outages.
    pub(super) fn scope(&self) -> Vec<String> {
        let Exploration { applied, outages, longest_outage, .. } = &self.exploration;
        let checks = applied.iter().map(ToString::to_string).reduce(|all, check| format!("{all}, {check}"));
        let outages = longest_outage.map(|(longest, seed)| {
            format!(
                "outages in {}: the longest was {:.1} s, in seed {}",
                counted(*outages, "seed"),
                longest.as_secs_f64(),
                seed.0
            )
        });
        checks.map(|checks| format!("checked: {checks}")).into_iter().chain(outages).collect()
    }

    pub(super) fn doubts(&self, most: usize) -> Vec<String> {
        let Exploration { doubts, systematic_doubts, .. } = &self.exploration;
        let seeds = doubts.iter().take(most).map(|(seed, doubt)| format!("seed {} is in doubt: {doubt}", seed.0));
        let cases = systematic_doubts
            .iter()
            .take(most)
            .map(|(case, doubt)| format!("systematic case {case} is in doubt: {doubt}"));
        let rest = doubts.len().saturating_sub(most) + systematic_doubts.len().saturating_sub(most);
        seeds
            .chain(cases)
            .chain((rest > 0).then(|| format!("{rest} more are in doubt; report.txt has them all")))
            .collect()
    }

    fn coverage(&self) -> Vec<String> {
        let coverage = &self.exploration.coverage;
        let (fired, idle): (Vec<_>, Vec<_>) = coverage.actions.iter().partition(|(_, uses)| uses.took_hold > 0);
        let line =
            |title: &str, items: Vec<String>| (!items.is_empty()).then(|| format!("  {title}: {}", items.join(", ")));
        let (outcomes, guards) = (coverage.outcomes().1, coverage.guards().1);
        let lines = [
            line("took hold", fired.iter().map(|(key, uses)| format!("{key} {}", uses.took_hold)).collect()),
            line("never took hold", idle.iter().map(|(key, _)| key.to_string()).collect()),
            line("guards that never acted", guards.iter().map(ToString::to_string).collect()),
        ];
        lines
            .into_iter()
            .flatten()
            .chain(outcomes.iter().map(|outcome| format!("  never reached: {outcome}")))
            .collect()
    }
}

fn account(finding: &Finding, path: &Path) -> Vec<String> {
    let (reproducer, violation) = (&finding.reproducer, &finding.reproducer.violation);
    let reason = violation.reason;
    let mut lines = vec![
        format!("  {} ({}), in {}", reason.check, reason.code, counted(finding.count, "run")),
        format!("    {}", violation.message),
    ];
    lines.extend(reproducer.document().steps().iter().map(|step| format!("    - {}", flow(step))));
    lines.extend(cure(finding).map(|cure| format!("    prevented by {cure}")));
    lines.push(format!("    {}", sturdiness(reproducer)));
    lines.push(format!("    replay: {}", replay_as_it_is(path, &reproducer.scenario)));
    lines
}

pub fn sturdiness(reproducer: &Reproducer) -> String {
    match (reproducer.other_seeds.len(), reproducer.seeds_tried) {
        _ if !reproducer.scenario.is_deterministic() => "not shrunk, since its runs are not deterministic".into(),
        (_, 0) => "not fully shrunk".into(),
        (failed, tried) => format!("fails under {failed} of {tried} other seeds too"),
    }
}

pub fn description(exploration: &Exploration, finding: &Finding) -> String {
    let (name, message) = (&exploration.scenario.name, &finding.reproducer.violation.message);
    let cure = cure(finding).map(|cure| format!(" It is prevented by {cure}.")).unwrap_or_default();
    format!("Found by exploring {name}, at seed {}. {message}.{cure}", finding.seed.0)
}

pub fn cure(finding: &Finding) -> Option<String> {
    Some(finding.cure.as_ref()?.iter().map(ToString::to_string).collect::<Vec<_>>().join(" with "))
}

pub fn verdicts(Tally { passed, failed, inconclusive }: Tally) -> String {
    format!("{passed} passed, {failed} failed, {inconclusive} inconclusive")
}

pub fn counted(count: u64, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}

pub fn part(shard: Shard) -> String {
    format!("this is only shard {shard} of the search; `merge` gives the verdict")
}
