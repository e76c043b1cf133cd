//! `shakedown serve`.

use std::{path::PathBuf, sync::Arc};

use clap::Args;
use shakedown_ports::Seed;
use tokio_util::sync::CancellationToken;

use super::{
    complain, interrupt, progress,
    selection::{Refusal, deal, load, print},
    status::Status,
};
use crate::{
    history::Moment,
    portal,
    report::shell_word,
    runner::{self, Showing, Speed},
    scenario::{Scenario, Span},
};

#[derive(Args)]
pub struct Options {
    /// A file that holds one scenario
    #[arg(value_name = "PATH")]
    path: PathBuf,
    /// Where to write the kubeconfig; a file that Shakedown did not write is left alone
    #[arg(long, value_name = "FILE")]
    kubeconfig: PathBuf,
    /// Replace the scenario's seed
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Replay to this instant, as in 150.4s, and freeze there, read-only
    #[arg(long, value_name = "DURATION")]
    at: Option<Span>,
    /// Simulated seconds for each real one [default: 1]
    #[arg(long, value_name = "X", conflicts_with = "at")]
    speed: Option<Speed>,
}

impl Options {
    fn plan(&self, stop: &CancellationToken) -> Result<Scenario, Refusal> {
        let found = load(std::slice::from_ref(&self.path))?;
        if found.len() > 1 {
            return Err(vec![format!(
                "{}: it holds {} scenarios, and serve takes one",
                self.path.display(),
                found.len()
            )]);
        }
        portal::vet_kubeconfig(&self.kubeconfig).map_err(|error| vec![error.to_string()])?;
        deal(found, self.seed.map(Seed), stop)?.pop().map(|(_, scenario)| scenario).ok_or_else(Vec::new)
    }
}

pub fn run(options: &Options) -> Status {
    let Ok(stop) = interrupt::listen().map_err(complain) else { return Status::Broken };
    let Ok(scenario) = options.plan(&stop).map_err(|errors| errors.iter().for_each(complain)) else {
        return Status::BadInput;
    };
    let (at, display) = (options.at.map(|at| Moment(at.0)), Arc::new(progress::Display::new(&scenario.name, true)));
    let showing = Showing {
        kubeconfig: options.kubeconfig.clone(),
        at,
        speed: options.speed.unwrap_or(Speed::REAL),
        progress: display.clone(),
        stop,
    };
    let served = runner::serve(&scenario, &showing, |address| {
        display.finish();
        let frozen = at.map(|at| format!(", frozen at {at}")).unwrap_or_default();
        let look = format!("kubectl --kubeconfig {} get pods -A", shell_word(&options.kubeconfig));
        _ = print(&format!("serving on https://{address}{frozen}, until Ctrl-C\n  {look}"));
    });
    served.map_err(complain).map_or(Status::Broken, |()| Status::Interrupted)
}
