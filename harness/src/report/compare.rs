//! One scenario's runs on both back ends, side by side.

use std::{collections::BTreeSet, io, path::Path};

use serde_json::{Value, json};

use super::{Detail, Plain, Report, json, save_both, text::policy};
use crate::{checks::{Verdict, Violation}, history::Moment};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Agreement {
    Agree,
    /// That shows nothing about either.
    BothInDoubt,
    Differ,
}

pub struct Comparison {
    pub sim: Report,
    pub kind: Report,
    /// Where they differ: how many other seeds the simulator ran, and how many of them gave kind's verdict.
    odds: Option<(usize, usize)>,
}

/// Where the two runs first differ, with what each has there.
struct Parting {
    at: String,
    sides: [Option<String>; 2],
}

fn reasons(report: &Report) -> BTreeSet<String> {
    report.findings.violations.iter().map(|it| format!("{} ({})", it.reason.check, it.reason.code)).collect()
}

/// A label, and what each back end has for it.
type Section = (&'static str, [Vec<String>; 2]);

fn table(sections: &[Section]) -> Vec<String> {
    let cell = |column: &[String], at: usize| Plain(column.get(at).map_or("-", String::as_str)).to_string();
    let width = sections.iter().flat_map(|(_, [sim, _])| sim).map(|text| text.chars().count()).max().unwrap_or(0);
    let rows = sections.iter().flat_map(|(label, [sim, kind])| {
        (0..sim.len().max(kind.len())).map(move |at| {
            format!("  {:<12}{:<width$}   {}", if at == 0 { label } else { "" }, cell(sim, at), cell(kind, at))
        })
    });
    rows.collect()
}

fn first_difference(columns: [Vec<String>; 2]) -> Option<(usize, [Option<String>; 2])> {
    let pair = |at| (at, columns.each_ref().map(|column: &Vec<String>| column.get(at).cloned()));
    (0..columns.iter().map(Vec::len).max()?).map(pair).find(|(_, [sim, kind])| sim != kind)
}

/// Two failures are one verdict only if some check failed in both.
fn agreement(sim: &Report, kind: &Report) -> Agreement {
    let is_shared = |own: &Violation| kind.violations().iter().any(|it| it.reason.check == own.reason.check);
    match (sim.verdict(), kind.verdict()) {
        (Verdict::Pass, Verdict::Pass) => Agreement::Agree,
        (Verdict::Fail, Verdict::Fail) if sim.violations().iter().any(is_shared) => Agreement::Agree,
        (Verdict::Inconclusive, Verdict::Inconclusive) => Agreement::BothInDoubt,
        _ => Agreement::Differ,
    }
}

impl Comparison {
    fn both<T>(&self, read: impl Fn(&Report) -> T) -> [T; 2] {
        [&self.sim, &self.kind].map(read)
    }

    /// `others` are the simulator's runs under other seeds. They are made only if the two differ.
    pub fn new(sim: Report, kind: Report, others: impl Iterator<Item = Report>) -> Self {
        let odds = (agreement(&sim, &kind) == Agreement::Differ).then(|| {
            let agreeing = others.map(|other| usize::from(agreement(&other, &kind) == Agreement::Agree));
            agreeing.fold((0, 0), |(tried, agreed), one| (tried + 1, agreed + one))
        });
        Self { sim, kind, odds: odds.filter(|(tried, _)| *tried > 0) }
    }

    pub fn agreement(&self) -> Agreement {
        agreement(&self.sim, &self.kind)
    }

    /// Times are left out of it, since no two real runs keep the same.
    fn parting(&self) -> Option<Parting> {
        let actions = first_difference(self.both(|it| it.actions.iter().map(|(_, action)| action.clone()).collect()));
        let actions = actions.map(|(at, sides)| Parting { at: format!("the operator's action {}", at + 1), sides });
        let other = |at: &str, columns| first_difference(columns).map(|(_, sides)| Parting { at: at.into(), sides });
        actions
            .or_else(|| other("the end state", self.both(|it| it.end_state.clone())))
            .or_else(|| other("the violations", self.both(|it| reasons(it).into_iter().collect())))
    }

    pub fn text(&self) -> String {
        let scenario = &self.sim.scenario;
        let outcome = match self.agreement() {
            Agreement::Agree => "the verdicts agree",
            Agreement::BothInDoubt => "both are inconclusive",
            Agreement::Differ => "THE VERDICTS DIFFER",
        };
        let timed = |(at, action): &(Moment, String)| format!("{at:>7}  {action}");
        let writes = |it: &Report| vec![format!("{} acknowledged, {} lost", it.acknowledged, it.findings.lost.len())];
        let mut lines = table(&[
            ("", self.both(|it| vec![it.place()])),
            ("verdict", self.both(|it| vec![it.verdict().to_string()])),
            ("violations", self.both(|it| reasons(it).into_iter().collect())),
            ("writes", self.both(writes)),
            ("actions", self.both(|it| it.actions.iter().map(timed).collect())),
            ("end state", self.both(|it| it.end_state.clone())),
        ]);
        lines.insert(
            0,
            format!("{}: {outcome} (seed {}, {})", Plain(&scenario.name), scenario.seed.0, policy(scenario)),
        );
        for report in [&self.sim, &self.kind] {
            lines.extend(
                report.findings.doubts.iter().map(|it| format!("  in doubt on {}: {}", report.backend, Plain(it))),
            );
        }
        lines.push(match self.parting() {
            Some(Parting { at, sides }) => {
                let [sim, kind] = sides.map(|side| Plain(side.as_deref().unwrap_or("nothing")).to_string());
                format!("  they first part at {at}:\n    sim:  {sim}\n    kind: {kind}")
            }
            None => "  the actions, the end state and the violations are the same".into(),
        });
        lines.extend(self.odds.map(|(tried, agreed)| {
            let race = if agreed > 0 { ", so the verdict hangs on a race" } else { "" };
            format!("  the simulator gives kind's verdict under {agreed} of {tried} other seeds{race}")
        }));
        lines.join("\n") + "\n"
    }

    fn json(&self) -> Value {
        let [sim, kind] = self.both(|report| {
            let action = |(at, action): &(Moment, String)| json!({"atSeconds": json::seconds(*at), "action": action});
            let mut run = json::run(report);
            (run["actions"], run["endState"]) = (report.actions.iter().map(action).collect(), json!(report.end_state));
            run
        });
        let parting =
            self.parting().map(|Parting { at, sides: [sim, kind] }| json!({"at": at, "sim": sim, "kind": kind}));
        let agree = self.agreement() == Agreement::Agree;
        json!({
            "scenario": self.sim.scenario.name,
            "agree": agree,
            "firstDifference": parting,
            "otherSeeds": self.odds.map(|(tried, agreed)| json!({"tried": tried, "agreed": agreed})),
            "sim": sim,
            "kind": kind,
        })
    }
}

pub struct Comparisons {
    pub done: Vec<Comparison>,
    pub planned: usize,
}

impl Comparisons {
    pub fn summary(&self) -> String {
        let (agreed, others): (Vec<_>, Vec<_>) = self.done.iter().partition(|it| it.agreement() == Agreement::Agree);
        let mut line = format!("{} of {} agree", agreed.len(), self.planned);
        if !others.is_empty() {
            let names: Vec<_> = others.iter().map(|it| Plain(&it.sim.scenario.name).to_string()).collect();
            line += &format!("; not shown to: {}", names.join(", "));
        }
        if let missing @ 1.. = self.planned - self.done.len() {
            line += &format!("; {missing} without both verdicts");
        }
        line
    }

    pub fn json(&self) -> String {
        format!(
            "{:#}",
            json!({"version": json::VERSION, "comparisons": self.done.iter().map(Comparison::json).collect::<Vec<_>>()})
        )
    }

    pub fn save(&self, folder: &Path) -> io::Result<()> {
        let told = |it: &Comparison| [it.text(), it.sim.text(Detail::Everything), it.kind.text(Detail::Everything)];
        save_both(
            folder,
            &self.json(),
            &self.done.iter().flat_map(told).chain([self.summary()]).collect::<Vec<_>>().join("\n"),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{backend::BackendName, runner::tests::simulate, scenario::parse_one};

    /// The simulator plays both parts, each with its own further keys.
    fn compare(keys: [&str; 2]) -> Comparison {
        let base = "version: 1\nname: it\ntimings: quick\nduration: 1m\nsettle: 3m\nsystems: {mariadb: {}}\n";
        let report = |keys, backend| {
            let scenario = parse_one(&format!("{base}{keys}")).unwrap();
            Report::new(Path::new("it.yaml"), &scenario, backend, simulate(&scenario))
        };
        Comparison { sim: report(keys[0], BackendName::Sim), kind: report(keys[1], BackendName::Kind) }
    }

    const RESIZE: &str = "steps: [{at: 5s, change: {mariadb: {size: 2Gi}}}]";
    const STUCK: &str = "operator: {policy: upstream}\nsteps: [{at: 5s, change: {mariadb: {size: 2Gi}}}, \
        {when: {operator: delete, kind: StatefulSet}, crashOperator: {for: 20s}}]";
    const NEVER: &str = "steps: [{when: {operator: delete, kind: Pod}, crashOperator: {for: 20s}}]";

    #[test]
    fn like_verdicts_agree_even_where_the_runs_part() {
        let (same, other) = (compare([STUCK, STUCK]), compare(["", RESIZE]));
        assert_eq!([same.agreement(), other.agreement()], [Agreement::Agree; 2]);
        assert_eq!(same.json()["firstDifference"], Value::Null);
        let parting =
            json!({"at": "the end state", "sim": "mariadb: claims: 3 of 1Gi", "kind": "mariadb: claims: 3 of 2Gi"});
        assert_eq!(other.json()["firstDifference"], parting);
    }

    #[test]
    fn unlike_verdicts_differ_and_two_doubts_are_no_agreement() {
        let all = Comparisons { done: [[RESIZE, STUCK], ["", NEVER], [NEVER, NEVER]].map(compare).into(), planned: 4 };
        let agreements: Vec<_> = all.done.iter().map(Comparison::agreement).collect();
        assert_eq!(agreements, [Agreement::Differ, Agreement::Differ, Agreement::BothInDoubt]);
        assert!(all.done[0].text().contains("THE VERDICTS DIFFER") && all.done[0].text().contains("converges ("));
        assert!(all.summary().starts_with("0 of 4 agree") && all.summary().ends_with("1 without both verdicts"));
    }
}
