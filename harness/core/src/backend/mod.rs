//! The two worlds that a scenario can run in. The runner is written once, over [`Backend`].

mod images;
mod observer;
mod output;
mod real;

use std::{any::Any, collections::BTreeSet, net::SocketAddr, sync::Arc, time::Duration};

use async_trait::async_trait;
use derive_more::Display;
pub use images::{DefaultImage, Image, ImageRole, ImageRunner, Images, Package};
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
pub use observer::{AdminClient, WriteObserver, observe_writes};
pub use output::Output;
pub use real::{GATE_PORT, Gate, PROGRAM_FOLDER, RealCluster, Signal};
use shakedown_ports::{
    Clock, DiskFate, NodeName,
    network::{Address, Caller, Cuts, Link},
};

use crate::{
    error::{Error, Result},
    kubernetes::{PodUid, selected_node},
};

/// Where a scenario runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display)]
#[display(rename_all = "lowercase")]
#[non_exhaustive]
pub enum BackendName {
    /// The in-memory simulator, on virtual time
    #[default]
    Sim,
    /// A real kind cluster, made for the command
    Kind,
}

/// A cluster, and the faults that its API cannot cause.
#[async_trait]
pub trait Backend: Any + Send + Sync {
    /// The cluster's time of day.
    fn clock(&self) -> Clock;
    /// The harness's own way to the API server, which no partition affects.
    fn admin_client(&self) -> &AdminClient;
    /// A copy of that client.
    fn admin(&self) -> kube::Client {
        self.admin_client().client()
    }
    /// The operator's way there.
    fn operator_path(&self) -> kube::Client;

    /// Does no more than destroy the disks, if asked to, when the node is already off.
    async fn power_off(&self, node: &NodeName, disks: DiskFate) -> Result<()>;
    /// Boots a node that is off.
    async fn power_on(&self, node: &NodeName) -> Result<()>;
    /// Asks the machine whether it is on.
    async fn is_powered(&self, node: &NodeName) -> Result<bool>;
    /// Joins a new worker to the cluster.
    async fn add_node(&self, node: &NodeName) -> Result<()>;
    /// On a real cluster, a loopback address that leads to `address` as `caller` would reach it, if any does.
    async fn forward_to(&self, _caller: Caller, _address: &Address) -> Option<SocketAddr> {
        None
    }
    /// Replaces all partitions.
    async fn set_cuts(&self, cuts: &Cuts) -> Result<()>;
    /// Those in force.
    fn cuts(&self) -> Cuts;
    /// Whether a connection can be opened over the link now.
    async fn carries(&self, link: &Link) -> Result<bool>;
    /// Whether the pod had processes, and they are now dead.
    async fn kill_pod(&self, pod: &Pod) -> Result<bool>;
    /// The same for one of its containers.
    async fn kill_container(&self, pod: &Pod, name: &str) -> Result<bool>;
    /// Has the node's kubelet report that it is not ready, or that it is again. Its pods run on.
    async fn set_node_ready(&self, node: &NodeName, is_ready: bool) -> Result<()>;
    /// What it offers if its containers and its API server are real.
    fn real(&self) -> Option<&dyn RealCluster> {
        None
    }
    /// The pods that really run, whatever the API server believes.
    async fn running_pods(&self) -> Result<BTreeSet<PodUid>>;
    /// From now on the scheduler and the controllers react up to `most` late. Zero ends that.
    fn set_control_delay(&self, most: Duration);
    /// How often they have been held up.
    fn control_delays(&self) -> u64;
    /// Makes the storage fail to grow the volume with this name, or undoes one such call.
    fn set_expansion_broken(&self, volume: &str, broken: bool);
    /// How many attempts to grow it have failed since it was broken, or `None` if it is not.
    fn failed_expansions(&self, volume: &str) -> Option<u32>;
    /// Takes all of the volume's room, or gives it back. A back end that cannot leaves it as it is.
    fn set_filled(&self, _volume: &str, _filled: bool) {}
    /// Whether a step has left it no room.
    fn is_full(&self, _volume: &str) -> bool {
        false
    }
    /// The node that has the PVC's disk in it, or is to. There is none if the disk is on the network.
    fn host_of_disk(&self, pvc: &PersistentVolumeClaim) -> Option<NodeName> {
        selected_node(pvc)
    }
    /// How often the node's disks have been destroyed in this run.
    fn erasures(&self, node: &NodeName) -> u32;
    /// As far as the harness knows, without asking.
    fn is_on(&self, node: &NodeName) -> bool;

    /// Resolves if the harness fails at something that the operator or a client takes for a network error.
    async fn failure(&self) -> Error {
        std::future::pending().await
    }
    /// Ends the run: the back end's share of the trace hash, or why its results cannot be trusted.
    fn trace(&self) -> Result<u64>;
}

impl dyn Backend {
    /// The back end, if it is a `B`, for what only that offers.
    pub fn downcast<B: Backend>(self: &Arc<Self>) -> Result<Arc<B>> {
        let any: Arc<dyn Any + Send + Sync> = self.clone();
        any.downcast().map_err(|_| Error::Bug("something was started on a back end that cannot run it".into()))
    }
}
