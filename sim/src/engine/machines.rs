//! The physical truth, of which the API server holds only reports: power, cables, processes, disks.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    net::{IpAddr, Ipv4Addr, SocketAddr},
    sync::Arc,
};

use k8s_openapi::api::core::v1::Pod;
pub use shakedown_ports::DiskFate;
use shakedown_ports::{
    NodeName,
    network::{Cuts, End},
};

use super::{
    process::{Exit, Health, KILLED, Process, ProcessId, Scripts, Supervision, VolumeName},
    real_container::RealRun,
};
use crate::{
    addresses::{AddressPlan, nth},
    api::{Change, Key, Object, kinds::pod_spec::host_ports},
};

/// Something that has happened.
pub enum Event {
    Object(Arc<Change>),
    /// The node was switched on or off, or gained or lost its path to the API server.
    Node(NodeName),
    /// The partitions changed.
    Network,
    Started(Process),
    Ended(Process),
    /// What the process would answer to its probes changed, or a container beside it has ended.
    HealthChanged(Process),
    /// There is news of a container of this pod, other than through its process.
    Container(Key),
    Erased(VolumeName),
    /// A data system changed in a way that only a look at its true state can see.
    Model,
}

/// Where a disk is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DiskPlace {
    /// In that machine.
    Local(NodeName),
    /// On the network, for one node at a time.
    Attached(Option<NodeName>),
    /// On the network, for any node.
    Shared,
}

/// Whether an image can be pulled for a pod.
pub type Registry = Box<dyn FnMut(&Pod, &str) -> bool + Send>;

struct Machine {
    address: Ipv4Addr,
    powered: bool,
    /// What its kubelet reports, when it can.
    is_healthy: bool,
    images: BTreeSet<String>,
}

#[derive(Default)]
pub struct Machines {
    pub address_plan: AddressPlan,
    nodes: BTreeMap<NodeName, Machine>,
    /// Without one, every image can be pulled.
    pub registry: Option<Registry>,
    pub scripts: Option<Scripts>,
    cuts: Cuts,
    processes: BTreeMap<ProcessId, Process>,
    /// The same processes, by their addresses.
    listeners: BTreeMap<IpAddr, ProcessId>,
    /// The uids of their pods.
    running_pods: BTreeSet<String>,
    /// Until their kubelets ask.
    exits: BTreeMap<ProcessId, Vec<Exit>>,
    /// The same for pods that have no process, by their uids.
    kills: BTreeMap<String, Vec<Exit>>,
    disks: BTreeMap<VolumeName, DiskPlace>,
    full_disks: BTreeSet<VolumeName>,
    /// How often each disk has been erased or removed.
    erasures: BTreeMap<VolumeName, u64>,
    /// Where the proxies send each port of each Service.
    pub routes: BTreeMap<Key, BTreeMap<u16, Vec<SocketAddr>>>,
    /// No pod address is given out twice.
    addresses: BTreeMap<IpAddr, NodeName>,
    processes_started: u64,
    pub real_runs: BTreeMap<ProcessId, RealRun>,
    events: VecDeque<Event>,
}

impl Machines {
    pub fn announce(&mut self, event: Event) {
        self.events.push_back(event);
    }

    pub(super) fn next_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    pub fn add(&mut self, node: NodeName) {
        let address = nth(self.address_plan.first_node, self.nodes.len());
        self.nodes.entry(node.clone()).or_insert(Machine {
            address,
            powered: true,
            is_healthy: true,
            images: BTreeSet::new(),
        });
        self.announce(Event::Node(node));
    }

    pub fn nodes(&self) -> impl Iterator<Item = &NodeName> {
        self.nodes.keys()
    }

    pub fn address(&self, node: &NodeName) -> Option<Ipv4Addr> {
        self.nodes.get(node).map(|machine| machine.address)
    }

    pub fn is_powered(&self, node: &NodeName) -> bool {
        self.nodes.get(node).is_some_and(|machine| machine.powered)
    }

    /// Whether the node's kubelet can talk to the API server.
    pub fn is_online(&self, node: &NodeName) -> bool {
        self.is_powered(node) && self.cuts.allow(&End::Node(node.clone()), &End::Api)
    }

    pub fn set_power(&mut self, node: &NodeName, powered: bool) {
        let Some(machine) = self.nodes.get_mut(node) else { return };
        machine.powered = powered;
        if !powered {
            let running: Vec<_> =
                self.processes().filter(|process| process.node == *node).map(|process| process.id).collect();
            running.into_iter().for_each(|id| self.end(id));
            self.real_runs.retain(|_, run| run.place.node != *node);
        }
        self.announce(Event::Node(node.clone()));
    }

    pub fn is_healthy(&self, node: &NodeName) -> bool {
        self.nodes.get(node).is_some_and(|machine| machine.is_healthy)
    }

    pub fn set_healthy(&mut self, node: &NodeName, is_healthy: bool) {
        self.nodes.get_mut(node).into_iter().for_each(|machine| machine.is_healthy = is_healthy);
        self.announce(Event::Node(node.clone()));
    }

    /// Whether the node has the image afterwards. `always` asks the registry even for one that it has.
    pub fn pull(&mut self, node: &NodeName, pod: &Pod, image: &str, always: bool) -> bool {
        let Some(machine) = self.nodes.get_mut(node) else { return false };
        let is_present = machine.images.contains(image);
        let is_pulled = (is_present && !always) || self.registry.as_mut().is_none_or(|has| has(pod, image));
        if is_pulled && !is_present {
            machine.images.insert(image.into());
        }
        is_pulled
    }

    pub fn cuts(&self) -> &Cuts {
        &self.cuts
    }

    pub fn set_cuts(&mut self, cuts: Cuts) {
        let reaches_api = |cuts: &Cuts, node: &NodeName| cuts.allow(&End::Node(node.clone()), &End::Api);
        let changed = self.nodes.keys().filter(|node| reaches_api(&self.cuts, node) != reaches_api(&cuts, node));
        self.events.extend(changed.cloned().map(Event::Node));
        self.cuts = cuts;
        self.announce(Event::Network);
    }

    pub fn allocate_address(&mut self, node: &NodeName) -> IpAddr {
        let address = nth(self.address_plan.first_pod, self.addresses.len()).into();
        self.addresses.insert(address, node.clone());
        address
    }

    /// The node that packets for this pod address are sent to.
    pub fn host_of(&self, address: IpAddr) -> Option<&NodeName> {
        self.addresses.get(&address)
    }

    pub fn processes(&self) -> impl Iterator<Item = &Process> {
        self.processes.values()
    }

    pub fn process(&self, id: ProcessId) -> Option<&Process> {
        self.processes.get(&id)
    }

    /// The process that has this pod address.
    pub fn listener(&self, address: IpAddr) -> Option<ProcessId> {
        self.listeners.get(&address).copied()
    }

    /// The pod's own address, if this is a port that a running pod has on its node.
    pub fn behind_host_port(&self, to: SocketAddr) -> Option<SocketAddr> {
        let (node, _) = self.nodes.iter().find(|(_, machine)| IpAddr::from(machine.address) == to.ip())?;
        self.processes().filter(|process| process.node == *node).find_map(|process| {
            let mut ports = process.pod.spec.iter().flat_map(host_ports);
            let port = ports
                .find(|port| port.host_port == Some(to.port().into()) && port.protocol.as_deref() == Some("TCP"))?;
            Some(SocketAddr::new(process.address, port.container_port.try_into().ok()?))
        })
    }

    pub fn new_id(&mut self) -> ProcessId {
        self.processes_started += 1;
        ProcessId(self.processes_started)
    }

    pub fn start(&mut self, pod: Arc<Pod>, node: NodeName, address: IpAddr, volumes: Vec<VolumeName>) -> ProcessId {
        let id = self.new_id();
        assert!(self.is_powered(&node), "no process runs on a node that is off");
        assert!(
            volumes.iter().all(|volume| self.can_mount(&node, volume)),
            "no process has a disk that is not attached"
        );
        assert!(self.listeners.insert(address, id).is_none(), "no two processes share an address");
        assert!(self.running_pods.insert(pod.uid().into()), "no two processes share a pod");
        let (health, supervision) = (Health { ready: true, live: true }, Supervision::Modelled);
        let process = Process { id, pod, node, address, volumes, health, supervision, real_container: None };
        self.processes.insert(id, process.clone());
        self.announce(Event::Started(process));
        id
    }

    pub fn end(&mut self, id: ProcessId) {
        let Some(process) = self.processes.remove(&id) else { return };
        self.listeners.remove(&process.address);
        self.running_pods.remove(process.pod.uid());
        self.announce(Event::Ended(process));
    }

    /// Ends one container of the process's pod, or else all.
    pub fn exit(&mut self, id: ProcessId, container: Option<&str>, code: i32) {
        let Some(process) = self.processes.get(&id) else { return };
        self.exits.entry(id).or_default().push(Exit { container: container.map(Into::into), code });
        if container.is_none_or(|name| process.ends_with(name)) {
            self.end(id);
        } else {
            self.announce(Event::HealthChanged(process.clone()));
        }
    }

    /// An init container or a sidecar may run while the pod has no process.
    pub fn kill_container(&mut self, pod: &Pod, container: &str) {
        let process = self.processes().find(|process| process.pod.uid() == pod.uid()).map(|process| process.id);
        if let Some(id) = process {
            return self.exit(id, Some(container), KILLED);
        }
        self.kills.entry(pod.uid().into()).or_default().push(Exit { container: Some(container.into()), code: KILLED });
        self.announce(Event::Container(pod.key()));
    }

    pub(crate) fn take_kills(&mut self, pod: &Pod) -> Vec<Exit> {
        self.kills.remove(pod.uid()).unwrap_or_default()
    }

    /// There are none for a process that was killed.
    pub(crate) fn take_exits(&mut self, id: ProcessId) -> Vec<Exit> {
        self.exits.remove(&id).unwrap_or_default()
    }

    pub fn set_health(&mut self, id: ProcessId, health: Health) {
        if let Some(process) = self.processes.get_mut(&id).filter(|process| process.health != health) {
            process.health = health;
            self.events.push_back(Event::HealthChanged(process.clone()));
        }
    }

    pub fn take_over(&mut self, id: ProcessId, container: &str) {
        self.processes.get_mut(&id).into_iter().for_each(|process| process.real_container = Some(container.into()));
        self.supervise(id, Supervision::Real);
    }

    pub fn supervise(&mut self, id: ProcessId, supervision: Supervision) {
        if let Some(process) = self.processes.get_mut(&id).filter(|process| process.supervision != supervision) {
            process.supervision = supervision;
            self.events.push_back(Event::Model);
        }
    }

    pub fn add_disk(&mut self, volume: VolumeName, node: NodeName) {
        self.place_disk(volume, DiskPlace::Local(node));
    }

    /// A process cannot outlive a disk that is taken from its node.
    pub fn place_disk(&mut self, volume: VolumeName, place: DiskPlace) {
        let is_moved = self.disks.insert(volume.clone(), place).is_some();
        let is_stranded = |process: &&Process| {
            is_moved && process.volumes.contains(&volume) && !self.can_mount(&process.node, &volume)
        };
        let stranded: Vec<_> = self.processes().filter(is_stranded).map(|process| process.id).collect();
        stranded.into_iter().for_each(|id| self.end(id));
    }

    pub fn place_of_disk(&self, volume: &VolumeName) -> Option<&DiskPlace> {
        self.disks.get(volume)
    }

    /// `None` for one on the network.
    pub fn host_of_disk(&self, volume: &VolumeName) -> Option<&NodeName> {
        if let DiskPlace::Local(node) = self.disks.get(volume)? { Some(node) } else { None }
    }

    /// Whether the control plane can have it grown or removed.
    pub fn reaches_disk(&self, volume: &VolumeName) -> bool {
        self.host_of_disk(volume).is_none_or(|node| self.is_online(node))
    }

    pub fn can_mount(&self, node: &NodeName, volume: &VolumeName) -> bool {
        !matches!(self.disks.get(volume), Some(DiskPlace::Attached(holder)) if holder.as_ref() != Some(node))
    }

    /// A full disk takes no writes. Growing or replacing it makes room.
    pub fn is_full(&self, volume: &VolumeName) -> bool {
        self.full_disks.contains(volume)
    }

    pub fn set_full(&mut self, volume: &VolumeName, full: bool) {
        let changed = if full {
            self.disks.contains_key(volume) && self.full_disks.insert(volume.clone())
        } else {
            self.full_disks.remove(volume)
        };
        self.events.extend(changed.then_some(Event::Model));
    }

    /// A number that changes whenever the disk loses its data.
    pub fn disk_generation(&self, volume: &VolumeName) -> Option<u64> {
        self.disks.contains_key(volume).then(|| self.erasures.get(volume).copied().unwrap_or(0))
    }

    pub fn remove_disk(&mut self, volume: &VolumeName) {
        if self.disks.remove(volume).is_some() {
            self.erase(volume.clone());
        }
    }

    pub fn erase_disks(&mut self, node: &NodeName) {
        let here = DiskPlace::Local(node.clone());
        self.full_disks.retain(|volume| self.disks.get(volume) != Some(&here));
        let hosted = self.disks.iter().filter(|(_, place)| **place == here);
        hosted.map(|(volume, _)| volume.clone()).collect::<Vec<_>>().into_iter().for_each(|volume| self.erase(volume));
    }

    fn erase(&mut self, volume: VolumeName) {
        *self.erasures.entry(volume.clone()).or_default() += 1;
        self.announce(Event::Erased(volume));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::invariants::tests::assert_breaks;

    #[test]
    fn each_invariant_of_the_machines_can_fire() {
        let (mut machines, on, off) = (Machines::default(), NodeName::worker(1), NodeName::worker(2));
        [&on, &off].into_iter().for_each(|node| machines.add(node.clone()));
        machines.set_power(&off, false);
        let mut start =
            |node: &NodeName, last: u8| machines.start(Arc::default(), node.clone(), [10, 0, 0, last].into(), vec![]);
        start(&on, 1);
        assert_breaks("a node that is off", || start(&off, 2));
        assert_breaks("share an address", || start(&on, 1));
        assert_breaks("share a pod", || start(&on, 2));
        let volume = VolumeName("loose".into());
        machines.place_disk(volume.clone(), DiskPlace::Attached(None));
        assert_breaks("not attached", || machines.start(Arc::default(), on, [10, 0, 0, 3].into(), vec![volume]));
    }
}
