//! `failImage`: pulls of some images fail.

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
use crate::sim::Sim;

/// Pulls of some images fail. A node that has the image keeps it.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with image and for")]
pub struct FailImage {
    /// As pods name it. `*` stands for any text.
    image: String,
    /// How long it lasts. Without this it stays.
    #[serde(rename = "for")]
    lasts: Option<Span>,
}

#[async_trait]
impl Fault for FailImage {
    fn draw(sampler: &mut Sampler<'_>) -> Option<Value> {
        Some(json!({"image": "*", "for": sampler.length()}))
    }

    fn harm(&self) -> Harm {
        if_lasting(self.lasts, Harm::Confining)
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
        let rule = cx.backend.downcast::<Sim>()?.failing_images.add(&self.image);
        Ok(api_faults(cx, self.lasts, rule, format!("fail pulls of {}", self.image), "a pull failed"))
    }
}
