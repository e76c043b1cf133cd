//! `failWebhook`: the API server cannot reach some webhooks.

use std::time::Duration;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use shakedown_core::{
    backend::RealCluster,
    fault::{Fault, FaultContext, Result, Sampler, confirm_triggered, if_lasting},
    history::Harm,
    parse::Span,
    system::Injected,
};
use tokio::time::sleep;

use super::api_faults;

const EVIDENCE: &str = "a call to it went unanswered";
const LOOK_INTERVAL: Duration = Duration::from_secs(1);

/// Calls to webhooks time out, while the pods behind them run on and stay ready.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with name and for")]
pub struct FailWebhook {
    /// The webhook's own, in which `*` stands for any text. Without it, all.
    name: Option<String>,
    /// How long it lasts. Without this it stays.
    #[serde(rename = "for")]
    lasts: Option<Span>,
}

#[async_trait]
impl Fault for FailWebhook {
    fn draw(sampler: &mut Sampler<'_>) -> Option<Value> {
        sampler.has_deployment().then(|| json!({"for": sampler.length()}))
    }

    fn harm(&self) -> Harm {
        if_lasting(self.lasts, Harm::Blocking)
    }

    fn lasts(&self) -> Option<Span> {
        self.lasts
    }

    fn is_latent(&self) -> bool {
        true
    }

    /// There, packets are dropped, and those do not tell one webhook from another.
    fn runs_on_kind(&self) -> bool {
        self.name.is_none()
    }

    async fn inject<'a>(&self, cx: &'a dyn FaultContext) -> Result<Injected<'a>> {
        if let Some(cluster) = cx.backend.real() {
            return block_all(cx, cluster, self.lasts).await;
        }
        let rule = cx.operator().block_webhooks(self.name.as_deref().unwrap_or("*"));
        let which = self.name.as_ref().map_or("every webhook".into(), |name| format!("the webhook {name}"));
        Ok(api_faults(cx, self.lasts, rule, format!("make {which} unreachable"), EVIDENCE))
    }
}

async fn block_all<'a>(
    cx: &'a dyn FaultContext,
    cluster: &'a dyn RealCluster,
    lasts: Option<Span>,
) -> Result<Injected<'a>> {
    cluster.set_webhooks_blocked(true).await?;
    let before = cluster.blocked_calls().await?;
    let struck = async move {
        while !cluster.blocked_calls().await.is_ok_and(|now| now > before) {
            sleep(LOOK_INTERVAL).await;
        }
    };
    let injected =
        Injected::new("make every webhook unreachable".into(), confirm_triggered(cx, lasts, EVIDENCE, struck));
    Ok(injected.healed_by(cluster.set_webhooks_blocked(false)))
}
