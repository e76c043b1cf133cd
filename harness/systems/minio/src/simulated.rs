//! The simulator's model of MinIO.

use std::sync::Arc;

use async_trait::async_trait;
use shakedown_core::{error::Result, ledger::Key, state::Depth};
use shakedown_minio_controller::port::{Minio, Release};
use shakedown_ports::network::Caller;
use shakedown_sim::{
    Simulator,
    plugin::{Context, Shared},
};

use crate::{
    BUCKET, Servers, Volume, manifests,
    model::{Connector, DriveReport, Model},
    true_state::{Disk, Shards, Version},
};

pub struct Simulated(Shared);

impl Simulated {
    pub fn new(simulator: &Simulator) -> Self {
        Self(simulator.plug_in::<Model>())
    }

    pub fn drive(&self, volume: &str, with_shards: bool) -> DriveReport {
        let report = |model: &mut Model, _: &mut Context<'_>| model.report(volume, with_shards);
        self.0.with(|world| world.with_actor(report).unwrap_or_else(|| unreachable!("the model is not plugged in")))
    }
}

#[async_trait]
impl Servers for Simulated {
    /// The model takes its release from the tag.
    fn image(&self, release: Release) -> String {
        manifests::image(release)
    }

    fn port(&self, caller: Caller) -> Arc<dyn Minio> {
        Arc::new(Connector { world: self.0.clone(), caller })
    }

    async fn disks(&self, volumes: &[Volume], depth: Depth) -> Result<Vec<Disk>> {
        let disk = |volume: &Volume| {
            let report = self.drive(&volume.name, depth == Depth::Full);
            let shards = report.shards.into_iter().filter(|shard| &*shard.bucket == BUCKET);
            let shards = Shards::sorted(shards.map(|shard| (Key(shard.key), Version(shard.version))).collect());
            Disk { formatted: report.formatted, healing: report.healing, shards, ..Disk::default() }
        };
        Ok(volumes.iter().map(disk).collect())
    }
}
