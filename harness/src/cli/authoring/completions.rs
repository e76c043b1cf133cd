//! `shakedown completions`.

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::{
    cli::{Arguments, Ending, broken, selection::print},
    extension::Front,
    status::Status,
};

#[derive(Args)]
pub struct Options {
    shell: Shell,
}

pub fn run(options: &Options, front: &Front) -> Ending {
    let own = if let Front::Program(path) = front { path.file_name().and_then(|name| name.to_str()) } else { None };
    let mut script = Vec::new();
    clap_complete::generate(options.shell, &mut Arguments::command(), own.unwrap_or("shakedown"), &mut script);
    print(String::from_utf8_lossy(&script).trim_end()).map_err(broken)?;
    Ok(Status::AsExpected)
}
