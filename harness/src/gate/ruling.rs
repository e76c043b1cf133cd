//! What the baseline makes of one scenario.

use std::fmt;

use serde::Serialize;

use super::{
    Showing,
    baseline::{Code, Entry},
    rise::AllowedRise,
    showing::{Figures, Finding},
};
use crate::status::Status;

#[derive(Clone, Debug)]
pub struct Ruling {
    pub scenario: String,
    /// It stands in place of the scenario's own.
    pub status: Status,
    pub remarks: Vec<Remark>,
    pub replays: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Remark {
    pub kind: RemarkKind,
    pub message: String,
}

/// Their names in JSON are promised to users.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum RemarkKind {
    NewFinding,
    Vanished,
    MoreDisruptions,
    SlowerToConverge,
    NewDoubt,
    Accepted,
    NoLongerFound,
    OtherSeed,
    NotInBaseline,
}

impl RemarkKind {
    pub fn status(self) -> Status {
        match self {
            Self::NewFinding | Self::Vanished | Self::MoreDisruptions | Self::SlowerToConverge => Status::Unexpected,
            Self::NewDoubt => Status::Inconclusive,
            Self::Accepted | Self::NoLongerFound | Self::OtherSeed | Self::NotInBaseline => Status::AsExpected,
        }
    }

    fn saying(self, message: impl fmt::Display) -> Remark {
        Remark { kind: self, message: message.to_string() }
    }
}

impl Ruling {
    pub(super) fn on(showing: &Showing, entry: Option<&Entry>, usual_rise: &AllowedRise) -> Self {
        let (scenario, replays) = (showing.scenario.clone(), showing.replays.clone());
        let Some(entry) = entry else {
            let remark = RemarkKind::NotInBaseline.saying("not in the baseline, so only its own `expect` counts");
            return Self { scenario, status: showing.status, remarks: vec![remark], replays };
        };
        let mut remarks = findings(showing, entry);
        let rise = &entry.allowed_rise.map_or(*usual_rise, |own| own.over(*usual_rise));
        remarks.extend(showing.figures.iter().flat_map(|figures| rises(figures, entry, rise)));
        let statuses = remarks.iter().map(|remark| remark.kind.status());
        Self { scenario, status: statuses.fold(showing.status_but_for_findings, Status::max), remarks, replays }
    }

    pub(super) fn on_vanished(scenario: &str, path: &str) -> Self {
        let remark = RemarkKind::Vanished.saying(format_args!("vanished: the baseline has it, from {path}"));
        Self { scenario: scenario.into(), status: Status::Unexpected, remarks: vec![remark], replays: Vec::new() }
    }

    pub fn has(&self, kind: RemarkKind) -> bool {
        self.remarks.iter().any(|remark| remark.kind == kind)
    }
}

fn findings(showing: &Showing, entry: &Entry) -> Vec<Remark> {
    let mut remarks = Vec::new();
    for finding in showing.found.iter().filter(|finding| !showing.expects(finding.reason)) {
        let Finding { reason, subject, message } = finding;
        let code = Code::from(*reason);
        let remark = match entry.note_on(finding, showing) {
            // Where the scenario is as it expects, the baseline has changed nothing.
            Some(_) if showing.status == Status::AsExpected => continue,
            Some(note) => RemarkKind::Accepted.saying(format_args!("accepted {code}: {note}")),
            None if entry.accepted.contains_key(&code) => RemarkKind::NewFinding
                .saying(format_args!("new finding {code}, accepted but not for {subject:?}: {message}")),
            None => RemarkKind::NewFinding.saying(format_args!("new finding {code}: {message}")),
        };
        if !remarks.iter().any(|known: &Remark| known.message == remark.message) {
            remarks.push(remark);
        }
    }
    // A known failure must not hide that the rest of the scenario has stopped proving anything.
    if showing.has_doubts && !entry.in_doubt && remarks.iter().any(|remark| remark.kind == RemarkKind::Accepted) {
        remarks
            .push(RemarkKind::NewDoubt.saying("beside what is accepted it is in doubt, and was not in the baseline"));
    }
    let gone =
        entry.accepted.keys().filter(|code| !showing.found.iter().any(|found| Code::from(found.reason) == **code));
    remarks.extend(gone.map(|code| {
        RemarkKind::NoLongerFound.saying(format_args!("{code} was not found; if it is mended, update the baseline"))
    }));
    remarks
}

fn rises(figures: &Figures, entry: &Entry, allowed: &AllowedRise) -> Vec<Remark> {
    if let Some(seed) = entry.seed.filter(|seed| *seed != figures.seed.0) {
        return vec![
            RemarkKind::OtherSeed.saying(format_args!("figures not compared: the baseline's are of seed {seed}")),
        ];
    }
    let disruptions = entry.disruptions.and_then(|before| {
        let (now, limit) = (figures.disruptions, allowed.disruptions.limit(before as f64).floor());
        let message = format!("disruptions rose from {before} to {now}; the limit is {limit}");
        (now as f64 > limit).then(|| RemarkKind::MoreDisruptions.saying(message))
    });
    let time = entry.seconds_to_converge.and_then(|before| {
        let limit = allowed.seconds_to_converge.limit(before);
        let now = match figures.seconds_to_converge {
            Some(now) if now <= limit => return None,
            Some(now) => format!("{now:.1} s"),
            None => "never".into(),
        };
        let message = format!("the time to converge rose from {before:.1} s to {now}; the limit is {limit:.1} s");
        Some(RemarkKind::SlowerToConverge.saying(message))
    });
    disruptions.into_iter().chain(time).collect()
}
