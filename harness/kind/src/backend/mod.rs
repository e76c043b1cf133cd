//! A real kind cluster as a back end.

mod api_client;
mod archive;
mod cluster;
mod control_plane;
mod cuts;
mod error;
mod gateway;
mod host;
mod in_cluster;
mod machines;
mod node_images;
mod package;
mod pod_cidrs;
mod pod_image;
mod preflight;
mod processes;
mod program_image;
mod provider;
mod reset;
mod resizer;
mod sweep;
mod tool;
mod volumes;

use std::{
    collections::{BTreeMap, BTreeSet},
    net::SocketAddr,
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use cluster::KindCluster;
use error::KindError;
use futures::{FutureExt, future::try_join_all};
pub use host::DockerHost;
use k8s_openapi::{
    api::core::v1::{Pod, Service},
    jiff::Timestamp,
};
use kube::Api;
use parking_lot::Mutex;
pub use pod_image::COMMAND_FOLDER;
pub use provider::KindProvider;
use resizer::{ExpansionFaults, Resizer};
use shakedown_core::{
    backend::{AdminClient, Backend, Image, ImageRole, RealCluster},
    error::{Alarm, Error, Result},
    kubernetes::{PodUid, node_of},
};
use shakedown_ports::{
    Clock, DiskFate, NodeName, Seed,
    network::{Address, Caller, Cuts, Link},
};
use tokio_util::task::AbortOnDropHandle;
pub use tool::docker;
pub use volumes::VOLUME_ROOT;

/// The cluster, for the length of one run.
pub struct Kind {
    cluster: Arc<KindCluster>,
    admin: AdminClient,
    operator_path: kube::Client,
    clock: Clock,
    expansion_faults: Arc<ExpansionFaults>,
    erasures: Mutex<BTreeMap<NodeName, u32>>,
    /// How many steps keep the API server from its webhooks.
    webhook_blocks: tokio::sync::Mutex<u32>,
    /// The nodes that are to report that they are not ready.
    unready: Mutex<BTreeSet<NodeName>>,
    failure: Arc<Alarm>,
    _background: AbortOnDropHandle<()>,
}

impl Kind {
    async fn on(cluster: Arc<KindCluster>, seed: Seed) -> Result<Self> {
        #[allow(clippy::disallowed_methods, reason = "a real cluster stamps its objects with the real time")]
        let clock = Clock::starting_at(Timestamp::now());
        let admin = api_client::admin(&cluster.host).await?;
        let (faults, failure) = (Arc::<ExpansionFaults>::default(), Arc::<Alarm>::default());
        let background = {
            let (cluster, client, faults, failure) = (cluster.clone(), admin.clone(), faults.clone(), failure.clone());
            async move {
                let resizer = Resizer { client: &client, clock, faults: &faults };
                tokio::select! {
                    never = volumes::provision_for_ever(&cluster.machines, resizer) => match never {},
                    Err(error) = cluster.control_plane.freeze_repeatedly(seed.stream("control-plane")) => failure.raise(error),
                }
            }
        };
        Ok(Self {
            operator_path: api_client::through(&cluster.host, cluster.operator_api_address).await?,
            cluster,
            admin: AdminClient::new(tower::service_fn(move |request| {
                let admin = admin.clone();
                async move { admin.send(request).await }
            })),
            clock,
            expansion_faults: faults,
            erasures: Mutex::default(),
            webhook_blocks: 0.into(),
            unready: Mutex::default(),
            failure,
            _background: AbortOnDropHandle::new(tokio::spawn(background)),
        })
    }

    /// Has pods that ask for the image `name` run that of the role.
    pub async fn alias(&self, role: ImageRole, name: String) -> Result<()> {
        Ok(self.cluster.node_images.alias(role, Image::own(name)).await?)
    }

    /// A client of the API server whose connections go to this loopback address.
    pub async fn client_through(&self, address: SocketAddr) -> Result<kube::Client> {
        Ok(api_client::through(&self.cluster.host, address).await?)
    }

    /// Ends the run, for a failure that cannot be returned.
    pub fn raise(&self, error: Error) {
        self.failure.raise(error);
    }

    pub fn image(&self, role: ImageRole) -> Image {
        self.cluster.host.image(role)
    }

    /// Runs a shell script where the node's volumes are under [`VOLUME_ROOT`], even if it is off.
    pub async fn on_disks_of(&self, node: &NodeName, script: &str) -> Result<String> {
        Ok(self.cluster.machines.on_disks_of(node, script).await?)
    }

    async fn resolve(&self, address: &Address) -> Result<Option<SocketAddr>> {
        Ok(match address {
            Address::Pod(address) => Some(*address),
            Address::Service { namespace, name, port } => {
                let service = Api::<Service>::namespaced(self.admin(), namespace).get_opt(name).await?;
                service.and_then(|service| service.spec?.cluster_ip?.parse().ok()).map(|ip| SocketAddr::new(ip, *port))
            }
        })
    }
}

#[async_trait]
impl Backend for Kind {
    fn erasures(&self, node: &NodeName) -> u32 {
        self.erasures.lock().get(node).copied().unwrap_or(0)
    }

    fn is_on(&self, node: &NodeName) -> bool {
        self.cluster.machines.is_on(node)
    }

    async fn forward_to(&self, caller: Caller, address: &Address) -> Option<SocketAddr> {
        let gateway = match caller {
            Caller::Operator => &self.cluster.operator_gateway,
            Caller::Client => &self.cluster.client_gateway,
        };
        let forwarded = async {
            let Some(target) = self.resolve(address).await? else { return Ok(None) };
            Ok(Some(gateway.forward_to(target).await?))
        };
        forwarded.await.unwrap_or_else(|error| {
            self.failure.raise(error);
            None
        })
    }

    fn clock(&self) -> Clock {
        self.clock
    }

    fn admin_client(&self) -> &AdminClient {
        &self.admin
    }

    fn operator_path(&self) -> kube::Client {
        self.operator_path.clone()
    }

    async fn power_off(&self, node: &NodeName, disks: DiskFate) -> Result<()> {
        self.cluster.machines.power_off(node).await?;
        if disks == DiskFate::Destroyed {
            self.cluster.machines.on_disks_of(node, &volumes::erase_all()).await?;
            *self.erasures.lock().entry(node.clone()).or_default() += 1;
        }
        Ok(())
    }

    async fn power_on(&self, node: &NodeName) -> Result<()> {
        self.cluster.power_on(node, &self.admin()).await?;
        self.cluster.node_images.catch_up(node).await?;
        let is_ready = !self.unready.lock().contains(node);
        self.cluster.machines.set_network_ready(node, is_ready).await?;
        // It boots with no rules, and perhaps with a new hardware address.
        self.set_cuts(&self.cuts()).await
    }

    async fn is_powered(&self, node: &NodeName) -> Result<bool> {
        Ok(self.cluster.machines.is_running(node).await?)
    }

    /// The machine joined the cluster when that was made, and was set aside before the run.
    async fn add_node(&self, node: &NodeName) -> Result<()> {
        self.power_on(node).await
    }

    async fn set_cuts(&self, cuts: &Cuts) -> Result<()> {
        Ok(cuts::apply(&self.cluster.machines, &self.cluster.operator_gateway, cuts).await?)
    }

    fn cuts(&self) -> Cuts {
        self.cluster.machines.cuts()
    }

    async fn carries(&self, link: &Link) -> Result<bool> {
        Ok(cuts::probe(&self.cluster.machines, &self.cluster.operator_gateway, link).await?)
    }

    async fn kill_pod(&self, pod: &Pod) -> Result<bool> {
        let Some(node) = node_of(pod) else { return Ok(false) };
        processes::kill(&self.cluster.machines, &node, &PodUid::of(pod), None).await
    }

    async fn kill_container(&self, pod: &Pod, name: &str) -> Result<bool> {
        let Some((node, id)) = node_of(pod).zip(processes::container_id(pod, name)) else { return Ok(false) };
        processes::kill(&self.cluster.machines, &node, &PodUid::of(pod), Some(id)).await
    }

    async fn set_node_ready(&self, node: &NodeName, is_ready: bool) -> Result<()> {
        _ = if is_ready { self.unready.lock().remove(node) } else { self.unready.lock().insert(node.clone()) };
        Ok(self.cluster.machines.set_network_ready(node, is_ready).await?)
    }

    fn real(&self) -> Option<&dyn RealCluster> {
        Some(self)
    }

    async fn running_pods(&self) -> Result<BTreeSet<PodUid>> {
        let workers = self.cluster.machines.workers();
        let found = try_join_all(workers.iter().map(|node| processes::list(&self.cluster.machines, node))).await?;
        Ok(found.into_iter().flatten().map(|process| process.pod).collect())
    }

    fn set_control_delay(&self, most: Duration) {
        self.cluster.control_plane.set_delay(most);
    }

    fn control_delays(&self) -> u64 {
        self.cluster.control_plane.freezes()
    }

    fn set_expansion_broken(&self, volume: &str, broken: bool) {
        if broken { self.expansion_faults.add(volume) } else { self.expansion_faults.remove(volume) }
    }

    fn failed_expansions(&self, volume: &str) -> Option<u32> {
        self.expansion_faults.failures(volume)
    }

    async fn failure(&self) -> Error {
        self.failure.raised().await
    }

    fn trace(&self) -> Result<u64> {
        self.failure.raised().now_or_never().map_or(Ok(0), Err)
    }
}
