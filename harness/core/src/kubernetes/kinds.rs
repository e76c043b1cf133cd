//! The kinds of Kubernetes object that a scenario can name, and how it names one object.

use std::{cell::RefCell, collections::BTreeSet, str::FromStr, sync::Arc};

use derive_more::Display;
use kube::core::{ApiResource, GroupVersionKind};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use crate::parse::{
    ParseError,
    scalar::{named, text_or_map},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display)]
#[display("{name}")]
pub struct ObjectKind {
    name: &'static str,
    group: &'static str,
    version: &'static str,
    plural: &'static str,
}

const BUILT_IN: &[ObjectKind] = &[
    ObjectKind::POD,
    ObjectKind::PVC,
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
    pub const PVC: Self = Self::new("PersistentVolumeClaim", "", "persistentvolumeclaims");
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

thread_local! {
    /// serde's derives pass no context down, so it waits here while a scenario is read.
    static CURRENT: RefCell<Arc<Kinds>> = Default::default();
}

/// Those that one scenario may name.
#[derive(Debug, Default)]
pub struct Kinds {
    /// By its manifests.
    pub(crate) defined: Mutex<BTreeSet<ObjectKind>>,
    /// Those of them that the manifests have an object of. Two groups may have a kind of one name.
    pub(crate) sampled: Mutex<BTreeSet<ObjectKind>>,
    /// By the types of system.
    pub(crate) registered: Vec<ObjectKind>,
}

impl Kinds {
    pub(crate) fn current() -> Arc<Self> {
        CURRENT.with_borrow(Clone::clone)
    }

    /// Gives those that were current.
    pub(crate) fn make_current(self: Arc<Self>) -> Arc<Self> {
        CURRENT.replace(self)
    }

    /// A scenario's own kinds come first, so that they may share a name with one of a system.
    fn find(&self, mut fits: impl FnMut(&ObjectKind) -> bool) -> Option<ObjectKind> {
        let sampled = self.sampled.lock().iter().copied().find(&mut fits);
        sampled.or_else(|| self.defined.lock().iter().chain(BUILT_IN).chain(&self.registered).copied().find(&mut fits))
    }

    /// The kind that a URL names in this way.
    pub fn at(&self, group: &str, plural: &str) -> Option<ObjectKind> {
        self.find(|kind| kind.plural == plural && kind.group.bytes().eq(group.bytes()))
    }

    pub fn named(&self, name: &str) -> Result<ObjectKind, ParseError> {
        let unknown = || ParseError::new(format_args!("there is no kind {name:?}, built in or defined by `manifests`"));
        self.find(|kind| kind.name.eq_ignore_ascii_case(name)).ok_or_else(unknown)
    }

    pub(crate) fn names(&self) -> BTreeSet<&'static str> {
        self.defined.lock().iter().chain(BUILT_IN).chain(&self.registered).map(|kind| kind.name).collect()
    }
}

impl FromStr for ObjectKind {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let kinds = Kinds::current();
        kinds.named(text).map_err(|error| error.suggest(text, kinds.names()))
    }
}

impl<'de> Deserialize<'de> for ObjectKind {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        named(deserializer, str::parse)
    }
}

/// `Kind/name`, or a map that may also have the namespace.
#[derive(Clone, Debug, Display)]
#[display("{kind}/{name}")]
pub struct ObjectRef {
    pub kind: ObjectKind,
    pub name: String,
    pub namespace: Option<String>,
}

impl FromStr for ObjectRef {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let (kind, name) = text.split_once('/').ok_or_else(|| {
            ParseError::new(format_args!("{text:?} is not an object")).help("write it as Pod/ha-minio-0")
        })?;
        Ok(Self { kind: kind.parse()?, name: name.into(), namespace: None })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ObjectKeys {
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
