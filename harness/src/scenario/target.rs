//! How a step names a pod, a node or one end of a partition.

use std::{convert::Infallible, fmt, str::FromStr};

use serde::{Deserialize, Deserializer};
use shakedown_ports::NodeName;

use super::scalar::text_or_map;
use crate::systems::{BadSystemName, SystemName};

/// `ha-minio-2`, or `store/ha-minio-2` where two systems have a pod of that name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PodRef {
    pub system: Option<SystemName>,
    pub name: String,
}

impl PodRef {
    pub fn may_be_in(&self, system: &SystemName) -> bool {
        self.system.as_ref().is_none_or(|own| own == system)
    }
}

impl FromStr for PodRef {
    type Err = BadSystemName;

    fn from_str(text: &str) -> Result<Self, BadSystemName> {
        Ok(match text.split_once('/') {
            Some((system, name)) => Self { system: Some(system.parse()?), name: name.into() },
            None => Self { system: None, name: text.into() },
        })
    }
}

impl fmt::Display for PodRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.system.iter().try_for_each(|system| write!(f, "{system}/"))?;
        f.write_str(&self.name)
    }
}

impl<'de> Deserialize<'de> for PodRef {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        super::parsed(deserializer)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NodeRef {
    Named(NodeName),
    /// Wherever the pod is when the step fires.
    Hosting(PodRef),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Hosting {
    hosting: PodRef,
}

impl From<Hosting> for NodeRef {
    fn from(map: Hosting) -> Self {
        Self::Hosting(map.hosting)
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
        text_or_map::<_, _, Hosting>(deserializer, "a node: node-N or {hosting: POD}")
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EndRef {
    Node(NodeRef),
    Api,
    Operator,
}

impl From<Hosting> for EndRef {
    fn from(map: Hosting) -> Self {
        Self::Node(map.into())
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
        text_or_map::<_, _, Hosting>(deserializer, "an end: api, operator, node-N or {hosting: POD}")
    }
}
