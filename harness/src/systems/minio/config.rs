//! MinIO's keys in a scenario.

use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, de::Error as _};
use shakedown_ports::{Timings, minio::Release};

use super::{Door, Installation, OLD, SERVERS, Servers, ground, member_name, real};
use crate::{
    backend::{Backend, ImageRole, Site, World},
    chaos::Loss,
    error::Result,
    systems::{Blueprint, Objects, System, SystemName, SystemType, read_keys},
};

pub const TYPE: SystemType = SystemType {
    name: "minio",
    read,
    reasons: ground::REASONS,
    kinds: &[],
    actions: &[],
    image: real::IMAGE,
    programs: &[],
};

const MOST_OBJECTS: u32 = 100_000;

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub start: Start,
    #[serde(deserialize_with = "crate::scenario::parsed")]
    pub release: Release,
    pub objects: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Start {
    /// Before the migration.
    #[default]
    Single,
    /// After it.
    Distributed,
}

fn read(keys: serde_json::Value) -> serde_json::Result<Arc<dyn Blueprint>> {
    match read_keys::<Config>(keys)? {
        config if config.objects <= MOST_OBJECTS => Ok(Arc::new(config)),
        _ => Err(serde_json::Error::custom(format!("objects: the limit is {MOST_OBJECTS}"))),
    }
}

#[async_trait]
impl Blueprint for Config {
    fn pods(&self) -> Vec<String> {
        (self.start == Start::Single).then(|| OLD.into()).into_iter().chain((0..SERVERS).map(member_name)).collect()
    }

    fn stored_beforehand(&self) -> u32 {
        self.objects
    }

    /// A node may hold two of the six drives. The single server has only its own.
    fn survives(&self, loss: Loss, nodes: u32) -> bool {
        match loss {
            Loss::Room => nodes >= 3,
            Loss::Disks | Loss::Node => self.start == Start::Distributed && nodes > 3,
        }
    }

    fn image(&self) -> Option<ImageRole> {
        Some(TYPE.image)
    }

    async fn vet_image(&self, site: &Site) -> Result<()> {
        real::vet_release(site, self.release).await
    }

    fn build(&self, name: SystemName, timings: Timings, backend: Arc<dyn Backend>) -> Result<Arc<dyn System>> {
        let servers: Box<dyn Servers> = match backend.clone().world() {
            World::Sim(simulator) => Box::new(simulator),
            World::Kind(kind) => Box::new(kind),
        };
        Ok(Arc::new(Installation {
            objects: Objects::new(&name, &backend),
            door: Door::new(&name, &*servers),
            name,
            config: *self,
            timings,
            backend,
            servers,
        }))
    }
}
