//! `shakedown in-pod`, which only the pods of a kind cluster run.

use clap::{Args, builder::PossibleValuesParser};

use super::complain;
use crate::{status::Status, pod, systems};

#[derive(Args)]
pub struct Options {
    #[arg(value_parser = PossibleValuesParser::new(systems::programs().map(|program| program.name)))]
    program: String,
    arguments: Vec<String>,
}

pub fn run(Options { program, arguments }: Options) -> Status {
    let Some(program) = systems::programs().find(|it| it.name == program) else { return Status::BadInput };
    pod::main(program, arguments).map_err(complain).map_or(Status::Broken, |()| Status::AsExpected)
}
