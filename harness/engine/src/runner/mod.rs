//! Runs one scenario on one back end, and hands its history to the checks.

mod call;
mod charting;
mod containers;
mod diagnosis;
mod dry_run;
mod effects;
mod in_pod;
mod late_manifests;
mod launch;
mod masking;
mod network_policies;
mod object_history;
mod operator;
mod pace;
mod pods;
mod query;
mod run_context;
mod serve;
mod settle;
mod steps;
mod watch;
mod watchdog;
mod workload;
mod zones;

use std::{collections::BTreeMap, future::pending, sync::Arc};

use charting::ChartSampler;
pub use containers::PROGRESS_BARS;
pub use dry_run::dry_run;
use futures::{
    FutureExt,
    future::{select_all, try_join_all},
};
use k8s_openapi::api::{core::v1::Namespace, storage::v1::StorageClass};
use kube::Api;
pub use launch::{Ended, Launch, Place};
pub use pace::Speed;
use run_context::RunContext;
use serde_json::json;
pub use serve::{ServeOptions, serve};
use shakedown_core::{
    backend::Backend,
    checks::{self, Findings},
    error::{Error, Result},
    history::{Ending, History, RealServers, Recorder, TraceHash},
    kubernetes::{STORAGE_CLASS, SYSTEM_LABEL, create},
    moment::Moment,
    scenario::Scenario,
    state::{Depth, SystemName},
    system::System,
};
use shakedown_ports::{LOCAL_PROVISIONER, Marks, Policy, apart, when_woken};
pub use watchdog::{STACK, THREAD_NAME};

use crate::{
    manifests::cert_manager,
    sim::{Objects, Sim},
};

#[derive(Debug)]
pub struct Run {
    pub history: History,
    pub findings: Findings,
    pub trace: TraceHash,
    pub marks: Marks,
}

impl Run {
    /// None of the faults that the seed drew took hold, and nothing failed.
    pub fn is_empty(&self) -> bool {
        self.history.lacks_drawn_fault() && self.findings.violations.is_empty()
    }
}

async fn run(
    scenario: &Scenario,
    backend: Arc<dyn Backend>,
    recorder: Recorder,
    heartbeat: Arc<watchdog::Heartbeat>,
    chart_sampler: Option<&ChartSampler>,
) -> Result<Run> {
    let cx = Arc::new(RunContext::new(scenario, backend, recorder, heartbeat)?);
    containers::during(&cx, apart(|| run_in(scenario, cx.clone(), chart_sampler))).await
}

async fn run_in(scenario: &Scenario, cx: Arc<RunContext>, chart_sampler: Option<&ChartSampler>) -> Result<Run> {
    let mut workload = apart(|| set_up(scenario, &cx)).await?;

    cx.recorder.phase("running");
    // What a controller reached while it installed a system does not count.
    Marks::take();
    let _origin = Moment::start_counting();
    chart_sampler.inspect(|sampler| sampler.begin(&cx));
    let step_runner = steps::StepRunner::arm(scenario, &cx);
    let _spawned = effects::observe_spawned(&cx);
    let is_simulated = cx.simulator().is_ok();
    let is_paced = is_simulated && scenario.is_on_real_clock();
    let end = async {
        tokio::select! {
            biased;
            ending = settle::wait(scenario, &cx, &step_runner) => ending,
            never = pace::keep(Speed::REAL), if is_paced => match never {},
            never = ChartSampler::keep_looking(&cx), if chart_sampler.is_some() && !is_simulated => match never {},
        }
    };
    let ending = workload.during(play(scenario, &cx, &step_runner, Box::pin(end))).await?;
    chart_sampler.inspect(|sampler| sampler.end(&cx));
    apart(|| conclude(scenario, &cx, workload, ending)).await
}

/// Reads what the run has left, and judges it.
async fn conclude(
    scenario: &Scenario,
    cx: &RunContext,
    workload: workload::Workload,
    mut ending: Ending,
) -> Result<Run> {
    cx.recorder.phase("reading back");
    ending.at = Moment::now();
    ending.true_states = cx.true_states(Depth::Full).await?;
    for name in cx.systems.keys() {
        ending.inventory.insert(name.clone(), Objects::within(cx.namespace_of(name), &cx.backend).inventory().await?);
    }
    network_policies::doubt_cuts(cx).await?;
    if let Ok(sim) = cx.backend.downcast::<Sim>() {
        cx.recorder
            .with(|history| history.unjudged.extend(sim.scripts.doubts().into_iter().chain(sim.containers.doubts())));
    }
    ending.stuck_pods = diagnosis::stuck_pods(scenario, cx).await?;
    operator::note_grants(cx).await?;
    scenario.guessed_deployment().into_iter().for_each(|name| operator::doubt_guess(cx, name));
    let ledgers = workload.read_back(scenario.is_control).await;
    containers::doubt_skipped_set_up(cx, &ledgers);
    let mut history = cx.recorder.with(std::mem::take);
    (history.ending, history.ledgers) = (ending, ledgers);
    history.primacies =
        cx.systems.iter().filter_map(|(name, system)| Some(name.clone()).zip(system.primacy())).collect();
    let findings = checks::judge(&scenario.context.registry.checks, &history, scenario.faults_exceeded);
    Ok(Run { trace: history.trace_hash(cx.backend.trace()?), history, findings, marks: Marks::take() })
}

/// Keeps the steps and the operator going until `end` comes.
async fn play<T>(
    scenario: &Scenario,
    cx: &Arc<RunContext>,
    step_runner: &steps::StepRunner<'_>,
    end: impl Future<Output = Result<T>>,
) -> Result<T> {
    let observers = async {
        let systems = cx.systems.values().map(|system| when_woken(system.follow()).boxed());
        let cache = when_woken(cx.operator.stale_cache.follow(scenario, cx.backend.admin())).boxed();
        select_all(systems.chain([cache, when_woken(object_history::follow(scenario, cx)).boxed()])).await.0
    };
    let stand_ins = async {
        let certificates = async {
            if cert_manager::is_needed(&scenario.manifests) { cert_manager::follow(cx).await } else { Ok(()) }
        };
        let waiting = std::mem::take(&mut *cx.late_manifests.lock());
        futures::try_join!(
            zones::follow(scenario, cx),
            certificates,
            late_manifests::apply(cx, &waiting),
            pods::stand_ins::follow(cx)
        )
    };
    let rest = async {
        tokio::select! {
            biased;
            error = when_woken(effects::follow(cx)) => Err(error),
            error = when_woken(observers) => Err(error),
            error = when_woken(until_error(stand_ins)) => Err(error),
            error = when_woken(cx.backend.failure()) => Err(error),
            outcome = when_woken(end) => outcome,
            never = when_woken(cx.recorder.keep_time()) => match never {},
        }
    };
    // The steps come first, so that one at 0s precedes the operator's first call.
    tokio::select! {
        biased;
        error = when_woken(step_runner.play()) => Err(error),
        error = when_woken(operator::supervise(cx, scenario)) => Err(error),
        outcome = when_woken(rest) => outcome,
    }
}

/// For background work, which must not end the run by finishing.
async fn until_error<T>(work: impl Future<Output = Result<T>>) -> Error {
    let Err(error) = work.await else { return pending().await };
    error
}

async fn set_up(scenario: &Scenario, cx: &Arc<RunContext>) -> Result<workload::Workload> {
    cx.recorder.phase("installing the systems");
    operator::serve_webhooks(cx);
    operator::open_gate(scenario, cx).await?;
    zones::label_all(scenario, cx).await?;
    install_own(cx, &scenario.policy).await?;
    if scenario.has_unmanaged_objects() || !cx.systems.keys().any(|name| cx.installs_itself(name)) {
        let waiting = late_manifests::load(scenario, cx).await?;
        *cx.late_manifests.lock() = waiting;
    }
    cx.recorder.with(|history| {
        history.assertions = scenario.assertions.clone();
        let real = scenario.systems.iter().filter_map(|(name, spec)| Some((name.clone(), spec.real_replication()?)));
        history.real_servers =
            real.map(|(name, replication)| (name, RealServers { replication, control: None })).collect();
        history.follows_objects = !scenario.followed_kinds().is_empty();
        history.pre_stop_waits = scenario.operator.pre_stop_waits;
        history.awaits_first_call = scenario.external_operator().is_some();
        (history.has_operator, history.max_outage) = (cx.has_operator, scenario.max_outage);
    });
    // kube's watchers draw their back-off from this thread's generator.
    fastrand::seed(scenario.seed.child("back-off").0);
    cx.recorder.phase("storing the first records");
    workload::Workload::prepare(scenario, cx).await
}

/// Installs the systems that make their own objects.
async fn install_own(cx: &RunContext, policy: &Policy) -> Result<()> {
    let mut systems = cx.systems.clone();
    systems.retain(|name, _| cx.installs_itself(name));
    install(&*cx.backend, &systems, policy).await
}

pub async fn install(
    backend: &dyn Backend,
    systems: &BTreeMap<SystemName, Arc<dyn System>>,
    policy: &Policy,
) -> Result<()> {
    let admin = backend.admin();
    let class = json!({
        "metadata": {"name": STORAGE_CLASS},
        "provisioner": LOCAL_PROVISIONER,
        "volumeBindingMode": "WaitForFirstConsumer",
        "reclaimPolicy": "Delete",
    });
    create(&Api::<StorageClass>::all(admin.clone()), class).await?;
    let namespaces = &Api::<Namespace>::all(admin);
    try_join_all(systems.iter().map(|(name, system)| async move {
        create(namespaces, json!({"metadata": {"name": name.as_str(), "labels": {SYSTEM_LABEL: name.as_str()}}}))
            .await?;
        system.install().await?;
        system.adopt(policy).await;
        Result::Ok(())
    }))
    .await
    .map(drop)
}
