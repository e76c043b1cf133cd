//! `shakedown run`.

use std::sync::Arc;

use clap::Args;

use super::{
    Ending,
    batch::Batch,
    broken,
    cluster::Cluster,
    interrupt, refuse,
    selection::{Selection, print},
};
use crate::{
    backend::BackendName,
    extension::Extensions,
    report::{Detail, Report, Runs},
    runner::Place,
    status::Status,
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

pub fn run(options: &Options, extensions: &Arc<Extensions>) -> Ending {
    let interrupt = interrupt::listen().map_err(broken)?;
    if options.cluster.keep && options.backend == BackendName::Sim {
        return Err(refuse(vec!["--keep needs --backend kind: the simulator leaves no cluster to keep".into()]));
    }
    let scenarios = options.selection.dealt(extensions, options.seed, &interrupt).map_err(refuse)?;
    let place = match options.backend {
        BackendName::Kind => Place::Kind(options.cluster.venue(&scenarios).map_err(refuse)?),
        BackendName::Sim => options.cluster.images(&scenarios).map(|_| Place::Sim).map_err(refuse)?,
    };
    options.selection.vet_out().map_err(refuse)?;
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
    let mut runs = Runs::default();
    scenarios.iter().for_each(|(path, scenario)| runs.add(batch.run(path, scenario, &place).inspect(tell)));
    let ran = batch.finish(&place);
    let text = if selection.json { runs.json() } else { runs.summary() };
    let published = selection.publish(&text, |folder| runs.publication().save(folder));
    Ok(runs.done.iter().map(Status::from).fold(ran.max(published), Status::max))
}
