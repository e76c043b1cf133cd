//! The arguments that say which scenarios to take, what to replace in them, and where the reports go.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use clap::{Args, ValueEnum};
use shakedown_operator::{GuardName, PolicyName};
use shakedown_ports::Seed;
use tokio_util::sync::CancellationToken;

use super::{complain, say};
use crate::{
    extension::Extensions,
    report::{USUAL_OUT, cannot_write, vet_folder},
    scenario::{Expectation, Scenario},
    session::{self, Found, Refusal},
    status::Status,
};

#[derive(Args)]
pub struct Selection {
    /// Scenario files, or folders of them
    #[arg(value_name = "PATH", default_value = "scenarios")]
    paths: Vec<PathBuf>,
    /// Replace each scenario's policy
    #[arg(long, value_enum)]
    policy: Option<PolicyFlag>,
    /// Replace each scenario's list of guards to switch off; may be repeated
    #[arg(long, value_name = "GUARD", value_delimiter = ',')]
    without: Vec<GuardName>,
    /// Replace what each scenario expects
    #[arg(long, value_name = "pass")]
    expect: Option<ExpectFlag>,
    /// Print only a JSON report on standard output
    #[arg(long)]
    pub json: bool,
    /// Where to write the reports [default: reports/latest]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum PolicyFlag {
    /// Every guard
    Hardened,
    /// No guard: the routines with their known flaws
    Upstream,
}

#[derive(Clone, Copy, ValueEnum)]
enum ExpectFlag {
    Pass,
}

impl Selection {
    pub fn scenarios(&self, extensions: &Arc<Extensions>) -> Result<Found, Refusal> {
        let mut found = session::load(&self.paths, extensions)?;
        found.iter_mut().for_each(|(_, scenario)| self.apply_to(scenario));
        Ok(found)
    }

    /// Each as `seed`, or else its own, deals it.
    pub fn dealt(&self, extensions: &Arc<Extensions>, seed: Option<u64>, stop: &CancellationToken) -> Result<Found, Refusal> {
        session::deal(self.scenarios(extensions)?, seed.map(Seed), stop)
    }

    pub fn vet_out(&self) -> Result<(), Refusal> {
        self.out.iter().try_for_each(|folder| vet_folder(folder))
    }

    /// Nobody asked for the default folder, so a checkout that cannot be written to is no failure.
    pub fn publish(&self, text: &str, save: impl FnOnce(&Path) -> io::Result<()>) -> Status {
        let folder = self.out.as_deref().unwrap_or(Path::new(USUAL_OUT));
        let saved = match save(folder).map_err(|error| cannot_write(folder, &error)) {
            Err(error) if self.out.is_none() => {
                say(format!("warning: {error}"));
                Ok(())
            }
            saved => saved,
        };
        print(text).and(saved).map_err(complain).map_or(Status::Broken, |()| Status::AsExpected)
    }

    fn apply_to(&self, scenario: &mut Scenario) {
        scenario.expect = self.expect.map_or(scenario.expect, |ExpectFlag::Pass| Expectation::Pass);
        scenario.policy.name = self.policy.map_or(scenario.policy.name, |flag| match flag {
            PolicyFlag::Hardened => PolicyName::Hardened,
            PolicyFlag::Upstream => PolicyName::Upstream,
        });
        if !self.without.is_empty() {
            scenario.policy.without = self.without.iter().copied().collect();
        }
    }
}

/// A closed pipe is no failure: the exit status still tells the outcome.
pub fn print(text: &str) -> Result<(), String> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write to standard output: {error}"))
        }
        _ => Ok(()),
    }
}
