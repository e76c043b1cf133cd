//! The options of a deletion or an eviction, taken from where an API server takes them.

use http::request::Parts;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::DeleteOptions;
use serde::Deserialize;
use serde_json::Value;

use super::body::{self, BodyError};
use crate::runner::query::Query;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub is_dry_run: bool,
    /// It leaves the object's pods as they are.
    pub orphans: bool,
    /// It has no grace period.
    pub is_forced: bool,
}

impl Options {
    /// The query counts only if there is no body.
    pub fn of_delete(head: &Parts, body: &[u8]) -> Result<Self, BodyError> {
        if !body.is_empty() {
            return Self::from_json(&read_kind(head, body, "DeleteOptions")?);
        }
        let query = Query::of(&head.uri);
        let text = |key| query.first(key).filter(|value| !value.is_empty());
        Ok(Self::from(DeleteOptions {
            dry_run: text("dryRun").map(|stage| vec![stage.into()]),
            grace_period_seconds: text("gracePeriodSeconds").and_then(|seconds| seconds.parse().ok()),
            orphan_dependents: Some(query.flag("orphanDependents")),
            propagation_policy: text("propagationPolicy").map(Into::into),
            ..DeleteOptions::default()
        }))
    }

    /// The query holds the options of a create, of which only a dry run reaches the deletion.
    pub fn of_eviction(head: &Parts, body: &[u8]) -> Result<Self, BodyError> {
        let mut options = Self::from_json(&read_kind(head, body, "Eviction")?["deleteOptions"])?;
        options.is_dry_run |= Query::of(&head.uri).first("dryRun").is_some_and(|stage| !stage.is_empty());
        Ok(options)
    }

    fn from_json(options: &Value) -> Result<Self, BodyError> {
        Ok(Option::<DeleteOptions>::deserialize(options).map_err(BodyError::Options)?.unwrap_or_default().into())
    }
}

impl From<DeleteOptions> for Options {
    fn from(given: DeleteOptions) -> Self {
        let by_policy = given.propagation_policy.map(|policy| policy == "Orphan");
        Self {
            is_dry_run: given.dry_run.is_some_and(|stages| !stages.is_empty()),
            orphans: by_policy.or(given.orphan_dependents).unwrap_or_default(),
            is_forced: given.grace_period_seconds == Some(0),
        }
    }
}

/// JSON and YAML need not name their kind. In protobuf, no field can be found without it.
fn read_kind(head: &Parts, body: &[u8], expected: &'static str) -> Result<Value, BodyError> {
    let object = body::read(head, body)?;
    match object["kind"].as_str() {
        Some(found) if found != expected && object.get("raw").is_some() => {
            Err(BodyError::Kind { found: found.into(), expected })
        }
        _ => Ok(object),
    }
}
