//! MySQL's keys in a scenario.

use std::sync::Arc;

use serde::{Deserialize, de::Error as _};
use serde_json::{Map, Value};
use shakedown_operator::mysql::resources::UpdateStrategy;
use shakedown_ports::Timings;

use super::{
    CLUSTER, Installation, actions, ground, member_name, real,
    servers::{Servers, Simulated},
};
use crate::{
    backend::{Backend, ImageRole, World},
    chaos::Loss,
    error::Result,
    scenario::{Invalid, ObjectKind},
    systems::{Blueprint, Objects, System, SystemName, SystemType, read_keys},
};

const KINDS: &[ObjectKind] = &[
    ObjectKind::custom("PerconaServerMySQL", "ps.percona.com", "v1alpha1", "perconaservermysqls"),
    ObjectKind::custom("PerconaServerMySQLBackup", "ps.percona.com", "v1alpha1", "perconaservermysqlbackups"),
];

pub const TYPE: SystemType = SystemType {
    name: "mysql",
    read,
    reasons: ground::REASONS,
    kinds: KINDS,
    actions: actions::ALL,
    image: real::IMAGE,
    programs: real::PROGRAMS,
};

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    pub replicas: u16,
    pub replication: Replication,
    pub role_labels: bool,
    pub multi_master: bool,
    pub revision: Revision,
    pub update_strategy: Option<UpdateStrategy>,
    pub proxy: Option<Proxy>,
    pub allow_unsafe: bool,
    pub allow_semi_sync: bool,
}

/// The keys of a `change`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Edit {
    pub revision: Option<Revision>,
    pub pause: Option<bool>,
}

impl Edit {
    pub fn read(keys: &Map<String, Value>) -> std::result::Result<Self, Invalid> {
        if keys.iter().any(|(key, value)| !["revision", "pause"].contains(&key.as_str()) || value.is_null()) {
            return Err(Invalid::Action(
                "of MySQL's keys, only revision and pause can be changed, each to a value".into(),
            ));
        }
        read_keys(keys.clone().into()).map_err(|error| Invalid::Action(error.to_string()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Proxy {
    Router,
    Haproxy,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            replicas: 3,
            replication: Replication::Group,
            role_labels: false,
            multi_master: false,
            revision: Revision("first".into()),
            update_strategy: None,
            proxy: None,
            allow_unsafe: false,
            allow_semi_sync: true,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Replication {
    Group,
    Async,
}

/// A name for one version of the servers' configuration.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Value")]
pub struct Revision(String);

impl TryFrom<Value> for Revision {
    type Error = &'static str;

    fn try_from(value: Value) -> std::result::Result<Self, Self::Error> {
        match value {
            Value::String(name) if !name.is_empty() && !name.contains(char::is_control) => Ok(Self(name)),
            Value::Number(number) => Ok(Self(number.to_string())),
            _ => Err("it must be a name or a number, on one line"),
        }
    }
}

impl Revision {
    /// What `broken` stands for: `mysqld` exits on a setting that it does not know.
    pub const BROKEN_CONFIGURATION: &str = "no_such_setting=1";

    pub fn configuration(&self) -> String {
        if self.0 == "broken" { Self::BROKEN_CONFIGURATION.into() } else { format!("# revision {}", self.0) }
    }
}

impl Config {
    pub fn proxy(&self) -> Proxy {
        self.proxy.unwrap_or(if self.replication == Replication::Group { Proxy::Router } else { Proxy::Haproxy })
    }

    /// The Service that clients use, and the StatefulSet behind it.
    pub fn proxy_name(&self) -> String {
        format!("{CLUSTER}-{}", if self.proxy() == Proxy::Router { "router" } else { "haproxy" })
    }

    pub fn strategy(&self) -> UpdateStrategy {
        let usual = if self.multi_master { UpdateStrategy::RollingUpdate } else { UpdateStrategy::SmartUpdate };
        self.update_strategy.unwrap_or(usual)
    }
}

fn read(keys: Value) -> serde_json::Result<Arc<dyn Blueprint>> {
    let config = read_keys::<Config>(keys)?;
    let problem = match config.replication {
        _ if !(1..=9).contains(&config.replicas) => "replicas: there must be from 1 to 9",
        Replication::Group if !config.allow_unsafe && ![3, 5, 7, 9].contains(&config.replicas) => {
            "replicas: a group has 3, 5, 7 or 9, unless allowUnsafe is true"
        }
        Replication::Async if !config.allow_unsafe && config.replicas == 1 => {
            "replicas: there must be at least 2, unless allowUnsafe is true"
        }
        Replication::Async if config.proxy() == Proxy::Router => "proxy: router needs group replication",
        _ if config.multi_master && !config.role_labels => "multiMaster: it needs roleLabels",
        _ if config.multi_master && config.strategy() == UpdateStrategy::SmartUpdate => {
            "updateStrategy: SmartUpdate needs a single primary"
        }
        Replication::Async if config.role_labels => "roleLabels: it needs group replication",
        _ if config.revision.configuration() == Revision::BROKEN_CONFIGURATION => {
            "revision: a system that starts broken never serves; break it with a change step"
        }
        _ => return Ok(Arc::new(config)),
    };
    Err(serde_json::Error::custom(problem))
}

impl Blueprint for Config {
    fn pods(&self) -> Vec<String> {
        (0..self.replicas.into()).map(member_name).collect()
    }

    fn nodes_needed(&self) -> u32 {
        self.replicas.into()
    }

    /// A member stays with its volume, so one whose node takes no pods is down after its next restart.
    fn survives(&self, loss: Loss, nodes: u32) -> bool {
        match loss {
            Loss::Room => false,
            Loss::Disks => self.replicas >= 3,
            Loss::Node => self.replicas >= 3 && nodes > self.replicas.into(),
        }
    }

    fn has_primary(&self) -> bool {
        true
    }

    fn validate_change(&self, keys: &Map<String, Value>) -> std::result::Result<(), Invalid> {
        Edit::read(keys).map(drop)
    }

    fn image(&self) -> Option<ImageRole> {
        Some(TYPE.image)
    }

    fn build(&self, name: SystemName, _: Timings, backend: Arc<dyn Backend>) -> Result<Arc<dyn System>> {
        let objects = Objects::new(&name, &backend);
        let servers: Arc<dyn Servers> = match backend.clone().world() {
            World::Sim(simulator) => Arc::new(Simulated { simulator, system: name.clone() }),
            World::Kind(kind) => Arc::new(real::Real::new(kind, objects.clone())),
        };
        Ok(Arc::new(Installation {
            name,
            config: self.clone(),
            backend,
            objects,
            servers,
            observer: Arc::default(),
            reader: Arc::default(),
        }))
    }
}
