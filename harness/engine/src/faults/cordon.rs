//! `cordon`: a node takes no new pods.

use async_trait::async_trait;
use k8s_openapi::api::core::v1::Node;
use kube::Api;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use shakedown_core::{
    fault::{Fault, FaultContext, NodeRef, Result, Sampler, Scope, confirm, if_lasting},
    history::Harm,
    kubernetes::taint_keys,
    parse::{ParseError, Span},
    system::{Injected, Loss},
};
use shakedown_ports::NodeName;

use super::on_each;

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
    fn validate(&self, scope: &Scope<'_>) -> std::result::Result<(), ParseError> {
        scope.node(&self.node)
    }

    fn draw(sampler: &mut Sampler<'_>) -> Option<Value> {
        let mut keys = json!({"node": sampler.node()});
        if !sampler.loses(Loss::Room) {
            keys["for"] = json!(sampler.length());
        }
        Some(keys)
    }

    fn harm(&self) -> Harm {
        if_lasting(self.lasts, Harm::Narrowing)
    }

    fn lasts(&self) -> Option<Span> {
        self.lasts
    }

    async fn inject<'a>(&self, cx: &'a dyn FaultContext) -> Result<Injected<'a>> {
        on_each(cx, &self.node, |node| cordon(cx, node)).await
    }
}

pub(super) async fn cordon(cx: &dyn FaultContext, node: NodeName) -> Result<Injected<'_>> {
    let nodes = move || Api::<Node>::all(cx.backend.admin());
    {
        let _turn = cx.fault_lock.lock().await;
        cx.in_force(|faults| faults.cordoned.take(node.clone()));
        nodes().cordon(node.as_str()).await?;
    }
    let (description, name) = (format!("cordon {node}"), node.clone());
    let confirmation = async move {
        confirm(format!("{name} is tainted unschedulable"), || async {
            Ok(taint_keys(&nodes().get(name.as_str()).await?).any(|key| key == "node.kubernetes.io/unschedulable"))
        })
        .await
    };
    Ok(Injected::new(description, confirmation).healed_by(async move {
        let _turn = cx.fault_lock.lock().await;
        if cx.in_force(|faults| faults.cordoned.release(&node)) {
            nodes().uncordon(node.as_str()).await?;
        }
        Ok(())
    }))
}
