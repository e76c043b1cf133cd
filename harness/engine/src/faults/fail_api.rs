//! `failApi`: some of the operator's API calls get an error.

use std::{num::NonZeroU32, time::Duration};

use async_trait::async_trait;
use http::StatusCode;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use shakedown_core::{
    fault::{Failure, Fault, FaultContext, OperatorImpact, Result, Sampler, Scope, if_lasting},
    history::Harm,
    kubernetes::{CallFilter, ObjectKind, Verb},
    moment::Moment,
    parse::{ParseError, Span},
    system::Injected,
};

use super::api_faults;

/// The operator's matching API calls get an error.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map that says which calls fail")]
pub struct FailApi {
    verb: Option<Verb>,
    kind: Option<ObjectKind>,
    /// Only calls about the object of this name.
    name: Option<String>,
    /// Such as scale or eviction. Without it, none.
    subresource: Option<String>,
    /// Only this one of the calls fails, counted from when the step fires.
    occurrence: Option<NonZeroU32>,
    /// The HTTP status that they get. The default is 500.
    #[schemars(range(min = 400, max = 599))]
    status: Option<u16>,
    /// They land all the same.
    #[serde(default)]
    applied: bool,
    /// How long it lasts. Without this it stays.
    #[serde(rename = "for")]
    lasts: Option<Span>,
}

impl FailApi {
    fn is_narrowed(&self) -> bool {
        self.occurrence.is_some() || self.name.is_some() || self.subresource.is_some()
    }

    fn fails_every_pod_patch(&self) -> bool {
        !self.is_narrowed()
            && !self.applied
            && self.verb.is_none_or(|verb| verb == Verb::Patch)
            && self.kind.is_none_or(|kind| kind == ObjectKind::POD)
    }

    fn calls(&self) -> CallFilter {
        CallFilter { verb: self.verb, kind: self.kind, name: self.name.clone(), subresource: self.subresource.clone() }
    }
}

#[async_trait]
impl Fault for FailApi {
    fn validate(&self, scope: &Scope<'_>) -> std::result::Result<(), ParseError> {
        if self.status.is_some_and(|status| !(400..600).contains(&status)) {
            return Err(ParseError::at("status", "it must be from 400 to 599"));
        }
        if self.verb == Some(Verb::Kill) {
            return Err(ParseError::at("verb", "a kill is no call to the API server"));
        }
        scope.calls(&self.calls())
    }

    fn draw(sampler: &mut Sampler<'_>) -> Option<Value> {
        let call = sampler.call()?;
        let mut keys = call.keys("verb");
        keys["status"] = sampler.one_of([429, 500, 500, 503, 504]).into();
        if call.verb.is_some_and(Verb::is_write) && sampler.chance(0.5) {
            (keys["applied"], keys["status"]) = (true.into(), sampler.one_of([500, 504]).into());
        }
        if sampler.chance(0.5) {
            keys["occurrence"] = 1.into();
        }
        if keys["applied"].is_null() && sampler.chance(0.2) {
            keys["verb"].take();
        }
        keys.as_object_mut()?.retain(|_, value| !value.is_null());
        keys["for"] = json!(sampler.length());
        Some(keys)
    }

    fn is_latent(&self) -> bool {
        true
    }

    fn harm(&self) -> Harm {
        if self.occurrence.is_some() { Harm::Passing } else { if_lasting(self.lasts, Harm::Blocking) }
    }

    fn impact(&self) -> Option<OperatorImpact> {
        Some(match (self.kind, self.verb) {
            _ if self.is_narrowed() => OperatorImpact::Delayed,
            // A lock is renewed by these, whatever kind holds it.
            (None, None | Some(Verb::Get | Verb::Update | Verb::Patch)) => OperatorImpact::CutOff,
            (_, None | Some(Verb::List | Verb::Watch)) => OperatorImpact::CacheStalled(Duration::ZERO),
            _ => OperatorImpact::Delayed,
        })
    }

    fn needs_operator(&self) -> bool {
        true
    }

    fn lasts(&self) -> Option<Span> {
        self.lasts
    }

    async fn inject<'a>(&self, cx: &'a dyn FaultContext) -> Result<Injected<'a>> {
        let status = self.status.and_then(|status| StatusCode::from_u16(status).ok());
        let failure = Failure { status: status.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR), applied: self.applied };
        let which = self.occurrence.map_or("calls".into(), |number| format!("call number {number}"));
        let how = if self.applied { "after landing, " } else { "" };
        let description =
            format!("fail the operator's {which} to {}, {how}with {}", self.calls(), failure.status.as_u16());
        let rule = cx.operator().fail_calls(self.calls(), self.occurrence.map(NonZeroU32::get), failure);
        let Injected { description, confirmation, healing, .. } =
            api_faults(cx, self.lasts, rule, description, "a call failed");
        let period = cx.recorder.with(|history| {
            self.fails_every_pod_patch().then(|| {
                history.pod_patches_failing.push(Moment::now()..Moment(Duration::MAX));
                history.pod_patches_failing.len() - 1
            })
        });
        Ok(Injected::new(description, confirmation).healed_by(async move {
            if let Some(index) = period {
                cx.recorder.with(|history| history.pod_patches_failing[index].end = Moment::now());
            }
            healing.await
        }))
    }
}
