//! The store's keys in a scenario.

use std::{collections::BTreeMap, num::NonZeroU16, time::Duration};

use schemars::JsonSchema;
use serde::Deserialize;
use shakedown_core::{
    history::Replication,
    parse::{Labels, ParseError, Span},
};
use shakedown_engine::model::RealClient;

use crate::real::Client;

/// Your pods, as the members of a replicated store.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(extend("anyOf" = [{"required": ["statefulSet"]}, {"required": ["pods"]}]))]
pub struct Keys {
    /// Whose pods are the members.
    pub stateful_set: Option<String>,
    /// The members by label, in place of `statefulSet`.
    pub pods: Option<Selector>,
    /// Where they are.
    #[serde(default = "default_namespace")]
    pub namespace: String,
    /// The Service that clients go through. Without it, one that selects the members, if there is one.
    pub service: Option<String>,
    /// Clients write to the real servers in the members, in this way.
    pub client: Option<Client>,
    /// How many members drawn faults count on. The cluster decides how many there are.
    #[serde(default = "three")]
    pub replicas: NonZeroU16,
    /// How many members a write needs. Without it a majority, or one if `client` is for a primary and its replicas.
    pub quorum: Option<NonZeroU16>,
    /// How long a member takes to start, and to catch up on writes that it missed. Without it 10s, or with `client` 0s.
    catch_up: Option<Span>,
    /// One member is primary, and the members elect it.
    #[serde(default)]
    pub primary: bool,
    /// The labels that the operator gives to the pod of the primary that the members elect.
    pub primary_labels: Option<Labels>,
    /// The operator picks the primary, in this way.
    pub primary_by: Option<Promotion>,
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

/// Some pods.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with labels")]
pub struct Selector {
    /// Those that have all of these.
    pub labels: Labels,
}

/// How an operator makes a member primary. With neither `labels` nor `service`, only a command does.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "a map with labels, service, first or fencesAfter")]
pub struct Promotion {
    /// A member is primary while its pod has these.
    pub labels: Option<Labels>,
    /// A member is primary while this Service selects its pod.
    pub service: Option<String>,
    /// The pod that is primary before any command has been run.
    pub first: Option<String>,
    /// A primary steps down once it has been cut from the API server for so long.
    pub fences_after: Option<Span>,
}

/// What a command or a request does to the member.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    /// It becomes primary, whatever the others are.
    Promote,
    /// It is no primary until it is promoted.
    Demote,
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
    /// What the request does, if it is answered.
    pub does: Option<Effect>,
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
    /// What the command does, unless it fails.
    pub does: Option<Effect>,
}

impl Keys {
    /// A command that promotes implies `primaryBy`, which implies `primary`.
    pub fn completed(mut self) -> Result<Self, ParseError> {
        if self.stateful_set.is_some() == self.pods.is_some() {
            let error = ParseError::new("a store needs exactly one of `statefulSet` and `pods`");
            return Err(error.on_keys(["statefulSet", "pods"]));
        }
        if self.labels().is_some_and(BTreeMap::is_empty) {
            return Err(ParseError::at("labels", "it needs at least one").within("pods"));
        }
        if self.client.is_some() && !(self.exec.is_empty() && self.http.is_empty()) {
            return Err(ParseError::at("client", "with it, the real servers answer").help("take out `exec` and `http`"));
        }
        if let Some(client) = &self.client {
            client.validate().map_err(|error| error.within("client"))?;
            self.service.get_or_insert_with(|| client.service.clone());
            // One primary is enough for such servers.
            self.quorum =
                self.quorum.or((client.replication() == Replication::Asynchronous).then_some(NonZeroU16::MIN));
        }
        if self.has_effects() {
            self.primary_by.get_or_insert_default();
        }
        if let Some(promotion) = &self.primary_by {
            let ways = [promotion.labels.is_some(), promotion.service.is_some(), promotion.first.is_some()];
            match ways.into_iter().filter(|is_given| *is_given).count() {
                0 if !self.has_effects() => {
                    let error = ParseError::at("primaryBy", "nothing would make a member primary");
                    return Err(error.help("give `labels`, `service`, or an entry of `exec` with `does: promote`"));
                }
                2.. => return Err(ParseError::at("primaryBy", "it takes only one of `labels`, `service` and `first`")),
                _ if self.primary_labels.is_some() && promotion.labels.is_some() => {
                    return Err(ParseError::at(
                        "primaryLabels",
                        "with `primaryBy.labels`, the labels make the primary",
                    ));
                }
                _ => {}
            }
        }
        if self.client.is_some() && self.primary_by.is_none() && (self.primary || self.primary_labels.is_some()) {
            let error = ParseError::at("client", "which primary real servers elect is not known");
            return Err(error.help("take out `primary` and `primaryLabels`"));
        }
        self.primary |= self.primary_by.is_some() || self.primary_labels.is_some();
        Ok(self)
    }

    /// How long a real server takes is not known, and a guess could fail an operator that asks it.
    pub fn catch_up(&self) -> Duration {
        self.catch_up.map_or(Duration::from_secs(if self.client.is_some() { 0 } else { 10 }), |span| span.0)
    }

    pub fn has_effects(&self) -> bool {
        self.exec.iter().any(|answers| answers.does.is_some())
            || self.http.iter().any(|endpoint| endpoint.does.is_some())
    }

    pub fn labels(&self) -> Option<&BTreeMap<String, String>> {
        self.pods.as_ref().map(|pods| &pods.labels.0)
    }

    /// Those that fit the command's words.
    pub fn answers_to(&self, command: &[String]) -> impl Iterator<Item = &Answers> {
        self.exec.iter().filter(move |answers| command.starts_with(&answers.command))
    }
}

fn default_namespace() -> String {
    "default".into()
}

fn three() -> NonZeroU16 {
    NonZeroU16::MIN.saturating_add(2)
}
