//! How a step names a pod, a node or one end of a partition.

use std::{collections::BTreeMap, convert::Infallible, fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::json;
use shakedown_ports::NodeName;

use crate::{
    parse::{Labels, ParseError, scalar::text_or_map, yaml::flow},
    state::SystemName,
    system::SystemSpec,
};

/// A pod, as a step names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PodRef {
    /// `ha-minio-2`, or `store/ha-minio-2` where two systems have a pod of that name.
    Named { system: Option<SystemName>, name: String },
    /// Whichever is primary when the step fires.
    PrimaryOf(SystemName),
    /// One of those that have these labels then, as the seed picks.
    Labelled(BTreeMap<String, String>),
    /// Of the operator's pods, the one that last wrote a Lease.
    Leader,
}

/// The copy of the operator that last wrote a Lease.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Leader {
    Leader,
}

pub fn zone_name(number: u32) -> String {
    format!("zone-{number}")
}

impl PodRef {
    pub fn is_in(&self, owner: &SystemName, spec: &dyn SystemSpec) -> bool {
        match self {
            Self::Named { system, name } => {
                system.as_ref().is_none_or(|own| own == owner) && spec.pods().contains(name)
            }
            Self::PrimaryOf(system) => system == owner && spec.has_primary(),
            Self::Labelled(_) | Self::Leader => false,
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(extend("minProperties" = 1, "maxProperties" = 1))]
pub(crate) struct PodKeys {
    /// The pod of the member that truly is primary when the step fires.
    primary_of: Option<SystemName>,
    /// One of the pods that have these labels, as the seed picks.
    labels: Option<Labels>,
    /// The operator's own pod that leads when the step fires.
    operator: Option<Leader>,
}

impl TryFrom<PodKeys> for PodRef {
    type Error = ParseError;

    fn try_from(map: PodKeys) -> Result<Self, Self::Error> {
        let given = [
            map.primary_of.map(Self::PrimaryOf),
            map.labels.map(|labels| Self::Labelled(labels.0)),
            map.operator.map(|_| Self::Leader),
        ];
        only(given).ok_or_else(|| ParseError::new("a pod takes exactly one of `primaryOf`, `labels` and `operator`"))
    }
}

fn only<T>(given: impl IntoIterator<Item = Option<T>>) -> Option<T> {
    let mut given = given.into_iter().flatten();
    given.next().filter(|_| given.next().is_none())
}

impl FromStr for PodRef {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Ok(match text.split_once('/') {
            Some((system, name)) => Self::Named { system: Some(system.parse()?), name: name.into() },
            None => Self::Named { system: None, name: text.into() },
        })
    }
}

impl fmt::Display for PodRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named { system: Some(system), name } => write!(f, "{system}/{name}"),
            Self::Named { system: None, name } => f.write_str(name),
            Self::PrimaryOf(system) => write!(f, "{{primaryOf: {system}}}"),
            Self::Labelled(labels) => write!(f, "{{labels: {}}}", flow(&json!(labels))),
            Self::Leader => f.write_str("{operator: leader}"),
        }
    }
}

impl<'de> Deserialize<'de> for PodRef {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        text_or_map::<_, _, PodKeys>(deserializer, "a pod: its name, {primaryOf: SYSTEM} or {labels: {KEY: VALUE}}")
    }
}

/// A node, as a step names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NodeRef {
    Named(NodeName),
    /// Wherever the pod is when the step fires.
    Hosting(PodRef),
    /// All the workers of a zone.
    Zone(String),
    /// All the workers that have these labels.
    Labelled(BTreeMap<String, String>),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(extend("minProperties" = 1, "maxProperties" = 1))]
pub(crate) struct Hosting {
    /// The node that this pod is on when the step fires.
    hosting: Option<PodRef>,
    /// The node of the member that truly is primary when the step fires.
    primary_of: Option<SystemName>,
    /// All the workers of this zone.
    zone: Option<String>,
    /// All the workers that have these labels.
    labels: Option<Labels>,
}

impl TryFrom<Hosting> for NodeRef {
    type Error = ParseError;

    fn try_from(map: Hosting) -> Result<Self, Self::Error> {
        let [hosting, primary] = [map.hosting, map.primary_of.map(PodRef::PrimaryOf)].map(|pod| pod.map(Self::Hosting));
        only([hosting, primary, map.zone.map(Self::Zone), map.labels.map(|labels| Self::Labelled(labels.0))])
            .ok_or_else(|| ParseError::new("a node takes exactly one of `hosting`, `primaryOf`, `zone` and `labels`"))
    }
}

impl FromStr for NodeRef {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(Self::Named(text.into()))
    }
}

impl<'de> Deserialize<'de> for NodeRef {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        text_or_map::<_, _, Hosting>(deserializer, "a node: node-N, {hosting: POD} or {primaryOf: SYSTEM}")
    }
}

/// One end of a partition, as a step names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EndRef {
    Node(NodeRef),
    Api,
    Operator,
}

impl TryFrom<Hosting> for EndRef {
    type Error = ParseError;

    fn try_from(map: Hosting) -> Result<Self, Self::Error> {
        map.try_into().map(Self::Node)
    }
}

impl FromStr for EndRef {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(match text {
            "api" => Self::Api,
            "operator" => Self::Operator,
            node => Self::Node(node.parse()?),
        })
    }
}

impl<'de> Deserialize<'de> for EndRef {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let forms = "an end: api, operator, node-N, {hosting: POD} or {primaryOf: SYSTEM}";
        text_or_map::<_, _, Hosting>(deserializer, forms)
    }
}
