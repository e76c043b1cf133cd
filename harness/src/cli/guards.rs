//! `shakedown guards`.

use std::{collections::BTreeMap, path::PathBuf};

use clap::Args;

use super::{
    complain, say,
    selection::{Refusal, load, print},
    status::Status,
    workers::Workers,
};
use crate::{
    chaos::Deck,
    report::GuardList,
    scenario::Scenario,
    search::{self, Lab, Stopped},
};

#[derive(Args)]
pub struct Options {
    /// For each guard, find a scenario that passes with every guard and fails without that one
    #[arg(long)]
    verify: bool,
    /// The scenario files, or folders of them, to verify with [default: scenarios]
    #[arg(value_name = "PATH", requires = "verify")]
    paths: Vec<PathBuf>,
    /// Print only JSON on standard output
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    workers: Workers,
}

pub fn run(options: &Options) -> Status {
    let list = match options.verify.then(|| verify(options)).transpose() {
        Ok(list) => list.unwrap_or(GuardList::Plain),
        Err(status) => return status,
    };
    match print(&if options.json { list.json() } else { list.text() }).map_err(complain) {
        _ if !list.unproven().is_empty() => Status::Unexpected,
        Ok(()) => Status::AsExpected,
        Err(()) => Status::Broken,
    }
}

fn verify(options: &Options) -> Result<GuardList, Status> {
    let lab = options.workers.lab().map_err(complain).map_err(|()| Status::Broken)?;
    let scenarios = dealt(options, &lab).map_err(|errors| {
        errors.iter().for_each(complain);
        Status::BadInput
    })?;
    let mut proofs = BTreeMap::new();
    search::verify(&scenarios, &lab, |guard, proof| proofs.extend(proof.map(|proof| (guard, proof)))).map_err(
        |Stopped| {
            say("interrupted");
            Status::Interrupted
        },
    )?;
    Ok(GuardList::Verified(proofs))
}

fn dealt(options: &Options, lab: &Lab) -> Result<Vec<(PathBuf, Scenario)>, Refusal> {
    let usual = [PathBuf::from("scenarios")];
    let found = load(if options.paths.is_empty() { &usual } else { &options.paths })?;
    let deal = |(path, scenario): (PathBuf, Scenario)| match Deck::new(&scenario, lab.stop()).deal(scenario.seed) {
        Ok(dealt) => Ok((path, dealt)),
        Err(error) => Err(vec![format!("{}: {error}", path.display())]),
    };
    found.into_iter().map(deal).collect()
}
