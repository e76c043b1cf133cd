//! `shakedown validate`.

use std::{path::PathBuf, sync::Arc};

use clap::Args;
use serde_json::{Value, json};

use crate::{
    cli::{Ending, broken, complain, output::print},
    extension::Extensions,
    runner::manifests,
    scenario::{Diagnostic, Survey},
    status::Status,
};

#[derive(Args)]
pub struct Options {
    /// Scenario files, or folders of them
    #[arg(value_name = "PATH", default_value = "scenarios")]
    paths: Vec<PathBuf>,
    /// Print only a JSON report on standard output
    #[arg(long)]
    json: bool,
}

pub fn run(options: &Options, extensions: &Arc<Extensions>) -> Ending {
    let mut survey = Survey::of(&options.paths, extensions);
    for (path, scenario) in std::mem::take(&mut survey.found) {
        let refusals = manifests::rehearse(&scenario).map_err(|error| broken(format!("{}: {error}", scenario.name)))?;
        if refusals.is_empty() {
            survey.found.push((path, scenario));
        }
        refusals.into_iter().for_each(|refusal| survey.report(refusal));
    }
    survey.errors.iter().for_each(complain);
    print(&if options.json { format!("{:#}", json(&survey)) } else { summary(&survey) }).map_err(broken)?;
    Ok(if survey.errors.is_empty() { Status::AsExpected } else { Status::BadInput })
}

fn summary(Survey { found, errors }: &Survey) -> String {
    let counted = |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    format!("{}, {}", counted(found.len(), "valid scenario"), counted(errors.len(), "error"))
}

fn json(Survey { found, errors }: &Survey) -> Value {
    let scenarios = found.iter().map(|(path, it)| json!({"scenario": it.name, "path": path.to_string_lossy()}));
    json!({
        "version": 1,
        "valid": errors.is_empty(),
        "scenarios": scenarios.collect::<Value>(),
        "errors": errors.iter().map(Diagnostic::json).collect::<Value>(),
    })
}
