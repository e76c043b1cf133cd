//! The objects that the controller works on, and the ways it reaches them.

use std::{collections::BTreeMap, fmt::Debug, net::SocketAddr, sync::Arc, time::Duration};

use k8s_openapi::{
    NamespaceResourceScope,
    api::core::v1::{PersistentVolumeClaim, Pod, Secret, Service},
    jiff::Timestamp,
};
use kube::{Api, Resource, ResourceExt, api::ListParams};
use shakedown_ports::{
    Readable,
    controller::{is_ready, is_terminating},
    network::Address,
};

use crate::{
    Controller,
    error::{Error, Result},
    port::{Connection, Credentials, HealthCheck},
};

/// The single server's Deployment, and the Service that clients use.
pub const OLD: &str = "minio";
pub const OLD_PVC: &str = "minio-pv-claim";
/// The distributed store's StatefulSet and Service.
pub const NEW: &str = "ha-minio";
const SECRET: &str = "minio-credentials";

/// Where the clients' Service sends them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routing {
    Old,
    Nowhere,
    New,
}

impl Routing {
    fn label(self) -> (&'static str, &'static str) {
        match self {
            Self::Old => ("app", OLD),
            Self::Nowhere => ("doesnotexist", "doesnotexist"),
            Self::New => ("app", NEW),
        }
    }

    pub fn selector(self) -> BTreeMap<String, String> {
        let (key, value) = self.label();
        [(key.into(), value.into())].into()
    }

    /// `None` for a selector that is none of the controller's.
    pub fn of(service: &Service) -> Option<Self> {
        let selector = service.spec.as_ref()?.selector.as_ref()?;
        [Self::Nowhere, Self::New, Self::Old].into_iter().find(|routing| {
            let (key, value) = routing.label();
            selector.get(key).is_some_and(|actual| actual == value)
        })
    }
}

pub fn address_of(pod: &Pod) -> Option<Address> {
    Some(Address::Pod(SocketAddr::new(pod.status.as_ref()?.pod_ip.as_ref()?.parse().ok()?, 9000)))
}

/// A PVC does so from when the scheduler chooses a node for it, even if its volume is never made.
pub fn pins_to_a_node(pvc: &PersistentVolumeClaim) -> bool {
    pvc.spec.as_ref().is_some_and(|spec| spec.volume_name.is_some())
        || pvc.annotations().contains_key("volume.kubernetes.io/selected-node")
}

/// Ready, and not on its way out.
pub fn is_serving(pod: &Pod) -> bool {
    is_ready(pod) && !is_terminating(pod)
}

/// Whether the pod has been unschedulable for longer than `patience`.
pub fn is_stranded(pod: &Pod, now: Timestamp, patience: Duration) -> bool {
    let Some(status) = pod.status.as_ref().filter(|status| status.phase.as_deref() == Some("Pending")) else {
        return false;
    };
    let unscheduled = status
        .conditions
        .iter()
        .flatten()
        .filter(|condition| condition.type_ == "PodScheduled" && condition.status == "False");
    unscheduled.filter_map(|condition| condition.last_transition_time.as_ref()).any(|since| since.0 + patience < now)
}

/// The PVC of the pod's last volume that has one.
pub fn pvc_of(pod: &Pod) -> Option<&str> {
    let volumes = pod.spec.as_ref()?.volumes.as_ref()?;
    volumes.iter().rev().find_map(|volume| Some(volume.persistent_volume_claim.as_ref()?.claim_name.as_str()))
}

impl Controller {
    pub(super) fn api<K: Resource<Scope = NamespaceResourceScope, DynamicType = ()> + Clone + Debug>(&self) -> Api<K> {
        Api::namespaced(self.env.client.clone(), &self.namespace)
    }

    /// The object of this name, if there is one.
    pub(super) async fn find<K>(&self, name: &str) -> Result<Option<Arc<K>>>
    where
        K: Readable + Resource<Scope = NamespaceResourceScope, DynamicType = ()> + Debug,
    {
        Ok(self.reader.get_opt(&self.api(), name).await?)
    }

    pub(super) async fn pods_of(&self, app: &str) -> Result<Arc<Vec<Arc<Pod>>>> {
        Ok(self.reader.list(&self.api(), &ListParams::default().labels(&format!("app={app}"))).await?)
    }

    pub(super) async fn credentials(&self) -> Result<Credentials> {
        let secret = self.reader.get(&self.api::<Secret>(), SECRET).await?;
        let text = |name: &str| String::from_utf8(secret.data.as_ref()?.get(name)?.0.clone()).ok();
        let entry = |name| text(name).ok_or(Error::Credentials(name));
        Ok(Credentials { access_key: entry("MINIO_ACCESS_KEY")?, secret_key: entry("MINIO_SECRET_KEY")? })
    }

    fn new_store(&self) -> Address {
        Address::Service { namespace: self.namespace.clone(), name: NEW.into(), port: 80 }
    }

    pub(super) async fn log_in_to_new_store(&self, credentials: &Credentials) -> Result<Box<dyn Connection>> {
        Ok(self.minio.connect(&self.new_store(), Some(credentials)).await?)
    }

    /// Any answer but 200, or none, is a no.
    pub(super) async fn passes_check(&self, address: &Address, check: HealthCheck) -> bool {
        async { self.minio.connect(address, None).await?.health(check).await }.await == Ok(200)
    }

    pub(super) async fn new_store_is_healthy(&self) -> bool {
        self.passes_check(&self.new_store(), HealthCheck::Cluster).await
    }
}
