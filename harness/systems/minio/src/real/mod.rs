//! Real MinIO servers on kind, or in the simulator's sandbox.

mod admin;
#[cfg(test)]
mod conformance;
mod disks;
mod s3;
mod sandboxed;
mod wire;

use std::sync::Arc;

use async_trait::async_trait;
pub use sandboxed::Sandboxed;
use shakedown_core::{
    backend::{Backend, DefaultImage, ImageRole, ImageRunner, Package},
    error::Result,
    state::Depth,
};
use shakedown_engine::pod_access::dial;
use shakedown_kind::Kind;
use shakedown_minio_controller::port::{self as minio, Connection, Credentials, Minio, Release};
use shakedown_ports::network::{Address, Caller};

use crate::{Servers, Volume, true_state::Disk};

pub const IMAGE: ImageRole = ImageRole { name: "minio", default: DefaultImage::Built(&PACKAGE), commands: &[] };

/// conda-forge's build of the release that the model is held to. MinIO has withdrawn its own images.
const PACKAGE: Package = Package {
    url: "https://conda.anaconda.org/conda-forge/linux-64/minio-server-2025.01.20.14.49.07-hbcca054_1.conda",
    sha256: "64ec235861580506d91aea596e7459afe2587322567246a35b247318606db43b",
    architecture: "x86_64",
};

/// Any release will do that answers the maintenance check as the scenario's does.
pub async fn vet_release(images: &dyn ImageRunner, wanted: Release) -> std::result::Result<(), String> {
    let banner = images.run(IMAGE, "minio", &["--version"]).await;
    vet_banner(&banner.map_err(|error| format!("it does not run MinIO ({error})"))?, wanted)
}

fn vet_banner(banner: &str, wanted: Release) -> std::result::Result<(), String> {
    let tag = banner.split_whitespace().find(|word| word.starts_with("RELEASE."));
    match tag.and_then(|tag| tag.parse::<Release>().ok()) {
        Some(found) if found.maintenance_rule() == wanted.maintenance_rule() => Ok(()),
        Some(found) => Err(format!("it holds MinIO {found}, whose maintenance check differs from that of {wanted}")),
        None => Err("`minio --version` names no release".into()),
    }
}

#[async_trait]
impl Servers for Arc<Kind> {
    fn image(&self, _: Release) -> String {
        Kind::image(self, IMAGE).to_string()
    }

    fn port(&self, caller: Caller) -> Arc<dyn Minio> {
        Arc::new(Connector { backend: self.clone(), caller })
    }

    async fn disks(&self, volumes: &[Volume], depth: Depth) -> Result<Vec<Disk>> {
        disks::read(self, volumes, depth).await
    }
}

struct Connector {
    backend: Arc<dyn Backend>,
    caller: Caller,
}

#[async_trait]
impl Minio for Connector {
    async fn connect(
        &self,
        address: &Address,
        credentials: Option<&Credentials>,
    ) -> minio::Result<Box<dyn Connection>> {
        let socket = dial(&self.backend, self.caller, address, 0).await?;
        Ok(Box::new(wire::SignedConnection::open(socket, credentials, self.backend.clock()).await?))
    }
}
