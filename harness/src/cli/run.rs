//! `shakedown run`.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use clap::Args;
use shakedown_ports::Seed;
use tokio_util::sync::CancellationToken;

use super::{
    complain, interrupt, progress, say,
    selection::{Refusal, Selection, USUAL_OUT, cannot_write, print, vet_folder},
    status::Status,
};
use crate::{
    backend::{BackendName, Image, ImageRole, Images},
    chaos::Deck,
    checks::Verdict,
    report::{self, Detail, Report},
    runner::{Ended, Launch, Place},
    scenario::{Expectation, Scenario},
    systems,
};

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    selection: Selection,
    /// Where to run
    #[arg(long, value_enum, default_value_t)]
    backend: BackendName,
    /// Replace each scenario's seed
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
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

fn system_image(text: &str) -> Result<(ImageRole, Image), String> {
    let known = || systems::image_roles().map(ImageRole::flag).collect::<Vec<_>>().join(", ");
    let (name, image) = text.split_once('=').ok_or_else(|| format!("write {}", known()))?;
    let role = systems::image_roles().find(|role| role.name == name);
    let role = role.ok_or_else(|| format!("no system is called {name:?}: write {}", known()))?;
    Ok((role, image.parse::<Image>().map_err(|error| error.to_string())?))
}

impl Options {
    fn place(&self) -> Place {
        let node = self.node_image.clone().map(|image| (ImageRole::NODE, image));
        match self.backend {
            BackendName::Sim => Place::Sim,
            BackendName::Kind => {
                Place::Kind { images: Images(self.images.iter().cloned().chain(node).collect()), keep: self.keep }
            }
        }
    }

    /// Each as its seed deals it.
    fn scenarios(&self, interrupt: &CancellationToken) -> Result<Vec<(PathBuf, Scenario)>, Refusal> {
        if self.keep && self.backend == BackendName::Sim {
            return Err(vec!["--keep needs --backend kind: the simulator leaves no cluster to keep".into()]);
        }
        let deal = |(path, scenario): (PathBuf, Scenario)| match Deck::new(&scenario, interrupt)
            .deal(self.seed.map_or(scenario.seed, Seed), interrupt)
        {
            Ok(dealt) => Ok((path, dealt)),
            Err(error) => Err(vec![format!("{}: {error}", path.display())]),
        };
        let found = self.selection.scenarios()?.into_iter().map(deal).collect::<Result<Vec<_>, _>>()?;
        let refusal = |(path, scenario): &(PathBuf, Scenario)| {
            Some(format!("{}: {} runs only in the simulator", path.display(), scenario.simulator_only()?))
        };
        let refusals: Vec<_> = found.iter().filter(|_| self.backend == BackendName::Kind).filter_map(refusal).collect();
        if !refusals.is_empty() {
            return Err(refusals);
        }
        self.selection.out.iter().try_for_each(|folder| vet_folder(folder))?;
        Ok(found)
    }
}

pub fn run(options: &Options) -> Status {
    let Ok(interrupt) = interrupt::listen().map_err(complain) else { return Status::Broken };
    let scenarios = match options.scenarios(&interrupt) {
        Ok(scenarios) => scenarios,
        Err(errors) => {
            errors.iter().for_each(complain);
            return Status::BadInput;
        }
    };
    let mut reports = Vec::new();
    let ran = run_all(options, &scenarios, &interrupt, &mut reports);
    let published = publish(options, &reports, scenarios.len()).map_err(complain);
    reports.iter().map(status_of).fold(ran, Status::max).max(published.map_or(Status::Broken, |()| Status::AsExpected))
}

fn run_all(
    options: &Options,
    scenarios: &[(PathBuf, Scenario)],
    interrupt: &CancellationToken,
    reports: &mut Vec<Report>,
) -> Status {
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
                if !options.selection.json {
                    _ = print(&report.text(detail));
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
    let saved = match &options.selection.out {
        Some(folder) => save(folder),
        None => save(Path::new(USUAL_OUT)).or_else(|error| {
            say(format!("warning: {error}"));
            Ok(())
        }),
    };
    let text = if options.selection.json { report::json(reports) } else { report::summary(reports, planned) };
    print(&text).and(saved)
}

fn status_of(report: &Report) -> Status {
    match (report.is_as_expected(), report.verdict(), report.expectation()) {
        (true, ..) => Status::AsExpected,
        (false, Verdict::Inconclusive, Expectation::Pass) => Status::Inconclusive,
        (false, ..) => Status::Unexpected,
    }
}
