//! One scenario's runs on both back ends, side by side.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Detail, Entry, Plain, Publication, Report, Standing, entry::Cause, html, json, text::policy};
use crate::{
    checks::{Verdict, Violation},
    history::Moment,
};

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
pub struct Parting {
    pub at: String,
    pub sides: [Option<String>; 2],
    /// When that was in each run, if it was at any one time.
    pub times: [Option<Moment>; 2],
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
    pub(super) fn parting(&self) -> Option<Parting> {
        let actions = first_difference(self.both(|it| it.actions.iter().map(|(_, action)| action.clone()).collect()));
        let actions = actions.map(|(at, sides)| {
            let times = self.both(|it| it.actions.get(at).map(|(when, _)| *when));
            Parting { at: format!("the operator's action {}", at + 1), sides, times }
        });
        let other = |at: &str, columns| {
            first_difference(columns).map(|(_, sides)| Parting { at: at.into(), sides, times: [None; 2] })
        };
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
            Some(Parting { at, sides, .. }) => {
                let [sim, kind] = sides.map(|side| Plain(side.as_deref().unwrap_or("nothing")).to_string());
                format!("  they first part at {at}:\n    sim:  {sim}\n    kind: {kind}")
            }
            None => "  the actions, the end state and the violations are the same".into(),
        });
        lines.extend(self.race().map(|race| format!("  the simulator {race}")));
        lines.join("\n") + "\n"
    }

    fn race(&self) -> Option<String> {
        let (tried, agreed) = self.odds?;
        let race = if agreed > 0 { ", so the verdict hangs on a race" } else { "" };
        Some(format!("gives kind's verdict under {agreed} of {tried} other seeds{race}"))
    }

    fn entry(&self) -> Entry {
        let ([sim, kind], scenario) = (self.both(Report::verdict), &self.sim.scenario);
        let (standing, statement) = match self.agreement() {
            Agreement::Agree => (Standing::AsExpected, format!("The verdicts agree: {sim} on both.")),
            Agreement::BothInDoubt => (Standing::Inconclusive, "Both runs were inconclusive.".into()),
            Agreement::Differ if sim == kind => (Standing::Unexpected, "Both failed, but different checks.".into()),
            Agreement::Differ => (Standing::Unexpected, format!("The verdicts differ: {sim} on sim, {kind} on kind.")),
        };
        let causes = [&self.sim, &self.kind].into_iter().flat_map(|report| {
            report.causes().map(|it| Cause { message: format!("On {}: {}", report.backend, it.message), ..it })
        });
        let [one, other] = self.both(Report::place);
        let setting = format!("Ran on {one} and on {other}; seed {}; {}.", scenario.seed.0, policy(scenario));
        let parting =
            self.parting().map_or("The actions, the end state and the violations are the same.".into(), |it| {
                let [sim, kind] = it.sides.map(|side| side.unwrap_or("nothing".into()));
                format!("They first part at {}. On sim: {sim}. On kind: {kind}.", it.at)
            });
        let race = self.race().map(|race| format!("The simulator {race}."));
        Entry {
            reasons: causes.collect(),
            notes: [setting, parting].into_iter().chain(race).collect(),
            replay: self.sim.replay(),
            ..Entry::new(&scenario.name, &self.sim.path, standing, statement)
        }
    }

    pub(super) fn json(&self) -> Value {
        let [sim, kind] = self.both(|report| {
            let action = |(at, action): &(Moment, String)| json!({"atSeconds": json::seconds(*at), "action": action});
            let mut run = json::run(report);
            (run["actions"], run["endState"]) = (report.actions.iter().map(action).collect(), json!(report.end_state));
            run
        });
        let parting =
            self.parting().map(|Parting { at, sides: [sim, kind], .. }| json!({"at": at, "sim": sim, "kind": kind}));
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

#[derive(Default)]
pub struct Comparisons {
    pub done: Vec<Comparison>,
    pub unfinished: Vec<Entry>,
}

impl Comparisons {
    pub fn summary(&self) -> String {
        let (agreed, others): (Vec<_>, Vec<_>) = self.done.iter().partition(|it| it.agreement() == Agreement::Agree);
        let mut line = format!("{} of {} agree", agreed.len(), self.done.len() + self.unfinished.len());
        if !others.is_empty() {
            let names: Vec<_> = others.iter().map(|it| Plain(&it.sim.scenario.name).to_string()).collect();
            line += &format!("; not shown to: {}", names.join(", "));
        }
        if let missing @ 1.. = self.unfinished.len() {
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

    pub fn publication(&self) -> Publication<'_> {
        let told = |it: &Comparison| [it.text(), it.sim.text(Detail::Everything), it.kind.text(Detail::Everything)];
        Publication {
            command: "compare",
            json: self.json(),
            text: self.done.iter().flat_map(told).chain([self.summary()]).collect::<Vec<_>>().join("\n"),
            entries: self.done.iter().map(Comparison::entry).chain(self.unfinished.iter().cloned()).collect(),
            details: self.done.iter().map(|it| Box::new(|| html::comparison(it)) as _).collect(),
        }
    }
}
