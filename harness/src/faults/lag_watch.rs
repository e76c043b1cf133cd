//! `lagWatch`: the operator's watches of one kind report late, so that its caches are stale.

use async_trait::async_trait;
use serde::Deserialize;

use super::{Fault, Injected, Result, tampering};
use crate::{
    history::Harm,
    runner::Stage,
    scenario::{Invalid, ObjectKind, Scope, Span},
};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map with kind, by and for")]
pub struct LagWatch {
    kind: ObjectKind,
    by: Span,
    #[serde(rename = "for")]
    lasts: Option<Span>,
}

#[async_trait]
impl Fault for LagWatch {
    fn validate(&self, _: &Scope<'_>) -> std::result::Result<(), Invalid> {
        if self.by.0.is_zero() { Err(Invalid::Action("by: it must be longer than 0s".into())) } else { Ok(()) }
    }

    /// A watch may always lag, so even one that lags for good is no excuse.
    fn harm(&self) -> Harm {
        Harm::Passing
    }

    fn lasts(&self) -> Option<Span> {
        self.lasts
    }

    async fn inject<'a>(&self, stage: &'a Stage) -> Result<Injected<'a>> {
        let rule = stage.operator.tampering.lag(self.kind, self.by.0);
        let description = format!("delay watches of {} by {}", self.kind, self.by);
        Ok(tampering(stage, self.lasts, rule, description, "an event was held back"))
    }
}
