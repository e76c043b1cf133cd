//! `failWebhook`: the API server cannot reach some webhooks.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use shakedown_core::{
    fault::{Fault, FaultContext, Result, Sampler, if_lasting},
    history::Harm,
    parse::Span,
    system::Injected,
};

use super::api_faults;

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

    fn runs_on_kind(&self) -> bool {
        false
    }

    async fn inject<'a>(&self, cx: &'a dyn FaultContext) -> Result<Injected<'a>> {
        let rule = cx.operator().block_webhooks(self.name.as_deref().unwrap_or("*"));
        let which = self.name.as_ref().map_or("every webhook".into(), |name| format!("the webhook {name}"));
        Ok(api_faults(cx, self.lasts, rule, format!("make {which} unreachable"), "a call to it went unanswered"))
    }
}
