//! The command line.

mod authoring;
mod baseline;
mod batch;
mod cluster;
mod compare;
mod determinism;
mod explore;
mod guards;
mod in_pod;
mod logs;
mod merge;
mod output;
mod progress;
mod run;
mod searching;
mod selection;
mod serve;
mod workers;

use std::{
    fmt::Display,
    io::{Write, stderr},
    process::ExitCode,
    sync::Arc,
};

use clap::{Parser, Subcommand};

use crate::{
    extension::Extensions,
    interrupt,
    report::Plain,
    session::{self, Refusal},
    status::{self, Status},
};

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
    /// Make one search of the shards that `explore --shard` wrote
    #[command(after_help = status::HELP)]
    Merge(merge::Options),
    /// Run scenarios in the simulator and on kind, and say whether the verdicts agree
    Compare(compare::Options),
    /// Run seeds twice, and show the first event at which two runs differ
    Determinism(determinism::Options),
    /// List the operator's guards, or prove that each is needed
    Guards(guards::Options),
    /// Serve a simulated cluster on a loopback port, for kubectl or any other client
    Serve(serve::Options),
    #[command(flatten)]
    Authoring(authoring::Command),
    #[command(hide = true)]
    InPod(in_pod::Options),
}

/// Runs the `shakedown` command line on this process's arguments.
pub fn main() -> ExitCode {
    main_with(Ok(Arc::default()))
}

pub fn main_with(extensions: Result<Arc<Extensions>, Refusal>) -> ExitCode {
    let Arguments { command } = Arguments::parse();
    logs::start();
    let secluded =
        |work: &dyn Fn(&Arc<Extensions>) -> Ending| session::secluded(|| work(&extensions.clone().map_err(refuse)?));
    let ending = match command {
        Command::Run(options) => secluded(&|extensions| run::run(&options, extensions)),
        Command::Explore(options) => secluded(&|extensions| explore::run(&options, extensions)),
        Command::Merge(options) => secluded(&|extensions| merge::run(&options, extensions)),
        Command::Compare(options) => secluded(&|extensions| compare::run(&options, extensions)),
        Command::Determinism(options) => secluded(&|extensions| determinism::run(&options, extensions)),
        Command::Serve(options) => secluded(&|extensions| serve::run(&options, extensions)),
        Command::Authoring(command) => secluded(&|extensions| authoring::run(&command, extensions)),
        Command::Guards(options) => Ok(guards::run(&options)),
        Command::InPod(options) => Ok(in_pod::run(options)),
    };
    ending.unwrap_or_else(|early| early).into()
}

/// An error is a command that ended early, and has said why.
type Ending = Result<Status, Status>;

fn refuse(errors: Refusal) -> Status {
    errors.iter().for_each(complain);
    Status::BadInput
}

fn broken(error: impl Display) -> Status {
    complain(error);
    Status::Broken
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
