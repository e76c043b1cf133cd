//! `shakedown merge`.

use std::{path::PathBuf, sync::Arc};

use clap::Args;

use super::{
    Ending, baseline::Baseline, broken, output::Output, progress::Bar, refuse, searching::Searching, workers::Workers,
};
use crate::{extension::Extensions, search::Merger};

#[derive(Args)]
pub struct Options {
    /// The shards' files, or folders that hold them at any depth
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    baseline: Baseline,
    #[command(flatten)]
    workers: Workers,
}

pub fn run(options: &Options, extensions: &Arc<Extensions>) -> Ending {
    let lab = options.workers.lab().map_err(broken)?;
    let merger = Merger::read(&options.paths, extensions, lab.stop())
        .map_err(|errors| refuse(errors.iter().map(ToString::to_string).collect()))?;
    let mut searching = Searching::new(&options.output, &options.baseline, &merger.scenarios, &lab)?;
    for (position, (path, scenario)) in merger.scenarios.iter().enumerate() {
        let exploration = merger.exploration(position, &lab, &Bar::new(&scenario.name, None));
        if searching.add(path, exploration.map_err(|error| refuse(vec![error.to_string()]))?).is_break() {
            break;
        }
    }
    Ok(searching.finish())
}
