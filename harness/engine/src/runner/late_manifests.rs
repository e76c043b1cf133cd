//! Applies the objects that need the operator's webhooks, as a user would: once its install is up.

use std::time::Duration;

use k8s_openapi::api::apps::v1::Deployment;
use kube::Api;
use shakedown_core::{
    error::{Error, Result},
    history::Lane,
    kubernetes::is_webhook_failure,
    scenario::{Manifest, Scenario},
};
use tokio::time::sleep;

use super::RunContext;
use crate::manifests::{self, diagnose, discover_and_apply, has_webhooks, why_refused};

const RETRY: Duration = Duration::from_secs(1);

/// Gives those that must wait. A webhook that may fail would let a custom resource in without its defaults, so any that
/// the operator's own webhooks are for waits too.
pub async fn load(scenario: &Scenario, cx: &RunContext) -> Result<Vec<Manifest>> {
    let items = |list: &serde_json::Value| list.as_array().cloned().unwrap_or_default();
    let hooks =
        scenario.manifests.iter().filter(|one| has_webhooks(one)).flat_map(|one| items(&one.object["webhooks"]));
    let groups: Vec<_> =
        hooks.flat_map(|hook| items(&hook["rules"])).flat_map(|rule| items(&rule["apiGroups"])).collect();
    let defined: Vec<_> =
        scenario.manifests.iter().filter_map(Manifest::defines).map(|kind| kind.in_full().group).collect();
    let waits = |Manifest { kind, .. }: &Manifest| {
        !cx.operator_deployments.is_empty()
            && defined.contains(&kind.group)
            && groups.iter().any(|group| *group == kind.group)
    };
    let waiting = manifests::load(&cx.backend.admin(), &scenario.manifests, waits).await?;
    let unapplied =
        waiting.iter().map(|manifest| (manifest.to_string(), "the operator's pods were not available".into()));
    cx.recorder.with(|history| history.unapplied = unapplied.collect());
    Ok(waiting)
}

pub async fn apply(cx: &RunContext, waiting: &[Manifest]) -> Result<()> {
    let admin = cx.backend.admin();
    for (namespace, name) in cx.operator_deployments.iter().filter(|_| !waiting.is_empty()) {
        let deployments = Api::<Deployment>::namespaced(admin.clone(), namespace);
        while deployments
            .get_opt(name)
            .await?
            .is_some_and(|one| one.status.and_then(|status| status.available_replicas).is_none())
        {
            sleep(RETRY).await;
        }
    }
    for manifest in waiting {
        while let Err(error) = discover_and_apply(&admin, manifest).await {
            if !is_webhook_failure(&error) {
                return Err(Error::Manifests(diagnose(manifest, error)?));
            }
            let why = why_refused(error)?;
            cx.recorder.with(|history| history.unapplied.insert(manifest.to_string(), why));
            sleep(RETRY).await;
        }
        cx.recorder.with(|history| history.unapplied.remove(&manifest.to_string()));
        cx.recorder.tell(Lane::Run, format!("{manifest} is applied, now that its webhooks answer"));
    }
    Ok(())
}
