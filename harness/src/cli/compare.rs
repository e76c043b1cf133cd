//! `shakedown compare`.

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
    report::{Agreement, Comparison, Comparisons},
    runner::Place,
    scenario::Scenario,
};

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    selection: Selection,
    /// Replace each scenario's seed
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    #[command(flatten)]
    cluster: Cluster,
}

impl Options {
    fn plan(&self, interrupt: &CancellationToken) -> Result<(Vec<(PathBuf, Scenario)>, Place), Refusal> {
        let scenarios = self.selection.dealt(self.seed.map(Seed), interrupt)?;
        let venue = self.cluster.venue(&scenarios)?;
        self.selection.vet_out()?;
        Ok((scenarios, Place::Kind(venue)))
    }
}

pub fn run(options: &Options) -> Status {
    let Ok(interrupt) = interrupt::listen().map_err(complain) else { return Status::Broken };
    let Ok((scenarios, kind)) = options.plan(&interrupt).map_err(|errors| errors.iter().for_each(complain)) else {
        return Status::BadInput;
    };
    let (mut batch, selection) = (Batch::new(interrupt), &options.selection);
    let mut all = Comparisons { done: Vec::new(), planned: scenarios.len() };
    for (path, scenario) in &scenarios {
        let Some(sim) = batch.run(path, scenario, &Place::Sim) else { continue };
        let Some(kind) = batch.run(path, scenario, &kind) else { continue };
        let comparison = Comparison { sim, kind };
        if !selection.json {
            _ = print(&comparison.text());
        }
        all.done.push(comparison);
    }
    let ran = batch.finish(&kind);
    let published =
        selection.publish(&if selection.json { all.json() } else { all.summary() }, |folder| all.save(folder));
    let statuses = all.done.iter().map(|comparison| match comparison.agreement() {
        Agreement::Agree => Status::AsExpected,
        Agreement::BothInDoubt => Status::Inconclusive,
        Agreement::Differ => Status::Unexpected,
    });
    statuses.fold(ran.max(published), Status::max)
}
