//! The arguments that make a command a gate.

use std::path::{Path, PathBuf};

use clap::Args;

use super::{complain, say};
use crate::{
    gate::{Gate, Judgement, Section, Showing, USUAL_BASELINE},
    report::{Plain, vet_folder},
    session::{Found, Refusal},
    status::Status,
};

#[derive(Args)]
#[group(id = "gate")]
pub struct Baseline {
    /// Accept the findings in this file, and fail on new ones, on a vanished scenario and on a rise in the figures
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Make these results the baseline [default: reports/baseline.json]
    #[arg(long)]
    update_baseline: bool,
}

/// Decides a command's status, by a baseline if it has one.
pub struct Judge {
    gate: Option<Gate>,
    is_updating: bool,
}

impl Baseline {
    pub fn judge(&self, section: Section, scenarios: &Found) -> Result<Judge, Refusal> {
        let is_updating = self.update_baseline;
        let file = self.baseline.as_deref().or(is_updating.then_some(Path::new(USUAL_BASELINE)));
        let gate = file.map(|file| Gate::open(file, is_updating, section, scenarios)).transpose();
        let gate = gate.map_err(|error| vec![error.to_string()])?;
        gate.iter().filter(|_| is_updating).try_for_each(|gate| vet_folder(&gate.folder()))?;
        Ok(Judge { gate, is_updating })
    }
}

impl Judge {
    /// `otherwise` is the status of what has no showing, such as a run that came to no verdict.
    pub fn decide(self, showings: &[Showing], mut otherwise: Status) -> (Status, Option<Judgement>) {
        let Some(mut gate) = self.gate else {
            return (showings.iter().map(|showing| showing.status).fold(otherwise, Status::max), None);
        };
        let is_whole = otherwise == Status::AsExpected && showings.iter().all(Showing::is_sound);
        let mut was_updated = false;
        if self.is_updating && !is_whole {
            say("the baseline is left as it was, since not every scenario came to a verdict");
        } else if self.is_updating {
            match gate.update(showings) {
                Ok(ended) => {
                    ended.iter().for_each(|line| say(Plain(line)));
                    was_updated = true;
                }
                Err(error) => {
                    complain(format!("cannot write the baseline {}: {error}", gate.file().display()));
                    otherwise = Status::Broken;
                }
            }
        }
        let judgement = Judgement { was_updated, ..gate.judge(showings, otherwise) };
        (judgement.status(), Some(judgement))
    }
}
