//! Real MinIO servers on kind.

mod admin;
#[cfg(test)]
mod conformance;
mod disks;
mod s3;
mod wire;

use std::sync::Arc;

use async_trait::async_trait;
use shakedown_ports::{
    minio::{self, Connection, Credentials, Minio, Release},
    network::{Address, Caller},
};

use super::{Servers, Volume, ground::Disk};
use crate::{
    backend::{DefaultImage, ImageRole, Kind, KindError, Package, Site},
    error::Result,
    pod::Doors,
    systems::Depth,
};

pub const IMAGE: ImageRole = ImageRole { name: "minio", default: DefaultImage::Built(&PACKAGE), commands: &[] };

/// conda-forge's build of the release that the model is held to. MinIO has withdrawn its own images.
const PACKAGE: Package = Package {
    url: "https://conda.anaconda.org/conda-forge/linux-64/minio-server-2025.01.20.14.49.07-hbcca054_1.conda",
    sha256: "64ec235861580506d91aea596e7459afe2587322567246a35b247318606db43b",
    architecture: "x86_64",
};

/// Any release will do that answers the maintenance check as the scenario's does.
pub async fn vet_release(site: &Site, wanted: Release) -> Result<()> {
    let wrong = |why| KindError::WrongImage { image: site.image(IMAGE), flag: IMAGE.flag(), why };
    let banner = site.ask_image(IMAGE, "minio", &["--version"]).await;
    let banner = banner.map_err(|error| wrong(format!("it does not run MinIO ({error})")))?;
    let tag = banner.split_whitespace().find(|word| word.starts_with("RELEASE."));
    match tag.and_then(|tag| tag.parse::<Release>().ok()) {
        Some(found) if found.maintenance_rule() == wanted.maintenance_rule() => Ok(()),
        Some(found) => {
            Err(wrong(format!("it holds MinIO {found}, whose maintenance check differs from that of {wanted}")).into())
        }
        None => Err(wrong("`minio --version` names no release".into()).into()),
    }
}

#[async_trait]
impl Servers for Arc<Kind> {
    fn image(&self, _: Release) -> String {
        Kind::image(self, IMAGE).to_string()
    }

    fn port(&self, caller: Caller) -> Arc<dyn Minio> {
        Arc::new(Dialler { doors: self.clone(), caller })
    }

    async fn disks(&self, volumes: &[Volume], depth: Depth) -> Result<Vec<Disk>> {
        disks::read(self, volumes, depth).await
    }
}

struct Dialler {
    doors: Arc<dyn Doors>,
    caller: Caller,
}

#[async_trait]
impl Minio for Dialler {
    async fn connect(
        &self,
        address: &Address,
        credentials: Option<&Credentials>,
    ) -> minio::Result<Box<dyn Connection>> {
        let door = self.doors.door(self.caller, address).await?;
        Ok(Box::new(wire::Wire::open(door, credentials.cloned()).await?))
    }
}
