//! Puts a baseline's judgement into the reports.

use std::path::Path;

use serde_json::Value;

use super::{Entry, Publication, Standing, entry::Cause};
use crate::{
    gate::{Judgement, RemarkKind, Ruling},
    status::Status,
};

impl Publication<'_> {
    pub fn heed(&mut self, judgement: &Judgement) {
        let mut json: Value = serde_json::from_str(&self.json).unwrap_or_default();
        json["baseline"] = judgement.json();
        self.json = format!("{json:#}");
        self.text = format!("{}\n{}", self.text, judgement.text());
        for ruling in &judgement.rulings {
            match self.entries.iter_mut().find(|entry| entry.name == ruling.scenario) {
                Some(entry) => amend(entry, ruling),
                None => {
                    let statement = "The baseline has this scenario, but it is no longer there.";
                    let reasons = ruling.remarks.iter().map(|remark| Cause::from(remark.message.clone())).collect();
                    let entry = Entry::new(&ruling.scenario, Path::new(""), Standing::Unexpected, statement);
                    self.entries.push(Entry { reasons, ..entry });
                }
            }
        }
    }
}

fn amend(entry: &mut Entry, ruling: &Ruling) {
    let was_green = entry.standing.is_green();
    entry.standing = match (entry.standing, ruling.status) {
        (Standing::NoVerdict, Status::AsExpected | Status::Inconclusive) => Standing::NoVerdict,
        (_, Status::AsExpected) if ruling.has(RemarkKind::Accepted) => Standing::Accepted,
        (_, status) => status.into(),
    };
    if entry.standing == Standing::Accepted {
        entry.statement += " The baseline accepts this.";
    } else if was_green && !entry.standing.is_green() {
        entry.statement = format!("It is worse than in the baseline. {}", entry.statement);
    }
    let (objections, notes): (Vec<_>, Vec<_>) =
        ruling.remarks.iter().partition(|remark| remark.kind.status() != Status::AsExpected);
    entry.reasons.splice(..0, objections.iter().map(|remark| Cause::from(format!("Baseline: {}", remark.message))));
    entry.notes.extend(notes.iter().map(|remark| format!("Baseline: {}", remark.message)));
}
