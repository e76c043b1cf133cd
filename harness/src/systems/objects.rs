//! The harness's own looks at a system's objects.

use std::{
    collections::BTreeSet,
    fmt::Debug,
    sync::{Arc, LazyLock},
};

use k8s_openapi::{
    NamespaceResourceScope,
    api::{
        core::v1::{Node, PersistentVolumeClaim, Pod},
        storage::v1::StorageClass,
    },
    apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition,
};
use kube::{
    Api, Resource, ResourceExt,
    api::{ListParams, PostParams},
};
use shakedown_ports::{NodeName, Readable};
use shakedown_sim::Simulator;

use super::SystemName;
use crate::{
    backend::{Backend, World},
    error::Result,
    history::Holdings,
    kubernetes::{has_condition, open_nodes, takes_pods, wait_for},
};

const PATIENCE: std::time::Duration = std::time::Duration::from_secs(60);

/// Deriving a schema is slow, so all runs share one.
pub type Definition = LazyLock<CustomResourceDefinition>;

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
    /// A run looks at the ground a hundred times or so, and in the simulator it can do without JSON.
    simulator: Option<Arc<Simulator>>,
}

impl Objects {
    pub fn new(namespace: &SystemName, backend: &Arc<dyn Backend>) -> Self {
        Self::within(namespace.as_str(), backend)
    }

    pub fn within(namespace: &str, backend: &Arc<dyn Backend>) -> Self {
        let simulator = match backend.clone().world() {
            World::Sim(simulator) => Some(simulator),
            World::Kind(_) => None,
        };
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

    /// The nodes that take new pods.
    pub async fn open_nodes(&self) -> Result<BTreeSet<NodeName>> {
        let Some(simulator) = &self.simulator else { return open_nodes(self.admin.clone()).await };
        let nodes = simulator.objects::<Node>("");
        Ok(nodes.iter().filter(|node| takes_pods(node)).map(|node| node.name_any().as_str().into()).collect())
    }

    pub async fn holdings(&self) -> Result<Holdings> {
        let (pods, claims) = (self.all::<Pod>().await?, self.all::<PersistentVolumeClaim>().await?);
        let size =
            |claim: &Arc<PersistentVolumeClaim>| claim.status.as_ref()?.capacity.as_ref()?.get("storage").cloned();
        let ready_pods = pods.iter().filter(|pod| has_condition(pod, "Ready", "True")).count();
        Ok(Holdings { pods: pods.len(), ready_pods, claims: claims.iter().map(size).collect() })
    }

    /// Returns once the kind is served. Another system of the same type may have defined it already.
    pub async fn define(&self, definition: &Definition) -> Result<()> {
        let (definitions, name) = (Api::<CustomResourceDefinition>::all(self.admin.clone()), definition.name_any());
        match definitions.create(&PostParams::default(), definition).await {
            Err(kube::Error::Api(status)) if status.code == 409 => {}
            outcome => drop(outcome?),
        }
        if self.simulator.is_some() {
            return Ok(());
        }
        wait_for(&format!("{name} to be established"), PATIENCE, || async {
            let conditions = definitions.get(&name).await?.status.and_then(|status| status.conditions);
            Ok(conditions.iter().flatten().any(|it| it.type_ == "Established" && it.status == "True"))
        })
        .await
    }
}
