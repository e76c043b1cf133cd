//! The `containers` key: which containers run for real in the simulator.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;

use crate::parse::ParseError;

/// Containers that run their own programs.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with image and from")]
pub struct RealImage {
    /// Their image, as their pods name it. `*` stands for any text.
    pub image: String,
    /// A folder that is their root, or `host` for this machine's own programs and PATH.
    from: PathBuf,
    /// What a container with no `command` runs.
    #[serde(default)]
    pub entrypoint: Vec<String>,
}

impl RealImage {
    pub fn is_host(&self) -> bool {
        self.from == Path::new("host")
    }

    pub fn root(&self) -> &Path {
        if self.is_host() { Path::new("/") } else { &self.from }
    }

    pub(super) fn validate(&self) -> Result<(), ParseError> {
        match self.root().is_dir() {
            true => Ok(()),
            false => Err(ParseError::at("from", format_args!("{} is no folder", self.from.display()))),
        }
    }
}
