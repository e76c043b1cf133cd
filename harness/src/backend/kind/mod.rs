//! A real kind cluster as a back end.

mod archive;
mod control_plane;
mod cuts;
mod equip;
mod error;
mod gateway;
mod images;
mod machines;
mod package;
mod pod_cidrs;
mod preflight;
mod processes;
mod reset;
mod resizer;
mod rig;
mod site;
mod stock;
mod sweep;
mod tool;
mod venue;
mod volumes;

use std::{
    collections::{BTreeMap, BTreeSet},
    net::SocketAddr,
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
pub use error::KindError;
use futures::{FutureExt, future::try_join_all};
pub use images::{DefaultImage, Image, ImageRole, Images};
use k8s_openapi::api::core::v1::{Pod, Service};
use kube::Api;
pub use package::Package;
use parking_lot::Mutex;
use resizer::{Breakages, Resizer};
use rig::Rig;
use shakedown_ports::{
    Clock, NodeName, Seed, Timestamp,
    network::{Address, Caller, Cuts, Link},
};
pub use site::Site;
use tokio_util::task::AbortOnDropHandle;
#[cfg(test)]
pub use tool::docker;
pub use venue::Venue;
pub use volumes::VOLUME_ROOT;

use super::{Backend, DiskFate, World};
use crate::{
    error::{Alarm, Error, Result},
    kubernetes::{PodUid, node_of},
};

/// The cluster, for the length of one run.
pub struct Kind {
    rig: Arc<Rig>,
    admin: kube::Client,
    operator_path: kube::Client,
    clock: Clock,
    breakages: Arc<Breakages>,
    erasures: Mutex<BTreeMap<NodeName, u32>>,
    failure: Arc<Alarm>,
    _chores: AbortOnDropHandle<()>,
}

impl Kind {
    async fn on(rig: Arc<Rig>, seed: Seed) -> Result<Self> {
        #[allow(clippy::disallowed_methods, reason = "a real cluster stamps its objects with the real time")]
        let clock = Clock::starting_at(Timestamp::now());
        let admin = rig::client(&rig.site, None).await?;
        let (breakages, failure) = (Arc::<Breakages>::default(), Arc::<Alarm>::default());
        let chores = {
            let (rig, client, breakages, failure) = (rig.clone(), admin.clone(), breakages.clone(), failure.clone());
            async move {
                let resizer = Resizer { client: &client, clock, breakages: &breakages };
                tokio::select! {
                    never = volumes::provision_for_ever(&rig.machines, resizer) => match never {},
                    Err(error) = rig.control_plane.hold_up(seed.stream("control-plane")) => failure.raise(error),
                }
            }
        };
        Ok(Self {
            operator_path: rig::client(&rig.site, Some(rig.operator_door)).await?,
            rig,
            admin,
            clock,
            breakages,
            erasures: Mutex::default(),
            failure,
            _chores: AbortOnDropHandle::new(tokio::spawn(chores)),
        })
    }

    /// Has pods that ask for the image `name` run that of the role.
    pub async fn alias(&self, role: ImageRole, name: String) -> Result<()> {
        Ok(self.rig.stock.alias(role, Image::own(name)).await?)
    }

    /// A client of the API server whose connections go to this loopback address.
    pub async fn client_through(&self, door: SocketAddr) -> Result<kube::Client> {
        Ok(rig::client(&self.rig.site, Some(door)).await?)
    }

    /// How often the node's disks have been destroyed in this run.
    pub fn erasures(&self, node: &NodeName) -> u32 {
        self.erasures.lock().get(node).copied().unwrap_or(0)
    }

    /// Ends the run, for a failure that cannot be returned.
    pub fn raise(&self, error: Error) {
        self.failure.raise(error);
    }

    pub fn image(&self, role: ImageRole) -> Image {
        self.rig.site.image(role)
    }

    /// A loopback address that leads to `address` as `caller` would reach it, or `None` if there is no
    /// such Service.
    pub async fn door_to(&self, caller: Caller, address: &Address) -> Option<SocketAddr> {
        let gateway = match caller {
            Caller::Operator => &self.rig.operator_gateway,
            Caller::Client => &self.rig.client_gateway,
        };
        let door = async {
            let Some(target) = self.resolve(address).await? else { return Ok(None) };
            Ok(Some(gateway.door_to(target).await?))
        };
        door.await.unwrap_or_else(|error| {
            self.failure.raise(error);
            None
        })
    }

    /// Runs a shell script where the node's volumes are under [`VOLUME_ROOT`], even if it is off.
    pub async fn on_disks_of(&self, node: &NodeName, script: &str) -> Result<String> {
        Ok(self.rig.machines.on_disks_of(node, script).await?)
    }

    /// As far as the harness knows, without asking Docker.
    pub fn is_on(&self, node: &NodeName) -> bool {
        self.rig.machines.is_on(node)
    }

    async fn resolve(&self, address: &Address) -> Result<Option<SocketAddr>> {
        Ok(match address {
            Address::Pod(address) => Some(*address),
            Address::Service { namespace, name, port } => {
                let service = Api::<Service>::namespaced(self.admin.clone(), namespace).get_opt(name).await?;
                service.and_then(|service| service.spec?.cluster_ip?.parse().ok()).map(|ip| SocketAddr::new(ip, *port))
            }
        })
    }
}

#[async_trait]
impl Backend for Kind {
    fn world(self: Arc<Self>) -> World {
        World::Kind(self)
    }

    fn clock(&self) -> Clock {
        self.clock
    }

    fn admin(&self) -> kube::Client {
        self.admin.clone()
    }

    fn operator_path(&self) -> kube::Client {
        self.operator_path.clone()
    }

    async fn power_off(&self, node: &NodeName, disks: DiskFate) -> Result<()> {
        self.rig.machines.power_off(node).await?;
        if disks == DiskFate::Destroyed {
            self.rig.machines.on_disks_of(node, &volumes::erase_all()).await?;
            *self.erasures.lock().entry(node.clone()).or_default() += 1;
        }
        Ok(())
    }

    async fn power_on(&self, node: &NodeName) -> Result<()> {
        self.rig.power_on(node, &self.admin).await?;
        self.rig.stock.catch_up(node).await?;
        // It boots with no rules, and perhaps with a new hardware address.
        Ok(cuts::apply(&self.rig.machines, &self.rig.operator_gateway, &self.rig.machines.cuts()).await?)
    }

    async fn is_powered(&self, node: &NodeName) -> Result<bool> {
        Ok(self.rig.machines.is_running(node).await?)
    }

    /// The machine joined the cluster when that was made, and was set aside before the run.
    async fn add_node(&self, node: &NodeName) -> Result<()> {
        self.power_on(node).await
    }

    async fn set_cuts(&self, cuts: &Cuts) -> Result<()> {
        Ok(cuts::apply(&self.rig.machines, &self.rig.operator_gateway, cuts).await?)
    }

    fn cuts(&self) -> Cuts {
        self.rig.machines.cuts()
    }

    async fn carries(&self, link: &Link) -> Result<bool> {
        Ok(cuts::probe(&self.rig.machines, &self.rig.operator_gateway, link).await?)
    }

    async fn kill_pod(&self, pod: &Pod) -> Result<bool> {
        let Some(node) = node_of(pod) else { return Ok(false) };
        processes::kill(&self.rig.machines, &node, &PodUid::of(pod)).await
    }

    async fn running_pods(&self) -> Result<BTreeSet<PodUid>> {
        let workers = self.rig.machines.workers();
        let found = try_join_all(workers.iter().map(|node| processes::list(&self.rig.machines, node))).await?;
        Ok(found.into_iter().flatten().map(|process| process.pod).collect())
    }

    fn set_control_delay(&self, most: Duration) {
        self.rig.control_plane.set_delay(most);
    }

    fn control_delays(&self) -> u64 {
        self.rig.control_plane.freezes()
    }

    fn set_expansion_broken(&self, volume: &str, broken: bool) {
        if broken { self.breakages.add(volume) } else { self.breakages.remove(volume) }
    }

    fn failed_expansions(&self, volume: &str) -> Option<u32> {
        self.breakages.failures(volume)
    }

    fn is_full(&self, _: &str) -> bool {
        false
    }

    async fn failure(&self) -> Error {
        self.failure.raised().await
    }

    fn trace(&self) -> Result<u64> {
        self.failure.raised().now_or_never().map_or(Ok(0), Err)
    }
}
