//! Takes a command's runs one after another, and tells of those that come to no verdict.

use std::{path::Path, sync::Arc};

use tokio_util::sync::CancellationToken;

use super::{cluster, complain, progress, say};
use crate::{
    backend::BackendName,
    report::{Entry, Report},
    runner::{Ended, Launch, Place},
    scenario::Scenario,
    search::Replay,
    status::Status,
};

pub struct Batch {
    interrupt: CancellationToken,
    status: Status,
    is_doomed: bool,
}

impl Batch {
    pub fn new(interrupt: CancellationToken) -> Self {
        Self { interrupt, status: Status::AsExpected, is_doomed: false }
    }

    /// An error if it came to no verdict, or an earlier run has ended the batch.
    pub fn run(&mut self, path: &Path, scenario: &Scenario, place: &Place) -> Result<Report, Box<Entry>> {
        self.launch(path, scenario, place, Replay::run_and_check)
    }

    /// In the simulator, for its verdict alone.
    pub fn try_out(&mut self, path: &Path, scenario: &Scenario) -> Option<Report> {
        self.launch(path, scenario, &Place::Sim, Launch::run).ok()
    }

    fn launch(
        &mut self,
        path: &Path,
        scenario: &Scenario,
        place: &Place,
        start: fn(&Launch, &Scenario) -> Ended,
    ) -> Result<Report, Box<Entry>> {
        if self.is_doomed || self.interrupt.is_cancelled() {
            return Err(Entry::without_verdict(path, scenario, None).into());
        }
        let backend = if matches!(place, Place::Sim) { BackendName::Sim } else { BackendName::Kind };
        let display = Arc::new(progress::Display::new(
            &scenario.name,
            backend == BackendName::Kind || scenario.is_on_real_clock(),
        ));
        let launch = Launch { place: place.clone(), progress: display.clone(), interrupt: self.interrupt.clone() };
        let Ended { outcome, leftovers } = start(&launch, scenario);
        display.finish();
        let (run, failure) = outcome.transpose().map_or_else(|error| (None, Some(error)), |run| (run, None));
        for error in failure.iter().chain(&leftovers.map(|note| note.iter().for_each(say)).err()) {
            complain(format!("{}: {error}", scenario.name));
            self.status = self.status.max(error.into());
            self.is_doomed |= error.dooms_every_run();
        }
        let unfinished = || Entry::without_verdict(path, scenario, failure.map(|error| error.to_string())).into();
        run.map(|run| Report::new(path, scenario, backend, run)).ok_or_else(unfinished)
    }

    /// Removes the place's cluster, if it has one.
    pub fn finish(self, place: &Place) -> Status {
        let closed = if let Place::Kind(venue) = place { cluster::close(venue) } else { Status::AsExpected };
        if self.interrupt.is_cancelled() {
            say("interrupted");
            return Status::Interrupted;
        }
        self.status.max(closed)
    }
}
