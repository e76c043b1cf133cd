//! States of an object that a trigger can wait for, or an assertion ask for.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// Easily taken for conditions, which no object would ever have.
const PHASES: &[&str] = &["Pending", "Running", "Succeeded", "Bound", "Lost", "Released"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Condition {
    Exists,
    Terminating,
    /// It existed, and is gone.
    Deleted,
    Phase(String),
    /// An entry of `status.conditions`.
    Status {
        name: String,
        status: String,
    },
}

impl Condition {
    /// Whether an object that exists is in this state.
    pub fn holds_for(&self, object: &Value) -> bool {
        let reported = &object["status"];
        match self {
            Self::Exists => true,
            Self::Terminating => !object["metadata"]["deletionTimestamp"].is_null(),
            Self::Deleted => false,
            Self::Phase(phase) => reported["phase"] == **phase,
            Self::Status { name, status } => (reported["conditions"].as_array().into_iter().flatten())
                .any(|entry| entry["type"] == **name && entry["status"] == **status),
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a condition: write exists, terminating, deleted, phase=Pending, Ready or Ready=False")]
pub struct BadCondition(String);

impl FromStr for Condition {
    type Err = BadCondition;

    fn from_str(text: &str) -> Result<Self, BadCondition> {
        let is_name = |name: &str| name.starts_with(|first: char| first.is_ascii_uppercase()) && !name.contains(' ');
        let is = |word: &str| text.eq_ignore_ascii_case(word);
        Ok(match text.split_once('=') {
            None if is("exists") => Self::Exists,
            None if is("terminating") => Self::Terminating,
            None if is("deleted") => Self::Deleted,
            None if PHASES.contains(&text) => return Err(BadCondition(text.into())),
            None if is_name(text) => Self::Status { name: text.into(), status: "True".into() },
            Some(("phase", phase)) if is_name(phase) => Self::Phase(phase.into()),
            Some((name, status @ ("True" | "False" | "Unknown"))) if is_name(name) => {
                Self::Status { name: name.into(), status: status.into() }
            }
            _ => return Err(BadCondition(text.into())),
        })
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exists => f.write_str("exists"),
            Self::Terminating => f.write_str("is terminating"),
            Self::Deleted => f.write_str("is deleted"),
            Self::Phase(phase) => write!(f, "is {phase}"),
            Self::Status { name, status } => write!(f, "has {name}={status}"),
        }
    }
}

impl<'de> Deserialize<'de> for Condition {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        super::parsed(deserializer)
    }
}
