//! `shakedown validate`.

use std::{path::PathBuf, sync::Arc};

use clap::Args;
use serde_json::{Value, json};

use crate::{
    cli::{Ending, broken, complain, output::print},
    extension::Extensions,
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
    let survey = Survey::of(&options.paths, extensions);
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
