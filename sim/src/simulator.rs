//! The simulator's handle: clients for it, and the levers that inject faults.

use std::{any::Any, collections::BTreeSet, net::IpAddr, sync::Arc, time::Duration};

use k8s_openapi::{
    Resource,
    api::core::v1::{Container, Namespace, Pod},
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use shakedown_ports::{
    Clock, NodeName, Seed, Timestamp, Timings,
    network::{Cuts, End, Link},
};
use tokio::task::JoinHandle;

use crate::{
    ApiService, DiskFate, Health, Script, WebhookServer,
    addresses::AddressPlan,
    api::{Api, Key, Object, PodExt},
    control,
    engine::{Machines, Process, ProcessId, Shared, Supervision, VolumeName, World},
};

/// A simulation usually begins at 2025-01-01T00:00:00Z.
const EPOCH: Timestamp = Timestamp::constant(1_735_689_600, 0);

/// What a simulated cluster starts as.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// Decides every delay and every tie.
    pub seed: Seed,
    /// How many workers there are, beside the cordoned control-plane node.
    pub workers: u32,
    /// How soon lost nodes are noticed and their pods evicted.
    pub timings: Timings,
}

/// A request that the simulator could not carry out.
#[derive(Debug, thiserror::Error)]
pub enum SimulatorError {
    /// There is no such machine.
    #[error("there is no node {0}")]
    UnknownNode(NodeName),
    /// The pod has no running process.
    #[error("the pod is not running")]
    NotRunning,
    /// The API server refused one of the cluster's own objects.
    #[error("cannot set up the cluster: {0}")]
    Setup(String),
}

/// One run of a pod's [main containers](shakedown_ports::main_containers).
#[derive(Clone, Debug)]
pub struct RunningPod {
    /// New at each restart.
    pub id: u64,
    /// The pod as its kubelet saw it when this run began.
    pub pod: Arc<Pod>,
    /// Where it runs.
    pub node: NodeName,
    /// The pod's address.
    pub address: IpAddr,
    /// The names of the PersistentVolumes behind its claims, in the order of the pod's volumes.
    pub volumes: Vec<String>,
    /// It has been [taken over](Simulator::take_over), and its kubelet has since sent it SIGTERM.
    pub is_asked_to_stop: bool,
}

impl From<&Process> for RunningPod {
    fn from(process: &Process) -> Self {
        Self {
            id: process.id.0,
            pod: process.pod.clone(),
            node: process.node.clone(),
            address: process.address,
            volumes: process.volumes.iter().map(|volume| volume.0.to_string()).collect(),
            is_asked_to_stop: process.supervision == Supervision::AskedToStop,
        }
    }
}

/// A running simulated cluster. It stops when dropped.
pub struct Simulator {
    pub(crate) world: Shared,
    driver: JoinHandle<()>,
}

impl Simulator {
    /// Starts a cluster on the current tokio runtime.
    pub fn start(settings: Settings) -> Result<Self, SimulatorError> {
        Self::start_with(settings, EPOCH, AddressPlan::USUAL)
    }

    /// Starts one for a program that runs on the host: at `date`, and with addresses that lead nowhere from there.
    pub fn start_beside_host(settings: Settings, date: Timestamp) -> Result<Self, SimulatorError> {
        Self::start_with(settings, date, AddressPlan::UNROUTABLE)
    }

    fn start_with(settings: Settings, date: Timestamp, addresses: AddressPlan) -> Result<Self, SimulatorError> {
        let mut api = Api::new(Clock::starting_at(date), settings.timings, settings.seed.stream("api"));
        api.admission.last_service_address = addresses.before_services;
        api.add_stock_roles();
        for name in ["default", "kube-system"] {
            let metadata = ObjectMeta { name: Some(name.into()), ..Default::default() };
            api.create(Namespace { metadata, ..Default::default() })
                .and_then(|()| control::ensure_namespace_defaults(&mut api, name))
                .map_err(|error| SimulatorError::Setup(error.to_string()))?;
        }
        let mut world = World::new(api, control::actors(), settings.seed);
        world.machines.address_plan = addresses;
        let world = Shared::new(world);
        let simulator = Self { driver: tokio::spawn(world.clone().drive()), world };
        simulator.add_node(NodeName::control_plane())?;
        (1..=settings.workers).try_for_each(|number| simulator.add_node(NodeName::worker(number)))?;
        Ok(simulator)
    }

    /// The cluster's time of day.
    pub fn clock(&self) -> Clock {
        self.world.with(|world| world.api.admission.clock)
    }

    /// A client that no partition affects and whose calls take no time.
    pub fn client(&self) -> kube::Client {
        kube::Client::new(self.api(), "default")
    }

    /// What is behind [`Self::client`].
    pub fn api(&self) -> ApiService {
        ApiService::new(self.world.clone(), None)
    }

    /// What a get of a built-in kind would give, without the cost of JSON. The namespace of a cluster-wide
    /// object is empty.
    pub fn object<K: Resource + Any + Send + Sync>(&self, namespace: &str, name: &str) -> Option<Arc<K>> {
        self.world.with(|world| world.api.peek(&Key::new(namespace, name)))
    }

    /// Like [`Self::object`], for a list, which is in the order of the names.
    pub fn objects<K: Resource + Any + Send + Sync>(&self, namespace: &str) -> Vec<Arc<K>> {
        self.world.with(|world| world.api.peek_all(namespace))
    }

    /// The API server as `caller` reaches it: across the network, and not across a partition.
    pub fn api_from(&self, caller: End) -> ApiService {
        ApiService::new(self.world.clone(), Some(caller))
    }

    /// Adds a machine, which registers itself as a ready node.
    pub fn add_node(&self, node: NodeName) -> Result<(), SimulatorError> {
        self.world.with(|world| {
            world.machines.add(node.clone());
            control::register_node(&mut world.api, &world.machines, &node)
                .map_err(|error| SimulatorError::Setup(error.to_string()))
        })
    }

    /// Cuts the node's power.
    pub fn power_off(&self, node: &NodeName, disks: DiskFate) -> Result<(), SimulatorError> {
        self.on_node(node, |machines| {
            machines.set_power(node, false);
            if disks == DiskFate::Destroyed {
                machines.erase_disks(node);
            }
        })
    }

    /// Boots the node again.
    pub fn power_on(&self, node: &NodeName) -> Result<(), SimulatorError> {
        self.on_node(node, |machines| machines.set_power(node, true))
    }

    /// Has the node's kubelet report that it is not ready, or that it is again. Its pods run on.
    pub fn set_node_ready(&self, node: &NodeName, is_ready: bool) -> Result<(), SimulatorError> {
        self.on_node(node, |machines| machines.set_healthy(node, is_ready))
    }

    /// From now on an image can be pulled for a pod only if `has` says so.
    pub fn set_registry(&self, has: impl FnMut(&Pod, &str) -> bool + Send + 'static) {
        self.world.with(|world| world.machines.registry = Some(Box::new(has)));
    }

    /// From now on `server` answers the calls to webhooks that reach a pod. Without one, they are refused.
    pub fn set_webhook_server(&self, server: Arc<dyn WebhookServer>) {
        self.world.with(|world| world.webhook_server = Some(server));
    }

    /// Says that a real program stands for this container, until it next restarts. If the pod is deleted, its kubelet
    /// then waits for [`Self::exit_container`] until the grace period is over.
    pub fn take_over(&self, uid: &str, container: &str) -> Result<(), SimulatorError> {
        self.on_process(uid, |machines, id| machines.take_over(id, container))
    }

    /// Whether the node has power.
    pub fn is_powered(&self, node: &NodeName) -> bool {
        self.world.with(|world| world.machines.is_powered(node))
    }

    /// Whether a connection could be opened over the link.
    pub fn carries(&self, link: &Link) -> bool {
        let is_up = |end: &End| !matches!(end, End::Node(node) if !self.is_powered(node));
        is_up(&link.from)
            && is_up(&link.to)
            && self.world.with(|world| world.machines.cuts().allow(&link.from, &link.to))
    }

    /// Fills the volume with this name to its present capacity, or takes the filling out again.
    pub fn set_filled(&self, volume: &str, filled: bool) {
        self.world.with(|world| world.machines.set_full(&VolumeName(volume.into()), filled));
    }

    /// Whether the volume with this name has no room left.
    pub fn is_full(&self, volume: &str) -> bool {
        self.world.with(|world| world.machines.is_full(&VolumeName(volume.into())))
    }

    /// From now on, each reaction of a controller or the scheduler comes up to `most` later than it would.
    /// Zero ends that, though what has been put off stays so.
    pub fn set_control_delay(&self, most: Duration) {
        self.world.with(|world| world.lag.most = most);
    }

    /// How many reactions [`Self::set_control_delay`] has put off.
    pub fn delayed_reactions(&self) -> u64 {
        self.world.with(|world| world.lag.delayed)
    }

    /// Replaces all partitions.
    pub fn set_cuts(&self, cuts: Cuts) {
        self.world.with(|world| world.machines.set_cuts(cuts));
    }

    /// Kills the processes of the pod with this uid. Its kubelet starts them again.
    pub fn kill_pod(&self, uid: &str) -> Result<(), SimulatorError> {
        self.on_process(uid, Machines::end)
    }

    /// Has the pod with this uid exit with `code`. Its restart policy decides what follows.
    pub fn exit_pod(&self, uid: &str, code: i32) -> Result<(), SimulatorError> {
        self.on_process(uid, |machines, id| machines.exit(id, None, code))
    }

    /// The same for one of its containers. The others run on.
    pub fn exit_container(&self, uid: &str, container: &str, code: i32) -> Result<(), SimulatorError> {
        self.on_process(uid, |machines, id| machines.exit(id, Some(container), code))
    }

    /// Kills one container, whether or not the pod's main ones run. False if its node is off.
    pub fn kill_container(&self, pod: &Pod, container: &str) -> bool {
        self.world.with(|world| {
            let is_on = pod.node().is_some_and(|node| world.machines.is_powered(&node.into()));
            is_on.then(|| world.machines.kill_container(pod, container)).is_some()
        })
    }

    /// From now on each container that starts does as `script` says.
    pub fn set_scripts(&self, script: impl Fn(&Pod, &Container) -> Script + Send + 'static) {
        self.world.with(|world| world.machines.scripts = Some(Box::new(script)));
    }

    /// Sets what the pod with this uid answers to its probes, until it next restarts.
    pub fn set_health(&self, uid: &str, health: Health) -> Result<(), SimulatorError> {
        self.on_process(uid, |machines, id| machines.set_health(id, health))
    }

    /// The uids of the pods that really run, whatever the API server believes.
    pub fn running_pods(&self) -> BTreeSet<String> {
        self.world.with(|world| world.machines.processes().map(|process| process.pod.uid().into()).collect())
    }

    /// What really runs in the namespace, whatever the API server believes, in the order of starting.
    pub fn processes(&self, namespace: &str) -> Vec<RunningPod> {
        self.world.with(|world| {
            (world.machines.processes().filter(|process| process.pod.namespace() == namespace))
                .map(RunningPod::from)
                .collect()
        })
    }

    /// A number that changes whenever the disk behind this volume is erased. `None` if there is no such disk.
    pub fn disk_generation(&self, volume: &str) -> Option<u64> {
        self.world.with(|world| world.machines.disk_generation(&VolumeName(volume.into())))
    }

    /// Where the disk behind this volume is. `None` if there is no such disk.
    pub fn place_of_disk(&self, volume: &str) -> Option<crate::DiskPlace> {
        self.world.with(|world| world.machines.place_of_disk(&VolumeName(volume.into())).cloned())
    }

    /// How many events there have been. Changes to Leases and Events are left out.
    pub fn events(&self) -> u64 {
        self.world.with(|world| world.events())
    }

    /// Waits until there have been more than `seen` events.
    pub async fn event_after(&self, seen: u64) {
        self.world.until(|world| (world.events() > seen).then_some(())).await;
    }

    /// Waits until that holds. It is asked again after each event.
    pub async fn until(&self, mut holds: impl FnMut() -> bool) {
        while !holds() {
            self.event_after(self.events()).await;
        }
    }

    /// A digest of every change so far to an object other than an Event, with its time.
    pub fn trace_hash(&self) -> u64 {
        self.world.with(|world| world.trace_hash())
    }

    /// Whether the cluster has stopped moving or broken an invariant, which only a bug in the simulator can cause.
    pub fn has_crashed(&self) -> bool {
        self.driver.is_finished() || self.world.is_poisoned()
    }

    fn on_node(&self, node: &NodeName, call: impl FnOnce(&mut Machines)) -> Result<(), SimulatorError> {
        self.world.with(|world| {
            world.machines.address(node).ok_or_else(|| SimulatorError::UnknownNode(node.clone()))?;
            call(&mut world.machines);
            Ok(())
        })
    }

    fn on_process(&self, uid: &str, call: impl FnOnce(&mut Machines, ProcessId)) -> Result<(), SimulatorError> {
        self.world.with(|world| {
            let id = world
                .machines
                .processes()
                .find(|process| process.pod.uid() == uid)
                .ok_or(SimulatorError::NotRunning)?
                .id;
            call(&mut world.machines, id);
            Ok(())
        })
    }
}

impl Drop for Simulator {
    fn drop(&mut self) {
        self.driver.abort();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_panic_in_the_callers_own_task_counts_as_a_crash() {
        let simulator = Simulator::start(Settings { seed: Seed(0), workers: 0, timings: Timings::Real }).unwrap();
        simulator.world.with(|world| world.watches.push(Box::new(|_| panic!("a bug"))));
        let mut namespace = Namespace::default();
        namespace.metadata.name = Some("a".into());
        let api = kube::Api::all(simulator.client());
        assert!(!simulator.has_crashed());
        let call = tokio::spawn(async move { api.create(&Default::default(), &namespace).await });
        assert!(call.await.unwrap_err().is_panic() && simulator.has_crashed());
    }
}
