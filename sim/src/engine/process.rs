//! What runs in a pod.

use std::{net::IpAddr, sync::Arc, time::Duration};

use k8s_openapi::api::core::v1::{Container, Pod};
use shakedown_ports::{NodeName, main_containers};

/// The exit code of a process that got SIGKILL.
pub const KILLED: i32 = shakedown_ports::KILLED as i32;

/// What a process answers to its probes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Health {
    /// Its readiness probe succeeds.
    pub ready: bool,
    /// Its liveness and startup probes succeed.
    pub live: bool,
}

/// One run of a pod's [main containers](main_containers). A restart is a new process, with a higher number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ProcessId(pub u64);

/// The name of a PersistentVolume, and so of the disk behind it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct VolumeName(pub Arc<str>);

#[derive(Clone)]
pub struct Process {
    pub id: ProcessId,
    pub pod: Arc<Pod>,
    pub node: NodeName,
    pub address: IpAddr,
    pub volumes: Vec<VolumeName>,
    pub health: Health,
    pub supervision: Supervision,
    /// The one that a real program stands for. It is then the only main container.
    pub real_container: Option<Arc<str>>,
}

impl Process {
    pub(crate) fn ends_with(&self, container: &str) -> bool {
        match &self.real_container {
            Some(real) => **real == *container,
            None => main_containers(&self.pod).any(|main| main.name == container),
        }
    }
}

/// Who ends a process whose pod is deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Supervision {
    /// Its kubelet, after a time that the seed draws.
    Modelled,
    /// A real program stands for it, and has the whole grace period to end by itself.
    Real,
    /// That program has been asked to.
    AskedToStop,
}

/// A container has ended by itself. With no name, all have.
pub struct Exit {
    pub container: Option<String>,
    pub code: i32,
}

/// What a container does in each of its runs, where that is not the usual.
#[derive(Clone, Debug, Default)]
pub struct Script {
    /// It ends so long after it has started.
    pub runs_for: Option<Duration>,
    /// With this code.
    pub exit_code: i32,
    /// And with this termination message.
    pub message: Option<String>,
    /// Its readiness probe fails.
    pub is_unready: bool,
    /// It is a [real one](crate::RealContainer), and none of the rest applies.
    pub is_real: bool,
}

/// Is asked each time that a container starts.
pub type Scripts = Box<dyn Fn(&Pod, &Container) -> Script + Send>;
