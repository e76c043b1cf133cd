//! Clients that write to the real servers in a model's pods.

use std::{
    fmt::Debug,
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
};

use async_trait::async_trait;
use k8s_openapi::api::core::v1::Secret;
use shakedown_core::{
    backend::Backend,
    system::{RecordError, Records},
};
use shakedown_ports::network::{End, Link};
use shakedown_sim::{CLUSTER_DOMAIN, DnsRecord, Route};
use tokio::io::{DuplexStream, duplex};

use crate::sim::{Objects, Sim, relay::Path, simulator};

/// Where the simulated clients seem to be.
const CLIENTS: Ipv4Addr = Ipv4Addr::new(10, 243, 0, 3);
const BUFFER: usize = 64 << 10;

/// Speaks a server's own protocol.
#[async_trait]
pub trait RealClient: Debug + Send + Sync {
    async fn connect(&self, dialer: &Dialer) -> Result<Box<dyn Records>, RecordError>;
}

/// A client's way into one namespace.
pub struct Dialer {
    pub(super) backend: Arc<dyn Backend>,
    pub(super) namespace: String,
    /// Connections take turns among the addresses of a headless Service.
    pub(super) turn: usize,
}

impl Dialer {
    /// `attempt` counts those that this client has made, so that the next goes elsewhere.
    pub async fn dial(&self, service: &str, port: u16, attempt: usize) -> Result<DuplexStream, RecordError> {
        let (near, far) = duplex(BUFFER);
        let is_open = self.open(service, port, attempt, far).await;
        is_open.map(|()| near).ok_or_else(|| RecordError::Unanswered(format!("no server answers at {service}:{port}")))
    }

    async fn open(&self, service: &str, port: u16, attempt: usize, far: DuplexStream) -> Option<()> {
        let simulator = simulator(&self.backend).ok()?;
        let records = simulator.look_up(&format!("{service}.{}.svc.{CLUSTER_DOMAIN}", self.namespace));
        let address = |record: &DnsRecord| if let DnsRecord::Address(address) = record { Some(*address) } else { None };
        let addresses: Vec<_> = records.iter().filter_map(address).collect();
        let chosen = *addresses.get((self.turn + attempt).checked_rem(addresses.len())?)?;
        let Route::Pod { address, node } = simulator.route(SocketAddr::from((chosen, port))) else { return None };
        tokio::time::sleep(simulator.latency()).await;
        let pod = self.backend.downcast::<Sim>().ok()?.containers.at(address.ip())?;
        let there = pod.connect(CLIENTS.into(), address.port()).await?;
        // Clients reach every node that is on.
        let links = [Link { from: End::Node(node.clone()), to: End::Node(node) }];
        tokio::spawn(async move { Path { simulator: &simulator, links: &links }.relay(far, there).await });
        Some(())
    }

    /// The text under a key of a Secret.
    pub async fn secret(&self, name: &str, key: &str) -> Result<String, RecordError> {
        let secret = Objects::within(&self.namespace, &self.backend).api::<Secret>().get(name).await;
        let value = secret.ok().and_then(|secret| secret.data?.remove(key));
        let value =
            value.ok_or_else(|| RecordError::Refused(format!("there is no Secret {name} with the key {key}")))?;
        Ok(String::from_utf8_lossy(&value.0).into())
    }
}
