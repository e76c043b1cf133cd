//! Gives a run a runtime of its own and a cluster, and takes the runtime down however the run ends.

mod function;

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

pub(super) use function::FunctionScope;
use shakedown_operator::Marks;
use shakedown_ports::when_woken;
use tokio::runtime::Builder;
use tokio_util::sync::CancellationToken;

use super::{
    Run,
    charting::Charter,
    run,
    watchdog::{self, Pulse, Watched},
};
use crate::{
    backend::{Backend, Sim, Venue},
    checks,
    error::{Error, Result, panic_message},
    history::{Demise, Moment, Progress, Recorder, Stop, Unwatched},
    scenario::Scenario,
};

#[derive(Clone)]
pub enum Place {
    Sim,
    Kind(Arc<Venue>),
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
    /// For a simulated run that nobody watches.
    pub fn unwatched(interrupt: &CancellationToken) -> Self {
        Self { place: Place::Sim, progress: Arc::new(Unwatched), interrupt: interrupt.clone() }
    }

    pub fn run(&self, scenario: &Scenario) -> Ended {
        self.start(scenario, None)
    }

    /// The same run, and its history has a chart.
    pub fn run_charted(&self, scenario: &Scenario) -> Ended {
        self.start(scenario, Some(Arc::default()))
    }

    fn start(&self, scenario: &Scenario, charter: Option<Arc<Charter>>) -> Ended {
        let recorder = Recorder::new(self.progress.clone());
        let Place::Kind(venue) = &self.place else {
            return Ended { outcome: self.simulate(scenario, recorder, charter), leftovers: Ok(None) };
        };
        let work = async {
            let backend: Arc<dyn Backend> = Arc::new(venue.stage(scenario, &recorder).await?);
            run(scenario, backend, recorder.clone(), Arc::default(), charter.as_deref()).await
        };
        let outcome = FunctionScope::paced(scenario)
            .enter(Builder::new_current_thread().enable_all(), |runtime| drive(runtime, &self.interrupt, work));
        Ended { outcome, leftovers: venue.after_run(&recorder) }
    }

    /// On a thread of its own, which is left behind if it hangs.
    fn simulate(&self, scenario: &Scenario, recorder: Recorder, charter: Option<Arc<Charter>>) -> Option<Result<Run>> {
        let (own, own_recorder, stop) = (scenario.clone(), recorder.clone(), self.interrupt.child_token());
        let _fence = stop.clone().drop_guard();
        let work = move |pulse: Arc<Pulse>| {
            let function = FunctionScope::simulated(&own);
            let simulation = pulse.of_the_run(async {
                let backend = Arc::new(Sim::start(&own)?);
                function.follow(backend.clock());
                let mut run = run(&own, backend, own_recorder, pulse.clone(), charter.as_deref()).await?;
                function.note(&mut run.history.program);
                Ok(run)
            });
            let mut runtime = Builder::new_current_thread();
            if let Some(charter) = charter.clone() {
                runtime.on_thread_park(move || charter.in_a_lull());
            }
            function.enter(runtime.enable_time().start_paused(true), |runtime| drive(runtime, &stop, simulation))
        };
        match watchdog::keep(&self.interrupt, work) {
            Err(error) => Some(Err(Error::Runtime(error))),
            Ok(Watched::Finished(Some(Err(Error::OperatorHung(at))))) => Some(Ok(hung(scenario, &recorder, at))),
            Ok(Watched::Finished(outcome)) => outcome,
            Ok(Watched::Interrupted) => None,
            Ok(Watched::Hung { by_the_operator, in_a_task, at }) => {
                // kube runs a user's reconciler as a task.
                let is_guest_s = in_a_task && scenario.has_function();
                Some(if by_the_operator || is_guest_s {
                    Ok(hung(scenario, &recorder, at))
                } else {
                    Err(Error::Hung(at))
                })
            }
        }
    }
}

/// What can be said of a run whose operator stopped the clock.
fn hung(scenario: &Scenario, recorder: &Recorder, at: Moment) -> Run {
    let mut history = recorder.with(std::mem::take);
    history.stops.push(Stop { at, how: Demise::Hung });
    history.ending.at = at;
    let findings = checks::judge(&history, scenario.faults_exceeded);
    Run { trace: history.trace_hash(0), history, findings, marks: Marks::default() }
}

pub(super) fn drive<T>(
    runtime: &mut Builder,
    stop: &CancellationToken,
    work: impl Future<Output = Result<T>>,
) -> Option<Result<T>> {
    let runtime = match runtime.build() {
        Ok(runtime) => runtime,
        Err(error) => return Some(Err(Error::Runtime(error))),
    };
    let until_stopped = async {
        tokio::select! {
            biased;
            () = when_woken(stop.cancelled()) => None,
            outcome = work => Some(outcome),
        }
    };
    // The runtime is dropped inside, since dropping its tasks runs their code too.
    let outcome = catch_unwind(AssertUnwindSafe(move || runtime.block_on(until_stopped)));
    outcome.unwrap_or_else(|panic| Some(Err(Error::Bug(panic_message(&*panic)))))
}
