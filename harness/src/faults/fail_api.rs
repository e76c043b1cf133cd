//! `failApi`: some of the operator's API calls get an error.

use std::{num::NonZeroU32, time::Duration};

use async_trait::async_trait;
use http::StatusCode;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Fault, Injected, Result, if_lasting, tampering};
use crate::{
    chaos::Dice,
    history::{Harm, Moment},
    runner::{Failure, Hindrance, Stage},
    scenario::{CallFilter, Invalid, ObjectKind, Scope, Span, Verb},
};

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
    fn fails_every_pod_patch(&self) -> bool {
        let is_narrowed = self.occurrence.is_some() || self.name.is_some() || self.subresource.is_some();
        !is_narrowed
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
    fn validate(&self, scope: &Scope<'_>) -> std::result::Result<(), Invalid> {
        if self.status.is_some_and(|status| !(400..600).contains(&status)) {
            return Err(Invalid::key("status", "it must be from 400 to 599"));
        }
        if self.verb == Some(Verb::Kill) {
            return Err(Invalid::key("verb", "a kill is no call to the API server"));
        }
        scope.calls(&self.calls())
    }

    fn draw(dice: &mut Dice<'_>) -> Option<Value> {
        let call = dice.call()?;
        let mut keys = call.keys("verb");
        keys["status"] = dice.one_of([429, 500, 500, 503, 504]).into();
        if call.verb.is_some_and(Verb::is_write) && dice.chance(0.5) {
            (keys["applied"], keys["status"]) = (true.into(), dice.one_of([500, 504]).into());
        }
        if dice.chance(0.5) {
            keys["occurrence"] = 1.into();
        }
        if keys["applied"].is_null() && dice.chance(0.2) {
            keys["verb"].take();
        }
        keys.as_object_mut()?.retain(|_, value| !value.is_null());
        keys["for"] = json!(dice.length());
        Some(keys)
    }

    fn lies_in_wait(&self) -> bool {
        true
    }

    fn harm(&self) -> Harm {
        if self.occurrence.is_some() { Harm::Passing } else { if_lasting(self.lasts, Harm::Blocking) }
    }

    fn hindrance(&self) -> Option<Hindrance> {
        Some(match (self.kind, self.verb) {
            _ if self.occurrence.is_some() || self.name.is_some() || self.subresource.is_some() => Hindrance::Delayed,
            // A lock is renewed by these, whatever kind holds it.
            (None, None | Some(Verb::Get | Verb::Update | Verb::Patch)) => Hindrance::CutOff,
            (_, None | Some(Verb::List | Verb::Watch)) => Hindrance::Blinded(Duration::ZERO),
            _ => Hindrance::Delayed,
        })
    }

    fn needs_operator(&self) -> bool {
        true
    }

    fn lasts(&self) -> Option<Span> {
        self.lasts
    }

    async fn inject<'a>(&self, stage: &'a Stage) -> Result<Injected<'a>> {
        let status = self.status.and_then(|status| StatusCode::from_u16(status).ok());
        let failure = Failure { status: status.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR), applied: self.applied };
        let which = self.occurrence.map_or("calls".into(), |number| format!("call number {number}"));
        let how = if self.applied { "after landing, " } else { "" };
        let description =
            format!("fail the operator's {which} to {}, {how}with {}", self.calls(), failure.status.as_u16());
        let rule = stage.operator.tampering.fail(self.calls(), self.occurrence.map(NonZeroU32::get), failure);
        let Injected { description, confirmation, healing } =
            tampering(stage, self.lasts, rule, description, "a call failed");
        let stops_labels = self.fails_every_pod_patch();
        let stretch = stage.recorder.with(|history| {
            history.pod_patches_failing.extend(stops_labels.then(|| Moment::now()..Moment(Duration::MAX)));
            stops_labels.then(|| history.pod_patches_failing.len() - 1)
        });
        Ok(Injected::new(description, confirmation).healed_by(async move {
            if let Some(index) = stretch {
                stage.recorder.with(|history| history.pod_patches_failing[index].end = Moment::now());
            }
            healing.await
        }))
    }
}
