//! The `containers` key: which containers run for real in the simulator.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;

use crate::parse::ParseError;

/// Containers that run their own programs.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with image, and perhaps from")]
pub struct RealImage {
    /// Their image, as their pods name it. `*` stands for any text.
    pub image: String,
    /// An image archive, a folder that is their root, or `host` for this machine's own programs and PATH. Without it,
    /// the image itself.
    from: Option<PathBuf>,
    /// What a container with no `command` runs, in place of the image's own entry point.
    pub entrypoint: Option<Vec<String>>,
}

/// Where a real container's files come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageSource<'a> {
    /// Docker, or the image's registry.
    Named,
    Archive(&'a Path),
    Folder(&'a Path),
    Host,
}

impl RealImage {
    pub fn source(&self) -> ImageSource<'_> {
        match self.from.as_deref() {
            None => ImageSource::Named,
            Some(path) if path.as_os_str() == "host" => ImageSource::Host,
            Some(path) if path.is_dir() => ImageSource::Folder(path),
            Some(path) => ImageSource::Archive(path),
        }
    }

    pub(super) fn validate(&self) -> Result<(), ParseError> {
        match self.source() {
            ImageSource::Archive(path) if !path.is_file() => {
                Err(ParseError::at("from", format_args!("{} is no folder and no archive", path.display())))
            }
            _ => Ok(()),
        }
    }
}
