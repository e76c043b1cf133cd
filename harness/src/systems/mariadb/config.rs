//! MariaDB's keys in a scenario.

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use shakedown_operator::mariadb::Size;
use shakedown_ports::Timings;

use super::{BACKUP_KIND, Installation, KIND, fail_expansion, ground, member_name, real, servers::Servers};
use crate::{
    backend::{Backend, ImageRole, World},
    chaos::Loss,
    error::Result,
    scenario::{self, Invalid, Mistake, parsed, read_keys},
    systems::{Blueprint, Objects, Shapes, System, SystemName, SystemType},
};

pub const TYPE: SystemType = SystemType {
    name: "mariadb",
    read,
    shapes: Shapes { keys: Keys::json_schema, change: Some(Keys::json_schema) },
    reasons: ground::REASONS,
    kinds: &[KIND, BACKUP_KIND],
    actions: &[fail_expansion::ACTION],
    image: real::IMAGE,
    programs: real::PROGRAMS,
};

const MOST_REPLICAS: u8 = 9;
const USUAL_SIZE: &str = "1Gi";

#[derive(Clone, Copy, Debug)]
pub struct Config {
    pub replicas: u8,
    /// The most that any step scales it to.
    most_replicas: u8,
    /// `None` for ephemeral storage.
    pub size: Option<Size>,
    pub keys: Keys,
}

/// A Galera cluster whose volumes are resized.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Keys {
    /// How many members, each on a node of its own. The default is 3.
    #[schemars(range(min = 1, max = MOST_REPLICAS))]
    pub replicas: Option<u8>,
    /// Of each claim, such as 512Mi. The default is 1Gi.
    #[serde(deserialize_with = "size")]
    #[schemars(with = "String")]
    pub size: Option<Size>,
    /// No claims: a member's data lasts as long as its pod. It cannot be changed.
    pub ephemeral: Option<bool>,
    /// The storage class allows expansion. The default is true.
    pub expandable: Option<bool>,
    /// A resize grows the claims, and not just their template. The default is true.
    pub resize_in_use_volumes: Option<bool>,
    /// A resize is done only once the claims have grown. The default is true.
    pub wait_for_volume_resize: Option<bool>,
}

fn size<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Option<Size>, D::Error> {
    parsed(deserializer).map(Some)
}

fn read(keys: &Value) -> std::result::Result<Arc<dyn Blueprint>, Mistake> {
    let keys = scenario::read::<Keys>(keys)?;
    let replicas = keys.replicas.unwrap_or(3);
    if !(1..=MOST_REPLICAS).contains(&replicas) {
        return Err(Mistake::at("replicas", format_args!("it must be from 1 to {MOST_REPLICAS}")));
    }
    let size = match (keys.ephemeral, keys.size) {
        (Some(true), Some(_)) => return Err(Mistake::at("size", "ephemeral storage has none")),
        (Some(true), None) => None,
        (_, None) => Some(USUAL_SIZE.parse().map_err(Mistake::new)?),
        (_, size) => size,
    };
    Ok(Arc::new(Config { replicas, most_replicas: replicas, size, keys }))
}

#[async_trait]
impl Blueprint for Config {
    fn pods(&self) -> Vec<String> {
        (0..self.most_replicas.into()).map(member_name).collect()
    }

    fn nodes_needed(&self) -> u32 {
        self.replicas.into()
    }

    fn survives(&self, loss: Loss, nodes: u32) -> bool {
        self.replicas >= 3 && (loss == Loss::Disks || nodes > self.most_replicas.into())
    }

    fn validate_change(&self, keys: &Map<String, Value>, nodes: u32) -> std::result::Result<(), Invalid> {
        let keys = read_keys::<Keys>(keys)?;
        let (key, problem) = match (self.size, keys.size) {
            _ if keys.ephemeral.is_some() => ("ephemeral", "it cannot be changed".into()),
            _ if keys.replicas.is_some_and(|replicas| !(1..=MOST_REPLICAS).contains(&replicas)) => {
                ("replicas", format!("it must be from 1 to {MOST_REPLICAS}"))
            }
            _ if keys.replicas.is_some_and(|replicas| u32::from(replicas) > nodes) => (
                "replicas",
                format!("each member needs a node, and there are {nodes}: raise `nodes`, or use `addNode`"),
            ),
            (None, Some(_)) => ("size", "ephemeral storage has none".into()),
            (Some(first), Some(size)) if size < first => ("size", format!("it cannot go below {first}")),
            _ => return Ok(()),
        };
        Err(Invalid::key(key, problem))
    }

    fn foresee(&self, keys: &Map<String, Value>) -> Option<Arc<dyn Blueprint>> {
        let replicas = read_keys::<Keys>(keys).ok()?.replicas?.min(MOST_REPLICAS);
        Some(Arc::new(Self { most_replicas: self.most_replicas.max(replicas), ..*self }))
    }

    fn image(&self) -> Option<ImageRole> {
        Some(TYPE.image)
    }

    fn build(&self, name: SystemName, _: Timings, backend: Arc<dyn Backend>) -> Result<Arc<dyn System>> {
        let objects = Objects::new(&name, &backend);
        let servers: Arc<dyn Servers> = match backend.clone().world() {
            World::Sim(simulator) => simulator,
            World::Kind(kind) => Arc::new(real::Real::new(kind, objects.clone())),
        };
        Ok(Arc::new(Installation {
            name,
            config: *self,
            objects,
            servers,
            backend,
            reader: Arc::default(),
            false_report: Arc::default(),
        }))
    }
}
