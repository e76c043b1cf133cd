//! The commands that help to write scenarios, and run none.

mod completions;
mod init;
mod schema;
mod validate;

use std::sync::Arc;

use clap::Subcommand;

use super::Ending;
use crate::extension::{Extensions, Front};

#[derive(Subcommand)]
pub enum Command {
    /// Write scenarios to start from, and a schema for your editor
    Init(init::Options),
    /// Check scenarios, and try their manifests on a simulated cluster
    Validate(validate::Options),
    /// Print the JSON Schema of a scenario, which gives editors completion
    Schema,
    /// Print a script that completes commands and flags in a shell
    Completions(completions::Options),
}

pub fn run(command: &Command, extensions: &Arc<Extensions>) -> Ending {
    match command {
        Command::Init(options) => init::run(options, extensions),
        Command::Validate(options) => validate::run(options, extensions),
        Command::Schema => schema::run(extensions),
        Command::Completions(options) => completions::run(options, &extensions.front),
    }
}

/// What the user calls this program, which may be their own build of it.
fn program(front: &Front) -> &str {
    let own = if let Front::Program(path) = front { path.file_name().and_then(|name| name.to_str()) } else { None };
    own.unwrap_or("shakedown")
}
