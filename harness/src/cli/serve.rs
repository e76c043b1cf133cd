//! `shakedown serve`.

use std::{path::PathBuf, sync::Arc};

use clap::Args;
use shakedown_ports::Seed;
use tokio_util::sync::CancellationToken;

use super::{Ending, broken, complain, interrupt, output::print, progress, refuse};
use crate::{
    extension::Extensions,
    history::Moment,
    portal,
    report::shell_word,
    runner::{self, Showing, Speed},
    scenario::{Scenario, Span},
    session::{self, Refusal, deal, load},
    status::Status,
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
    fn plan(&self, extensions: &Arc<Extensions>, stop: &CancellationToken) -> Result<Scenario, Refusal> {
        let found = load(std::slice::from_ref(&self.path), extensions)?;
        if found.len() > 1 {
            return Err(vec![format!(
                "{}: it holds {} scenarios, and serve takes one",
                self.path.display(),
                found.len()
            )]);
        }
        self.at.iter().try_for_each(|_| session::require_determinism(&found))?;
        portal::vet_kubeconfig(&self.kubeconfig).map_err(|error| vec![error.to_string()])?;
        deal(found, self.seed.map(Seed), stop)?.pop().map(|(_, scenario)| scenario).ok_or_else(Vec::new)
    }
}

pub fn run(options: &Options, extensions: &Arc<Extensions>) -> Ending {
    let stop = interrupt::listen().map_err(broken)?;
    let scenario = options.plan(extensions, &stop).map_err(refuse)?;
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
    served.inspect_err(|error| complain(error)).map(|()| Status::Interrupted).map_err(|error| Status::from(&error))
}
