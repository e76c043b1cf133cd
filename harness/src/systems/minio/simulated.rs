//! The simulator's model of MinIO.

use std::sync::Arc;

use async_trait::async_trait;
use shakedown_ports::{
    minio::{Minio, Release},
    network::Caller,
};
use shakedown_sim::Simulator;

use super::{
    BUCKET, Servers, Volume,
    ground::{Disk, Shards, Version},
};
use crate::{error::Result, history::Key, systems::Depth};

#[async_trait]
impl Servers for Arc<Simulator> {
    /// The model takes its release from the tag.
    fn image(&self, release: Release) -> String {
        format!("minio/minio:RELEASE.{release}T00-00-00Z")
    }

    fn port(&self, caller: Caller) -> Arc<dyn Minio> {
        self.minio(caller)
    }

    async fn disks(&self, volumes: &[Volume], depth: Depth) -> Result<Vec<Disk>> {
        let disk = |volume: &Volume| {
            let report = self.minio_drive(&volume.name, depth == Depth::Full);
            let shards = report.shards.into_iter().filter(|shard| &*shard.bucket == BUCKET);
            let shards = Shards::sorted(shards.map(|shard| (Key(shard.key), Version(shard.version))).collect());
            Disk { formatted: report.formatted, healing: report.healing, shards, ..Disk::default() }
        };
        Ok(volumes.iter().map(disk).collect())
    }
}
