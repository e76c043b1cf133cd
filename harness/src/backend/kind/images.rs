//! Which container images a cluster uses.

use std::{collections::BTreeMap, fmt, str::FromStr};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Image(String);

impl Image {
    /// For a name that is Shakedown's, and so needs no check.
    pub fn own(name: String) -> Self {
        Self(name)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not the name of an image")]
pub struct BadImage(String);

/// What Docker could take for an option is refused.
impl FromStr for Image {
    type Err = BadImage;

    fn from_str(text: &str) -> Result<Self, BadImage> {
        let fits = |c: char| c.is_ascii_alphanumeric() || "._-/:@".contains(c);
        let is_name = text.starts_with(|c: char| c.is_ascii_alphanumeric()) && text.chars().all(fits);
        if is_name { Ok(Self(text.into())) } else { Err(BadImage(text.into())) }
    }
}

impl fmt::Display for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A place that an image fills.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ImageRole {
    pub name: &'static str,
    /// The makers' public image.
    pub default: &'static str,
    /// Commands to add to it, each with its line of shell. `in-pod` runs one of Shakedown's own programs.
    pub commands: &'static [(&'static str, &'static str)],
}

impl ImageRole {
    pub const NODE: Self = Self { name: "node", default: "kindest/node:v1.34.0", commands: &[] };

    /// How a user fills it.
    pub fn flag(self) -> String {
        if self == Self::NODE { "--node-image IMAGE".into() } else { format!("--image {}=IMAGE", self.name) }
    }
}

/// The images that replace the defaults.
#[derive(Clone, Debug, Default)]
pub struct Images(pub BTreeMap<ImageRole, Image>);

impl Images {
    pub fn of(&self, role: ImageRole) -> Image {
        self.0.get(&role).cloned().unwrap_or_else(|| Image(role.default.into()))
    }
}
