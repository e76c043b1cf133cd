//! `drain`: a node is cordoned, and its pods are evicted.

use async_trait::async_trait;
use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api, ResourceExt,
    api::{DeleteParams, EvictParams, ListParams, Preconditions},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Fault, Injected, Result,
    cordon::{Cordon, cordon},
    delete_pod::see_leaving,
};
use crate::{
    chaos::Dice,
    history::{Harm, Moment},
    kubernetes::unless_gone,
    runner::Stage,
    scenario::{Invalid, Scope, Span},
};

/// As often as kubectl tries again.
const RETRY: std::time::Duration = std::time::Duration::from_secs(5);

/// A node is cordoned, and its pods are evicted.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Drain(Cordon);

#[async_trait]
impl Fault for Drain {
    fn validate(&self, scope: &Scope<'_>) -> std::result::Result<(), Invalid> {
        self.0.validate(scope)
    }

    fn draw(dice: &mut Dice<'_>) -> Option<Value> {
        Some(json!({"node": dice.node(), "for": dice.length()}))
    }

    fn harm(&self) -> Harm {
        self.0.harm()
    }

    fn lasts(&self) -> Option<Span> {
        self.0.lasts()
    }

    async fn inject<'a>(&self, stage: &'a Stage) -> Result<Injected<'a>> {
        let node = stage.node(&self.0.node).await?;
        let Injected { confirmation: cordoned, healing, .. } = cordon(stage, node.clone()).await?;
        let hosted = ListParams::default().fields(&format!("spec.nodeName={node}"));
        let mut pods = Api::<Pod>::all(stage.backend.admin()).list(&hosted).await?.items;
        pods.retain(|pod| pod.owner_references().iter().all(|owner| owner.kind != "DaemonSet"));
        let mut kept = evict(stage, pods.clone()).await?;
        let (lasts, began) = (self.lasts(), Moment::now());
        let confirmation = async move {
            let mut evidence = vec![cordoned.await?];
            let until = lasts.map_or(stage.end, |span| stage.end.min(began + span.0));
            while !kept.is_empty() && Moment::now() + RETRY < until {
                tokio::time::sleep(RETRY).await;
                kept = evict(stage, kept).await?;
            }
            for pod in pods {
                evidence.push(match kept.contains(&pod) {
                    true => format!("a disruption budget kept {}", pod.name_any()),
                    false => see_leaving(stage, pod).await?,
                });
            }
            Ok(evidence.join("; "))
        };
        Ok(Injected::new(format!("drain {node}"), confirmation).healed_by(healing))
    }
}

/// Gives the pods that a budget protects, or that several budgets claim.
async fn evict(stage: &Stage, pods: Vec<Pod>) -> Result<Vec<Pod>> {
    let mut kept = Vec::new();
    for pod in pods {
        // Its successor may be on another node.
        let itself = DeleteParams::default().preconditions(Preconditions { uid: pod.uid(), resource_version: None });
        let options = EvictParams { delete_options: Some(itself), ..EvictParams::default() };
        match stage.pods_beside(&pod).evict(&pod.name_any(), &options).await {
            Err(kube::Error::Api(status)) if [429, 500].contains(&status.code) => kept.push(pod),
            Err(kube::Error::Api(status)) if status.code == 409 => {}
            outcome => drop(unless_gone(outcome)?),
        }
    }
    Ok(kept)
}
