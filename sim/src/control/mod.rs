//! The control plane and the kubelets, each a separate actor.

mod controller;
mod crd;
mod cron_job;
mod daemon_set;
mod deployment;
mod disruption;
mod endpoints;
mod eviction;
mod garbage;
mod job;
mod kubelet;
mod namespace;
mod namespace_defaults;
mod node_affinity;
mod node_lifecycle;
mod ownership;
mod pod_cache;
mod pod_gc;
mod proxy;
mod replica_set;
mod role_aggregation;
mod scheduler;
mod statefulset;
mod subset;
mod volumes;

use controller::Controller;
use k8s_openapi::api::core::v1::ObjectReference;
pub use kubelet::register_node;
pub use namespace_defaults::ensure_namespace_defaults;
pub use volumes::Resizer;

use crate::{
    api::{Api, Key, Kind, Object, Ref, ResourceId},
    engine::Actor,
};

pub fn actors() -> Vec<Box<dyn Actor>> {
    vec![
        Box::new(crd::CrdFinalizer),
        Box::new(deployment::Deployments),
        Box::new(disruption::DisruptionController),
        Box::<endpoints::EndpointController>::default(),
        Box::<eviction::Evictor>::default(),
        Box::new(garbage::Collector),
        Box::<job::Jobs>::default(),
        Box::<kubelet::Kubelets>::default(),
        Box::<namespace::Namespaces>::default(),
        Box::new(namespace_defaults::NamespaceDefaults),
        Box::<node_lifecycle::NodeLifecycle>::default(),
        Box::<pod_gc::PodCollector>::default(),
        Box::new(volumes::StorageProtection),
        Box::<volumes::Provisioner>::default(),
        Box::new(proxy::Proxy),
        Box::<replica_set::ReplicaSets>::default(),
        Box::<volumes::Resizer>::default(),
        Box::new(role_aggregation::RoleAggregator),
        Box::<scheduler::Scheduler>::default(),
        Box::<statefulset::StatefulSets>::default(),
        Box::<volumes::Attacher>::default(),
        Box::<volumes::Binder>::default(),
        Box::new(volumes::EphemeralVolumes),
        Box::new(cron_job::CronJobs),
        Box::new(daemon_set::DaemonSets),
    ]
}

fn refs<K: Kind>(objects: impl Iterator<Item = std::sync::Arc<K>>) -> Vec<Ref> {
    objects.map(|object| Ref::to::<K>(object.key())).collect()
}

fn reference_to<K: Kind>(object: &K) -> ObjectReference {
    let [kind, namespace, name, uid] =
        [K::KIND, object.namespace(), object.name(), object.uid()].map(|text| Some(text.into()));
    ObjectReference { kind, namespace, name, uid, ..Default::default() }
}

fn pods_on(api: &Api, node: &str) -> Vec<Ref> {
    api.store.index.pods_on(node).iter().cloned().collect()
}

fn node_ref(name: &str) -> Ref {
    Ref { resource: ResourceId::Node, key: Key::global(name) }
}

/// A count as the API's fields hold it.
fn count<T>(items: impl Iterator<Item = T>) -> i32 {
    items.count().try_into().unwrap_or(i32::MAX)
}

/// A count that Go leaves out when it is zero.
fn unless_zero(count: i32) -> Option<i32> {
    (count != 0).then_some(count)
}
