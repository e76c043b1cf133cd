//! MinIO's keys in a scenario.

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use shakedown_core::{
    backend::{Backend, ImageRole, ImageRunner},
    error::Result,
    parse::ParseError,
    registry::{Shapes, SystemType},
    state::SystemName,
    system::{Loss, System, SystemSpec},
};
use shakedown_engine::sim::{Objects, Sim, simulator};
use shakedown_kind::Kind;
use shakedown_minio_controller::port::Release;
use shakedown_ports::Timings;

use crate::{MinioSystem, OLD, SERVERS, Servers, manifests, member_name, real, simulated::Simulated, true_state};

pub const TYPE: SystemType = SystemType {
    name: "minio",
    read,
    shapes: Shapes { keys: Config::json_schema, change: None },
    reasons: Some(true_state::REASONS),
    controllers: &[shakedown_minio_controller::info],
    kinds: &[],
    actions: &[],
    image: Some(real::IMAGE),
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
    #[serde(deserialize_with = "shakedown_core::parse::parsed")]
    #[schemars(with = "String")]
    pub release: Release,
    /// How many are stored before the run.
    #[schemars(range(max = MOST_OBJECTS))]
    pub objects: u32,
    /// Whether the built-in controller manages it, as it does by default. If not, your operator must.
    pub controller: Option<bool>,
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

fn read(keys: &Value) -> std::result::Result<Arc<dyn SystemSpec>, ParseError> {
    match shakedown_core::parse::read::<Config>(keys)? {
        config if config.objects <= MOST_OBJECTS => Ok(Arc::new(config)),
        _ => Err(ParseError::at("objects", format_args!("the limit is {MOST_OBJECTS}"))),
    }
}

#[async_trait]
impl SystemSpec for Config {
    fn pods(&self) -> Vec<String> {
        (self.start == Start::Single).then(|| OLD.into()).into_iter().chain((0..SERVERS).map(member_name)).collect()
    }

    fn has_controller(&self) -> bool {
        self.controller != Some(false)
    }

    fn stored_beforehand(&self) -> u32 {
        self.objects
    }

    /// A node may hold two of the six drives. The single server has only its own.
    fn survives(&self, loss: Loss, nodes: u32) -> bool {
        match loss {
            Loss::Room => nodes >= 3,
            _ => self.start == Start::Distributed && nodes > 3,
        }
    }

    fn takes_real_containers(&self) -> bool {
        true
    }

    fn image(&self) -> Option<ImageRole> {
        TYPE.image
    }

    async fn vet_image(&self, images: &dyn ImageRunner) -> std::result::Result<(), String> {
        real::vet_release(images, self.release).await
    }

    fn build(&self, name: SystemName, timings: Timings, backend: Arc<dyn Backend>) -> Result<Arc<dyn System>> {
        let servers: Box<dyn Servers> = match backend.downcast::<Sim>() {
            Ok(sim) if sim.runs(&manifests::image(self.release)) => Box::new(real::Sandboxed(sim)),
            Ok(_) => Box::new(Simulated::new(&*simulator(&backend)?)),
            Err(_) => Box::new(backend.downcast::<Kind>()?),
        };
        Ok(Arc::new(MinioSystem {
            objects: Objects::new(&name, &backend),

            name,
            config: *self,
            timings,
            backend,
            servers,
        }))
    }
}
