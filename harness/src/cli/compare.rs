//! `shakedown compare`.

use std::sync::Arc;

use clap::Args;
use shakedown_ports::Seed;

use super::{Ending, batch::Batch, broken, cluster::Cluster, interrupt, output::Output, refuse, selection::Selection};
use crate::{
    extension::Extensions,
    report::{Agreement, Comparison, Comparisons},
    runner::Place,
    status::Status,
};

/// Where the verdicts differ, the simulator tries so many more, to tell a race from a flaw in the simulator.
const OTHER_SEEDS: u64 = 30;

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    selection: Selection,
    /// Replace each scenario's seed
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    cluster: Cluster,
}

pub fn run(options: &Options, extensions: &Arc<Extensions>) -> Ending {
    let interrupt = interrupt::listen().map_err(broken)?;
    let scenarios = options.selection.dealt(extensions, options.seed, &interrupt).map_err(refuse)?;
    let kind = Place::Kind(options.cluster.venue(&scenarios).map_err(refuse)?);
    options.output.vet().map_err(refuse)?;
    let mut batch = Batch::new(interrupt);
    let mut all = Comparisons::default();
    for (path, scenario) in &scenarios {
        let both = batch.run(path, scenario, &Place::Sim).and_then(|sim| Ok((sim, batch.run(path, scenario, &kind)?)));
        let Ok((sim, kind)) = both.map_err(|entry| all.unfinished.push(*entry)) else { continue };
        let seeds =
            (1..=OTHER_SEEDS).filter(|_| scenario.is_deterministic()).map(|step| scenario.seed.0.wrapping_add(step));
        let others = seeds.filter_map(|seed| batch.try_out(path, &scenario.with_seed(Seed(seed))));
        let comparison = Comparison::new(sim, kind, others);
        options.output.tell(|| comparison.text());
        all.done.push(comparison);
    }
    let ran = batch.finish(&kind);
    let published = options.output.publish(all.publication(), &all.summary(), None);
    let statuses = all.done.iter().map(|comparison| match comparison.agreement() {
        Agreement::Agree => Status::AsExpected,
        Agreement::BothInDoubt => Status::Inconclusive,
        Agreement::Differ => Status::Unexpected,
    });
    Ok(statuses.fold(ran.max(published), Status::max))
}
