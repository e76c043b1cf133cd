//! `cordon`: a node takes no new pods.

use async_trait::async_trait;
use k8s_openapi::api::core::v1::Node;
use kube::Api;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use shakedown_ports::NodeName;

use super::{Fault, Injected, Result, if_lasting, see};
use crate::{
    chaos::{Dice, Loss},
    history::Harm,
    kubernetes::taint_keys,
    runner::Stage,
    scenario::{Invalid, NodeRef, Scope, Span},
};

/// A node takes no new pods.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with node and for")]
pub struct Cordon {
    pub(super) node: NodeRef,
    /// How long it lasts. Without this it stays.
    #[serde(rename = "for")]
    lasts: Option<Span>,
}

#[async_trait]
impl Fault for Cordon {
    fn validate(&self, scope: &Scope<'_>) -> std::result::Result<(), Invalid> {
        scope.node(&self.node)
    }

    fn draw(dice: &mut Dice<'_>) -> Option<Value> {
        let node = dice.node();
        Some(if dice.loses(Loss::Room) { json!({"node": node}) } else { json!({"node": node, "for": dice.length()}) })
    }

    fn harm(&self) -> Harm {
        if_lasting(self.lasts, Harm::Narrowing)
    }

    fn lasts(&self) -> Option<Span> {
        self.lasts
    }

    async fn inject<'a>(&self, stage: &'a Stage) -> Result<Injected<'a>> {
        cordon(stage, stage.node(&self.node).await?).await
    }
}

pub(super) async fn cordon(stage: &Stage, node: NodeName) -> Result<Injected<'_>> {
    let nodes = move || Api::<Node>::all(stage.backend.admin());
    {
        let _turn = stage.levers.lock().await;
        stage.in_force(|faults| faults.cordoned.take(node.clone()));
        nodes().cordon(node.as_str()).await?;
    }
    let (description, name) = (format!("cordon {node}"), node.clone());
    let confirmation = async move {
        see(format!("{name} is tainted unschedulable"), || async {
            Ok(taint_keys(&nodes().get(name.as_str()).await?).any(|key| key == "node.kubernetes.io/unschedulable"))
        })
        .await
    };
    Ok(Injected::new(description, confirmation).healed_by(async move {
        let _turn = stage.levers.lock().await;
        if stage.in_force(|faults| faults.cordoned.release(&node)) {
            nodes().uncordon(node.as_str()).await?;
        }
        Ok(())
    }))
}
