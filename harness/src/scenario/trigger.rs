//! What makes a step fire.

use std::{fmt, num::NonZeroU32};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Condition, ObjectKind, ObjectRef, Span, schema};

#[derive(Clone, Debug)]
pub enum Trigger {
    At(Span),
    Call(CallPattern),
    Object(ObjectPattern),
    After(After),
}

/// A name by which other steps wait for this one.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct StepId(pub String);

/// Fires after another step's action was taken. It does not wait for the fault to heal.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with step and delay")]
pub struct After {
    /// The `id` of that step.
    pub step: StepId,
    /// How long after.
    #[serde(default)]
    pub delay: Span,
}

/// Some of the operator's calls. A part that is left out matches anything, except that a call to a
/// subresource must be asked for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CallFilter {
    pub verb: Option<Verb>,
    pub kind: Option<ObjectKind>,
    pub name: Option<String>,
    pub subresource: Option<String>,
}

/// One moment of one such call.
#[derive(Clone, Debug)]
pub struct CallPattern {
    pub calls: CallFilter,
    pub occurrence: NonZeroU32,
    pub phase: Phase,
    /// Calls count only once that step has been taken.
    pub since: Option<StepId>,
}

/// What a call does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(transform = schema::also("replace"))]
pub enum Verb {
    Get,
    List,
    Watch,
    Create,
    #[serde(alias = "replace")]
    Update,
    Patch,
    Delete,
    DeleteCollection,
    /// Of processes, through a data system and not through the API server.
    Kill,
}

/// The moment of the call at which the step fires.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    /// The call has not yet reached the API server.
    Before,
    /// The API server has answered, and the operator has not yet heard.
    #[default]
    Applied,
}

#[derive(Clone, Debug)]
pub struct ObjectPattern {
    pub object: ObjectRef,
    pub condition: Condition,
}

#[derive(Debug, thiserror::Error)]
pub enum BadTrigger {
    #[error("`when` needs `operator`, or both `object` and `condition`")]
    Incomplete,
    #[error("`when` takes the keys of an operator's call or those of an object's state, not both")]
    Mixed,
}

/// Fires on one of the operator's API calls, or when an object is in some state.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with operator, or with object and condition")]
#[schemars(extend("anyOf" = [{"required": ["operator"]}, {"required": ["object", "condition"]}]))]
pub struct When {
    /// The verb of the operator's call.
    operator: Option<Verb>,
    kind: Option<ObjectKind>,
    /// The name of the object that the call is about. Without it, any.
    name: Option<String>,
    /// Such as scale or eviction. Without it, none.
    subresource: Option<String>,
    /// Which such call, counted from 1.
    occurrence: Option<NonZeroU32>,
    phase: Option<Phase>,
    /// Calls count only once the step with this `id` has been taken.
    since: Option<StepId>,
    object: Option<ObjectRef>,
    condition: Option<Condition>,
}

impl TryFrom<When> for Trigger {
    type Error = BadTrigger;

    fn try_from(when: When) -> Result<Self, BadTrigger> {
        let When { operator, kind, name, subresource, occurrence, phase, since, object, condition } = when;
        let narrows_a_call = kind.is_some()
            || name.is_some()
            || subresource.is_some()
            || occurrence.is_some()
            || phase.is_some()
            || since.is_some();
        match (operator, object, condition) {
            (Some(verb), None, None) => Ok(Self::Call(CallPattern {
                calls: CallFilter { verb: Some(verb), kind, name, subresource },
                occurrence: occurrence.unwrap_or(NonZeroU32::MIN),
                phase: phase.unwrap_or_default(),
                since,
            })),
            (None, Some(object), Some(condition)) if !narrows_a_call => {
                Ok(Self::Object(ObjectPattern { object, condition }))
            }
            (Some(_), ..) | (None, Some(_), Some(_)) => Err(BadTrigger::Mixed),
            (None, ..) => Err(BadTrigger::Incomplete),
        }
    }
}

impl Trigger {
    /// The key of a step that it is written under.
    pub(super) fn key(&self) -> &'static str {
        match self {
            Self::At(_) => "at",
            Self::After(_) => "after",
            Self::Call(_) | Self::Object(_) => "when",
        }
    }

    /// The step that must be taken before this can fire.
    pub fn awaits(&self) -> Option<&StepId> {
        match self {
            Self::After(after) => Some(&after.step),
            Self::Call(call) => call.since.as_ref(),
            Self::At(_) | Self::Object(_) => None,
        }
    }
}

impl Verb {
    pub fn is_write(self) -> bool {
        !matches!(self, Self::Get | Self::List | Self::Watch)
    }
}

impl CallFilter {
    /// As a file spells it, with the verb under `verb_key`.
    pub fn keys(&self, verb_key: &str) -> Value {
        let (verb, kind) = (self.verb.map(|verb| verb.to_string()), self.kind.map(|kind| kind.to_string()));
        let keys = [(verb_key, &verb), ("kind", &kind), ("name", &self.name), ("subresource", &self.subresource)];
        keys.into_iter().filter_map(|(key, value)| Some((key, value.clone()?))).collect()
    }

    /// A step, as yet with no action, that fires on one of these calls.
    pub fn trigger(&self, occurrence: u32, phase: Phase) -> Value {
        let mut when = self.keys("operator");
        if occurrence > 1 {
            when["occurrence"] = occurrence.into();
        }
        if phase == Phase::Before {
            when["phase"] = "before".into();
        }
        json!({"when": when})
    }
}

impl fmt::Display for Verb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl fmt::Display for CallFilter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = self.verb.map_or("use".into(), |verb| verb.to_string());
        let kind = self.kind.map(|kind| kind.to_string());
        let parts: Vec<_> = [&kind, &self.name, &self.subresource].into_iter().flatten().cloned().collect();
        write!(f, "{verb} {}", if parts.is_empty() { "anything".into() } else { parts.join("/") })
    }
}

impl fmt::Display for Trigger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::At(time) => write!(f, "at {time}"),
            Self::Call(call) => {
                write!(f, "on the operator's call number {} to {}", call.occurrence, call.calls)?;
                call.since.iter().try_for_each(|step| write!(f, " since step {:?}", step.0))
            }
            Self::Object(ObjectPattern { object, condition }) => write!(f, "when {object} {condition}"),
            Self::After(after) => write!(f, "{} after step {:?}", after.delay, after.step.0),
        }
    }
}
