//! The resources that the server serves.

use std::{collections::BTreeMap, fmt, sync::Arc};

use k8s_openapi::{
    api::{
        apps::v1::{ControllerRevision, Deployment, ReplicaSet, StatefulSet},
        core::v1::{
            ConfigMap, Endpoints, Namespace, Node, PersistentVolume, PersistentVolumeClaim, Pod, ResourceQuota, Secret,
            Service,
        },
        discovery::v1::EndpointSlice,
        policy::v1::PodDisruptionBudget,
        storage::v1::StorageClass,
    },
    apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition,
};

use super::{ApiError, Kind, Object, Result, error::qualified, schema::Schema};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ResourceId {
    Budget,
    Claim,
    ConfigMap,
    Definition,
    Deployment,
    Endpoints,
    EndpointSlice,
    Namespace,
    Node,
    Pod,
    Quota,
    ReplicaSet,
    Revision,
    Secret,
    Service,
    StatefulSet,
    StorageClass,
    Volume,
    /// Numbered in the order of definition.
    Custom(usize),
}

pub type Decoder = fn(&Resource, &[u8]) -> serde_json::Result<Box<dyn Object>>;

/// How one resource is named and served.
pub struct Resource {
    pub id: ResourceId,
    pub group: String,
    pub version: String,
    pub kind: String,
    pub plural: String,
    pub namespaced: bool,
    pub has_status: bool,
    pub scale: Option<ScalePaths>,
    pub selectable: &'static [&'static str],
    pub decoder: Decoder,
    /// The OpenAPI schema of a custom resource.
    pub schema: Schema,
}

/// Where the scale subresource finds its two counts and its selector, as JSON pointers.
pub struct ScalePaths {
    pub desired: String,
    pub actual: String,
    pub selector: Option<String>,
}

impl Resource {
    fn of<K: Kind>(namespaced: bool) -> Self {
        Self {
            id: K::ID,
            group: K::GROUP.into(),
            version: K::VERSION.into(),
            kind: K::KIND.into(),
            plural: K::URL_PATH_SEGMENT.into(),
            namespaced,
            has_status: K::HAS_STATUS,
            scale: None,
            selectable: K::SELECTABLE,
            decoder: |_, json| Ok(Box::new(serde_json::from_slice::<K>(json)?)),
            schema: Schema::default(),
        }
    }

    fn scalable(self) -> Self {
        let selector = Some("/spec/selector".into());
        let paths = ScalePaths { desired: "/spec/replicas".into(), actual: "/status/replicas".into(), selector };
        Self { scale: Some(paths), ..self }
    }

    pub fn api_version(&self) -> String {
        if self.group.is_empty() { self.version.clone() } else { format!("{}/{}", self.group, self.version) }
    }

    /// Whether replacing a missing object creates it.
    pub fn is_created_by_update(&self) -> bool {
        matches!(self.id, ResourceId::Service | ResourceId::Endpoints)
    }

    pub fn is_custom(&self) -> bool {
        matches!(self.id, ResourceId::Custom(_))
    }

    pub fn decode(&self, json: &[u8]) -> Result<Box<dyn Object>> {
        (self.decoder)(self, json).map_err(|error| ApiError::unreadable(self, error))
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&qualified(&self.plural, &self.group))
    }
}

pub struct Catalogue(BTreeMap<ResourceId, Arc<Resource>>);

impl Catalogue {
    pub fn built_in() -> Self {
        let resources = [
            Resource::of::<ConfigMap>(true),
            Resource::of::<ControllerRevision>(true),
            Resource::of::<CustomResourceDefinition>(false),
            Resource::of::<Deployment>(true).scalable(),
            Resource::of::<Endpoints>(true),
            Resource::of::<EndpointSlice>(true),
            Resource::of::<Namespace>(false),
            Resource::of::<Node>(false),
            Resource::of::<PersistentVolume>(false),
            Resource::of::<PersistentVolumeClaim>(true),
            Resource::of::<Pod>(true),
            Resource::of::<PodDisruptionBudget>(true),
            Resource::of::<ReplicaSet>(true).scalable(),
            Resource::of::<ResourceQuota>(true),
            Resource::of::<Secret>(true),
            Resource::of::<Service>(true),
            Resource::of::<StatefulSet>(true).scalable(),
            Resource::of::<StorageClass>(false),
        ];
        Self(resources.into_iter().map(|resource| (resource.id, Arc::new(resource))).collect())
    }

    /// Starts to serve a custom resource, or changes how it is served.
    pub fn define(&mut self, mut resource: Resource) {
        let known = self.0.values().find(|known| known.group == resource.group && known.plural == resource.plural);
        resource.id = known.map_or(ResourceId::Custom(self.0.len()), |known| known.id);
        self.0.insert(resource.id, Arc::new(resource));
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<Resource>> {
        self.0.values()
    }

    pub fn get(&self, id: ResourceId) -> Result<Arc<Resource>> {
        self.0.get(&id).cloned().ok_or_else(ApiError::no_such_path)
    }

    pub fn by_kind(&self, api_version: &str, kind: &str) -> Option<&Resource> {
        self.all().map(Arc::as_ref).find(|resource| resource.kind == kind && resource.api_version() == api_version)
    }

    pub fn by_path(&self, group: &str, version: &str, plural: &str) -> Result<Arc<Resource>> {
        let found =
            self.0.values().find(|known| known.plural == plural && known.group == group && known.version == version);
        found.cloned().ok_or_else(|| {
            // Only Kubernetes' own groups have no dot or lie under k8s.io. In any other, a real
            // server would also say that there is no such resource.
            if !group.contains('.') || group.ends_with(".k8s.io") {
                ApiError::not_modelled(format_args!(
                    "the resource {plural} of {:?}",
                    format!("{group}/{version}").trim_start_matches('/')
                ))
            } else {
                ApiError::no_such_path()
            }
        })
    }
}
