//! `shakedown explore`.

use std::sync::Arc;

use clap::Args;
use shakedown_ports::Seed;

use super::{
    Ending,
    baseline::Baseline,
    broken,
    output::Output,
    progress::Bar,
    refuse, say,
    searching::Searching,
    selection::Selection,
    workers::{Budget, Workers},
};
use crate::{
    extension::Extensions,
    report::{Plain, cannot_write},
    scenario::{Scenario, Span},
    search::{self, Lab, Logbook, Logbooks, Plan, Shard, Systematic},
    status::Status,
};

const USUAL_SEEDS: u64 = 100;

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    selection: Selection,
    /// How many seeds for each scenario [default: 100, or as many as --budget allows]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    seeds: Option<u64>,
    /// The seed to count from [default: each scenario's own]
    #[arg(long, value_name = "N")]
    first_seed: Option<u64>,
    /// Stop after this long, as in 10m; the scenarios share it equally
    #[arg(long, value_name = "DURATION")]
    budget: Option<Span>,
    /// Make full systematic passes over the first N seeds [default: one pass, of no more cases than seeds]
    #[arg(long, value_name = "N")]
    systematic: Option<u64>,
    /// Run only the Ith of N parts, and write it to --out for `merge`; count from 0 or from 1
    #[arg(long, value_name = "I/N", conflicts_with = "gate")]
    shard: Option<Shard>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    baseline: Baseline,
    #[command(flatten)]
    workers: Workers,
}

impl Options {
    fn plan(&self, scenario: &Scenario) -> Plan {
        Plan {
            first_seed: self.first_seed.map_or(scenario.seed, Seed),
            seeds: self.seeds.or(self.budget.is_none().then_some(USUAL_SEEDS)),
            systematic: self.systematic.map_or(Systematic::InProportion, Systematic::Of),
        }
    }
}

pub fn run(options: &Options, extensions: &Arc<Extensions>) -> Ending {
    let scenarios = options.selection.scenarios(extensions).map_err(refuse)?;
    let lab = options.workers.lab().map_err(broken)?;
    let mut searching = Searching::new(&options.output, &options.baseline, &scenarios, &lab)?;
    let budget = options.budget.map(|budget| Budget::starting_now(budget.0));
    let mut logbooks = Vec::new();
    for ((path, scenario), left) in scenarios.iter().zip((1..=scenarios.len()).rev()) {
        let plan = options.plan(scenario);
        scenario.why_real_clock().inspect(|why| say(format!("{}: {why}", Plain(&scenario.name))));
        let seeds = plan.seeds.map(|seeds| options.shard.map_or(seeds, |shard| shard.share_of(seeds)));
        let bar = Bar::new(&scenario.name, seeds);
        let mut logbook = options.shard.map(|shard| Logbook::new(shard, path, scenario, plan, lab.stop()));
        let mut explore = |lab: &Lab| match &mut logbook {
            Some(logbook) => search::explore_part(scenario, plan, logbook, lab, &bar),
            None => search::explore(scenario, plan, lab, &bar),
        };
        let exploration = match &budget {
            Some(budget) => budget.spend(left, &lab, explore),
            None => explore(&lab),
        };
        drop(bar);
        logbooks.extend(logbook);
        if searching.add(path, exploration).is_break() {
            break;
        }
    }
    let (status, folder) = (searching.finish(), options.output.folder());
    // Last of all, so that whoever waits for the shard's file may take it as the end.
    let logbooks = options.shard.map(|it| Logbooks::new(it, budget.is_some(), status == Status::Interrupted, logbooks));
    let saved = logbooks.iter().try_for_each(|logbooks| logbooks.save(folder));
    // The status of a mere finding would let a pipeline go on to a merge that lacks this shard.
    saved.map(|()| status).map_err(|error| broken(cannot_write(folder, &error)))
}
