//! One resource, in one version of its API.

use std::{any::TypeId, fmt};

use k8s_openapi::NamespaceResourceScope;
use serde_json::Value;

use super::{Kind, Object, error::qualified, kinds::event, schema::Schema};

/// Controllers go through resources in this order, so traces depend on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ResourceId {
    Pdb,
    Pvc,
    ClusterRole,
    ClusterRoleBinding,
    ConfigMap,
    CronJob,
    Crd,
    Deployment,
    Endpoints,
    EndpointSlice,
    Event,
    Ingress,
    Job,
    Lease,
    LimitRange,
    Namespace,
    NetworkPolicy,
    Node,
    Pod,
    PriorityClass,
    Quota,
    ReplicaSet,
    /// Any of the reviews, which are answered and never stored.
    Review,
    Revision,
    Role,
    RoleBinding,
    Secret,
    Service,
    ServiceAccount,
    StatefulSet,
    StorageClass,
    Volume,
    MutatingWebhooks,
    ValidatingWebhooks,
    /// A ValidatingAdmissionPolicy.
    Policy,
    PolicyBinding,
    DaemonSet,
    /// Any that a new cluster has no object of, and of which none can be made here.
    Vacant,
    /// Numbered in the order of definition.
    Custom(usize),
}

impl ResourceId {
    pub const OF_ADMISSION: [Self; 4] =
        [Self::MutatingWebhooks, Self::ValidatingWebhooks, Self::Policy, Self::PolicyBinding];

    pub fn is_of_rbac(self) -> bool {
        matches!(self, Self::Role | Self::RoleBinding | Self::ClusterRole | Self::ClusterRoleBinding)
    }
}

pub type Decoder = fn(&Resource, &[u8]) -> serde_json::Result<Box<dyn Object>>;

/// How one resource is named and served. Its versions share an `id`, and so their objects.
pub struct Resource {
    pub id: ResourceId,
    pub group: String,
    pub version: String,
    pub kind: String,
    pub plural: String,
    pub namespaced: bool,
    pub has_status: bool,
    pub scale: Option<ScalePaths>,
    /// The paths that field selectors may name, beyond the name and the namespace.
    pub selectable: Vec<String>,
    pub decoder: Decoder,
    /// The OpenAPI schema of a custom resource.
    pub schema: Schema,
    /// The `apiVersion` in which its objects are held, if that is another.
    pub held_as: Option<String>,
    /// Its CRD has, or has had, a conversion webhook. Each object is then held in the version that it was stored in.
    pub is_converted: bool,
    /// False once its CRD is deleted, or if that does not serve this version.
    pub served: bool,
}

/// Where the scale subresource finds its two counts and its selector, as JSON pointers.
pub struct ScalePaths {
    pub desired: String,
    pub actual: String,
    pub selector: Option<String>,
}

impl Resource {
    pub(super) fn of<K: Kind>() -> Self {
        Self {
            id: K::ID,
            has_status: K::HAS_STATUS,
            selectable: K::SELECTABLE.iter().map(|(path, _)| (*path).into()).collect(),
            decoder: |_, json| Ok(Box::new(serde_json::from_slice::<K>(json)?)),
            ..Self::unstored::<K>()
        }
    }

    /// A review.
    pub(super) fn unstored<K: k8s_openapi::Resource + 'static>() -> Self {
        Self {
            id: ResourceId::Review,
            group: K::GROUP.into(),
            version: K::VERSION.into(),
            kind: K::KIND.into(),
            plural: K::URL_PATH_SEGMENT.into(),
            namespaced: TypeId::of::<K::Scope>() == TypeId::of::<NamespaceResourceScope>(),
            has_status: false,
            scale: None,
            selectable: Vec::new(),
            decoder: |_, _| Err(serde::de::Error::custom("it is never stored")),
            schema: Schema::default(),
            held_as: None,
            is_converted: false,
            served: true,
        }
    }

    pub fn vacant([group, version, kind, plural]: [String; 4], namespaced: bool) -> Self {
        let unstored = Self::unstored::<k8s_openapi::api::core::v1::PodTemplate>();
        Self { id: ResourceId::Vacant, group, version, kind, plural, namespaced, ..unstored }
    }

    pub(super) fn scalable(self) -> Self {
        let selector = Some("/spec/selector".into());
        let paths = ScalePaths { desired: "/spec/replicas".into(), actual: "/status/replicas".into(), selector };
        Self { scale: Some(paths), ..self }
    }

    pub fn api_version(&self) -> String {
        if self.group.is_empty() { self.version.clone() } else { format!("{}/{}", self.group, self.version) }
    }

    /// Whether replacing a missing object creates it.
    pub fn is_created_by_update(&self) -> bool {
        use ResourceId::{Endpoints, Event, Lease, LimitRange, Service};
        matches!(self.id, Service | Endpoints | Event | Lease | LimitRange) || self.id.is_of_rbac()
    }

    /// Whether an update must say which version of the object it replaces.
    pub fn needs_version(&self) -> bool {
        self.is_custom() || self.id == ResourceId::Lease
    }

    /// An object as it is held, in this version of the API.
    pub fn present(&self, mut object: Value) -> Value {
        if let Some(fields) = object.as_object_mut().filter(|_| self.held_as.is_some()) {
            if self.is_custom() {
                self.schema.prune_root(fields);
            } else {
                event::to_new_names(fields);
            }
            fields.insert("apiVersion".into(), self.api_version().into());
        }
        object
    }

    pub fn is_custom(&self) -> bool {
        matches!(self.id, ResourceId::Custom(_))
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&qualified(&self.plural, &self.group))
    }
}
