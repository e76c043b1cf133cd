//! Real MinIO in the simulator, for a scenario whose `containers` names its image.

use std::{fs, path::Path, sync::Arc};

use async_trait::async_trait;
use k8s_openapi::api::core::v1::Pod;
use shakedown_core::{
    backend::Backend,
    error::{Error, Result},
    ledger::Key,
    state::Depth,
};
use shakedown_engine::{pod_access::exec, sim::Sim};
use shakedown_minio_controller::port::{Minio, Release};
use shakedown_ports::network::Caller;
use xxhash_rust::xxh3::xxh3_64;

use super::{
    Connector,
    disks::{FORMAT, HEALING_MARK},
    vet_banner,
};
use crate::{
    BUCKET, Servers, Volume, manifests,
    true_state::{Disk, Shards, Version},
};

/// In MessagePack, the key of a text of 32 bytes.
const ETAG: &[u8] = b"etag\xd9\x20";
/// Recent releases keep the healing mark, and set this to true.
const FINISHED: &[u8] = b"Finished\xc3";

pub struct Sandboxed(pub Arc<Sim>);

#[async_trait]
impl Servers for Sandboxed {
    fn image(&self, release: Release) -> String {
        manifests::image(release)
    }

    fn port(&self, caller: Caller) -> Arc<dyn Minio> {
        Arc::new(Connector { backend: self.0.clone(), caller })
    }

    /// No server runs while they are read, but one may be half way through a write.
    async fn disks(&self, volumes: &[Volume], depth: Depth) -> Result<Vec<Disk>> {
        let disk = |volume: &Volume| self.0.folder_of(&volume.name).map(|folder| read(&folder, depth));
        Ok(volumes.iter().map(|volume| disk(volume).unwrap_or_default()).collect())
    }

    async fn vet(&self, pod: &Pod, release: Release) -> Result<()> {
        let backend: Arc<dyn Backend> = self.0.clone();
        let banner = exec(&backend, pod, "minio", &["minio".into(), "--version".into()]).await.unwrap_or_default();
        let refusal =
            |why| Error::Image { cause: format!("`containers` has the wrong MinIO: {why}").into(), is_bad_input: true };
        vet_banner(&banner.stdout, release).map_err(refusal)
    }
}

fn after<'a>(bytes: &'a [u8], mark: &[u8]) -> Option<&'a [u8]> {
    bytes.windows(mark.len()).position(|window| window == mark).map(|at| &bytes[at + mark.len()..])
}

fn read(drive: &Path, depth: Depth) -> Disk {
    let objects = fs::read_dir(drive.join(BUCKET)).ok().filter(|_| depth == Depth::Full);
    let shards = objects.into_iter().flatten().flatten().filter_map(|object| {
        let etag = xxh3_64(after(&fs::read(object.path().join("xl.meta")).ok()?, ETAG)?.get(..32)?);
        Some((Key(object.file_name().to_str()?.into()), Version(etag)))
    });
    let mut shards: Vec<_> = shards.collect();
    shards.sort_by(|one, other| one.0.cmp(&other.0));
    Disk {
        formatted: drive.join(FORMAT).exists(),
        healing: fs::read(drive.join(HEALING_MARK)).is_ok_and(|mark| after(&mark, FINISHED).is_none()),
        shards: Shards::sorted(shards),
        ..Disk::default()
    }
}
