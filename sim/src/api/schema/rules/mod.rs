//! The CEL rules of a schema: `x-kubernetes-validations`.
//!
//! Left out: the estimate of a rule's cost, most of its type check, the rules' hold on a schema's defaults, and the
//! warning for a ratcheted failure.

mod admit;
mod enforce;
mod field_path;
mod predicate;
mod references;
mod typed;

pub use admit::admit_rules;
pub use predicate::{Predicate, PredicateError};
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub use typed::untyped;

use super::list;
use crate::api::OrBug;

const KEYWORD: &str = "x-kubernetes-validations";

/// It is written out as a real server's errors show it.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all(deserialize = "camelCase", serialize = "PascalCase"))]
pub struct Rule {
    rule: String,
    message: String,
    message_expression: String,
    reason: Option<String>,
    field_path: String,
    optional_old_self: Option<bool>,
}

impl Rule {
    pub fn all_of(schema: &Value) -> Vec<Self> {
        let read = |rule| Self::deserialize(rule).or_bug("a schema has been through its Kubernetes type");
        list(&schema[KEYWORD]).iter().map(read).collect()
    }

    /// What errors call it.
    fn title(&self) -> &str {
        if self.message.is_empty() { &self.rule } else { &self.message }.trim()
    }

    fn has_optional_old_self(&self) -> bool {
        self.optional_old_self == Some(true)
    }
}
