//! How a step names a pod, a node or one end of a partition.

use std::{collections::BTreeMap, convert::Infallible, fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use shakedown_ports::NodeName;

use super::{
    Mistake,
    scalar::{Labels, text_or_map},
};
use crate::systems::{Blueprint, SystemName};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PodRef {
    /// `ha-minio-2`, or `store/ha-minio-2` where two systems have a pod of that name.
    Named { system: Option<SystemName>, name: String },
    /// Whichever is primary when the step fires.
    PrimaryOf(SystemName),
    /// One of those that have these labels then, as the seed picks.
    Labelled(BTreeMap<String, String>),
}

impl PodRef {
    pub fn is_in(&self, owner: &SystemName, blueprint: &dyn Blueprint) -> bool {
        match self {
            Self::Named { system, name } => {
                system.as_ref().is_none_or(|it| it == owner) && blueprint.pods().contains(name)
            }
            Self::PrimaryOf(system) => system == owner && blueprint.has_primary(),
            Self::Labelled(_) => false,
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(extend("minProperties" = 1, "maxProperties" = 1))]
pub(super) struct PodKeys {
    /// The pod of the member that truly is primary when the step fires.
    primary_of: Option<SystemName>,
    /// One of the pods that have these labels, as the seed picks.
    labels: Option<Labels>,
}

impl TryFrom<PodKeys> for PodRef {
    type Error = Mistake;

    fn try_from(map: PodKeys) -> Result<Self, Self::Error> {
        match (map.primary_of.map(Self::PrimaryOf), map.labels.map(|labels| Self::Labelled(labels.0))) {
            (Some(pod), None) | (None, Some(pod)) => Ok(pod),
            _ => Err(Mistake::new("a pod takes exactly one of `primaryOf` and `labels`")),
        }
    }
}

impl FromStr for PodRef {
    type Err = Mistake;

    fn from_str(text: &str) -> Result<Self, Mistake> {
        Ok(match text.split_once('/') {
            Some((system, name)) => {
                Self::Named { system: Some(system.parse().map_err(Mistake::new)?), name: name.into() }
            }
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
            Self::Labelled(labels) => write!(f, "{{labels: {}}}", super::flow(&serde_json::json!(labels))),
        }
    }
}

impl<'de> Deserialize<'de> for PodRef {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        text_or_map::<_, _, PodKeys>(deserializer, "a pod: its name, {primaryOf: SYSTEM} or {labels: {KEY: VALUE}}")
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NodeRef {
    Named(NodeName),
    /// Wherever the pod is when the step fires.
    Hosting(PodRef),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(extend("minProperties" = 1, "maxProperties" = 1))]
pub(super) struct Hosting {
    /// The node that this pod is on when the step fires.
    hosting: Option<PodRef>,
    /// The node of the member that truly is primary when the step fires.
    primary_of: Option<SystemName>,
}

impl TryFrom<Hosting> for NodeRef {
    type Error = Mistake;

    fn try_from(map: Hosting) -> Result<Self, Self::Error> {
        match (map.hosting, map.primary_of.map(PodRef::PrimaryOf)) {
            (Some(pod), None) | (None, Some(pod)) => Ok(Self::Hosting(pod)),
            _ => Err(Mistake::new("a node takes exactly one of `hosting` and `primaryOf`")),
        }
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

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EndRef {
    Node(NodeRef),
    Api,
    Operator,
}

impl TryFrom<Hosting> for EndRef {
    type Error = Mistake;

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
        text_or_map::<_, _, Hosting>(
            deserializer,
            "an end: api, operator, node-N, {hosting: POD} or {primaryOf: SYSTEM}",
        )
    }
}
