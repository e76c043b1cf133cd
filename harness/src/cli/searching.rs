//! Takes a command's searches one after another, whether it makes them or merges them.

use std::{ops::ControlFlow, path::Path};

use super::{
    baseline::{Baseline, Judge},
    complain,
    output::Output,
    refuse, say,
};
use crate::{
    gate::{Section, Showing},
    report::{Searches, cannot_write},
    search::{Exploration, Lab},
    session::Found,
    status::Status,
};

pub struct Searching<'a> {
    output: Output,
    lab: &'a Lab,
    judge: Judge,
    searches: Searches,
    showings: Vec<Showing>,
    status: Status,
}

impl<'a> Searching<'a> {
    pub fn new(output: &Output, baseline: &Baseline, scenarios: &Found, lab: &'a Lab) -> Result<Self, Status> {
        let judge = baseline.judge(Section::Searches, scenarios).map_err(refuse)?;
        // Its reproducers need the folder, even the default one.
        let output = output.insisting();
        output.vet().map_err(refuse)?;
        let searches = Searches::new(output.folder(), scenarios.len()).heeding(lab.stop());
        Ok(Self { output, lab, judge, searches, showings: Vec::new(), status: Status::AsExpected })
    }

    /// Breaks once the command is interrupted.
    pub fn add(&mut self, path: &Path, exploration: Exploration) -> ControlFlow<()> {
        let mut showing = Showing::of_search(path, &exploration);
        let (text, saved) = self.searches.add(path, exploration);
        showing.replays = self.searches.last_replays().map(Into::into).collect();
        self.showings.push(showing);
        self.output.tell(|| text);
        if let Err(error) = saved {
            complain(cannot_write(self.output.folder(), &error));
            self.status = self.status.max(Status::Broken);
        }
        if !self.lab.stop().is_cancelled() {
            return ControlFlow::Continue(());
        }
        say("interrupted");
        self.status = Status::Interrupted;
        ControlFlow::Break(())
    }

    pub fn finish(self) -> Status {
        let (status, judgement) = self.judge.decide(&self.showings, self.status);
        status.max(self.output.publish(self.searches.publication(), &self.searches.summary(), judgement.as_ref()))
    }
}
