//! The `pods` key: stand-ins for what containers do that no model plays.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Pod;
use schemars::JsonSchema;
use serde::Deserialize;
use shakedown_ports::default_container;

use crate::{
    kubernetes::has_labels,
    parse::{Labels, ParseError, Span, scalar},
};

/// What some pods do while they run.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "a map with selector, and what those pods do")]
pub struct PodStandIn {
    /// The labels that the pods have, in any namespace.
    #[serde(deserialize_with = "scalar::labels")]
    #[schemars(with = "Labels")]
    pub selector: BTreeMap<String, String>,
    /// The container that `logs`, `exec`, `exit` and `ready` are of. Without it, any, though no init container exits.
    pub container: Option<String>,
    /// It ends so in each of its runs, as a Job's container or one that crashes does.
    pub exit: Option<Exit>,
    /// With false, its readiness probe fails.
    pub ready: Option<bool>,
    /// What `pods/log` gives.
    pub logs: Option<String>,
    /// The commands that they answer.
    #[serde(default)]
    pub exec: Vec<ExecAnswer>,
    /// The requests that they answer.
    #[serde(default)]
    pub http: Vec<HttpAnswer>,
    /// How long after each start they set their labels, annotations and readiness gates.
    pub after: Option<Span>,
    /// They give themselves these labels.
    #[serde(default, deserialize_with = "scalar::labels")]
    #[schemars(with = "Labels")]
    pub labels: BTreeMap<String, String>,
    /// They give themselves these annotations.
    #[serde(default)]
    pub annotations: BTreeMap<String, String>,
    /// They set these conditions to True.
    #[serde(default)]
    pub readiness_gates: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with after, and perhaps code and message")]
pub struct Exit {
    /// How long it runs.
    pub after: Span,
    /// Its exit code.
    #[serde(default)]
    pub code: u8,
    /// Its termination message.
    pub message: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "a map with command, and perhaps stdout")]
pub struct ExecAnswer {
    /// The command's first words.
    pub command: Vec<String>,
    /// What it prints.
    #[serde(default)]
    pub stdout: String,
    /// What it prints on standard error.
    #[serde(default)]
    pub stderr: String,
    /// How it ends.
    #[serde(default)]
    pub exit_code: u8,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with port and path, and perhaps status and body")]
pub struct HttpAnswer {
    /// The pod's own port.
    pub port: u16,
    /// Without its query. Any method matches.
    pub path: String,
    /// The default is 200.
    pub status: Option<u16>,
    /// The response's text.
    #[serde(default)]
    pub body: String,
}

impl PodStandIn {
    pub fn is_for(&self, pod: &Pod) -> bool {
        has_labels(pod, &self.selector)
    }

    /// With no name, the pod's default container is meant.
    pub fn is_for_container(&self, pod: &Pod, name: Option<&str>) -> bool {
        let name = name.or(default_container(pod));
        let mut regular = pod.spec.iter().flat_map(|spec| &spec.containers);
        self.is_for(pod)
            && self
                .container
                .as_deref()
                .map_or_else(|| regular.any(|one| Some(&*one.name) == name), |own| Some(own) == name)
    }

    /// The first key by which it does more than answer. A real container gives its own answers, but cannot be made to act.
    pub fn acts_by(&self) -> Option<&'static str> {
        let keys = [
            ("exit", self.exit.is_some()),
            ("ready", self.ready.is_some()),
            ("labels", !self.labels.is_empty()),
            ("annotations", !self.annotations.is_empty()),
            ("readinessGates", !self.readiness_gates.is_empty()),
        ];
        keys.into_iter().find_map(|(key, is_set)| is_set.then_some(key))
    }

    pub fn writes(&self) -> bool {
        !(self.labels.is_empty() && self.annotations.is_empty() && self.readiness_gates.is_empty())
    }

    pub(super) fn validate(&self) -> Result<(), ParseError> {
        let in_item = |list, index: usize, key, why| Err(ParseError::at(key, why).within(index).within(list));
        if self.selector.is_empty() {
            Err(ParseError::at("selector", "it needs at least one label"))
        } else if let Some(index) = self.exec.iter().position(|answer| answer.command.is_empty()) {
            in_item("exec", index, "command", "it needs at least one word")
        } else if let Some(index) = self.http.iter().position(|answer| !answer.path.starts_with('/')) {
            in_item("http", index, "path", "it must begin with /")
        } else if let Some(index) =
            self.http.iter().position(|answer| answer.status.is_some_and(|code| !(200..600).contains(&code)))
        {
            in_item("http", index, "status", "it must be from 200 to 599")
        } else {
            self.exit
                .iter()
                .try_for_each(|exit| exit.after.require_length("after"))
                .map_err(|error| error.within("exit"))
        }
    }
}
