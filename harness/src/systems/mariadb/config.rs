//! MariaDB's keys in a scenario.

use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Deserializer, de::Error as _};
use serde_json::{Map, Value};
use shakedown_operator::mariadb::Size;
use shakedown_ports::Timings;

use super::{BACKUP_KIND, Installation, KIND, fail_expansion, ground, member_name, real, servers::Servers};
use crate::{
    backend::{Backend, ImageRole, World},
    chaos::Loss,
    error::Result,
    scenario::{Invalid, parsed},
    systems::{Blueprint, Objects, System, SystemName, SystemType, read_keys},
};

pub const TYPE: SystemType = SystemType {
    name: "mariadb",
    read,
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
    /// `None` for ephemeral storage.
    pub size: Option<Size>,
    pub keys: Keys,
}

/// The keys as given, at the start or in a `change`.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Keys {
    pub replicas: Option<u8>,
    #[serde(deserialize_with = "size")]
    pub size: Option<Size>,
    pub ephemeral: Option<bool>,
    pub expandable: Option<bool>,
    pub resize_in_use_volumes: Option<bool>,
    pub wait_for_volume_resize: Option<bool>,
}

fn size<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Option<Size>, D::Error> {
    parsed(deserializer).map(Some)
}

fn read(keys: Value) -> serde_json::Result<Arc<dyn Blueprint>> {
    let keys = read_keys::<Keys>(keys)?;
    let replicas = keys.replicas.unwrap_or(3);
    if !(1..=MOST_REPLICAS).contains(&replicas) {
        return Err(serde_json::Error::custom(format!("replicas: it must be from 1 to {MOST_REPLICAS}")));
    }
    let size = match (keys.ephemeral, keys.size) {
        (Some(true), Some(_)) => return Err(serde_json::Error::custom("size: ephemeral storage has none")),
        (Some(true), None) => None,
        (_, None) => Some(USUAL_SIZE.parse().map_err(serde_json::Error::custom)?),
        (_, size) => size,
    };
    Ok(Arc::new(Config { replicas, size, keys }))
}

#[async_trait]
impl Blueprint for Config {
    fn pods(&self) -> Vec<String> {
        (0..self.replicas.into()).map(member_name).collect()
    }

    fn nodes_needed(&self) -> u32 {
        self.replicas.into()
    }

    fn survives(&self, loss: Loss, nodes: u32) -> bool {
        self.replicas >= 3 && (loss == Loss::Disks || nodes > self.replicas.into())
    }

    fn validate_change(&self, keys: &Map<String, Value>) -> std::result::Result<(), Invalid> {
        let keys = read_keys::<Keys>(keys.clone().into()).map_err(|error| Invalid::Action(error.to_string()))?;
        let problem = match (self.size, keys.size) {
            _ if keys.ephemeral.is_some() => "ephemeral: it cannot be changed".into(),
            _ if keys.replicas.is_some_and(|replicas| !(1..=self.replicas).contains(&replicas)) => {
                format!("replicas: it must be from 1 to the {} that the system starts with", self.replicas)
            }
            (None, Some(_)) => "size: ephemeral storage has none".into(),
            (Some(first), Some(size)) if size < first => format!("size: it cannot go below {first}"),
            _ => return Ok(()),
        };
        Err(Invalid::Action(problem))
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
