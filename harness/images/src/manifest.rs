//! The JSON documents of an image, cut down to what is used. Go writes `null` for an empty list, hence the options.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, de::DeserializeOwned};

use crate::error::{Failure, damaged};

/// An index may list indexes, but no tool nests them deeper than this.
pub const MAX_NESTING: usize = 4;

pub fn parse<T: DeserializeOwned>(what: &str, json: &[u8]) -> Result<T, Failure> {
    serde_json::from_slice(json).map_err(|error| damaged(format!("{what}: {error}")))
}

/// An image's manifest, or an index of others.
#[derive(Deserialize)]
pub struct Manifest {
    pub config: Option<Descriptor>,
    pub layers: Option<Vec<Descriptor>>,
    pub manifests: Option<Vec<Descriptor>>,
}

#[derive(Deserialize)]
pub struct Descriptor {
    pub digest: String,
    pub size: u64,
    pub platform: Option<Platform>,
    pub annotations: Option<BTreeMap<String, String>>,
}

impl Descriptor {
    /// BuildKit lists them beside the images, for the platform `unknown/unknown`.
    pub fn is_attestation(&self) -> bool {
        self.platform.as_ref().is_some_and(|platform| platform.os == "unknown")
    }
}

/// A part that is not stated is taken to fit.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Platform {
    os: String,
    architecture: String,
    variant: Option<String>,
}

impl Platform {
    pub fn can_run(&self) -> bool {
        matches!(&*self.os, "linux" | "") && matches!(&*self.architecture, "amd64" | "x86_64" | "")
    }

    /// Whether it needs more than every x86-64 processor has.
    pub fn is_variant(&self) -> bool {
        !matches!(self.variant.as_deref(), None | Some("" | "v1"))
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.os.escape_debug(), self.architecture.escape_debug())
    }
}

/// An image's configuration. Its digest is the image's id.
#[derive(Deserialize)]
pub struct ConfigFile {
    #[serde(flatten)]
    pub platform: Platform,
    pub config: Option<RunSettings>,
    pub rootfs: RootFs,
}

#[derive(Deserialize)]
pub struct RootFs {
    /// The digest of each layer, uncompressed.
    pub diff_ids: Option<Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct RunSettings {
    pub entrypoint: Option<Vec<String>>,
    pub cmd: Option<Vec<String>>,
    pub env: Option<Vec<String>>,
    pub user: Option<String>,
    pub working_dir: Option<String>,
    pub stop_signal: Option<String>,
}

/// An entry of the `manifest.json` that `docker save` writes.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct SavedImage {
    pub config: String,
    pub repo_tags: Option<Vec<String>>,
    pub layers: Option<Vec<String>>,
}
