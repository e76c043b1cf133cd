//! A real kind cluster as a back end.

mod create;
mod cuts;
mod error;
mod gateway;
mod images;
mod machines;
mod processes;
mod site;
mod tool;
mod volumes;

use std::{collections::BTreeSet, net::SocketAddr, sync::Arc};

use async_trait::async_trait;
pub use error::KindError;
use futures::{FutureExt, future::try_join_all};
use gateway::Gateway;
pub use images::{Image, ImageRole, Images};
use k8s_openapi::api::core::v1::{Pod, Service};
use kube::Api;
use machines::Machines;
use shakedown_ports::{
    Clock, NodeName,
    network::{Address, Caller, Cuts, Link},
};
pub use site::Site;
use tokio_util::task::AbortOnDropHandle;
pub use volumes::VOLUME_ROOT;

use super::{Backend, DiskFate, World};
use crate::{
    error::{Alarm, Error, Result},
    kubernetes::{PodUid, node_of},
};

pub struct Kind {
    site: Arc<Site>,
    machines: Arc<Machines>,
    admin: kube::Client,
    operator_path: kube::Client,
    clock: Clock,
    operator_gateway: Gateway,
    client_gateway: Gateway,
    _provisioner: AbortOnDropHandle<()>,
    failure: Alarm,
}

impl Kind {
    pub fn image(&self, role: ImageRole) -> Image {
        self.site.images.of(role)
    }

    /// A loopback address that leads to `address` as `caller` would reach it, or `None` if there is no
    /// such Service.
    pub async fn door_to(&self, caller: Caller, address: &Address) -> Option<SocketAddr> {
        let gateway = match caller {
            Caller::Operator => &self.operator_gateway,
            Caller::Client => &self.client_gateway,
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
        Ok(self.machines.on_disks_of(node, script).await?)
    }

    /// As far as the harness knows, without asking Docker.
    pub fn is_on(&self, node: &NodeName) -> bool {
        self.machines.is_on(node)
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
        self.machines.power_off(node).await?;
        if disks == DiskFate::Destroyed {
            self.machines.on_disks_of(node, &volumes::erase_all()).await?;
        }
        Ok(())
    }

    async fn power_on(&self, node: &NodeName) -> Result<()> {
        self.machines.power_on(node).await?;
        // It boots with no rules, and perhaps with a new hardware address.
        Ok(cuts::apply(&self.machines, &self.operator_gateway, &self.machines.cuts()).await?)
    }

    async fn is_powered(&self, node: &NodeName) -> Result<bool> {
        Ok(self.machines.is_running(node).await?)
    }

    /// The machine joined the cluster when that was made, and has been off since.
    async fn add_node(&self, node: &NodeName) -> Result<()> {
        self.power_on(node).await
    }

    async fn set_cuts(&self, cuts: &Cuts) -> Result<()> {
        Ok(cuts::apply(&self.machines, &self.operator_gateway, cuts).await?)
    }

    async fn carries(&self, link: &Link) -> Result<bool> {
        Ok(cuts::probe(&self.machines, &self.operator_gateway, link).await?)
    }

    async fn kill_pod(&self, pod: &Pod) -> Result<bool> {
        let Some(node) = node_of(pod) else { return Ok(false) };
        processes::kill(&self.machines, &node, &PodUid::of(pod)).await
    }

    async fn running_pods(&self) -> Result<BTreeSet<PodUid>> {
        let workers = self.machines.workers();
        let found = try_join_all(workers.iter().map(|node| processes::list(&self.machines, node))).await?;
        Ok(found.into_iter().flatten().map(|process| process.pod).collect())
    }

    async fn failure(&self) -> Error {
        self.failure.raised().await
    }

    fn trace(&self) -> Result<u64> {
        self.failure.raised().now_or_never().map_or(Ok(0), Err)
    }
}
