//! `shakedown determinism`.

use std::{path::PathBuf, sync::Arc};

use clap::Args;
use shakedown_ports::Seed;

use super::{Ending, broken, complain, interrupt, output::print, refuse, say};
use crate::{extension::Extensions, report::Repetitions, search, session, status::Status};

#[derive(Args)]
pub struct Options {
    /// Scenario files, or folders of them
    #[arg(value_name = "PATH", default_value = "scenarios")]
    paths: Vec<PathBuf>,
    /// The seed to count from [default: each scenario's own]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// How many seeds for each scenario
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..=10_000))]
    seeds: u64,
    /// Print only a JSON report on standard output
    #[arg(long)]
    json: bool,
}

pub fn run(options: &Options, extensions: &Arc<Extensions>) -> Ending {
    let stop = interrupt::listen().map_err(broken)?;
    let found = session::load(&options.paths, extensions).map_err(refuse)?;
    session::require_determinism(&found).map_err(refuse)?;
    let mut all = Repetitions::default();
    for (path, scenario) in &found {
        let dealt = session::deal_many(path, scenario, options.seed.map(Seed), options.seeds, &stop).map_err(refuse)?;
        let Some(outcome) = search::repeat(&dealt, &stop) else {
            say("interrupted");
            return Err(Status::Interrupted);
        };
        let repetition = outcome.inspect_err(|error| complain(format!("{}: {error}", scenario.name)));
        all.0.push((scenario.name.clone(), repetition.map_err(|error| Status::from(&error))?));
    }
    print(&if options.json { all.json() } else { all.text() }).map_err(broken)?;
    Ok(if all.diverge() { Status::Unexpected } else { Status::AsExpected })
}
