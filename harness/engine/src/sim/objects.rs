//! The harness's own reads of a system's objects.

use std::{
    collections::BTreeSet,
    fmt::Debug,
    sync::{Arc, LazyLock},
    time::Duration,
};

use k8s_openapi::{
    NamespaceResourceScope,
    api::{
        core::v1::{Namespace, Node, PersistentVolumeClaim, Pod},
        storage::v1::StorageClass,
    },
    apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition,
};
use kube::{
    Api, Resource, ResourceExt,
    api::{ListParams, PostParams},
};
use shakedown_core::{
    backend::Backend,
    error::Result,
    history::Inventory,
    kubernetes::{ObjectKind, has_condition, open_nodes, takes_pods, wait_for},
    state::{SystemName, Target},
};
use shakedown_ports::{NodeName, Readable};
use shakedown_sim::Simulator;

const PATIENCE: Duration = Duration::from_secs(60);

/// Deriving a schema is slow, so all runs share one.
pub type Crd = LazyLock<CustomResourceDefinition>;

pub trait Namespaced:
    Readable + Debug + Resource<Scope = NamespaceResourceScope, DynamicType = ()> + k8s_openapi::Resource
{
}

impl<K: Readable + Debug + Resource<Scope = NamespaceResourceScope, DynamicType = ()> + k8s_openapi::Resource>
    Namespaced for K
{
}

#[derive(Clone)]
pub struct Objects {
    namespace: String,
    admin: kube::Client,
    /// A run looks at the true state a hundred times or so, and in the simulator it can do without JSON.
    simulator: Option<Arc<Simulator>>,
}

impl Objects {
    pub fn new(namespace: &SystemName, backend: &Arc<dyn Backend>) -> Self {
        Self::within(namespace.as_str(), backend)
    }

    pub fn within(namespace: &str, backend: &Arc<dyn Backend>) -> Self {
        let simulator = super::simulator(backend).ok();
        Self { namespace: namespace.into(), admin: backend.admin(), simulator }
    }

    pub fn api<K: Resource<Scope = NamespaceResourceScope, DynamicType = ()>>(&self) -> Api<K> {
        Api::namespaced(self.admin.clone(), self.namespace.as_str())
    }

    pub async fn all<K: Namespaced>(&self) -> Result<Vec<Arc<K>>> {
        Ok(match &self.simulator {
            Some(simulator) => simulator.objects(self.namespace.as_str()),
            None => self.api().list(&ListParams::default()).await?.into_iter().map(Arc::new).collect(),
        })
    }

    pub async fn one<K: Namespaced>(&self, name: &str) -> Result<Option<Arc<K>>> {
        Ok(match &self.simulator {
            Some(simulator) => simulator.object(self.namespace.as_str(), name),
            None => self.api().get_opt(name).await?.map(Arc::new),
        })
    }

    pub async fn class(&self, name: &str) -> Result<Option<Arc<StorageClass>>> {
        Ok(match &self.simulator {
            Some(simulator) => simulator.object("", name),
            None => Api::all(self.admin.clone()).get_opt(name).await?.map(Arc::new),
        })
    }

    pub async fn namespace(&self) -> Result<Option<Arc<Namespace>>> {
        Ok(match &self.simulator {
            Some(simulator) => simulator.object("", &self.namespace),
            None => Api::all(self.admin.clone()).get_opt(&self.namespace).await?.map(Arc::new),
        })
    }

    /// The nodes that take new pods.
    pub async fn open_nodes(&self) -> Result<BTreeSet<NodeName>> {
        let Some(simulator) = &self.simulator else { return open_nodes(self.admin.clone()).await };
        let nodes = simulator.objects::<Node>("");
        Ok(nodes.iter().filter(|node| takes_pods(node)).map(|node| node.name_any().as_str().into()).collect())
    }

    pub async fn inventory(&self) -> Result<Inventory> {
        let (pods, pvcs) = (self.all::<Pod>().await?, self.all::<PersistentVolumeClaim>().await?);
        let size = |pvc: &Arc<PersistentVolumeClaim>| pvc.status.as_ref()?.capacity.as_ref()?.get("storage").cloned();
        let ready_pods = pods.iter().filter(|pod| has_condition(pod, "Ready", "True")).count();
        Ok(Inventory { pods: pods.len(), ready_pods, claims: pvcs.iter().map(size).collect() })
    }

    /// Returns once the kind is served. Another system of the same type may have defined it already.
    pub async fn define(&self, crd: &Crd) -> Result<()> {
        let (crds, name) = (Api::<CustomResourceDefinition>::all(self.admin.clone()), crd.name_any());
        match crds.create(&PostParams::default(), crd).await {
            Err(kube::Error::Api(status)) if status.code == 409 => {}
            outcome => drop(outcome?),
        }
        if self.simulator.is_some() {
            return Ok(());
        }
        wait_for(&format!("{name} to be established"), PATIENCE, || async {
            let conditions = crds.get(&name).await?.status.and_then(|status| status.conditions);
            Ok(conditions
                .iter()
                .flatten()
                .any(|condition| condition.type_ == "Established" && condition.status == "True"))
        })
        .await
    }
}

pub fn target(kind: ObjectKind, object: &impl ResourceExt) -> Target {
    Target::Object { kind, name: object.name_any() }
}

pub fn pod_target(pod: &Pod) -> Target {
    target(ObjectKind::POD, pod)
}
