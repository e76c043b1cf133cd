//! The commands that help to write scenarios, and run none.

mod completions;

use std::sync::Arc;

use clap::Subcommand;

use super::Ending;
use crate::extension::Extensions;

#[derive(Subcommand)]
pub enum Command {
    /// Print a script that completes commands and flags in a shell
    Completions(completions::Options),
}

pub fn run(command: &Command, extensions: &Arc<Extensions>) -> Ending {
    match command {
        Command::Completions(options) => completions::run(options, &extensions.front),
    }
}
