//! What a real cluster does for an operator that runs inside it.

use std::{
    collections::BTreeMap,
    net::{IpAddr, TcpListener},
    path::Path,
};

use async_trait::async_trait;
use derive_more::Display;
use k8s_openapi::api::core::v1::Pod;
use shakedown_ports::NodeName;

use super::{Image, Output};
use crate::error::Result;

/// An image that is made for a program has it here as `program`, beside a `kubeconfig` for the pod's account.
pub const PROGRAM_FOLDER: &str = "/shakedown";
/// On the control plane, it leads the operator's pods to Shakedown.
pub const GATE_PORT: u16 = 443;

/// A port of this machine that pods, and the API server, can take for the API server.
pub struct Gate {
    pub listener: TcpListener,
    /// Its port 443 leads there. The partitions of the API server cut that way too.
    pub address: IpAddr,
    /// In PEM: the API server's own certificate, its key, and the cluster's authority, in this order.
    pub credentials: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[display(rename_all = "UPPERCASE")]
pub enum Signal {
    Term,
    Kill,
    Stop,
    Cont,
}

#[async_trait]
pub trait RealCluster: Send + Sync {
    /// The one that its nodes have for this program of the scenario's.
    fn image_of(&self, program: &Path) -> Image;
    async fn open_gate(&self) -> Result<Gate>;
    /// To each of the pod's processes, if its node is on.
    async fn signal(&self, pod: &Pod, signal: Signal) -> Result<()>;
    /// Runs a command in the pod's container, whether or not the API server reaches its node. `None` if it does not run.
    async fn exec(&self, pod: &Pod, container: &str, words: &[String]) -> Result<Option<Output>>;
    /// From now on, a partition of the operator cuts these pods.
    async fn set_operator_pods(&self, addresses: BTreeMap<IpAddr, NodeName>) -> Result<()>;
    /// Drops what the API server sends to any Service, or undoes one such call.
    async fn set_webhooks_blocked(&self, is_blocked: bool) -> Result<()>;
    /// A number that rises whenever that drops a call.
    async fn blocked_calls(&self) -> Result<u64>;
}
