//! `notReady`: a kubelet reports that its node is not ready, and its pods run on.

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
    system::Injected,
};
use shakedown_ports::NodeName;

use super::on_each;

/// A kubelet reports that its node is not ready. Its pods run on, until they are evicted.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with node and for")]
pub struct NotReady {
    node: NodeRef,
    /// How long it lasts. Without this it stays.
    #[serde(rename = "for")]
    lasts: Option<Span>,
}

#[async_trait]
impl Fault for NotReady {
    fn validate(&self, scope: &Scope<'_>) -> std::result::Result<(), ParseError> {
        scope.node(&self.node)
    }

    fn draw(sampler: &mut Sampler<'_>) -> Option<Value> {
        Some(json!({"node": sampler.node(), "for": sampler.length()}))
    }

    fn harm(&self) -> Harm {
        if_lasting(self.lasts, Harm::Confining)
    }

    fn lasts(&self) -> Option<Span> {
        self.lasts
    }

    async fn inject<'a>(&self, cx: &'a dyn FaultContext) -> Result<Injected<'a>> {
        on_each(cx, &self.node, |node| report_unready(cx, node)).await
    }
}

async fn report_unready(cx: &dyn FaultContext, node: NodeName) -> Result<Injected<'_>> {
    cx.in_force(|faults| faults.unready.take(node.clone()));
    cx.backend.set_node_ready(&node, false).await?;
    let (description, name) = (format!("have {node} report that it is not ready"), node.clone());
    let confirmation = async move {
        let is_tainted = |node: Node| taint_keys(&node).any(|key| key == "node.kubernetes.io/not-ready");
        let is_seen =
            || async { Ok(Api::all(cx.backend.admin()).get_opt(name.as_str()).await?.is_some_and(is_tainted)) };
        confirm(format!("{name} is tainted not-ready"), is_seen).await
    };
    Ok(Injected::new(description, confirmation).healed_by(async move {
        let is_last = cx.in_force(|faults| faults.unready.release(&node));
        if is_last { cx.backend.set_node_ready(&node, true).await } else { Ok(()) }
    }))
}
