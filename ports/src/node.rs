//! Nodes, and how patient a cluster is with them.

use std::{fmt, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};

/// The name of a Kubernetes node.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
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

impl From<&str> for NodeName {
    fn from(name: &str) -> Self {
        Self(name.into())
    }
}

impl fmt::Display for NodeName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// How long the cluster and the operator wait before they give up on something.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Timings {
    /// The defaults of Kubernetes and of the routines.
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

    /// The length under these timings of a routine's wait that really lasts `real`.
    pub fn routine_wait(self, real: Duration) -> Duration {
        match self {
            Self::Real => real,
            Self::Quick => real / 10,
        }
    }
}
