//! The name of a system, which is also its namespace.

use std::{fmt, str::FromStr, sync::Arc};

use serde::{Deserialize, Deserializer};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SystemName(Arc<str>);

#[derive(Debug, thiserror::Error)]
pub enum BadSystemName {
    #[error("{0:?} cannot name a system, whose name is its namespace: use up to 63 of a-z, 0-9 and inner hyphens")]
    Spelling(String),
    #[error("{0:?} cannot name a system: a cluster already has or reserves that namespace")]
    Reserved(String),
}

impl SystemName {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for SystemName {
    type Err = BadSystemName;

    fn from_str(text: &str) -> Result<Self, BadSystemName> {
        let fits = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
        if !(1..=63).contains(&text.len()) || !text.bytes().all(fits) || text.trim_matches('-') != text {
            return Err(BadSystemName::Spelling(text.into()));
        }
        if text == "default" || text.starts_with("kube-") || crate::kubernetes::is_clusters_own(text) {
            return Err(BadSystemName::Reserved(text.into()));
        }
        Ok(Self(text.into()))
    }
}

impl fmt::Display for SystemName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for SystemName {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        crate::scenario::parsed(deserializer)
    }
}
