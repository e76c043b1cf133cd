//! The simulator as a back end.

pub(crate) mod containers;
mod expression;
mod objects;
mod registry;
pub(crate) mod relay;
mod scripts;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
pub use expression::compile_cel;
use k8s_openapi::{
    api::core::v1::{PersistentVolumeClaim, Pod},
    jiff::Timestamp,
};
pub use objects::{Crd, Objects};
pub(crate) use objects::{pod_target, target};
use parking_lot::Mutex;
use shakedown_core::{
    backend::{AdminClient, Backend},
    error::{Error, Result},
    kubernetes::{PodUid, container_status, selected_node},
    scenario::Scenario,
};
use shakedown_ports::{
    Clock, DiskFate, NodeName,
    network::{Cuts, End, Link},
};
pub use shakedown_sim::network_policy::API_SERVER_PORT;
use shakedown_sim::{DiskPlace, Script, Settings, Simulator, SimulatorError};

use crate::name_rules::NameRules;

pub struct Sim {
    simulator: Arc<Simulator>,
    admin: AdminClient,
    cuts: Mutex<Cuts>,
    erasures: Mutex<BTreeMap<NodeName, u32>>,
    pub(crate) failing_images: Arc<NameRules>,
    pub(crate) containers: Arc<containers::Containers>,
    pub(crate) scripts: Arc<scripts::Scripts>,
}

impl Sim {
    /// Needs a current-thread runtime whose time is paused.
    pub fn start(scenario: &Scenario) -> Result<Self> {
        let settings =
            Settings { seed: scenario.seed.child("cluster"), workers: scenario.nodes, timings: scenario.timings };
        let started = match scenario.is_on_real_clock() {
            #[allow(clippy::disallowed_methods, reason = "the program's own clock tells this time")]
            true => Simulator::start_beside_host(settings, Timestamp::now()),
            false => Simulator::start(settings),
        };
        let simulator = Arc::new(started.map_err(Error::of_simulator)?);
        let failing_images = Arc::<NameRules>::default();
        simulator.set_registry(registry::of(scenario, failing_images.clone()));
        let scripts = scripts::Scripts::new(&scenario.pods);
        let containers = Arc::new(containers::Containers::new(scenario));
        let (asked, real) = (scripts.clone(), containers.clone());
        simulator.set_scripts(move |pod, container| match real.image_of(pod, container) {
            Some(_) => Script { is_real: true, ..Script::default() },
            None => asked.of(pod, container),
        });
        Ok(Self {
            containers,
            scripts,
            admin: AdminClient::new(simulator.api()),
            simulator,
            cuts: Mutex::default(),
            erasures: Mutex::default(),
            failing_images,
        })
    }

    /// Whether containers of that image run for real.
    pub fn runs(&self, image: &str) -> bool {
        self.containers.runs(image)
    }

    /// Where the volume's files are, if real containers have had it since it was last blank.
    pub fn folder_of(&self, volume: &str) -> Option<PathBuf> {
        let (generation, folder) = self.containers.disks.lock().get(volume).cloned()?;
        (generation == self.simulator.disk_generation(volume)).then_some(folder)
    }

    pub(crate) fn place_of_disk(&self, pvc: &PersistentVolumeClaim) -> Option<DiskPlace> {
        self.simulator.place_of_disk(pvc.spec.as_ref()?.volume_name.as_ref()?)
    }
}

#[async_trait]
impl Backend for Sim {
    fn clock(&self) -> Clock {
        self.simulator.clock()
    }

    fn host_of_disk(&self, pvc: &PersistentVolumeClaim) -> Option<NodeName> {
        match self.place_of_disk(pvc) {
            Some(DiskPlace::Local(node)) => Some(node),
            Some(_) => None,
            None => selected_node(pvc),
        }
    }

    fn admin_client(&self) -> &AdminClient {
        &self.admin
    }

    fn operator_path(&self) -> kube::Client {
        kube::Client::new(self.simulator.api_from(End::Operator), "default")
    }

    async fn power_off(&self, node: &NodeName, disks: DiskFate) -> Result<()> {
        if disks == DiskFate::Destroyed {
            *self.erasures.lock().entry(node.clone()).or_default() += 1;
        }
        self.simulator.power_off(node, disks).map_err(Error::of_simulator)
    }

    fn erasures(&self, node: &NodeName) -> u32 {
        self.erasures.lock().get(node).copied().unwrap_or(0)
    }

    async fn power_on(&self, node: &NodeName) -> Result<()> {
        self.simulator.power_on(node).map_err(Error::of_simulator)
    }

    async fn is_powered(&self, node: &NodeName) -> Result<bool> {
        Ok(self.simulator.is_powered(node))
    }

    async fn add_node(&self, node: &NodeName) -> Result<()> {
        self.simulator.add_node(node.clone()).map_err(Error::of_simulator)
    }

    async fn set_cuts(&self, cuts: &Cuts) -> Result<()> {
        self.cuts.lock().clone_from(cuts);
        self.simulator.set_cuts(cuts.clone());
        Ok(())
    }

    fn cuts(&self) -> Cuts {
        self.cuts.lock().clone()
    }

    async fn carries(&self, link: &Link) -> Result<bool> {
        Ok(self.simulator.carries(link))
    }

    async fn kill_pod(&self, pod: &Pod) -> Result<bool> {
        match self.simulator.kill_pod(&PodUid::of(pod).0) {
            Err(SimulatorError::NotRunning) => Ok(false),
            outcome => outcome.map(|()| true).map_err(Error::of_simulator),
        }
    }

    async fn kill_container(&self, pod: &Pod, name: &str) -> Result<bool> {
        let runs = container_status(pod, name).and_then(|status| status.state.as_ref()?.running.as_ref()).is_some();
        Ok(runs && self.simulator.kill_container(pod, name))
    }

    async fn set_node_ready(&self, node: &NodeName, is_ready: bool) -> Result<()> {
        self.simulator.set_node_ready(node, is_ready).map_err(Error::of_simulator)
    }

    async fn running_pods(&self) -> Result<BTreeSet<PodUid>> {
        Ok(self.simulator.running_pods().into_iter().map(PodUid).collect())
    }

    fn set_control_delay(&self, most: Duration) {
        self.simulator.set_control_delay(most);
    }

    fn control_delays(&self) -> u64 {
        self.simulator.delayed_reactions()
    }

    fn set_expansion_broken(&self, volume: &str, broken: bool) {
        if broken { self.simulator.break_expansion(volume) } else { self.simulator.mend_expansion(volume) }
    }

    fn failed_expansions(&self, volume: &str) -> Option<u32> {
        self.simulator.failed_expansions(volume)
    }

    fn set_filled(&self, volume: &str, filled: bool) {
        self.simulator.set_filled(volume, filled);
    }

    fn is_on(&self, node: &NodeName) -> bool {
        self.simulator.is_powered(node)
    }

    fn is_full(&self, volume: &str) -> bool {
        self.simulator.is_full(volume)
    }

    fn trace(&self) -> Result<u64> {
        if self.simulator.has_crashed() {
            return Err(Error::Bug("the simulated cluster stopped moving".into()));
        }
        Ok(self.simulator.trace_hash())
    }
}

/// The simulator, if that is the back end.
pub fn simulator(backend: &Arc<dyn Backend>) -> Result<Arc<Simulator>> {
    Ok(backend.downcast::<Sim>()?.simulator.clone())
}
