//! MinIO's keys in a scenario.

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use shakedown_ports::{Timings, minio::Release};

use super::{Door, Installation, OLD, SERVERS, Servers, ground, member_name, real};
use crate::{
    backend::{Backend, ImageRole, Site, World},
    chaos::Loss,
    error::Result,
    scenario::{self, Mistake},
    systems::{Blueprint, Objects, Shapes, System, SystemName, SystemType},
};

pub const TYPE: SystemType = SystemType {
    name: "minio",
    read,
    shapes: Shapes { keys: Config::json_schema, change: None },
    reasons: ground::REASONS,
    kinds: &[],
    actions: &[],
    image: real::IMAGE,
    programs: &[],
};

const MOST_OBJECTS: u32 = 100_000;

/// An object store that migrates from one server to six.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Where the migration stands. The default is single.
    pub start: Start,
    /// The release's date, such as 2025-01-20, which is the default.
    #[serde(deserialize_with = "scenario::parsed")]
    #[schemars(with = "String")]
    pub release: Release,
    /// How many are stored before the run.
    #[schemars(range(max = MOST_OBJECTS))]
    pub objects: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Start {
    /// Before the migration.
    #[default]
    Single,
    /// After it.
    Distributed,
}

fn read(keys: &Value) -> std::result::Result<Arc<dyn Blueprint>, Mistake> {
    match scenario::read::<Config>(keys)? {
        config if config.objects <= MOST_OBJECTS => Ok(Arc::new(config)),
        _ => Err(Mistake::at("objects", format_args!("the limit is {MOST_OBJECTS}"))),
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
