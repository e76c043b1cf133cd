//! `shakedown explore`.

use std::{path::{Path, PathBuf}, sync::Arc};

use clap::Args;
use shakedown_ports::Seed;

use super::{
    complain,
    progress::Bar,
    say,
    Ending, broken, refuse, selection::{Selection, print},
    workers::{Budget, Workers},
};
use crate::{
    extension::Extensions, status::Status, report::{Searches, USUAL_OUT, cannot_write, vet_folder},
    scenario::{Scenario, Span},
    search::{self, Lab, Plan, Systematic},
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

    fn out(&self) -> &Path {
        self.selection.out.as_deref().unwrap_or(Path::new(USUAL_OUT))
    }
}

pub fn run(options: &Options, extensions: &Arc<Extensions>) -> Ending {
    let scenarios = options.selection.scenarios(extensions).map_err(refuse)?;
    vet_folder(options.out()).map_err(refuse)?;
    let lab = options.workers.lab().map_err(broken)?;
    let mut searches = Searches::new(options.out(), scenarios.len());
    let explored = explore_all(options, &scenarios, &lab, &mut searches);
    let text = if options.selection.json { searches.json() } else { searches.summary() };
    let saved = searches.save().map_err(|error| cannot_write(options.out(), &error));
    Ok(explored.max(print(&text).and(saved).map_or_else(broken, |()| Status::AsExpected)))
}

fn explore_all(options: &Options, scenarios: &[(PathBuf, Scenario)], lab: &Lab, searches: &mut Searches) -> Status {
    let budget = options.budget.map(|budget| Budget::starting_now(budget.0));
    let mut status = Status::AsExpected;
    for ((path, scenario), left) in scenarios.iter().zip((1..=scenarios.len()).rev()) {
        let plan = options.plan(scenario);
        let bar = Bar::new(&scenario.name, plan.seeds);
        let explore = |lab: &Lab| search::explore(scenario, plan, lab, &bar);
        let exploration = budget.as_ref().map_or_else(|| explore(lab), |budget| budget.spend(left, lab, explore));
        drop(bar);
        status = status.max(exploration.conclusion().into());
        let (text, saved) = searches.add(path, exploration);
        if !options.selection.json {
            _ = print(&text);
        }
        if let Err(error) = saved {
            complain(cannot_write(options.out(), &error));
            status = status.max(Status::Broken);
        }
        if lab.stop().is_cancelled() {
            say("interrupted");
            return Status::Interrupted;
        }
    }
    status
}
