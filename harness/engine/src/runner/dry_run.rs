//! Tries a scenario's objects on a simulated cluster, with no operator and no fault.

use std::{sync::Arc, time::Duration};

use kube::{Client, core::Status};
use shakedown_core::{
    error::{Error, Result},
    history::{Recorder, Unwatched},
    parse::Diagnostic,
    scenario::{Manifests, Scenario},
};
use tokio::runtime::Builder;
use tokio_util::sync::CancellationToken;

use super::{
    RunContext, install_own,
    launch::{drive, on_run_thread},
};
use crate::{
    manifests::{comes_first, diagnose, discover_and_apply, has_webhooks, in_order, is_misfit, load},
    sim::Sim,
};

/// For Kubernetes' controllers to make the pods and PVCs that a step may apply a part of.
const TO_START: Duration = Duration::from_secs(60);

/// All that the cluster refuses in its manifests, and all that it is sure to refuse in its `apply` steps.
pub fn dry_run(scenario: &Scenario) -> Result<Vec<Diagnostic>> {
    let steps = scenario.applied();
    if steps.is_empty() && scenario.manifests.iter().next().is_none() {
        return Ok(Vec::new());
    }
    let ended = on_run_thread(|| {
        let mut runtime = Builder::new_current_thread();
        drive(runtime.enable_time().start_paused(true), &CancellationToken::new(), refusals(scenario, &steps))
    });
    Ok(ended?.unwrap_or_default())
}

async fn refusals(scenario: &Scenario, steps: &[Manifests]) -> Result<Vec<Diagnostic>> {
    let recorder = Recorder::new(Arc::new(Unwatched));
    let cx = RunContext::new(scenario, Arc::new(Sim::start(scenario)?), recorder, Arc::default())?;
    // The objects may be in the namespace of a system that installs itself, or of its kinds.
    install_own(&cx, &scenario.policy).await?;
    let admin = cx.backend.admin();
    // Nobody would answer the webhooks, so they come last.
    let mut refusals = match load(&admin, &scenario.manifests, has_webhooks).await {
        Err(Error::Manifests(refusals)) => refusals,
        outcome => outcome.map(|_| Vec::new())?,
    };
    let is_alone = scenario.external_operator().is_none()
        && !scenario.has_controllers()
        && scenario.chaos.is_none()
        && scenario.steps.iter().all(|step| step.action.key != "patch");
    if !steps.is_empty() {
        tokio::time::sleep(TO_START).await;
        refusals.extend(of_steps(&admin, steps, is_alone).await?);
    }
    for manifest in scenario.manifests.to_apply().iter().filter(|manifest| has_webhooks(manifest)) {
        if let Err(error) = discover_and_apply(&admin, manifest).await {
            refusals.extend(diagnose(manifest, error)?);
        }
    }
    Ok(refusals)
}

/// `is_alone` if nothing but the manifests and these steps makes objects.
async fn of_steps(admin: &Client, steps: &[Manifests], is_alone: bool) -> Result<Vec<Diagnostic>> {
    let mut refusals = Vec::new();
    for manifest in &in_order(steps.iter().flat_map(Manifests::to_apply).collect()) {
        match discover_and_apply(admin, manifest).await {
            Err(kube::Error::Api(status)) if !is_certain(&status, is_alone) => {}
            Err(kube::Error::Discovery(_)) if !is_alone => {}
            Err(error) => refusals.extend(diagnose(manifest, error)?),
            Ok(_) if comes_first(manifest) => tokio::time::sleep(TO_START).await,
            Ok(_) => {}
        }
    }
    Ok(refusals)
}

/// Whether the step would be refused whatever had happened before it. Its object may have been deleted by then, and
/// an operator may have made its namespace, its CRD, or the object that it gives only a part of.
fn is_certain(status: &Status, is_alone: bool) -> bool {
    let says = |words: &[&str]| words.iter().any(|word| status.message.contains(word));
    match status.code {
        _ if is_misfit(status) => true,
        422 if says(&["immutable", "Forbidden"]) => false,
        422 => is_alone || !says(&["Required value"]),
        404 | 501 => is_alone,
        _ => false,
    }
}
