//! The resources that the server serves.

use std::{
    collections::BTreeMap,
    sync::{Arc, LazyLock},
};

use k8s_openapi::{api, apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition};

use super::{OrBug, Resource, ResourceId, kinds::event};

static REVIEWS: LazyLock<[Arc<Resource>; 6]> = LazyLock::new(|| {
    [
        Resource::unstored::<api::authorization::v1::LocalSubjectAccessReview>(),
        Resource::unstored::<api::authorization::v1::SelfSubjectAccessReview>(),
        Resource::unstored::<api::authentication::v1::SelfSubjectReview>(),
        Resource::unstored::<api::authorization::v1::SelfSubjectRulesReview>(),
        Resource::unstored::<api::authorization::v1::SubjectAccessReview>(),
        Resource::unstored::<api::authentication::v1::TokenReview>(),
    ]
    .map(Arc::new)
});

/// The versions of each resource, the storage version first.
pub struct ResourceRegistry(BTreeMap<ResourceId, Vec<Arc<Resource>>>);

impl ResourceRegistry {
    pub fn built_in() -> Self {
        let resources = [
            Resource::of::<api::admissionregistration::v1::MutatingWebhookConfiguration>(),
            Resource::of::<api::admissionregistration::v1::ValidatingAdmissionPolicy>(),
            Resource::of::<api::admissionregistration::v1::ValidatingAdmissionPolicyBinding>(),
            Resource::of::<api::admissionregistration::v1::ValidatingWebhookConfiguration>(),
            Resource::of::<api::rbac::v1::ClusterRole>(),
            Resource::of::<api::rbac::v1::ClusterRoleBinding>(),
            Resource::of::<api::core::v1::ConfigMap>(),
            Resource::of::<api::apps::v1::ControllerRevision>(),
            Resource::of::<api::batch::v1::CronJob>(),
            Resource::of::<CustomResourceDefinition>(),
            Resource::of::<api::apps::v1::DaemonSet>(),
            Resource::of::<api::apps::v1::Deployment>().scalable(),
            Resource::of::<api::core::v1::Endpoints>(),
            Resource::of::<api::discovery::v1::EndpointSlice>(),
            Resource::of::<api::core::v1::Event>(),
            event::in_events_group(),
            Resource::of::<api::networking::v1::Ingress>(),
            Resource::of::<api::batch::v1::Job>(),
            Resource::of::<api::coordination::v1::Lease>(),
            Resource::of::<api::core::v1::LimitRange>(),
            Resource::of::<api::core::v1::Namespace>(),
            Resource::of::<api::networking::v1::NetworkPolicy>(),
            Resource::of::<api::core::v1::Node>(),
            Resource::of::<api::core::v1::PersistentVolume>(),
            Resource::of::<api::core::v1::PersistentVolumeClaim>(),
            Resource::of::<api::core::v1::Pod>(),
            Resource::of::<api::policy::v1::PodDisruptionBudget>(),
            Resource::of::<api::scheduling::v1::PriorityClass>(),
            Resource::of::<api::apps::v1::ReplicaSet>().scalable(),
            Resource::of::<api::core::v1::ResourceQuota>(),
            Resource::of::<api::rbac::v1::Role>(),
            Resource::of::<api::rbac::v1::RoleBinding>(),
            Resource::of::<api::core::v1::Secret>(),
            Resource::of::<api::core::v1::Service>(),
            Resource::of::<api::core::v1::ServiceAccount>(),
            Resource::of::<api::apps::v1::StatefulSet>().scalable(),
            Resource::of::<api::storage::v1::StorageClass>(),
        ];
        let mut all = BTreeMap::<_, Vec<_>>::new();
        resources.into_iter().for_each(|resource| all.entry(resource.id).or_default().push(Arc::new(resource)));
        Self(all)
    }

    /// Starts to serve the versions of a custom resource, or changes how they are served. It keeps its `id`, and
    /// the version in which its objects are held, for good, even if its CRD is deleted and made again.
    pub fn define(&mut self, versions: Vec<Resource>) {
        let Some(first) = versions.first() else { return };
        let (id, held_as) = match self.by_name(&first.group, &first.plural) {
            Some(known) => (known.id, known.held_as.clone().unwrap_or_else(|| known.api_version())),
            None => (ResourceId::Custom(self.0.len()), first.api_version()),
        };
        let is_converted = first.is_converted || self.0.get(&id).into_iter().flatten().any(|known| known.is_converted);
        let place = |resource: Resource| {
            let held_as = (!is_converted && resource.api_version() != held_as).then(|| held_as.clone());
            Arc::new(Resource { id, held_as, is_converted, ..resource })
        };
        self.0.insert(id, versions.into_iter().map(place).collect());
    }

    /// Every version of every resource that is served.
    pub fn all(&self) -> impl Iterator<Item = &Arc<Resource>> {
        self.0.values().flatten().filter(|resource| resource.served).chain(REVIEWS.iter())
    }

    /// Each resource once, served or not, in its storage version.
    pub fn stored(&self) -> impl Iterator<Item = &Arc<Resource>> {
        self.0.values().filter_map(|versions| versions.first())
    }

    pub fn get(&self, id: ResourceId) -> Arc<Resource> {
        self.0.get(&id).and_then(|versions| versions.first()).or_bug("no resource is forgotten").clone()
    }

    pub fn versions(&self, id: ResourceId) -> impl Iterator<Item = &Arc<Resource>> {
        self.0.get(&id).into_iter().flatten().filter(|resource| resource.served)
    }

    /// The same resource, shared.
    pub fn version_of(&self, resource: &Resource) -> Arc<Resource> {
        let is_same = |known: &&Arc<Resource>| known.group == resource.group && known.version == resource.version;
        self.versions(resource.id).find(is_same).cloned().unwrap_or_else(|| self.get(resource.id))
    }

    pub fn by_name(&self, group: &str, plural: &str) -> Option<&Arc<Resource>> {
        self.stored().find(|known| known.plural == plural && known.group.bytes().eq(group.bytes()))
    }

    /// It finds what is no longer served too, since an owner of that kind is known to be gone.
    pub fn by_kind(&self, api_version: &str, kind: &str) -> Option<&Resource> {
        let mut known = self.0.values().flatten().map(Arc::as_ref);
        known.find(|resource| resource.kind == kind && resource.api_version() == api_version)
    }

    pub fn by_path(&self, group: &str, version: &str, plural: &str) -> Option<&Arc<Resource>> {
        self.all()
            .find(|known| known.plural == plural && known.group.bytes().eq(group.bytes()) && known.version == version)
    }
}
