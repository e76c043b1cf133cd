//! The runs of one command, with the scenarios that came to no verdict.

use super::{
    Detail, Entry, Publication, Report,
    entry::Cause,
    html, json,
    text::{MOST_TROUBLES, policy, tally},
};
use crate::{
    checks::{Verdict, Violation},
    status::Status,
};

#[derive(Default)]
pub struct Runs {
    pub done: Vec<Report>,
    pub unfinished: Vec<Entry>,
}

impl Runs {
    pub fn add(&mut self, outcome: Result<Report, Box<Entry>>) {
        match outcome {
            Ok(report) => self.done.push(report),
            Err(entry) => self.unfinished.push(*entry),
        }
    }

    pub fn json(&self) -> String {
        json::runs(&self.done)
    }

    pub fn summary(&self) -> String {
        let outcomes = self.done.iter().map(|report| (&*report.scenario.name, report.is_as_expected()));
        tally(outcomes, self.done.len() + self.unfinished.len())
    }

    pub fn publication(&self) -> Publication<'_> {
        let stories = self.done.iter().map(|report| report.text(Detail::Everything));
        Publication {
            command: "run",
            json: self.json(),
            text: stories.chain([self.summary()]).collect::<Vec<_>>().join("\n"),
            entries: self.done.iter().map(Report::entry).chain(self.unfinished.iter().cloned()).collect(),
            details: self.done.iter().map(|report| Box::new(|| html::run(report)) as _).collect(),
        }
    }
}

impl Report {
    fn entry(&self) -> Entry {
        let (scenario, findings) = (&self.scenario, &self.findings);
        let excused =
            findings.excused.iter().map(|it| format!("Excused by a fault of moments before: {}.", it.message));
        Entry {
            reasons: self.causes().collect(),
            notes: [self.setting()]
                .into_iter()
                .chain(excused.take(3))
                .chain(self.troubles(MOST_TROUBLES).iter().map(|trouble| sentence(trouble)))
                .collect(),
            replay: self.replay(),
            ..Entry::new(&scenario.name, &self.path, Status::from(self).into(), self.statement())
        }
    }

    pub(super) fn causes(&self) -> impl Iterator<Item = Cause> {
        let doubts = self.findings.doubts.iter().map(|doubt| Cause::from(format!("In doubt: {doubt}")));
        self.violations().iter().map(Cause::from).chain(doubts)
    }

    fn setting(&self) -> String {
        let scenario = &self.scenario;
        format!("Ran on {}; seed {}; {}; expects {}.", self.place(), scenario.seed.0, policy(scenario), scenario.expect)
    }

    fn statement(&self) -> String {
        match self.verdict() {
            Verdict::Pass if self.is_as_expected() => {
                let shown: Vec<_> =
                    self.findings.applied.iter().map(|(check, shown)| format!("{check} ({shown})")).collect();
                format!("It passed {}.", shown.join(", "))
            }
            Verdict::Pass => format!("It passed, but the scenario expects {}.", self.scenario.expect),
            Verdict::Inconclusive => "The run was inconclusive, so it proves nothing.".into(),
            Verdict::Fail if self.is_as_expected() => {
                format!("{} The scenario expects that.", harms(self.violations()))
            }
            Verdict::Fail => harms(self.violations()),
        }
    }
}

fn sentence(text: &str) -> String {
    format!("{}.", text.strip_prefix("outage").map_or(text.into(), |rest| format!("Outage{rest}")))
}

/// What these violations come to, in plain words.
pub fn harms<'a>(violations: impl IntoIterator<Item = &'a Violation>) -> String {
    let mut sentences = Vec::new();
    for violation in violations {
        let sentence = match &*violation.reason.check.to_string() {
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
        if !sentences.contains(&sentence) {
            sentences.push(sentence);
        }
    }
    sentences.join(" ")
}
