//! The command line.

mod batch;
mod cluster;
mod compare;
mod explore;
mod guards;
mod in_pod;
mod interrupt;
mod logs;
mod progress;
mod run;
mod selection;
mod serve;
mod status;
mod workers;

use std::{
    fmt::Display,
    io::{Write, stderr},
    process::ExitCode,
};

use clap::{Parser, Subcommand};

use crate::report::Plain;

/// Can your Kubernetes operator lose data or restart something unsafely?
#[derive(Parser)]
#[command(name = "shakedown", version, after_help = status::HELP)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run scenarios, and say whether each ended as it expects
    #[command(after_help = status::HELP)]
    Run(run::Options),
    /// Run scenarios under many seeds, and shrink each failure to a small reproducer
    #[command(after_help = status::HELP)]
    Explore(explore::Options),
    /// Run scenarios in the simulator and on kind, and say whether the verdicts agree
    Compare(compare::Options),
    /// List the operator's guards, or prove that each is needed
    Guards(guards::Options),
    /// Serve a simulated cluster on a loopback port, for kubectl or any other client
    Serve(serve::Options),
    #[command(hide = true)]
    InPod(in_pod::Options),
}

/// Runs the `shakedown` command line on this process's arguments.
pub fn main() -> ExitCode {
    let Arguments { command } = Arguments::parse();
    logs::start();
    match command {
        Command::Run(options) => run::run(&options),
        Command::Explore(options) => explore::run(&options),
        Command::Compare(options) => compare::run(&options),
        Command::Serve(options) => serve::run(&options),
        Command::InPod(options) => in_pod::run(options),
        Command::Guards(options) => guards::run(&options),
    }
    .into()
}

/// Unlike `eprintln!`, this does not panic when nobody is listening.
fn say(text: impl Display) {
    for line in text.to_string().lines() {
        _ = writeln!(stderr(), "{}", Plain(line));
    }
}

fn complain(error: impl Display) {
    say(format_args!("error: {error}"));
}
