//! `shakedown completions`.

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::program;
use crate::{
    cli::{Arguments, Ending, broken, output::print},
    extension::Front,
    status::Status,
};

#[derive(Args)]
pub struct Options {
    /// The shell that is to read the script
    shell: Shell,
}

pub fn run(options: &Options, front: &Front) -> Ending {
    let mut script = Vec::new();
    clap_complete::generate(options.shell, &mut Arguments::command(), program(front), &mut script);
    print(String::from_utf8_lossy(&script).trim_end()).map_err(broken)?;
    Ok(Status::AsExpected)
}
