//! Clients that write to the real servers in a model's pods.

use std::{fmt::Debug, net::SocketAddr, sync::Arc};

use async_trait::async_trait;
use k8s_openapi::{
    api::core::v1::{Pod, Secret, Service},
    apimachinery::pkg::util::intstr::IntOrString,
};
use kube::ResourceExt;
use shakedown_core::{
    backend::{Backend, Output},
    history::Replication,
    system::{RecordError, Records},
};
use shakedown_ports::{
    Clock, all_containers,
    network::{Address, Caller},
};

use crate::{
    api_proxy::{Trust, connector},
    pod_access::{self, Socket},
    sim::Objects,
};

/// Speaks a server's own protocol.
#[async_trait]
pub trait RealClient: Debug + Send + Sync {
    fn replication(&self) -> Replication;
    async fn connect(&self, dialer: Dialer) -> Result<Box<dyn Records>, RecordError>;
}

/// A client's way into one namespace.
pub struct Dialer {
    backend: Arc<dyn Backend>,
    namespace: String,
    /// Connections take turns among the pods of a headless Service.
    turn: usize,
    /// It takes the place of every Service.
    member: Option<Arc<Pod>>,
}

impl Dialer {
    pub(super) fn new(backend: &Arc<dyn Backend>, namespace: &str, turn: usize) -> Self {
        Self { backend: backend.clone(), namespace: namespace.into(), turn, member: None }
    }

    pub(super) fn only_to(self, member: Arc<Pod>) -> Self {
        Self { member: Some(member), ..self }
    }

    /// Whether one member is asked for, and so need not be primary.
    pub fn is_to_one_member(&self) -> bool {
        self.member.is_some()
    }

    fn objects(&self) -> Objects {
        Objects::within(&self.namespace, &self.backend)
    }

    pub fn clock(&self) -> Clock {
        self.backend.clock()
    }

    /// `attempt` counts those that this client has made, so that the next goes elsewhere.
    pub async fn dial(&self, service: &str, port: u16, attempt: usize) -> Result<Socket, RecordError> {
        if let Some(member) = &self.member {
            let service = self.objects().one::<Service>(service).await.ok().flatten();
            let own = service.and_then(|service| target_port(&service, port, member));
            return self.dial_host(&member.name_any(), own.unwrap_or(port)).await;
        }
        self.open(&Address::Service { namespace: self.namespace.clone(), name: service.into(), port }, attempt).await
    }

    /// For a server that another has named, by its address or by its pod's host name.
    pub async fn dial_host(&self, host: &str, port: u16) -> Result<Socket, RecordError> {
        let of_pod = async {
            let pod = self.objects().one::<Pod>(host.split('.').next()?).await.ok()??;
            pod.status.as_ref()?.pod_ip.as_ref()?.parse().ok()
        };
        let address = if let Ok(address) = host.parse() { Some(address) } else { of_pod.await };
        let address = address.ok_or_else(|| RecordError::Unanswered(format!("no pod is called {host}")))?;
        self.open(&Address::Pod(SocketAddr::new(address, port)), 0).await
    }

    async fn open(&self, to: &Address, attempt: usize) -> Result<Socket, RecordError> {
        let socket = pod_access::dial(&self.backend, Caller::Client, to, self.turn + attempt).await;
        socket.map_err(|error| RecordError::Unanswered(format!("{to}: {error}")))
    }

    /// Any certificate will do, as the records are a test's own.
    pub async fn secure(&self, socket: Socket) -> Result<Socket, RecordError> {
        let secured = async {
            let connector = connector(&Trust::Anyone, self.clock().now())?;
            Ok::<Socket, tower::BoxError>(Box::new(connector.connect("localhost".try_into()?, socket).await?))
        };
        secured.await.map_err(|error| RecordError::Unanswered(format!("tls: {error}")))
    }

    /// One of those that are ready behind the Service.
    pub async fn pod_behind(&self, service: &str) -> Result<Arc<Pod>, RecordError> {
        let objects = self.objects();
        let found = async {
            if self.member.is_some() {
                return self.member.clone();
            }
            let name = pod_access::endpoint(&objects, service, self.turn).await?.target_ref?.name?;
            objects.one(&name).await.ok()?
        };
        found.await.ok_or_else(|| RecordError::Unanswered(format!("no pod is ready behind the Service {service}")))
    }

    pub async fn exec(&self, pod: &Pod, container: &str, words: &[String]) -> Result<Output, RecordError> {
        let output = pod_access::exec(&self.backend, pod, container, words).await;
        output.ok_or_else(|| RecordError::Unanswered(format!("the container {container} does not run")))
    }

    /// The text under a key of a Secret.
    pub async fn secret(&self, name: &str, key: &str) -> Result<String, RecordError> {
        let secret = self.objects().one::<Secret>(name).await.ok().flatten();
        let value = secret.as_ref().and_then(|secret| secret.data.as_ref()?.get(key));
        let value =
            value.ok_or_else(|| RecordError::Refused(format!("there is no Secret {name} with the key {key}")))?;
        Ok(String::from_utf8_lossy(&value.0).into())
    }
}

fn target_port(service: &Service, port: u16, pod: &Pod) -> Option<u16> {
    let own = service.spec.as_ref()?.ports.as_ref()?.iter().find(|own| own.port == i32::from(port))?;
    let mut declared = pod.spec.iter().flat_map(all_containers).flat_map(|one| one.ports.iter().flatten());
    let number = match own.target_port.as_ref()? {
        IntOrString::Int(number) => *number,
        IntOrString::String(name) => declared.find(|one| one.name.as_ref() == Some(name))?.container_port,
    };
    number.try_into().ok()
}
