//! Connects to real servers in pods, and runs commands beside them, from outside the cluster and on either back end.

use std::{
    net::{IpAddr, Ipv4Addr, SocketAddr},
    sync::Arc,
};

use k8s_openapi::api::core::v1::{EndpointAddress, Endpoints, Pod, Service};
use shakedown_core::backend::{Backend, Output};
use shakedown_ports::network::{Address, Caller, DIAL_TIMEOUT, End, Link, NetworkError};
use shakedown_sim::Route;
use tokio::{
    io::{AsyncRead, AsyncWrite, duplex},
    net::TcpStream,
    time::{sleep, timeout},
};

use crate::sim::{Objects, Sim, relay::Path, simulator};

/// Where simulated callers seem to be.
pub(crate) const OPERATOR: Ipv4Addr = Ipv4Addr::new(10, 243, 0, 2);
const CLIENTS: Ipv4Addr = Ipv4Addr::new(10, 243, 0, 3);
const BUFFER: usize = 64 << 10;

pub trait Duplex: AsyncRead + AsyncWrite + Unpin + Send + Sync {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send + Sync> Duplex for T {}

pub type Socket = Box<dyn Duplex>;

/// `turn` picks one of a headless Service's pods. On kind a refusal may show only as a connection that ends at once.
pub async fn dial(
    backend: &Arc<dyn Backend>,
    caller: Caller,
    to: &Address,
    turn: usize,
) -> Result<Socket, NetworkError> {
    let to = resolve(backend, to, turn).await.ok_or(NetworkError::Refused)?;
    let dialled = async {
        if backend.real().is_none() {
            return in_simulator(backend, caller, to).await;
        }
        let stream = TcpStream::connect(backend.forward_to(caller, &Address::Pod(to)).await?).await.ok()?;
        stream.set_nodelay(true).ok().map(|()| Box::new(stream) as Socket)
    };
    timeout(DIAL_TIMEOUT, dialled).await.map_err(|_| NetworkError::TimedOut)?.ok_or(NetworkError::Refused)
}

/// As the cluster's DNS would.
async fn resolve(backend: &Arc<dyn Backend>, to: &Address, turn: usize) -> Option<SocketAddr> {
    let (namespace, name, port) = match to {
        Address::Pod(address) => return Some(*address),
        Address::Service { namespace, name, port } => (namespace, name, *port),
    };
    let objects = Objects::within(namespace, backend);
    let address = match objects.one::<Service>(name).await.ok()??.spec.as_ref()?.cluster_ip.as_ref()?.parse::<IpAddr>()
    {
        Ok(address) => address,
        Err(_) => endpoint(&objects, name, turn).await?.ip.parse().ok()?,
    };
    Some(SocketAddr::new(address, port))
}

/// One of the Service's that are ready.
pub(crate) async fn endpoint(objects: &Objects, service: &str, turn: usize) -> Option<EndpointAddress> {
    let endpoints = objects.one::<Endpoints>(service).await.ok()??;
    let ready: Vec<_> =
        endpoints.subsets.iter().flatten().flat_map(|subset| subset.addresses.iter().flatten()).collect();
    Some(ready[turn.checked_rem(ready.len())?].clone())
}

async fn in_simulator(backend: &Arc<dyn Backend>, caller: Caller, to: SocketAddr) -> Option<Socket> {
    let simulator = simulator(backend).ok()?;
    let Route::Pod { address, node } = simulator.route(to) else { return None };
    // Clients reach every node that is on.
    let (from, seems) = match caller {
        Caller::Operator => (End::Operator, OPERATOR),
        Caller::Client => (End::Node(node.clone()), CLIENTS),
    };
    let links = [Link { from, to: End::Node(node) }];
    sleep(simulator.latency()).await;
    simulator.until(|| Path { simulator: &simulator, links: &links }.is_open()).await;
    let pod = backend.downcast::<Sim>().ok()?.containers.at(address.ip())?;
    let (there, (near, far)) = (pod.connect(seems.into(), address.port()).await?, duplex(BUFFER));
    tokio::spawn(async move { Path { simulator: &simulator, links: &links }.relay(far, there).await });
    Some(Box::new(near))
}

/// No partition keeps it from the pod. `None` if the container does not run, or stops first.
pub async fn exec(backend: &Arc<dyn Backend>, pod: &Pod, container: &str, words: &[String]) -> Option<Output> {
    match backend.real() {
        Some(cluster) => cluster.exec(pod, container, words).await.ok()?,
        None => backend.downcast::<Sim>().ok()?.containers.of(pod)?.exec(container, words, &[]).await,
    }
}
