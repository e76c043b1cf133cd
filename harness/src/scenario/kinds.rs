//! The kinds of Kubernetes object that a scenario can name, and how it names one object.

use std::{collections::BTreeSet, fmt, str::FromStr};

use kube::core::{ApiResource, GroupVersionKind};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use super::{
    Mistake, Setting,
    scalar::{named, text_or_map},
};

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

    /// Whether every cluster has it, with no CRD.
    pub fn is_built_in(self) -> bool {
        BUILT_IN.contains(&self)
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
        self.find_kind(|kind| kind.name.eq_ignore_ascii_case(name)).ok_or_else(|| UnknownKind(name.into()))
    }

    pub(super) fn kind_names(&self) -> BTreeSet<&'static str> {
        let own = self.kinds.lock().clone();
        own.into_iter().chain(BUILT_IN.iter().copied()).chain(crate::systems::kinds()).map(ObjectKind::name).collect()
    }
}

#[derive(Debug, thiserror::Error)]
#[error("there is no kind {0:?}, built in or defined by `manifests`")]
pub struct UnknownKind(String);

impl FromStr for ObjectKind {
    type Err = Mistake;

    fn from_str(text: &str) -> Result<Self, Mistake> {
        let setting = Setting::current();
        setting.kind(text).map_err(|error| Mistake::new(error).suggest(text, setting.kind_names()))
    }
}

impl fmt::Display for ObjectKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl<'de> Deserialize<'de> for ObjectKind {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        named(deserializer, str::parse)
    }
}

/// `Kind/name`, or a map that may also have the namespace.
#[derive(Clone, Debug)]
pub struct ObjectRef {
    pub kind: ObjectKind,
    pub name: String,
    pub namespace: Option<String>,
}

impl FromStr for ObjectRef {
    type Err = Mistake;

    fn from_str(text: &str) -> Result<Self, Mistake> {
        let (kind, name) = text.split_once('/').ok_or_else(|| {
            Mistake::new(format_args!("{text:?} is not an object")).help("write it as Pod/ha-minio-0")
        })?;
        Ok(Self { kind: kind.parse()?, name: name.into(), namespace: None })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ObjectKeys {
    kind: ObjectKind,
    /// The object's name.
    name: String,
    /// Without it, any.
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
