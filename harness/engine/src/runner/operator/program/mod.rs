//! An operator that is a program of its own. It reaches the cluster through Shakedown, and so meets every fault.

mod log;
mod machine;
mod real;
mod sandboxed;

use std::{io, path::Path, process::Command};

pub use log::Log;
pub use sandboxed::{PodPlace, run as run_sandboxed};
use shakedown_core::{
    error::{Error, Result},
    history::OperatorExit,
    scenario::{ClockKind, Program},
};

use super::{interceptor::operator_environment, start::Start};

/// They would lead it to another cluster, or send its calls to a proxy.
const MISLEADING: [&str; 9] = [
    "KUBERNETES_SERVICE_HOST",
    "KUBERNETES_SERVICE_PORT",
    "KUBERNETES_MASTER",
    "HTTPS_PROXY",
    "https_proxy",
    "HTTP_PROXY",
    "http_proxy",
    "ALL_PROXY",
    "all_proxy",
];

/// Returns when it has ended by itself. To drop this is to kill it.
pub async fn run(program: &Program, start: &Start) -> Result<OperatorExit> {
    let env = operator_environment(start);
    match start.cx.simulator() {
        Ok(simulator) if program.clock == ClockKind::Virtual => {
            Ok(sandboxed::run(program, start, env, simulator, None).await?.0)
        }
        _ => real::run(program, start, env).await,
    }
}

/// `defaults` are variables that the scenario's own replace.
fn command(program: &Program, kubeconfig: &Path, defaults: &[(&str, &str)]) -> Command {
    let (words, variables) = program.expanded(&kubeconfig.to_string_lossy());
    let mut words = words.into_iter();
    let mut command = Command::new(words.next().unwrap_or_default());
    MISLEADING.iter().for_each(|name| _ = command.env_remove(name));
    command.args(words).envs(defaults.iter().copied()).envs(variables);
    command
}

/// The one that it takes to be its own.
fn namespace_of(start: &Start) -> &str {
    start.account.as_ref().map_or("default", |account| &account.namespace)
}

pub fn cannot_run(program: &Program) -> impl Fn(io::Error) -> Error + Copy {
    |cause| Error::Program { program: program.name().into(), cause }
}
