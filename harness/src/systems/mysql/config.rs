//! MySQL's keys in a scenario.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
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
    scenario::{self, Invalid, Mistake, ObjectKind, read_keys},
    systems::{Blueprint, Objects, Shapes, System, SystemName, SystemType},
};

const KINDS: &[ObjectKind] = &[
    ObjectKind::custom("PerconaServerMySQL", "ps.percona.com", "v1alpha1", "perconaservermysqls"),
    ObjectKind::custom("PerconaServerMySQLBackup", "ps.percona.com", "v1alpha1", "perconaservermysqlbackups"),
];

pub const TYPE: SystemType = SystemType {
    name: "mysql",
    read,
    shapes: Shapes { keys: Config::json_schema, change: Some(Edit::json_schema) },
    reasons: ground::REASONS,
    kinds: KINDS,
    actions: actions::ALL,
    image: real::IMAGE,
    programs: real::PROGRAMS,
};

/// A MySQL cluster whose servers are updated one by one.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// How many servers, each on a node of its own: 3, 5, 7 or 9 in a group.
    #[schemars(range(min = 1, max = 9))]
    pub replicas: u16,
    /// How they replicate. The default is group.
    pub replication: Replication,
    /// Runs the role labeller. It needs a group.
    pub role_labels: bool,
    /// Every member takes writes. It needs roleLabels.
    pub multi_master: bool,
    pub revision: Revision,
    /// Who restarts outdated pods: the routine, Kubernetes, or nobody.
    pub update_strategy: Option<UpdateStrategy>,
    /// What clients connect through. The default is router in a group.
    pub proxy: Option<Proxy>,
    /// Allows any number of replicas from 1 to 9.
    pub allow_unsafe: bool,
    /// False keeps the guard semi-sync from applying.
    pub allow_semi_sync: bool,
}

/// The keys of a `change`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Edit {
    pub revision: Option<Revision>,
    /// Stops every server, or starts them again.
    pub pause: Option<bool>,
}

impl Edit {
    pub fn read(keys: &Map<String, Value>) -> std::result::Result<Self, Invalid> {
        let is_refused = |key: &str| !["revision", "pause"].contains(&key) || keys[key].is_null();
        if let Some(key) = keys.keys().find(|key| is_refused(key)) {
            let mistake = Mistake::new("of MySQL's keys, only revision and pause can be changed, each to a value");
            return Err(mistake.on_keys([&**key]).suggest(key, ["revision", "pause"]).into());
        }
        Ok(read_keys(keys)?)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Replication {
    Group,
    Async,
}

/// A name for one version of the servers' configuration. `broken` is one that never starts.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Revision(String);

/// It goes into a comment in `my.cnf`, and `mysqld` reads the rest of a very long line as a new one.
const LONGEST_REVISION: usize = 253;

impl TryFrom<String> for Revision {
    type Error = String;

    fn try_from(name: String) -> std::result::Result<Self, String> {
        match (1..=LONGEST_REVISION).contains(&name.chars().count()) && !name.contains(char::is_control) {
            true => Ok(Self(name)),
            false => Err(format!("it must be a name or a number, on one line of up to {LONGEST_REVISION} characters")),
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

fn read(keys: &Value) -> std::result::Result<Arc<dyn Blueprint>, Mistake> {
    let config = scenario::read::<Config>(keys)?;
    let (key, problem) = match config.replication {
        _ if !(1..=9).contains(&config.replicas) => ("replicas", "there must be from 1 to 9"),
        Replication::Group if !config.allow_unsafe && ![3, 5, 7, 9].contains(&config.replicas) => {
            ("replicas", "a group has 3, 5, 7 or 9, unless allowUnsafe is true")
        }
        Replication::Async if !config.allow_unsafe && config.replicas == 1 => {
            ("replicas", "there must be at least 2, unless allowUnsafe is true")
        }
        Replication::Async if config.proxy() == Proxy::Router => ("proxy", "router needs group replication"),
        _ if config.multi_master && !config.role_labels => ("multiMaster", "it needs roleLabels"),
        _ if config.multi_master && config.strategy() == UpdateStrategy::SmartUpdate => {
            ("updateStrategy", "SmartUpdate needs a single primary")
        }
        Replication::Async if config.role_labels => ("roleLabels", "it needs group replication"),
        _ if config.revision.configuration() == Revision::BROKEN_CONFIGURATION => {
            ("revision", "a system that starts broken never serves; break it with a change step")
        }
        _ => return Ok(Arc::new(config)),
    };
    Err(Mistake::at(key, problem))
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

    fn validate_change(&self, keys: &Map<String, Value>, _: u32) -> std::result::Result<(), Invalid> {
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
