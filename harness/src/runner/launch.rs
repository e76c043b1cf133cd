//! Gives a run a runtime and a cluster of its own, and takes both down however it ends.

use std::{panic::AssertUnwindSafe, sync::Arc};

use futures::FutureExt;
use tokio::runtime::Builder;
use tokio_util::sync::CancellationToken;

use super::{Run, run};
use crate::{
    backend::{Backend, Images, Kind, Sim, Site},
    error::{Error, Result, panic_message},
    history::{Progress, Recorder},
    scenario::Scenario,
};

#[derive(Clone, Debug)]
pub enum Place {
    Sim,
    Kind { images: Images, keep: bool },
}

pub struct Launch {
    pub place: Place,
    pub progress: Arc<dyn Progress>,
    pub interrupt: CancellationToken,
}

#[derive(Debug)]
pub struct Ended {
    /// `None` if it was interrupted.
    pub outcome: Option<Result<Run>>,
    /// How to look at a cluster that was kept, or why one could not be removed.
    pub leftovers: Result<Option<String>>,
}

impl Launch {
    pub fn run(&self, scenario: &Scenario) -> Ended {
        let recorder = Recorder::new(self.progress.clone());
        let Place::Kind { images, keep } = &self.place else {
            let simulation = async { run(scenario, Arc::new(Sim::start(scenario)?), recorder).await };
            return Ended {
                outcome: self.drive(Builder::new_current_thread().enable_time().start_paused(true), simulation),
                leftovers: Ok(None),
            };
        };
        let site = match Site::new(images.clone()) {
            Ok(site) => Arc::new(site),
            Err(error) => return Ended { outcome: Some(Err(error.into())), leftovers: Ok(None) },
        };
        let outcome = self.drive(Builder::new_current_thread().enable_all(), async {
            let backend: Arc<dyn Backend> = Arc::new(Kind::create(site.clone(), scenario, &recorder).await?);
            run(scenario, backend, recorder.clone()).await
        });
        // The run's runtime has gone, and with it every task and child process that could still be building.
        let leftovers =
            Builder::new_current_thread().enable_all().build().map_err(Error::Runtime).and_then(|runtime| {
                Ok(runtime.block_on(async {
                    if *keep { Ok(site.keep()) } else { site.remove(&recorder).await.map(|()| None) }
                })?)
            });
        Ended { outcome, leftovers }
    }

    fn drive(&self, runtime: &mut Builder, work: impl Future<Output = Result<Run>>) -> Option<Result<Run>> {
        let runtime = match runtime.build() {
            Ok(runtime) => runtime,
            Err(error) => return Some(Err(Error::Runtime(error))),
        };
        let outcome = runtime.block_on(self.interrupt.run_until_cancelled(AssertUnwindSafe(work).catch_unwind()))?;
        Some(outcome.unwrap_or_else(|panic| Err(Error::Bug(panic_message(&*panic)))))
    }
}
