//! One pod's sandbox, in lock-step with the simulator. Its containers share its address and its clock.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    fs,
    future::poll_fn,
    net::IpAddr,
    os::unix::process::ExitStatusExt,
    path::{Path, PathBuf},
    pin::pin,
    rc::Rc,
    sync::Arc,
    time::Duration,
};

use futures::FutureExt;
use kube::ResourceExt;
use shakedown_core::{
    error::{Error, Result},
    kubernetes::PodUid,
    system::Output,
};
use shakedown_sandbox::{Container, ContainerId, Event, Launch, Machine, Sandbox, State, TaskId};
use shakedown_sim::{RunningPod, Simulator};
use tokio::{
    sync::{Notify, mpsc, oneshot},
    task::JoinSet,
    time::{Instant, sleep_until},
};

use super::of_files;
use crate::{
    runner::{
        RunContext,
        in_pod::{network::Network, of_sandbox, whole_milliseconds},
    },
    sim::containers::{Containers, RealPod, Request},
};

/// Processor time without rest.
const PATIENCE: Duration = Duration::from_secs(20);
const LINES_IN_A_DOUBT: usize = 3;
/// What a runtime gives for a command that it cannot start.
const CANNOT_START: u8 = 128;

/// Where a task's output and its end go.
struct Listener {
    /// The container whose log it writes. Otherwise its output is gathered.
    log: Option<String>,
    streams: [Vec<u8>; 2],
    answer: oneshot::Sender<Output>,
}

pub struct PodSandbox {
    pub cx: Arc<RunContext>,
    pub simulator: Arc<Simulator>,
    pub containers: Arc<Containers>,
    pub handle: RealPod,
    pub host_name: String,
    /// It lasts as long as the run, and holds the pod's `emptyDir`s.
    pub folder: PathBuf,
    place: RunningPod,
    sandbox: RefCell<Sandbox>,
    origin: Instant,
    /// By name, each with how its programs start.
    running: RefCell<BTreeMap<String, (ContainerId, Launch)>>,
    listeners: RefCell<BTreeMap<TaskId, Listener>>,
    has_work: Notify,
}

impl PodSandbox {
    pub fn start(
        cx: &Arc<RunContext>,
        containers: &Arc<Containers>,
        place: &RunningPod,
        folder: &Path,
    ) -> Result<(Rc<Self>, mpsc::UnboundedReceiver<Request>)> {
        let IpAddr::V4(address) = place.address else { return Err(Error::Bug("a pod has no IPv4 address".into())) };
        let (uid, (requests, receiver)) = (PodUid::of(&place.pod), mpsc::unbounded_channel());
        let folder = folder.join(&uid.0);
        let scratch = folder.join(format!("sandbox-{}", place.id));
        fs::create_dir_all(&scratch).map_err(of_files)?;
        let host_name = place.pod.spec.as_ref().and_then(|spec| spec.hostname.clone()).unwrap_or(place.pod.name_any());
        let date = cx.backend.clock().now().into();
        let machine = Machine { date, host_name: host_name.clone(), address, scratch, patience: PATIENCE };
        let sandbox = Sandbox::idle(machine, &mut cx.seed.stream(&format!("pod/{}", place.id))).map_err(of_sandbox)?;
        let handle = RealPod { uid, requests };
        containers.pods.lock().insert(place.address, handle.clone());
        let pod = Self {
            cx: cx.clone(),
            simulator: cx.simulator()?,
            containers: containers.clone(),
            handle,
            host_name,
            folder,
            place: place.clone(),
            sandbox: sandbox.into(),
            origin: Instant::now(),
            running: RefCell::default(),
            listeners: RefCell::default(),
            has_work: Notify::new(),
        };
        Ok((pod.into(), receiver))
    }

    /// It runs soon after.
    pub fn with<T>(&self, change: impl FnOnce(&mut Sandbox) -> T) -> T {
        self.has_work.notify_one();
        change(&mut self.sandbox.borrow_mut())
    }

    /// Starts the container's first process. A program that is not there ends at once.
    pub fn add(&self, name: &str, files: Container, launch: Launch) -> Result<(Added<'_>, oneshot::Receiver<Output>)> {
        let (id, (answer, ended)) =
            (self.with(|sandbox| sandbox.add_container(files)).map_err(of_sandbox)?, oneshot::channel());
        self.containers.begin_log(&self.place.pod, name);
        let first = self.launch(id, &launch, Some(name.into()), answer)?;
        self.running.borrow_mut().insert(name.into(), (id, launch));
        Ok((Added { pod: self, id, first }, ended))
    }

    fn launch(
        &self,
        container: ContainerId,
        launch: &Launch,
        log: Option<String>,
        answer: oneshot::Sender<Output>,
    ) -> Result<Option<TaskId>> {
        match self.cx.heartbeat.of_the_sandbox(|| self.with(|sandbox| sandbox.launch(container, launch))) {
            Ok(task) => {
                self.listeners.borrow_mut().insert(task, Listener { log, streams: Default::default(), answer });
                Ok(Some(task))
            }
            Err(error @ shakedown_sandbox::Error::NoProgram(..)) => {
                // The image itself may have it.
                self.doubt(&error.to_string());
                _ = answer.send(Output::failure(CANNOT_START, error.to_string()));
                Ok(None)
            }
            Err(error) => Err(of_sandbox(error)),
        }
    }

    /// Says why the pod may not have run as it would on a cluster.
    pub fn doubt(&self, why: &str) {
        let logs = self
            .running
            .borrow()
            .keys()
            .map(|name| self.containers.log(&self.place.pod, name, false))
            .collect::<String>();
        let lines: Vec<_> = logs.lines().collect();
        let last = lines[lines.len().saturating_sub(LINES_IN_A_DOUBT)..].join(" / ");
        let start = format!("the sandbox cannot run {}: {why}", self.place.pod.name_any());
        self.cx.recorder.with(|history| {
            if !history.unrun.iter().any(|known| known.starts_with(&start)) {
                history.unrun.insert(if last.is_empty() { start } else { format!("{start}. Its log ends: {last}") });
            }
        });
    }

    pub async fn drive(self: Rc<Self>, mut requests: mpsc::UnboundedReceiver<Request>) -> Result<()> {
        let (cx, simulator, place) = (self.cx.clone(), self.simulator.clone(), &self.place);
        let network =
            Arc::new(Network { cx, simulator, api: None, node: Some(place.node.clone()), address: place.address });
        let (mut exchanges, mut timer) = (JoinSet::new(), pin!(sleep_until(self.origin)));
        loop {
            let state = self.cx.heartbeat.of_the_sandbox(|| self.sandbox.borrow_mut().run(self.origin.elapsed()));
            let (state, events) = (state.map_err(of_sandbox)?, self.sandbox.borrow_mut().take_events());
            for event in events {
                match event {
                    Event::Dial(dial) => _ = exchanges.spawn(network.clone().connect(dial).map(|()| None)),
                    Event::Datagram(datagram) => _ = exchanges.spawn(network.clone().send(datagram)),
                    other => self.take_in(other),
                }
            }
            let State::Waiting(deadline) = state else {
                self.doubt("it kept running, and never came to rest");
                return Ok(());
            };
            let deadline = deadline.and_then(|deadline| self.origin.checked_add(whole_milliseconds(deadline)));
            deadline.into_iter().for_each(|deadline| timer.as_mut().reset(deadline));
            tokio::select! {
                biased;
                () = self.has_work.notified() => {}
                Some(request) = requests.recv() => self.answer(request)?,
                Some(ended) = exchanges.join_next() => {
                    let answer = ended.map_err(|error| Error::Bug(error.to_string()))?;
                    answer.into_iter().for_each(|datagram| self.sandbox.borrow_mut().deliver(datagram));
                }
                () = poll_fn(|context| self.sandbox.borrow().poll_input(context)) => {}
                () = &mut timer, if deadline.is_some() => {}
            }
            // As when a probe has timed out.
            for (task, _) in self.listeners.borrow().iter().filter(|(_, listener)| listener.answer.is_closed()) {
                self.sandbox.borrow_mut().kill(*task);
            }
        }
    }

    fn answer(&self, request: Request) -> Result<()> {
        match request {
            Request::Connect { from, port, answer } => drop(answer.send(self.sandbox.borrow_mut().connect(from, port))),
            Request::Exec { container, words, input, answer } => {
                let Some((id, usual)) = self.running.borrow().get(&container).cloned() else { return Ok(()) };
                self.launch(id, &Launch { words, input, ..usual }, None, answer)?;
            }
        }
        Ok(())
    }

    fn take_in(&self, event: Event) {
        match event {
            Event::Printed(task, is_error, bytes) => match self.listeners.borrow_mut().get_mut(&task) {
                Some(Listener { log: Some(name), .. }) => {
                    self.cx.recorder.request(|| format!("{}/{name}: {}", self.host_name, bytes.escape_ascii()));
                    self.containers.add_to_log(&self.place.pod, name, &bytes);
                }
                Some(listener) => listener.streams[usize::from(is_error)].extend(bytes),
                None => {}
            },
            Event::Exited(task, status) => {
                let Some(Listener { streams, answer, .. }) = self.listeners.borrow_mut().remove(&task) else { return };
                let [stdout, stderr] = streams.map(|bytes| String::from_utf8_lossy(&bytes).into());
                let code = status.code().or(status.signal().map(|signal| 128 + signal));
                _ = answer.send(Output {
                    code: code.and_then(|code| code.try_into().ok()).unwrap_or(u8::MAX),
                    stdout,
                    stderr,
                });
            }
            Event::Unhandled(call) => self.doubt(&format!("it does not handle the system call {call}")),
            Event::Preempted => self.cx.recorder.with(|history| history.program.was_preempted = true),
            Event::Output(_) | Event::Refused(_) | Event::Dial(_) | Event::Datagram(_) => {}
        }
    }
}

/// A container that runs. To drop this is to kill all that is in it.
pub struct Added<'a> {
    pod: &'a PodSandbox,
    id: ContainerId,
    pub first: Option<TaskId>,
}

impl Drop for Added<'_> {
    fn drop(&mut self) {
        self.pod.running.borrow_mut().retain(|_, (id, _)| *id != self.id);
        self.pod.with(|sandbox| sandbox.remove_container(self.id));
    }
}
