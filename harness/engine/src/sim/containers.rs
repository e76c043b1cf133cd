//! The way in to the containers that run for real, for all that is not their own task.

use std::{
    collections::BTreeMap,
    net::IpAddr,
    path::PathBuf,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use k8s_openapi::api::core::v1::{Container, Pod};
use parking_lot::Mutex;
use shakedown_core::{
    kubernetes::PodUid,
    scenario::{OperatorDeployment, RealImage, Scenario},
    system::Output,
};
use shakedown_ports::all_containers;
use shakedown_sandbox::Stream;
use tokio::sync::{mpsc, oneshot};
use wildmatch::WildMatch;

/// Of each run of a container, so much of its latest output is kept.
const LOG_BYTES: usize = 1 << 20;

/// That of the latest run, and that of the one before.
type Logs = [Vec<u8>; 2];

pub enum Request {
    Connect { from: IpAddr, port: u16, answer: oneshot::Sender<Option<Stream>> },
    Exec { container: String, words: Vec<String>, input: Vec<u8>, answer: oneshot::Sender<Output> },
}

/// A pod in which some run.
#[derive(Clone)]
pub struct RealPod {
    pub uid: PodUid,
    pub requests: mpsc::UnboundedSender<Request>,
}

impl RealPod {
    /// `None` if nothing listens there.
    pub async fn connect(&self, from: IpAddr, port: u16) -> Option<Stream> {
        let (answer, stream) = oneshot::channel();
        self.requests.send(Request::Connect { from, port, answer }).ok()?;
        stream.await.ok()?
    }

    /// `None` if the container does not run.
    pub async fn exec(&self, container: &str, words: &[String], input: &[u8]) -> Option<Output> {
        let (answer, output) = oneshot::channel();
        let (container, words, input) = (container.into(), words.into(), input.into());
        self.requests.send(Request::Exec { container, words, input, answer }).ok()?;
        output.await.ok()
    }
}

pub struct Containers {
    /// Each says whether it has fitted a container.
    images: Vec<(WildMatch, RealImage, AtomicBool)>,
    /// The operator's program runs in their pods.
    deployments: Vec<OperatorDeployment>,
    pub pods: Mutex<BTreeMap<IpAddr, RealPod>>,
    /// By volume, its generation and the folder that holds its files.
    pub disks: Mutex<BTreeMap<String, (Option<u64>, PathBuf)>>,
    /// By pod and container.
    logs: Mutex<BTreeMap<(PodUid, String), Logs>>,
}

impl Containers {
    pub fn new(scenario: &Scenario) -> Self {
        let images = scenario.containers.iter().map(|one| (WildMatch::new(&one.image), one.clone(), false.into()));
        let deployments = scenario.operator_deployments();
        let (pods, disks, logs) = Default::default();
        Self { images: images.collect(), deployments, pods, disks, logs }
    }

    /// The scenario has not played what it meant to, if an entry was for no container.
    pub fn doubts(&self) -> impl Iterator<Item = String> {
        let idle = self.images.iter().enumerate().filter(|(_, (.., is_used))| !is_used.load(Relaxed));
        idle.map(|(at, _)| format!("containers[{at}] had no effect: no container that started has such an image"))
    }

    pub fn are_asked_for(&self) -> bool {
        !self.images.is_empty()
    }

    pub fn runs(&self, image: &str) -> bool {
        self.images.iter().any(|(pattern, ..)| pattern.matches(image))
    }

    /// The first entry that fits, if it is to be real.
    pub fn image_of(&self, pod: &Pod, container: &Container) -> Option<&RealImage> {
        let name = container.image.as_ref().filter(|_| !self.deployments.iter().any(|own| own.has(pod)))?;
        let (_, image, is_used) = self.images.iter().find(|(pattern, ..)| pattern.matches(name))?;
        is_used.store(true, Relaxed);
        Some(image)
    }

    /// Whether the container with this name is, or with none, any of the pod's.
    pub fn is_real(&self, pod: &Pod, name: Option<&str>) -> bool {
        let mut all = pod.spec.iter().flat_map(all_containers);
        all.any(|one| name.is_none_or(|name| name == one.name) && self.image_of(pod, one).is_some())
    }

    pub fn at(&self, address: IpAddr) -> Option<RealPod> {
        self.pods.lock().get(&address).cloned()
    }

    pub fn of(&self, pod: &Pod) -> Option<RealPod> {
        self.pods.lock().values().find(|one| one.uid == PodUid::of(pod)).cloned()
    }

    pub fn begin_log(&self, pod: &Pod, container: &str) {
        let mut logs = self.logs.lock();
        let [latest, earlier] = logs.entry((PodUid::of(pod), container.into())).or_default();
        *earlier = std::mem::take(latest);
    }

    pub fn add_to_log(&self, pod: &Pod, container: &str, bytes: &[u8]) {
        let mut logs = self.logs.lock();
        let [latest, _] = logs.entry((PodUid::of(pod), container.into())).or_default();
        latest.extend(bytes);
        if latest.len() > 2 * LOG_BYTES {
            latest.drain(..latest.len() - LOG_BYTES);
        }
    }

    pub fn log(&self, pod: &Pod, container: &str, is_earlier: bool) -> String {
        let logs = self.logs.lock();
        let bytes = logs.get(&(PodUid::of(pod), container.into())).map(|both| &both[usize::from(is_earlier)][..]);
        String::from_utf8_lossy(bytes.unwrap_or_default()).into()
    }
}
