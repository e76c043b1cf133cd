//! What the baseline makes of a whole command, in words and in JSON.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::{RemarkKind, Ruling};
use crate::{report::Plain, status::Status};

pub struct Judgement {
    pub file: PathBuf,
    /// One for each scenario that has a verdict, and then one for each that has vanished.
    pub rulings: Vec<Ruling>,
    /// How many of the baseline's scenarios the command was not given.
    pub left_out: usize,
    /// The status of what lies outside the rulings, such as a run that came to no verdict.
    pub otherwise: Status,
    pub was_updated: bool,
}

impl Judgement {
    pub fn status(&self) -> Status {
        self.rulings.iter().map(|ruling| ruling.status).fold(self.otherwise, Status::max)
    }

    pub fn text(&self) -> String {
        let mut lines = Vec::new();
        let (green, red): (Vec<_>, Vec<_>) = self.rulings.iter().partition(|it| it.status == Status::AsExpected);
        // The red ones come last, where a long log is read first.
        for ruling in green.iter().filter(|ruling| !ruling.remarks.is_empty()).chain(&red) {
            let is_red = ruling.status != Status::AsExpected;
            lines.push(format!("{}: {}", ruling.scenario, if is_red { "FAILS THE GATE" } else { "passes the gate" }));
            lines.extend(ruling.remarks.iter().map(|remark| format!("  {}", remark.message)));
            if is_red && ruling.remarks.iter().all(|remark| remark.kind.status() == Status::AsExpected) {
                lines.push("  it is not as it expects, as told above".into());
            }
            lines.extend(ruling.replays.iter().filter(|_| is_red).map(|replay| format!("  replay: {replay}")));
        }
        let colour = if self.status() == Status::AsExpected { "green" } else { "RED" };
        let updated = if self.was_updated { ", now updated" } else { "" };
        let mut last = format!("the gate is {colour} against {}{updated}", self.file.display());
        let accepted = green.iter().filter(|ruling| ruling.has(RemarkKind::Accepted)).count();
        let counts = [(red.len(), "failing it"), (accepted, "with accepted findings"), (self.left_out, "left out")];
        last.extend(counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("; {count} {what}")));
        lines.iter().chain([&last]).map(|line| Plain(line).to_string()).collect::<Vec<_>>().join("\n")
    }

    /// Programs depend on it, so keys may be added but never changed or removed.
    pub fn json(&self) -> Value {
        let ruling = |it: &Ruling| json!({"scenario": it.scenario, "passes": it.status == Status::AsExpected, "remarks": it.remarks});
        json!({
            "path": self.file.to_string_lossy(),
            "passes": self.status() == Status::AsExpected,
            "updated": self.was_updated,
            "leftOut": self.left_out,
            "scenarios": self.rulings.iter().map(ruling).collect::<Vec<_>>(),
        })
    }
}
