//! `shakedown run`.

use std::sync::Arc;

use clap::Args;

use super::{
    Ending, baseline::Baseline, batch::Batch, broken, cluster::Cluster, interrupt, output::Output, refuse,
    selection::Selection,
};
use crate::{
    backend::BackendName,
    extension::Extensions,
    gate::{Section, Showing},
    report::{Detail, Report, Runs},
    runner::Place,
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
    output: Output,
    #[command(flatten)]
    baseline: Baseline,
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
    let judge = options.baseline.judge(Section::Runs(options.backend), &scenarios).map_err(refuse)?;
    options.output.vet().map_err(refuse)?;
    let mut batch = Batch::new(interrupt);
    let tell = |report: &Report| {
        let detail = if scenarios.len() == 1 || !report.is_as_expected() { Detail::Story } else { Detail::Outcome };
        options.output.tell(|| report.text(detail));
    };
    let mut runs = Runs::default();
    scenarios.iter().for_each(|(path, scenario)| runs.add(batch.run(path, scenario, &place).inspect(tell)));
    let showings: Vec<_> = runs.done.iter().map(Showing::of_run).collect();
    let (status, judgement) = judge.decide(&showings, batch.finish(&place));
    Ok(status.max(options.output.publish(runs.publication(), &runs.summary(), judgement.as_ref())))
}
