//! `shakedown run`.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use clap::{Args, ValueEnum};
use shakedown_operator::{GuardName, PolicyName};
use shakedown_ports::Seed;

use super::{complain, interrupt, progress, say, status::Status};
use crate::{
    backend::{BackendName, Image, ImageRole, Images},
    checks::Verdict,
    report::{self, Detail, Report},
    runner::{Ended, Launch, Place},
    scenario::{self, Expectation, Scenario},
    systems,
};

const USUAL_OUT: &str = "reports/latest";

#[derive(Args)]
pub struct Options {
    /// Scenario files, or folders of them
    #[arg(value_name = "PATH", default_value = "scenarios")]
    paths: Vec<PathBuf>,
    /// Where to run
    #[arg(long, value_enum, default_value_t)]
    backend: BackendName,
    /// Replace each scenario's seed
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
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
    json: bool,
    /// Where to write report.json and report.txt [default: reports/latest]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// On kind, leave each cluster in place for a look
    #[arg(long)]
    keep: bool,
    /// On kind, the image of the nodes
    #[arg(long, value_name = "IMAGE")]
    node_image: Option<Image>,
    /// On kind, the image of a system, as in minio=IMAGE
    #[arg(long = "image", value_name = "SYSTEM=IMAGE", value_parser = system_image)]
    images: Vec<(ImageRole, Image)>,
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

fn system_image(text: &str) -> Result<(ImageRole, Image), String> {
    let known = || systems::image_roles().map(ImageRole::flag).collect::<Vec<_>>().join(", ");
    let (name, image) = text.split_once('=').ok_or_else(|| format!("write {}", known()))?;
    let role = systems::image_roles().find(|role| role.name == name);
    let role = role.ok_or_else(|| format!("no system is called {name:?}: write {}", known()))?;
    Ok((role, image.parse::<Image>().map_err(|error| error.to_string())?))
}

impl Options {
    fn apply_to(&self, scenario: &mut Scenario) {
        scenario.seed = self.seed.map_or(scenario.seed, Seed);
        scenario.expect = self.expect.map_or(scenario.expect, |ExpectFlag::Pass| Expectation::Pass);
        scenario.policy.name = self.policy.map_or(scenario.policy.name, |flag| match flag {
            PolicyFlag::Hardened => PolicyName::Hardened,
            PolicyFlag::Upstream => PolicyName::Upstream,
        });
        if !self.without.is_empty() {
            scenario.policy.without = self.without.iter().copied().collect();
        }
    }

    fn place(&self) -> Place {
        let node = self.node_image.clone().map(|image| (ImageRole::NODE, image));
        match self.backend {
            BackendName::Sim => Place::Sim,
            BackendName::Kind => {
                Place::Kind { images: Images(self.images.iter().cloned().chain(node).collect()), keep: self.keep }
            }
        }
    }

    /// Everything that is wrong with the input, before anything runs.
    fn scenarios(&self) -> Result<Vec<(PathBuf, Scenario)>, Vec<String>> {
        if self.keep && self.backend == BackendName::Sim {
            return Err(vec!["--keep needs --backend kind: the simulator leaves no cluster to keep".into()]);
        }
        let mut found =
            scenario::load(&self.paths).map_err(|errors| errors.iter().map(ToString::to_string).collect::<Vec<_>>())?;
        found.iter_mut().for_each(|(_, scenario)| self.apply_to(scenario));
        let refusal = |(path, scenario): &(PathBuf, Scenario)| {
            Some(format!("{}: {} runs only in the simulator", path.display(), scenario.simulator_only()?))
        };
        let refusals: Vec<_> = found.iter().filter(|_| self.backend == BackendName::Kind).filter_map(refusal).collect();
        if !refusals.is_empty() {
            return Err(refusals);
        }
        if let Some(folder) = &self.out {
            report::check_writable(folder).map_err(|error| vec![cannot_write(folder, &error)])?;
        }
        Ok(found)
    }
}

pub fn run(options: &Options) -> Status {
    let scenarios = match options.scenarios() {
        Ok(scenarios) => scenarios,
        Err(errors) => {
            errors.iter().for_each(complain);
            return Status::BadInput;
        }
    };
    let mut reports = Vec::new();
    let ran = run_all(options, &scenarios, &mut reports);
    let published = publish(options, &reports, scenarios.len()).map_err(complain);
    reports.iter().map(status_of).fold(ran, Status::max).max(published.map_or(Status::Broken, |()| Status::AsExpected))
}

fn run_all(options: &Options, scenarios: &[(PathBuf, Scenario)], reports: &mut Vec<Report>) -> Status {
    let Ok(interrupt) = interrupt::listen().map_err(|error| complain(format!("cannot listen for Ctrl-C: {error}")))
    else {
        return Status::Broken;
    };
    let mut status = Status::AsExpected;
    for (path, scenario) in scenarios {
        let display = Arc::new(progress::Display::new(&scenario.name, options.backend));
        let launch = Launch { place: options.place(), progress: display.clone(), interrupt: interrupt.clone() };
        let Ended { outcome, leftovers } = launch.run(scenario);
        display.finish();
        let mut errors = Vec::new();
        match outcome {
            Some(Ok(run)) => {
                let report = Report::new(path, scenario, options.backend, run);
                let detail =
                    if scenarios.len() == 1 || !report.is_as_expected() { Detail::Story } else { Detail::Outcome };
                if !options.json {
                    // A closed pipe must not keep the remaining scenarios from deciding the exit status.
                    _ = writeln!(io::stdout(), "{}", report.text(detail));
                }
                reports.push(report);
            }
            Some(Err(error)) => errors.push(error),
            None => {}
        }
        errors.extend(leftovers.map(|note| note.iter().for_each(say)).err());
        for error in &errors {
            complain(format!("{}: {error}", scenario.name));
            status = Status::Broken;
        }
        if interrupt.is_cancelled() {
            say("interrupted");
            return Status::Interrupted;
        }
        if errors.iter().any(|error| error.dooms_every_run()) {
            break;
        }
    }
    status
}

fn publish(options: &Options, reports: &[Report], planned: usize) -> Result<(), String> {
    let save = |folder: &Path| report::save(folder, reports, planned).map_err(|error| cannot_write(folder, &error));
    // Nobody asked for the default folder, so a checkout that cannot be written to is no failure.
    let saved = match &options.out {
        Some(folder) => save(folder),
        None => save(Path::new(USUAL_OUT)).or_else(|error| {
            say(format!("warning: {error}"));
            Ok(())
        }),
    };
    let text = if options.json { report::json(reports) } else { report::summary(reports, planned) };
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write to standard output: {error}"))
        }
        _ => saved,
    }
}

fn cannot_write(folder: &Path, error: &io::Error) -> String {
    format!("cannot write reports to {}: {error}", folder.display())
}

fn status_of(report: &Report) -> Status {
    match (report.is_as_expected(), report.verdict(), report.expectation()) {
        (true, ..) => Status::AsExpected,
        (false, Verdict::Inconclusive, Expectation::Pass) => Status::Inconclusive,
        (false, ..) => Status::Unexpected,
    }
}
