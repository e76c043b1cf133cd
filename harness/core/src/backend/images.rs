//! Which container images a cluster uses.

use std::{collections::BTreeMap, str::FromStr};

use derive_more::Display;
use serde_with::DeserializeFromStr;

use crate::{error, parse::ParseError, text::intern};

/// A reference to a container image.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Display, DeserializeFromStr)]
pub struct Image(String);

impl Image {
    /// For a name that is Shakedown's, and so needs no check.
    pub fn own(name: String) -> Self {
        Self(name)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Its repository, and its tag or digest. The tag that is left out is `latest`.
    pub fn parts(&self) -> (&str, &str) {
        let tagged = || self.0.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
        self.0.split_once('@').or_else(tagged).unwrap_or((&self.0, "latest"))
    }

    /// With the registry and the tag that Docker takes for granted, and containerd does not.
    pub fn in_full(&self) -> String {
        let prefix = match self.0.split_once('/') {
            Some((host, _)) if host.contains(['.', ':']) || host == "localhost" => "",
            Some(_) => "docker.io/",
            None => "docker.io/library/",
        };
        let is_tagged = self.0.rsplit('/').next().is_some_and(|last| last.contains(':'));
        format!("{prefix}{self}{}", if is_tagged { "" } else { ":latest" })
    }
}

/// What Docker could take for an option is refused.
impl FromStr for Image {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let fits = |c: char| c.is_ascii_alphanumeric() || "._-/:@".contains(c);
        let is_name = text.starts_with(|c: char| c.is_ascii_alphanumeric()) && text.chars().all(fits);
        is_name
            .then(|| Self(text.into()))
            .ok_or_else(|| ParseError::new(format!("{text:?} is not the name of an image")))
    }
}

/// A place that an image fills.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ImageRole {
    pub name: &'static str,
    pub default: DefaultImage,
    /// Commands to add to it, each with its line of shell. `in-pod` runs one of Shakedown's own programs.
    pub commands: &'static [(&'static str, &'static str)],
}

/// What fills a role that the user does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DefaultImage {
    /// The makers' public image.
    Pulled(&'static str),
    /// One that holds only this package, and is made for each cluster.
    Built(&'static Package),
}

impl ImageRole {
    pub const NODE: Self = Self { name: "node", default: DefaultImage::Pulled("kindest/node:v1.34.0"), commands: &[] };

    /// That of an image which the user's pods name.
    pub fn of_user(image: &Image) -> Self {
        let name = intern(image.as_str());
        Self { name, default: DefaultImage::Pulled(name), commands: &[] }
    }

    /// How a user fills it.
    pub fn flag(self) -> String {
        if self == Self::NODE { "--node-image IMAGE".into() } else { format!("--image {}=IMAGE", self.name) }
    }
}

/// The images that replace the defaults.
#[derive(Clone, Debug, Default)]
pub struct Images(pub BTreeMap<ImageRole, Image>);

/// A `.conda` file whose programs, in `bin`, need no library.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Package {
    pub url: &'static str,
    pub sha256: &'static str,
    /// As Rust names it.
    pub architecture: &'static str,
}

/// Runs a program in the image that fills a role, before any cluster is made.
#[async_trait::async_trait]
pub trait ImageRunner: Sync {
    /// Gives what it printed.
    async fn run(&self, role: ImageRole, program: &str, arguments: &[&str]) -> error::Result<String>;
}
