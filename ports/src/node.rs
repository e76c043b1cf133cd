//! Nodes, and how patient a cluster is with them.

use std::{sync::Arc, time::Duration};

use derive_more::{Display, From};
use serde::{Deserialize, Serialize};

/// The name of a Kubernetes node.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display, From)]
#[from(&str)]
pub struct NodeName(Arc<str>);

impl NodeName {
    /// The node that holds the API server. It is cordoned, and no fault takes it away.
    pub fn control_plane() -> Self {
        "control-plane".into()
    }

    /// The worker with this number, counted from 1.
    pub fn worker(number: u32) -> Self {
        format!("node-{number}").as_str().into()
    }

    /// The name as Kubernetes spells it.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// How long the cluster and the operator wait before they give up on something.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Timings {
    /// The defaults of Kubernetes and of the controllers.
    #[default]
    Real,
    /// Short enough to sit through on a real cluster.
    Quick,
}

impl Timings {
    /// How long a node may be silent before it is marked unreachable.
    pub fn node_grace(self) -> Duration {
        Duration::from_secs(match self {
            Self::Real => 50,
            Self::Quick => 15,
        })
    }

    /// How long a pod stays on an unreachable node unless it says otherwise.
    pub fn default_toleration(self) -> Duration {
        Duration::from_secs(match self {
            Self::Real => 300,
            Self::Quick => 15,
        })
    }

    /// The length under these timings of a controller's wait that really lasts `real`.
    pub fn controller_wait(self, real: Duration) -> Duration {
        match self {
            Self::Real => real,
            Self::Quick => real / 10,
        }
    }
}

/// What becomes of a lost node's volumes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiskFate {
    /// They hold their data, should the node return.
    Kept,
    /// They are blank, should the node return.
    Destroyed,
}

/// The label that says which zone a node is in.
pub const ZONE_LABEL: &str = "topology.kubernetes.io/zone";
/// The provisioner that a StorageClass names to get volumes that are local to a node.
pub const LOCAL_PROVISIONER: &str = "shakedown.dev/local";
