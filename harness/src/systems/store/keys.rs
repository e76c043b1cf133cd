//! The store's keys in a scenario.

use std::{num::NonZeroU16, time::Duration};

use serde::Deserialize;

use crate::scenario::Span;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Keys {
    pub stateful_set: String,
    #[serde(default = "default_namespace")]
    pub namespace: String,
    /// How many of its pods drawn faults may name. The StatefulSet decides how many there are.
    #[serde(default = "three")]
    pub replicas: NonZeroU16,
    /// Without it, a majority.
    pub quorum: Option<NonZeroU16>,
    #[serde(default = "ten_seconds")]
    pub catch_up: Span,
    #[serde(default)]
    pub primary: bool,
    /// Whoever deletes this object means the data to go.
    pub resource: Option<String>,
    /// Members read it when they start.
    pub config_map: Option<String>,
    #[serde(default)]
    pub replaces_lost_nodes: bool,
    #[serde(default)]
    pub exec: Vec<Answers>,
}

/// What a command prints, by the state of the member that it runs in.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Answers {
    /// The command's first words.
    pub command: Vec<String>,
    pub serving: String,
    /// Without it, as for any member that serves.
    pub primary: Option<String>,
    /// Without it, the command fails.
    pub otherwise: Option<String>,
}

impl Keys {
    pub fn pod(&self, ordinal: u32) -> String {
        format!("{}-{ordinal}", self.stateful_set)
    }

    pub fn ordinal_of_pod(&self, pod: &str) -> Option<u32> {
        pod.strip_prefix(&self.stateful_set)?.strip_prefix('-')?.parse().ok()
    }
}

fn default_namespace() -> String {
    "default".into()
}

fn three() -> NonZeroU16 {
    NonZeroU16::MIN.saturating_add(2)
}

fn ten_seconds() -> Span {
    Span(Duration::from_secs(10))
}
