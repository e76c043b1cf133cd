//! Runs one scenario on one back end, and hands its history to the checks.

mod charting;
mod diagnosis;
mod effects;
mod in_force;
mod launch;
pub mod manifests;
mod network_policies;
mod operator;
mod pace;
mod pods;
mod query;
mod serve;
mod settle;
mod stage;
mod steps;
#[cfg(test)]
pub mod tests;
mod watch;
mod watchdog;
mod witness;
mod workload;

use std::{collections::BTreeMap, sync::Arc};

use charting::Charter;
use futures::{
    FutureExt,
    future::{select_all, try_join_all},
};
use k8s_openapi::api::{core::v1::Namespace, storage::v1::StorageClass};
use kube::Api;
pub use launch::{Ended, Launch, Place};
pub use operator::{Failure, Hindrance, Host, Lag, Rule};
pub use pace::Speed;
use serde_json::json;
pub use serve::{Showing, serve};
use shakedown_operator::{Marks, Policy};
use shakedown_ports::when_woken;
pub use stage::Stage;
pub use watchdog::{STACK, THREAD_NAME};

use crate::{
    backend::{Backend, LOCAL_PROVISIONER},
    checks::{self, Findings},
    error::Result,
    history::{History, Moment, Recorder, TraceHash},
    kubernetes::{SYSTEM_LABEL, create},
    scenario::Scenario,
    systems::{Depth, Objects, System, SystemName},
};

/// The class of every system's claims: local volumes, made where the pod is first scheduled.
pub const STORAGE_CLASS: &str = "shakedown-local";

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
    pulse: Arc<watchdog::Pulse>,
    charter: Option<&Charter>,
) -> Result<Run> {
    let stage = Arc::new(Stage::new(scenario, backend, recorder, pulse)?);
    let mut workload = set_up(scenario, &stage).await?;

    stage.recorder.phase("running");
    // What a routine reached while it installed a system does not count.
    Marks::take();
    let _origin = Moment::start_counting();
    charter.iter().for_each(|charter| charter.begin(&stage));
    let script = steps::Script::arm(scenario, &stage);
    let is_simulated = stage.simulator().is_ok();
    let is_paced = is_simulated && scenario.is_on_real_clock();
    let end = async {
        tokio::select! {
            biased;
            ending = settle::wait(scenario, &stage, &script) => ending,
            never = pace::keep(Speed::REAL), if is_paced => match never {},
            never = Charter::keep_looking(&stage), if charter.is_some() && !is_simulated => match never {},
        }
    };
    let mut ending = workload.during(play(scenario, &stage, &script, end)).await?;
    charter.iter().for_each(|charter| charter.end(&stage));

    stage.recorder.phase("reading back");
    ending.at = Moment::now();
    ending.grounds = stage.grounds(Depth::Full).await?;
    for name in stage.systems.keys() {
        ending
            .holdings
            .insert(name.clone(), Objects::within(stage.namespace_of(name), &stage.backend).holdings().await?);
    }
    network_policies::doubt_cuts(&stage).await?;
    ending.stuck_pods = diagnosis::stuck_pods(&stage).await?;
    let ledgers = workload.read_back().await;
    let mut history = stage.recorder.with(std::mem::take);
    (history.ending, history.ledgers) = (ending, ledgers);
    history.primacies = stage.systems.iter().filter_map(|(name, it)| Some((name.clone(), it.primacy()?))).collect();
    let findings = checks::judge(&history, scenario.faults_exceeded);
    Ok(Run { trace: history.trace_hash(stage.backend.trace()?), history, findings, marks: Marks::take() })
}

/// Keeps the steps and the operator going until `end` comes.
async fn play<T>(
    scenario: &Scenario,
    stage: &Arc<Stage>,
    script: &steps::Script<'_>,
    end: impl Future<Output = Result<T>>,
) -> Result<T> {
    let onlookers = async {
        let systems = stage.systems.values().map(|system| when_woken(system.follow()).boxed());
        let past = when_woken(stage.operator.past.follow(scenario, stage.backend.admin())).boxed();
        select_all(systems.chain([past, when_woken(witness::follow(scenario, stage)).boxed()])).await.0
    };
    // The steps come first, so that one at 0s precedes the operator's first call.
    tokio::select! {
        biased;
        error = when_woken(script.play()) => Err(error),
        error = operator::supervise(stage, scenario) => Err(error),
        error = when_woken(effects::follow(stage)) => Err(error),
        error = when_woken(onlookers) => Err(error),
        error = when_woken(stage.backend.failure()) => Err(error),
        outcome = when_woken(end) => outcome,
        never = when_woken(stage.recorder.keep_time()) => match never {},
    }
}

async fn set_up(scenario: &Scenario, stage: &Stage) -> Result<workload::Workload> {
    stage.recorder.phase("installing the systems");
    let mut built_in = stage.systems.clone();
    built_in.retain(|name, _| scenario.systems.0.get(name).is_some_and(|it| it.namespace().is_none()));
    install(&*stage.backend, &built_in, &scenario.policy).await?;
    if scenario.is_bespoke() || built_in.is_empty() {
        manifests::load(&stage.backend.admin(), &scenario.manifests).await?;
    }
    stage.recorder.with(|history| {
        (history.assertions, history.checks) =
            (scenario.assertions.clone(), scenario.setting.extensions.checks.clone());
        history.awaits_first_call = scenario.guest().is_some();
        (history.has_operator, history.max_outage) = (stage.has_operator, scenario.max_outage);
    });
    // kube's watchers draw their back-off from this thread's generator.
    fastrand::seed(scenario.seed.child("back-off").0);
    stage.recorder.phase("storing the first records");
    workload::Workload::prepare(scenario, stage).await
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
