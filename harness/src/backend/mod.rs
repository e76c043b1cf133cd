//! The two worlds that a scenario can run in. The runner is written once, over [`Backend`].

mod kind;
mod sim;

use std::{collections::BTreeSet, fmt, sync::Arc, time::Duration};

use async_trait::async_trait;
use k8s_openapi::api::core::v1::Pod;
#[cfg(test)]
pub use kind::docker;
pub use kind::{DefaultImage, Image, ImageRole, Images, Kind, KindError, Package, Site, VOLUME_ROOT, Venue};
use shakedown_ports::{
    Clock, NodeName,
    network::{Cuts, Link},
};
use shakedown_sim::Simulator;
pub use shakedown_sim::{DiskFate, LOCAL_PROVISIONER};
pub use sim::Sim;

use crate::{
    error::{Error, Result},
    kubernetes::PodUid,
};

/// Where a scenario runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum BackendName {
    /// The in-memory simulator, on virtual time
    #[default]
    Sim,
    /// A real kind cluster, made for the command
    Kind,
}

impl fmt::Display for BackendName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Sim => "sim",
            Self::Kind => "kind",
        })
    }
}

/// What a system builds its client and its probe on.
pub enum World {
    Sim(Arc<Simulator>),
    Kind(Arc<Kind>),
}

impl World {
    /// For what runs only there. The command line refuses such scenarios on kind before they start.
    pub fn simulator(self) -> Result<Arc<Simulator>> {
        match self {
            Self::Sim(simulator) => Ok(simulator),
            Self::Kind(_) => Err(Error::Bug("something that runs only in the simulator was started on kind".into())),
        }
    }
}

/// A cluster, and the faults that its API cannot cause.
#[async_trait]
pub trait Backend: Send + Sync {
    fn world(self: Arc<Self>) -> World;
    fn clock(&self) -> Clock;
    /// The harness's own way to the API server, which no partition affects.
    fn admin(&self) -> kube::Client;
    /// The operator's way there.
    fn operator_path(&self) -> kube::Client;

    /// Does no more than destroy the disks, if asked to, when the node is already off.
    async fn power_off(&self, node: &NodeName, disks: DiskFate) -> Result<()>;
    async fn power_on(&self, node: &NodeName) -> Result<()>;
    async fn is_powered(&self, node: &NodeName) -> Result<bool>;
    async fn add_node(&self, node: &NodeName) -> Result<()>;
    /// Replaces all partitions.
    async fn set_cuts(&self, cuts: &Cuts) -> Result<()>;
    /// Those in force.
    fn cuts(&self) -> Cuts;
    /// Whether a connection can be opened over the link now.
    async fn carries(&self, link: &Link) -> Result<bool>;
    /// Whether the pod had processes, and they are now dead.
    async fn kill_pod(&self, pod: &Pod) -> Result<bool>;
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
    /// Whether a step has left it no room.
    fn is_full(&self, volume: &str) -> bool;
    /// Resolves if the harness fails at something that the operator or a client takes for a network error.
    async fn failure(&self) -> Error {
        std::future::pending().await
    }
    /// Ends the run: the back end's share of the trace hash, or why its results cannot be trusted.
    fn trace(&self) -> Result<u64>;
}
