//! Deals the workers out to their zones, as a cloud's controller labels each node that joins.

use std::pin::pin;

use futures::TryStreamExt;
use k8s_openapi::api::core::v1::Node;
use kube::{
    Api, ResourceExt,
    api::{Patch, PatchParams},
    runtime::watcher::Config,
};
use serde_json::json;
use shakedown_core::{error::Result, fault::zone_name, kubernetes::unless_gone, scenario::Scenario};
use shakedown_ports::{NodeName, ZONE_LABEL};

use super::{RunContext, watch::versions};

pub async fn label_all(scenario: &Scenario, cx: &RunContext) -> Result<()> {
    for number in 1..=scenario.nodes {
        label(scenario, cx, number).await?;
    }
    Ok(())
}

/// For nodes that steps add, and those that register again.
pub async fn follow(scenario: &Scenario, cx: &RunContext) -> Result<()> {
    if scenario.zones.is_none() {
        return Ok(());
    }
    let mut changes = pin!(versions(Api::<Node>::all(cx.backend.admin()), Config::default()));
    while let Some(version) = changes.try_next().await? {
        let is_it = |number: &u32| NodeName::worker(*number).as_str() == version.object.name_any();
        let is_unlabelled = !version.is_gone && !version.object.labels().contains_key(ZONE_LABEL);
        if let Some(number) = (1..=scenario.most_nodes()).find(is_it).filter(|_| is_unlabelled) {
            label(scenario, cx, number).await?;
        }
    }
    Ok(())
}

async fn label(scenario: &Scenario, cx: &RunContext, worker: u32) -> Result<()> {
    let Some(zones) = scenario.zones else { return Ok(()) };
    let change = Patch::Merge(json!({"metadata": {"labels": {ZONE_LABEL: zone_name((worker - 1) % zones + 1)}}}));
    let (nodes, name) = (Api::<Node>::all(cx.backend.admin()), NodeName::worker(worker));
    unless_gone(nodes.patch(name.as_str(), &PatchParams::default(), &change).await).map(drop)
}
