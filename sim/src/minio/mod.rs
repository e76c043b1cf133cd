//! A model of MinIO that tracks every shard.
//!
//! Any pod whose command is `minio server …` is a server. Its release is its image's tag, its drive
//! its first claim, and its place in a set comes from a `{0...N}` range in its arguments.
//!
//! Modelled: quorums, degraded writes, formatting and healing of blank drives, both health checks,
//! and the heal and storage-info calls. Left out: the scanner and healing on read, which only add
//! shards; versions, multipart uploads and bit rot; and the seconds that real servers take to notice
//! a dead peer.

mod connection;
mod drive;
mod healing;
mod names;
mod server;
mod set;

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use drive::Drives;
pub use drive::{DriveReport, ShardReport};
use k8s_openapi::api::core::v1::Pod;
use names::Names;
use server::Server;
use shakedown_ports::{minio::Minio, network::Caller};

use crate::{
    Simulator,
    api::{Ref, Result},
    engine::{Actor, Context, Event, ProcessId, VolumeName},
};

impl Simulator {
    /// The MinIO servers, as `caller` reaches them.
    pub fn minio(&self, caller: Caller) -> Arc<dyn Minio> {
        Arc::new(connection::Dialler { world: self.world.clone(), caller })
    }

    /// What is really on the volume with this name. Its shards are listed only if asked for.
    pub fn minio_drive(&self, volume: &str, with_shards: bool) -> DriveReport {
        let report = |model: &mut Model, _: &mut Context<'_>| {
            model.drives.on(&VolumeName(volume.into())).map(|drive| drive.report(&model.names, with_shards))
        };
        self.world.with(|world| world.with_actor(report)).flatten().unwrap_or_default()
    }
}

#[derive(Default)]
pub(crate) struct Model {
    servers: BTreeMap<ProcessId, Server>,
    drives: Drives,
    names: Names,
    versions_written: u64,
}

impl Actor for Model {
    fn name(&self) -> &'static str {
        "minio"
    }

    fn reaction(&self) -> Range<u64> {
        500..2500
    }

    fn notice(&mut self, event: &Event, cx: &mut Context<'_>) {
        match event {
            Event::Started(process) => {
                self.servers.extend(Server::recognise(process, &mut self.drives, cx).map(|server| (process.id, server)))
            }
            Event::Ended(process) => drop(self.servers.remove(&process.id)),
            Event::Erased(volume) => self.drives.erase(volume),
            Event::Network | Event::Model => {}
            _ => return,
        }
        let restless = self.servers.values().filter(|server| !server.serving || self.drives.get(server.bay).is_none());
        cx.soon_each(restless.map(|server| Ref::to::<Pod>(server.key.clone())).collect());
    }

    fn act(&mut self, subject: &Ref, cx: &mut Context<'_>) -> Result<()> {
        let ids: Vec<_> =
            self.servers.iter().filter(|(_, server)| server.key == subject.key).map(|(id, _)| *id).collect();
        for id in ids {
            if let Some(due) = self.set_of(id, cx.machines).and_then(|mut set| set.keep_house(cx)) {
                cx.at(subject.clone(), due);
            }
        }
        Ok(())
    }
}
