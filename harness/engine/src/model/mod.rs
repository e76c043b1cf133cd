//! The easy way to add a system: a model of what runs in its pods.

mod adapter;
mod real_client;
mod scene;

use std::{collections::BTreeMap, fmt::Debug, time::Duration};

pub use adapter::{plan, system_type};
use bytes::Bytes;
use http::{Request, Response};
pub use real_client::{Dialer, RealClient};
pub use scene::{Disk, DiskId, Hook, Process, ProcessId, Scene};
use shakedown_core::{
    checks::Problem,
    state::Removal,
    system::{Loss, Output},
};

/// What runs in some pods, as a state machine. It gives `no-unsafe-restart`, `converges` and `no-data-loss` their
/// meaning for those pods, and answers for them in the simulator.
///
/// Each run gets a clone of the model that was read from the scenario's keys. The harness clones it again to keep how
/// things stood before a fault or a deletion, so a clone must share nothing that changes.
#[allow(unused_variables, reason = "the names explain the methods that have defaults")]
pub trait Model: Clone + Debug + Send + Sync + 'static {
    /// The pods that drawn faults may strike.
    fn pods(&self) -> Vec<String>;

    /// The labels of those pods, where their names cannot be known beforehand. Drawn faults then go by these.
    fn pod_labels(&self) -> Option<&BTreeMap<String, String>> {
        None
    }

    /// Takes in the cluster as it now is, after any change but to a Lease or an Event. Gives the time at which to be shown it again though
    /// nothing has changed.
    fn observe(&mut self, scene: &Scene) -> Option<Duration>;

    /// Where its pods are.
    fn namespace(&self) -> &str {
        "default"
    }

    /// An object to put in [`Scene::resource`], as `Kind/name`.
    fn resource(&self) -> Option<&str> {
        None
    }

    /// Whether the pod, PVC or workload is its own, where several models share a namespace.
    fn owns(&self, removal: Removal<'_>) -> bool {
        true
    }

    /// Whether it acts on [`Process::is_disk_full`]. If not, a `fillDisk` step has no effect on it.
    fn obeys_full_disks(&self) -> bool {
        false
    }

    /// Whether it can follow real pods. It cannot if commands or requests change it, since on kind it sees none.
    fn runs_on_kind(&self) -> bool {
        true
    }

    /// What the process answers to its readiness probe.
    fn is_ready(&self, process: &Process) -> bool {
        true
    }

    /// Answers `pods/exec`. A command that no model answers makes the run inconclusive.
    fn exec(&mut self, process: &Process, command: &[String]) -> Option<Output> {
        None
    }

    /// Whether the command waits for more standard input, having `read` this much. Always `true` reads to the end, as
    /// `cat` does. With `false` it is answered at once, even if the client never closes its input.
    fn wants_stdin(&self, process: &Process, command: &[String], read: &[u8]) -> bool {
        false
    }

    /// Answers `pods/exec` in place of [`Model::exec`], with the standard input that [`Model::wants_stdin`] asked for.
    fn exec_with_stdin(&mut self, process: &Process, command: &[String], stdin: &[u8]) -> Option<Output> {
        self.exec(process, command)
    }

    /// Whether it accepts a program's connections to that port, and answers HTTP there. By default it does on the ports
    /// that the pod declares, or on any if it declares none.
    fn listens(&self, process: &Process, port: u16) -> bool {
        let containers = process.pod.spec.iter().flat_map(|spec| &spec.containers);
        let mut declared = containers.flat_map(|container| container.ports.iter().flatten()).peekable();
        declared.peek().is_none() || declared.any(|declared| declared.container_port == i32::from(port))
    }

    /// Answers a program's request, or [`Environment::http`](shakedown_ports::Environment::http), on the same terms as `exec`.
    fn http(&mut self, process: &Process, port: u16, request: &Request<Bytes>) -> Option<Response<Bytes>> {
        None
    }

    /// Why it cannot afford that now, for `no-unsafe-restart`. Each message goes on from "the operator deleted it".
    /// It is asked before every stop of one of its pods, whichever call led to that.
    fn dangers(&self, scene: &Scene, removal: Removal<'_>) -> Vec<Problem> {
        scene.waive(Hook::Dangers);
        Vec::new()
    }

    /// What keeps it from its desired state, for `converges`.
    fn shortfalls(&self, scene: &Scene) -> Vec<Problem> {
        scene.waive(Hook::Shortfalls);
        Vec::new()
    }

    /// How many members serve, and how many must. The HTML report draws the difference as its margin of redundancy.
    fn redundancy(&self, scene: &Scene) -> Option<(usize, usize)> {
        None
    }

    /// Whether it and its operator are meant to get over this loss. Only then is one drawn.
    fn survives(&self, loss: Loss) -> bool {
        false
    }

    /// Whether `{primaryOf: …}` may name it.
    fn has_primary(&self) -> bool {
        false
    }

    /// The pod that truly is primary now.
    fn primary(&self) -> Option<&str> {
        None
    }

    /// The pods that would acknowledge a write as its primary now. Two that do at once fail `single-primary`.
    fn primaries(&self, scene: &Scene) -> Vec<&str> {
        scene.waive(Hook::Primaries);
        Vec::from_iter(self.primary())
    }

    /// The labels that only the primary's pod should have. Another pod that keeps them fails `single-primary`.
    fn primary_labels(&self) -> Option<&BTreeMap<String, String>> {
        None
    }

    /// Whether clients write to it, for `no-data-loss`. If so, it needs the next three methods.
    fn keeps_records(&self) -> bool {
        false
    }

    /// With one, clients write to the pods' real servers, and the model only looks on.
    #[doc(hidden)]
    fn real_client(&self) -> Option<&dyn RealClient> {
        None
    }

    /// Stores a value under the key, or deletes the key. `Ok` acknowledges that, and `Err` means that nothing was done.
    fn write(&mut self, key: &str, value: Option<u64>) -> Result<(), Unavailable> {
        Err(Unavailable)
    }

    /// What a client finds under the key.
    fn read(&self, key: &str) -> Result<Option<u64>, Unavailable> {
        Err(Unavailable)
    }

    /// The processes that a client's new connection may go to, such as those [behind](Scene::behind) a Service. The
    /// client then keeps to one, through the next two methods. With `None`, it calls `write` and `read`.
    fn entrances(&self, scene: &Scene) -> Option<Vec<ProcessId>> {
        None
    }

    /// As [`Model::write`], over a connection to `member`. It gives the process that acknowledged the write.
    fn write_through(&mut self, member: ProcessId, key: &str, value: Option<u64>) -> Result<ProcessId, Unavailable> {
        self.write(key, value).map(|()| member)
    }

    /// As [`Model::read`], over a connection to `member`.
    fn read_through(&self, member: ProcessId, key: &str) -> Result<Option<u64>, Unavailable> {
        self.read(key)
    }

    /// Whether, as its user set it up, it can lose acknowledged writes to a fault that takes no disk.
    fn is_fragile(&self) -> bool {
        false
    }

    /// Whether the key's last write is on some disk that is not doomed, and would be `without` that. It tells a loss
    /// that the faults caused from one that the operator did.
    fn holds(&self, scene: &Scene, key: &str, without: Option<Removal<'_>>) -> bool {
        true
    }

    /// Whether the key's last write went to something that its user has since deleted, and so is not owed.
    fn has_discarded(&self, key: &str) -> bool {
        false
    }
}

/// The modelled system does not serve its clients now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unavailable;
