//! `shakedown guards`.

use std::{collections::BTreeSet, path::PathBuf};

use clap::Args;

use super::{broken, complain, output::print, refuse, say, workers::Workers};
use crate::{
    report::GuardList,
    search::{self, Lab, Stopped, Verification},
    session::{Found, Refusal, deal, load},
    status::Status,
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
    let (list, failures) = match options.verify.then(|| verify(options)) {
        None => (GuardList::Plain, BTreeSet::new()),
        Some(Ok(Verification { proofs, failures })) => (GuardList::Verified(proofs), failures),
        Some(Err(status)) => return status,
    };
    failures.iter().for_each(|(path, error)| complain(format!("{}: {error}", path.display())));
    match print(&if options.json { list.json() } else { list.text() }).map_err(complain) {
        _ if !list.unproven().is_empty() => Status::Unexpected,
        Ok(()) if failures.is_empty() => Status::AsExpected,
        _ => Status::Broken,
    }
}

fn verify(options: &Options) -> Result<Verification, Status> {
    let lab = options.workers.lab().map_err(broken)?;
    let scenarios = dealt(options, &lab).map_err(refuse)?;
    search::verify(&scenarios, &lab).map_err(|Stopped| {
        say("interrupted");
        Status::Interrupted
    })
}

fn dealt(options: &Options, lab: &Lab) -> Result<Found, Refusal> {
    let usual = [PathBuf::from("scenarios")];
    deal(load(if options.paths.is_empty() { &usual } else { &options.paths }, &Default::default())?, None, lab.stop())
}
