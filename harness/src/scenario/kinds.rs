//! The kinds of Kubernetes object that a scenario can name, and how it names one object.

use std::{collections::BTreeSet, fmt, str::FromStr};

use kube::core::{ApiResource, GroupVersionKind};
use serde::{Deserialize, Deserializer};

use super::{Setting, scalar::text_or_map};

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
    ObjectKind::new("CronJob", "batch", "cronjobs"),
    ObjectKind::new("DaemonSet", "apps", "daemonsets"),
    ObjectKind::new("EndpointSlice", "discovery.k8s.io", "endpointslices"),
    ObjectKind::new("Ingress", "networking.k8s.io", "ingresses"),
    ObjectKind::new("Job", "batch", "jobs"),
    ObjectKind::new("Lease", "coordination.k8s.io", "leases"),
    ObjectKind::new("Namespace", "", "namespaces"),
    ObjectKind::new("NetworkPolicy", "networking.k8s.io", "networkpolicies"),
    ObjectKind::new("PodDisruptionBudget", "policy", "poddisruptionbudgets"),
    ObjectKind::new("Role", "rbac.authorization.k8s.io", "roles"),
    ObjectKind::new("RoleBinding", "rbac.authorization.k8s.io", "rolebindings"),
    ObjectKind::new("ServiceAccount", "", "serviceaccounts"),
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

    pub fn name(self) -> &'static str {
        self.name
    }

    pub fn in_full(self) -> GroupVersionKind {
        GroupVersionKind::gvk(self.group, self.version, self.name)
    }

    pub fn resource(self) -> ApiResource {
        ApiResource::from_gvk_with_plural(&self.in_full(), self.plural)
    }
}

impl Setting {
    /// A user's own kinds come first, so that they may share a name with one of a built-in system.
    fn find_kind(&self, mut fits: impl FnMut(&ObjectKind) -> bool) -> Option<ObjectKind> {
        let own = self.kinds.lock().iter().copied().find(&mut fits);
        own.or_else(|| BUILT_IN.iter().copied().chain(crate::systems::kinds()).find(fits))
    }

    /// The kind that a URL names in this way.
    pub fn kind_at(&self, group: &str, plural: &str) -> Option<ObjectKind> {
        self.find_kind(|kind| kind.group == group && kind.plural == plural)
    }

    pub fn kind(&self, name: &str) -> Result<ObjectKind, UnknownKind> {
        let mut known = BTreeSet::new();
        let found = self.find_kind(|kind| {
            known.insert(kind.name);
            kind.name.eq_ignore_ascii_case(name)
        });
        found.ok_or_else(|| UnknownKind { name: name.into(), known: Vec::from_iter(known).join(", ") })
    }
}

#[derive(Debug, thiserror::Error)]
#[error("there is no kind {name:?}; the kinds are {known}, and those that `manifests` defines")]
pub struct UnknownKind {
    name: String,
    known: String,
}

impl FromStr for ObjectKind {
    type Err = UnknownKind;

    fn from_str(text: &str) -> Result<Self, UnknownKind> {
        Setting::current().kind(text)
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

/// `Kind/name`, or a map that may also have the namespace.
#[derive(Clone, Debug)]
pub struct ObjectRef {
    pub kind: ObjectKind,
    pub name: String,
    pub namespace: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum BadObject {
    #[error("{0:?} is not an object: write it as Pod/ha-minio-0")]
    Shape(String),
    #[error(transparent)]
    Kind(#[from] UnknownKind),
}

impl FromStr for ObjectRef {
    type Err = BadObject;

    fn from_str(text: &str) -> Result<Self, BadObject> {
        let (kind, name) = text.split_once('/').ok_or_else(|| BadObject::Shape(text.into()))?;
        Ok(Self { kind: kind.parse()?, name: name.into(), namespace: None })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ObjectKeys {
    kind: ObjectKind,
    name: String,
    namespace: Option<String>,
}

impl From<ObjectKeys> for ObjectRef {
    fn from(ObjectKeys { kind, name, namespace }: ObjectKeys) -> Self {
        Self { kind, name, namespace }
    }
}

impl<'de> Deserialize<'de> for ObjectRef {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        text_or_map::<_, _, ObjectKeys>(deserializer, "Kind/name, or a map with kind and name")
    }
}

impl fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind, self.name)
    }
}
