//! The kinds of Kubernetes object that a trigger can name.

use std::{fmt, str::FromStr};

use kube::core::{ApiResource, GroupVersionKind};
use serde::{Deserialize, Deserializer};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ObjectKind {
    name: &'static str,
    group: &'static str,
    plural: &'static str,
}

const ALL: &[ObjectKind] = &[
    ObjectKind::POD,
    ObjectKind::CLAIM,
    ObjectKind::DEPLOYMENT,
    ObjectKind::STATEFUL_SET,
    ObjectKind::new("ConfigMap", "", "configmaps"),
    ObjectKind::new("Node", "", "nodes"),
    ObjectKind::new("PersistentVolume", "", "persistentvolumes"),
    ObjectKind::new("ReplicaSet", "apps", "replicasets"),
    ObjectKind::new("Secret", "", "secrets"),
    ObjectKind::new("Service", "", "services"),
];

impl ObjectKind {
    pub const POD: Self = Self::new("Pod", "", "pods");
    pub const CLAIM: Self = Self::new("PersistentVolumeClaim", "", "persistentvolumeclaims");
    pub const DEPLOYMENT: Self = Self::new("Deployment", "apps", "deployments");
    pub const STATEFUL_SET: Self = Self::new("StatefulSet", "apps", "statefulsets");

    const fn new(name: &'static str, group: &'static str, plural: &'static str) -> Self {
        Self { name, group, plural }
    }

    /// The kind that a URL names in this way.
    pub fn at(group: &str, plural: &str) -> Option<Self> {
        ALL.iter().copied().find(|kind| kind.group == group && kind.plural == plural)
    }

    pub fn resource(self) -> ApiResource {
        ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(self.group, "v1", self.name), self.plural)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("there is no kind {0:?}; the kinds are {known}", known = ALL.iter().map(|kind| kind.name).collect::<Vec<_>>().join(", "))]
pub struct UnknownKind(String);

impl FromStr for ObjectKind {
    type Err = UnknownKind;

    fn from_str(text: &str) -> Result<Self, UnknownKind> {
        ALL.iter().copied().find(|kind| kind.name.eq_ignore_ascii_case(text)).ok_or_else(|| UnknownKind(text.into()))
    }
}

impl fmt::Display for ObjectKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl<'de> Deserialize<'de> for ObjectKind {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        super::parsed(deserializer)
    }
}
