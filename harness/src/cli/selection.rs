//! The arguments that say which scenarios to take, what to replace in them, and where the reports go.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use clap::{Args, ValueEnum};
use shakedown_operator::{GuardName, PolicyName};
use shakedown_ports::Seed;
use tokio_util::sync::CancellationToken;

use super::{complain, say, status::Status};
use crate::{
    chaos::Deck,
    report,
    scenario::{self, Expectation, Scenario},
};

pub const USUAL_OUT: &str = "reports/latest";

/// Everything that is wrong with the input, found before anything runs.
pub type Refusal = Vec<String>;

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
    pub fn scenarios(&self) -> Result<Vec<(PathBuf, Scenario)>, Refusal> {
        let mut found = load(&self.paths)?;
        found.iter_mut().for_each(|(_, scenario)| self.apply_to(scenario));
        Ok(found)
    }

    /// Each as `seed`, or else its own, deals it.
    pub fn dealt(&self, seed: Option<Seed>, stop: &CancellationToken) -> Result<Vec<(PathBuf, Scenario)>, Refusal> {
        deal(self.scenarios()?, seed, stop)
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

pub fn load(paths: &[PathBuf]) -> Result<Vec<(PathBuf, Scenario)>, Refusal> {
    scenario::load(paths).map_err(|errors| errors.iter().map(ToString::to_string).collect())
}

pub fn deal(
    found: Vec<(PathBuf, Scenario)>,
    seed: Option<Seed>,
    stop: &CancellationToken,
) -> Result<Vec<(PathBuf, Scenario)>, Refusal> {
    let deal = |(path, scenario): (PathBuf, Scenario)| match Deck::new(&scenario, stop)
        .deal(seed.unwrap_or(scenario.seed), stop)
    {
        Ok(dealt) => Ok((path, dealt)),
        Err(error) => Err(vec![format!("{}: {error}", path.display())]),
    };
    found.into_iter().map(deal).collect()
}

/// So that a long run does not end with nowhere to put its results.
pub fn vet_folder(folder: &Path) -> Result<(), Refusal> {
    report::check_writable(folder).map_err(|error| vec![cannot_write(folder, &error)])
}

pub fn cannot_write(folder: &Path, error: &io::Error) -> String {
    format!("cannot write reports to {}: {error}", folder.display())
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
