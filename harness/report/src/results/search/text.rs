//! A search in words.

use itertools::{Itertools, chain};
use shakedown_core::{parse::yaml::flow, text::Plain};
use shakedown_engine::search::{Conclusion, Exploration, Finding, Reproducer, Shard, Tally};

use super::Search;
use crate::results::{
    SavedReproducer, program,
    text::{counted, policy, replay, title},
};

impl Search {
    /// It lists at most so many doubts of seeds, and as many of systematic cases.
    pub fn text(&self, most_doubts: usize) -> String {
        let Exploration { scenario, systematic, findings, .. } = &self.exploration;
        let outcome = match self.exploration.conclusion() {
            Conclusion::Unexpected => format!("EXPECTED {}", scenario.expect),
            Conclusion::BadInput => "THE SCENARIO CANNOT BE SET UP".into(),
            Conclusion::Broken => "THE HARNESS FAILED".into(),
            Conclusion::Inconclusive => "INCONCLUSIVE".into(),
            Conclusion::AsExpected => "as expected".into(),
        };
        let found = counted(findings.len() as u64, "finding");
        let headline = format!("{}: {found}, {outcome} ({})", scenario.name, policy(scenario));
        let mut lines = vec![headline, format!("  {}", self.seed_verdicts())];
        lines.extend(self.exploration.shard.map(|shard| format!("  {}", part(shard))));
        if let cases @ 1.. = self.exploration.systematic_cases {
            lines.push(format!("  {} of {cases} systematic cases: {}", systematic.runs(), verdicts(*systematic)));
        }
        for ((finding, saved), excerpt) in self.findings().zip(&self.excerpts) {
            lines.push(String::new());
            lines.extend(explanation(finding, saved, excerpt));
        }
        lines.push(String::new());
        lines.extend(self.scope().into_iter().chain(self.doubts(most_doubts)).map(|line| format!("  {line}")));
        if let Some((seed, _)) = self.exploration.doubts.first() {
            lines.push(format!("  replay: {}", replay(&self.path, &scenario.with_seed(*seed))));
        }
        let notes = &self.exploration.program;
        let notes = program::lines(&program::why_not_deterministic(scenario, notes), notes);
        lines.extend(notes.iter().map(|note| format!("  {note}")));
        let unused = self.exploration.program.access.unused();
        lines.extend((!unused.is_empty()).then(|| format!("  rights that no run used: {}", unused.join("; "))));
        if self.exploration.has_hung_enough() {
            lines.push("  it stopped early, since each hang is slow to tell".into());
        }
        lines.extend(self.coverage());
        lines.iter().map(|line| format!("{}\n", Plain(line))).collect()
    }

    pub(super) fn seed_verdicts(&self) -> String {
        let Exploration { seeds, first_seed, .. } = self.exploration;
        format!("{} from {}: {}", counted(seeds.runs(), "seed"), first_seed.0, verdicts(seeds))
    }

    /// The checks that applied, and the outages.
    pub(super) fn scope(&self) -> Vec<String> {
        let Exploration { applied, outages, longest_outage, .. } = &self.exploration;
        let checks = (!applied.is_empty()).then(|| format!("checked: {}", applied.iter().join(", ")));
        let outages = longest_outage.map(|(longest, seed)| {
            let seeds = counted(*outages, "seed");
            format!("outages in {seeds}: the longest was {:.1} s, in seed {}", longest.as_secs_f64(), seed.0)
        });
        chain!(checks, outages).collect()
    }

    pub(super) fn doubts(&self, most: usize) -> Vec<String> {
        let Exploration { doubts, systematic_doubts, suspect_runs, .. } = &self.exploration;
        let seeds = doubts.iter().map(|(seed, doubt)| format!("seed {} is in doubt: {doubt}", seed.0));
        let cases =
            systematic_doubts.iter().map(|(case, doubt)| format!("systematic case {case} is in doubt: {doubt}"));
        let rest = doubts.len().saturating_sub(most) + systematic_doubts.len().saturating_sub(most);
        let rest = (rest > 0).then(|| format!("{rest} more are in doubt; report.txt has them all"));
        let suspect = (*suspect_runs > 0).then(|| format!("{} may hide a violation", counted(*suspect_runs, "run")));
        chain!(suspect, seeds.take(most), cases.take(most), rest).collect()
    }

    fn coverage(&self) -> Vec<String> {
        let coverage = &self.exploration.coverage;
        let (fired, idle): (Vec<_>, Vec<_>) = coverage.actions.iter().partition(|(_, uses)| uses.took_hold > 0);
        let line = |title: &str, items: String| (!items.is_empty()).then(|| format!("  {title}: {items}"));
        let novelty = &self.exploration.novelty;
        let sequences = (novelty.sequences() > 0).then(|| {
            let outlook = if novelty.is_exhausted() {
                "the search has stopped finding them"
            } else {
                "a longer search may find more"
            };
            let (count, last, runs) = (novelty.sequences(), novelty.last_new, novelty.runs);
            format!("  sequences of writes: {count}, the last new one in run {last} of {runs}; {outlook}")
        });
        let lines = chain!(
            sequences,
            line("took hold", fired.iter().map(|(key, uses)| format!("{key} {}", uses.took_hold)).join(", ")),
            line("never took hold", idle.iter().map(|(key, _)| key).join(", ")),
            line("guards that never acted", coverage.guards().1.iter().join(", ")),
            coverage.outcomes().1.into_iter().map(|outcome| format!("  never reached: {outcome}")),
        );
        lines.collect()
    }
}

fn explanation(finding: &Finding, saved: &SavedReproducer, excerpt: &[String]) -> Vec<String> {
    let (reproducer, violation) = (&finding.reproducer, &finding.reproducer.violation);
    let mut lines = vec![
        format!("  {}, in {}", title(violation.reason), counted(finding.count, "run")),
        format!("    {}", violation.message),
    ];
    lines.extend(reproducer.document().steps().iter().map(|step| format!("    - {}", flow(step))));
    lines.extend(preventing_guards(finding).map(|guards| format!("    prevented by {guards}")));
    let others = finding.other_reasons().into_iter().map(title).join(", ");
    lines.extend((!others.is_empty()).then(|| format!("    it also shows as {others}")));
    lines.extend(excerpt.iter().map(|line| format!("  {line}")));
    lines.push(format!("    {}", reproducibility(reproducer)));
    lines.push(format!("    replay: {}", saved.replay));
    lines
}

pub fn reproducibility(reproducer: &Reproducer) -> String {
    match (reproducer.other_seeds.len(), reproducer.seeds_tried) {
        _ if !reproducer.scenario.is_deterministic() => "not shrunk, since its runs are not deterministic".into(),
        (_, 0) => "not fully shrunk".into(),
        (failed, tried) => format!("fails under {failed} of {tried} other seeds too"),
    }
}

pub fn description(exploration: &Exploration, finding: &Finding) -> String {
    let (name, message) = (&exploration.scenario.name, &finding.reproducer.violation.message);
    let prevention =
        preventing_guards(finding).map(|guards| format!(" It is prevented by {guards}.")).unwrap_or_default();
    format!("Found by exploring {name}, at seed {}. {message}.{prevention}", finding.seed.0)
}

pub fn preventing_guards(finding: &Finding) -> Option<String> {
    Some(finding.cure.as_ref()?.iter().join(" with "))
}

pub fn verdicts(Tally { passed, failed, inconclusive }: Tally) -> String {
    format!("{passed} passed, {failed} failed, {inconclusive} inconclusive")
}

pub fn part(shard: Shard) -> String {
    format!("this is only shard {shard} of the search; `merge` gives the verdict")
}
