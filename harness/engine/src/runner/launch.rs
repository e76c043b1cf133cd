//! Gives a run a runtime of its own and a cluster, and takes the runtime down however the run ends.

mod control;
mod end_state;
mod function;
mod reference;

use std::{
    cell::RefCell,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, OnceLock, Weak, mpsc},
    thread,
    time::Duration,
};

pub(super) use function::FunctionScope;
use shakedown_core::{
    backend::Backend,
    checks,
    error::{Error, Result, panic_message},
    history::{OperatorExit, Progress, Recorder, Stop, Unwatched},
    moment::Moment,
    scenario::{Provider, Scenario},
};
use shakedown_ports::{Marks, apart, when_woken};
use shakedown_sandbox::interpose;
use tokio::runtime::Builder;
use tokio_util::sync::CancellationToken;

use super::{
    Run,
    charting::ChartSampler,
    containers, run,
    watchdog::{self, Heartbeat, STACK, Watched},
};
use crate::sim::Sim;

/// How long the thread of a run that hangs may keep the simulator locked.
const TO_ANSWER: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub enum Place {
    Sim,
    Real(Arc<dyn Provider>),
}

#[derive(Clone)]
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

/// Shows that a further run is getting on, but not what happens in it.
struct FurtherRun(Arc<dyn Progress>);

impl Progress for FurtherRun {
    fn phase(&self, name: &str) {
        self.0.phase(&format!("{name}, in a further run"));
    }

    fn tick(&self, now: Moment) {
        self.0.tick(now);
    }
}

impl Launch {
    /// For a simulated run that nobody watches.
    pub fn unwatched(interrupt: &CancellationToken) -> Self {
        Self { place: Place::Sim, progress: Arc::new(Unwatched), interrupt: interrupt.clone() }
    }

    pub fn run(&self, scenario: &Scenario) -> Ended {
        self.start(scenario, false)
    }

    /// The same run, and its history has a chart.
    pub fn run_charted(&self, scenario: &Scenario) -> Ended {
        self.start(scenario, true)
    }

    /// Some verdicts take further runs.
    fn start(&self, scenario: &Scenario, is_charted: bool) -> Ended {
        let further = Self { progress: Arc::new(FurtherRun(self.progress.clone())), ..self.clone() };
        let (is_on_kind, all) = (matches!(self.place, Place::Real(_)), RefCell::new(Vec::new()));
        let play = |launch: &Self, scenario: &Scenario, is_charted: bool| {
            let Ended { outcome, leftovers } = launch.play(scenario, is_charted.then(Arc::default));
            all.borrow_mut().push(leftovers);
            outcome
        };
        let judged = |launch: &Self, scenario: &Scenario| match play(launch, scenario, is_charted) {
            Some(Ok(run)) => control::assign_blame(scenario, run, is_on_kind, |control| play(&further, control, false)),
            outcome => outcome,
        };
        let players = end_state::Players {
            again: &|scenario| judged(&further, scenario),
            here: &|scenario| play(&further, scenario, false),
            simulated: &|scenario| play(&Self::unwatched(&self.interrupt), scenario, false),
            is_on_kind,
            progress: &*self.progress,
        };
        let patient = scenario.expects_another_end_state().then(|| end_state::patient(scenario));
        let scenario = patient.as_ref().unwrap_or(scenario);
        let outcome = match judged(self, scenario) {
            Some(Ok(run)) => end_state::compare(scenario, run, &players),
            outcome => outcome,
        };
        let kept = all.into_inner().into_iter().collect::<Result<Vec<_>>>();
        Ended { outcome, leftovers: kept.map(|kept| kept.into_iter().flatten().reduce(|all, one| all + "\n" + &one)) }
    }

    fn play(&self, scenario: &Scenario, chart_sampler: Option<Arc<ChartSampler>>) -> Ended {
        let recorder = Recorder::new(self.progress.clone());
        let Place::Real(provider) = &self.place else {
            return Ended { outcome: self.simulate(scenario, recorder, chart_sampler), leftovers: Ok(None) };
        };
        let work = async {
            let backend = provider.provide(scenario, &recorder).await?;
            run(scenario, backend, recorder.clone(), Arc::default(), chart_sampler.as_deref()).await
        };
        let outcome = FunctionScope::paced(scenario)
            .enter(Builder::new_current_thread().enable_all(), |runtime| drive(runtime, &self.interrupt, work));
        Ended { outcome, leftovers: provider.after_run(&recorder) }
    }

    /// On a thread of its own, which is left behind if it hangs.
    fn simulate(
        &self,
        scenario: &Scenario,
        recorder: Recorder,
        chart_sampler: Option<Arc<ChartSampler>>,
    ) -> Option<Result<Run>> {
        if let Some(why) = scenario.why_not_in_simulator() {
            return Some(Err(Error::WrongBackend(why)));
        }
        containers::prepare(scenario);
        let (own, own_recorder, stop) = (scenario.clone(), recorder.clone(), self.interrupt.child_token());
        let _fence = stop.clone().drop_guard();
        let started = Arc::new(OnceLock::new());
        let own_started = started.clone();
        let work = move |heartbeat: Arc<Heartbeat>| {
            let function = FunctionScope::simulated(&own);
            let simulation = heartbeat.of_the_run(async {
                let backend = Arc::new(Sim::start(&own)?);
                own_started.get_or_init(|| Arc::downgrade(&backend));
                function.follow(backend.clock());
                let outcome =
                    apart(|| run(&own, backend.clone(), own_recorder, heartbeat.clone(), chart_sampler.as_deref()))
                        .await;
                // However the run ended, a simulator that has crashed may be why.
                let mut run = backend.trace().and(outcome)?;
                function.note(&mut run.history.program);
                Ok(run)
            });
            let mut runtime = Builder::new_current_thread();
            if let Some(chart_sampler) = chart_sampler.clone() {
                runtime.on_thread_park(move || chart_sampler.on_idle());
            }
            if !own.is_on_real_clock() {
                interpose::use_coarse_clocks();
            }
            function.enter(runtime.enable_time().start_paused(true), |runtime| drive(runtime, &stop, simulation))
        };
        match watchdog::keep(&self.interrupt, work) {
            Err(error) => Some(Err(Error::Runtime(error))),
            Ok(Watched::Finished(Some(Err(Error::OperatorHung(at))))) => Some(Ok(hung(scenario, &recorder, at))),
            Ok(Watched::Finished(outcome)) => outcome,
            Ok(Watched::Interrupted) => None,
            // kube runs a user's reconciler as a task.
            Ok(Watched::Hung { by_the_operator, in_a_task, at }) => {
                Some(check_hung_simulator(started.get().cloned().unwrap_or_default(), at).and_then(|()| {
                    let is_by_operator = by_the_operator || (in_a_task && scenario.has_function());
                    is_by_operator.then(|| hung(scenario, &recorder, at)).ok_or(Error::Hung(at))
                }))
            }
        }
    }
}

/// Fails if the simulator of a run that hangs has crashed, or is itself what hangs. It then never lets go of its lock,
/// so another thread asks.
fn check_hung_simulator(backend: Weak<Sim>, at: Moment) -> Result<()> {
    let (sender, answer) = mpsc::channel();
    let ask = move || _ = sender.send(backend.upgrade().map_or(Ok(()), |backend| backend.trace().map(drop)));
    thread::Builder::new().spawn(ask).map_err(Error::Runtime)?;
    answer.recv_timeout(TO_ANSWER).unwrap_or(Err(Error::Hung(at)))
}

/// Does `work` on a thread whose stack is deep enough for a run, and waits for it.
pub(super) fn on_run_thread<T: Send>(work: impl FnOnce() -> Option<Result<T>> + Send) -> Result<Option<T>> {
    thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(STACK).spawn_scoped(scope, work).map_err(Error::Runtime)?;
        thread.join().map_err(|_| Error::Bug("the run's thread died".into()))?.transpose()
    })
}

/// What can be said of a run whose operator stopped the clock.
fn hung(scenario: &Scenario, recorder: &Recorder, at: Moment) -> Run {
    let mut history = recorder.with(std::mem::take);
    history.stops.push(Stop { at, how: OperatorExit::Hung });
    history.ending.at = at;
    let findings = checks::judge(&scenario.context.registry.checks, &history, scenario.faults_exceeded);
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
