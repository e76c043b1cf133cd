//! `shakedown run`.

use std::path::PathBuf;

use clap::Args;
use shakedown_ports::Seed;
use tokio_util::sync::CancellationToken;

use super::{
    batch::Batch,
    cluster::Cluster,
    complain, interrupt,
    selection::{Refusal, Selection, print},
    status::Status,
};
use crate::{
    backend::BackendName,
    checks::Verdict,
    report::{self, Detail, Report},
    runner::Place,
    scenario::{Expectation, Scenario},
};

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    selection: Selection,
    /// Where to run
    #[arg(long, value_enum, default_value_t)]
    backend: BackendName,
    /// Replace each scenario's seed
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    #[command(flatten)]
    cluster: Cluster,
}

impl Options {
    fn plan(&self, interrupt: &CancellationToken) -> Result<(Vec<(PathBuf, Scenario)>, Place), Refusal> {
        if self.cluster.keep && self.backend == BackendName::Sim {
            return Err(vec!["--keep needs --backend kind: the simulator leaves no cluster to keep".into()]);
        }
        let scenarios = self.selection.dealt(self.seed.map(Seed), interrupt)?;
        let place = match self.backend {
            BackendName::Sim => Place::Sim,
            BackendName::Kind => Place::Kind(self.cluster.venue(&scenarios)?),
        };
        self.selection.vet_out()?;
        Ok((scenarios, place))
    }
}

pub fn run(options: &Options) -> Status {
    let Ok(interrupt) = interrupt::listen().map_err(complain) else { return Status::Broken };
    let Ok((scenarios, place)) = options.plan(&interrupt).map_err(|errors| errors.iter().for_each(complain)) else {
        return Status::BadInput;
    };
    let (mut batch, planned, selection) = (Batch::new(interrupt), scenarios.len(), &options.selection);
    let tell = |report: &Report| {
        if !selection.json {
            _ = print(&report.text(if planned == 1 || !report.is_as_expected() {
                Detail::Story
            } else {
                Detail::Outcome
            }));
        }
    };
    let reports = scenarios.iter().filter_map(|(path, scenario)| batch.run(path, scenario, &place));
    let reports: Vec<_> = reports.inspect(tell).collect();
    let ran = batch.finish(&place);
    let text = if selection.json { report::json(&reports) } else { report::summary(&reports, planned) };
    let published = selection.publish(&text, |folder| report::save(folder, &reports, planned));
    reports.iter().map(status_of).fold(ran.max(published), Status::max)
}

fn status_of(report: &Report) -> Status {
    match (report.is_as_expected(), report.verdict(), report.expectation()) {
        (true, ..) => Status::AsExpected,
        (false, Verdict::Inconclusive, Expectation::Pass) => Status::Inconclusive,
        (false, ..) => Status::Unexpected,
    }
}
