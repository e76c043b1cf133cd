//! The store's keys in a scenario.

use std::{num::NonZeroU16, time::Duration};

use schemars::JsonSchema;
use serde::Deserialize;

use crate::scenario::Span;

/// The pods of your StatefulSet, as the members of a replicated store.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Keys {
    /// Whose pods are the members.
    pub stateful_set: String,
    /// The StatefulSet's namespace.
    #[serde(default = "default_namespace")]
    pub namespace: String,
    /// How many of its pods drawn faults may name. The StatefulSet decides how many there are.
    #[serde(default = "three")]
    pub replicas: NonZeroU16,
    /// How many members a write needs. Without it, a majority.
    pub quorum: Option<NonZeroU16>,
    /// How long a member takes to start, and to catch up on writes that it missed.
    #[serde(default = "ten_seconds")]
    pub catch_up: Span,
    /// One member is primary, for `{primaryOf: …}`.
    #[serde(default)]
    pub primary: bool,
    /// A Kind/name. Whoever deletes this object means the data to go.
    pub resource: Option<String>,
    /// Members read this ConfigMap when they start.
    pub config_map: Option<String>,
    /// The operator is meant to get over a node that never returns.
    #[serde(default)]
    pub replaces_lost_nodes: bool,
    /// What commands print in a member.
    #[serde(default)]
    pub exec: Vec<Answers>,
    /// What members answer over HTTP. Their other ports are closed.
    #[serde(default)]
    pub http: Vec<Endpoint>,
}

/// What a path gives, by the state of the member that is asked.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Endpoint {
    /// The pod's own port.
    pub port: u16,
    /// Without its query.
    pub path: String,
    /// The body from a member that serves.
    pub serving: String,
    /// The body from the primary. Without it, as for any member that serves.
    pub primary: Option<String>,
    /// The body from any other member. Without it, the answer has the status 503.
    pub otherwise: Option<String>,
}

/// What a command prints, by the state of the member that it runs in.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Answers {
    /// The command's first words.
    pub command: Vec<String>,
    /// Text that its standard input must contain. The command then reads that to its end.
    pub stdin: Option<String>,
    /// What it prints in a member that serves.
    pub serving: String,
    /// What it prints in the primary. Without it, as for any member that serves.
    pub primary: Option<String>,
    /// What it prints in any other member. Without it, the command fails.
    pub otherwise: Option<String>,
}

impl Keys {
    pub fn pod(&self, ordinal: u32) -> String {
        format!("{}-{ordinal}", self.stateful_set)
    }

    pub fn ordinal_of_pod(&self, pod: &str) -> Option<u32> {
        pod.strip_prefix(&self.stateful_set)?.strip_prefix('-')?.parse().ok()
    }

    /// Those that fit the command's words, if the pod is a member.
    pub fn answers_to(&self, pod: &str, command: &[String]) -> impl Iterator<Item = &Answers> {
        let is_member = self.ordinal_of_pod(pod).is_some();
        self.exec.iter().filter(move |answers| is_member && command.starts_with(&answers.command))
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
