//! The kinds of Kubernetes object that a trigger can name.

use std::{fmt, str::FromStr};

use kube::core::{ApiResource, GroupVersionKind};
use serde::{Deserialize, Deserializer};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ObjectKind {
    name: &'static str,
    group: &'static str,
    version: &'static str,
    plural: &'static str,
}

const BUILT_IN: &[ObjectKind] = &[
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
        Self::custom(name, group, "v1", plural)
    }

    pub const fn custom(name: &'static str, group: &'static str, version: &'static str, plural: &'static str) -> Self {
        Self { name, group, version, plural }
    }

    fn all() -> impl Iterator<Item = Self> {
        BUILT_IN.iter().copied().chain(crate::systems::kinds())
    }

    /// The kind that a URL names in this way.
    pub fn at(group: &str, plural: &str) -> Option<Self> {
        Self::all().find(|kind| kind.group == group && kind.plural == plural)
    }

    pub fn resource(self) -> ApiResource {
        ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(self.group, self.version, self.name), self.plural)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("there is no kind {0:?}; the kinds are {known}", known = ObjectKind::all().map(|kind| kind.name).collect::<Vec<_>>().join(", "))]
pub struct UnknownKind(String);

impl FromStr for ObjectKind {
    type Err = UnknownKind;

    fn from_str(text: &str) -> Result<Self, UnknownKind> {
        Self::all().find(|kind| kind.name.eq_ignore_ascii_case(text)).ok_or_else(|| UnknownKind(text.into()))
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
