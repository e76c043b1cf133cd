//! `drain`: a node is cordoned, and its pods are evicted.

use async_trait::async_trait;
use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api, ResourceExt,
    api::{EvictParams, ListParams},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Fault, Injected, Result,
    cordon::{Cordon, cordon},
    delete_pod::see_leaving,
};
use crate::{
    chaos::Dice,
    history::Harm,
    kubernetes::unless_gone,
    runner::Stage,
    scenario::{Invalid, Scope, Span},
};

#[derive(Clone, Debug, Deserialize)]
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
        for pod in &pods {
            unless_gone(stage.pods_beside(pod).evict(&pod.name_any(), &EvictParams::default()).await)?;
        }
        let confirmation = async move {
            let mut evidence = vec![cordoned.await?];
            for pod in pods {
                evidence.push(see_leaving(stage, pod).await?);
            }
            Ok(evidence.join("; "))
        };
        Ok(Injected::new(format!("drain {node}"), confirmation).healed_by(healing))
    }
}
