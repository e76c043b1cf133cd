//! One pod's sandbox, in lock-step with the simulator. Its containers share its address and its clock.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    fs,
    net::IpAddr,
    os::unix::process::ExitStatusExt,
    path::{Path, PathBuf},
    rc::Rc,
    sync::Arc,
    time::Duration,
};

use kube::ResourceExt;
use shakedown_core::{
    error::{Error, Result},
    kubernetes::PodUid,
    system::Output,
};
use shakedown_ports::KILLED;
use shakedown_sandbox::{Container, ContainerId, Event, Launch, Machine, Sandbox, State, TaskId};
use shakedown_sim::{RunningPod, Simulator};
use tokio::{
    sync::{Notify, mpsc, oneshot},
    time::Instant,
};

use super::{api, disks::room_beside, of_files};
use crate::runner::masking::masked;
use crate::{
    api_proxy::{Credentials, Server},
    runner::{
        RunContext,
        in_pod::{LockStep, PATIENCE, network::Network, of_sandbox},
    },
    sim::containers::{Containers, RealPod, Request},
};

/// On a frozen cluster, a command may run its pod's clock on by so much.
const FROZEN_EXEC: Duration = Duration::from_secs(10);
const MOST_OUTPUT_MIB: usize = 64;
const LINES_IN_A_DOUBT: usize = 3;
/// What a runtime gives for a command that it cannot start.
pub const CANNOT_START: u8 = 128;
/// What a shell gives for one that it cannot find.
const NOT_FOUND: u8 = 127;

/// Where a task's output and its end go.
struct Listener {
    /// The container whose log it writes. Otherwise its output is gathered.
    log: Option<String>,
    streams: [Vec<u8>; 2],
    is_on_frozen_cluster: bool,
    /// Other files stand in for its image.
    is_stand_in: bool,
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
    /// By name, each with how its programs start, and whether other files stand in for its image.
    running: RefCell<BTreeMap<String, (ContainerId, Launch, bool)>>,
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
        let (room, folder) = (room_beside(folder), folder.join(&uid.0));
        let scratch = folder.join(format!("sandbox-{}", place.id));
        fs::create_dir_all(&scratch).map_err(of_files)?;
        let host_name = place.pod.spec.as_ref().and_then(|spec| spec.hostname.clone()).unwrap_or(place.pod.name_any());
        let date = cx.backend.clock().now().into();
        let machine = Machine { date, host_name: host_name.clone(), address, scratch, patience: PATIENCE };
        let mut sandbox =
            Sandbox::idle(machine, &mut cx.seed.stream(&format!("pod/{}", place.id))).map_err(of_sandbox)?;
        sandbox.set_file_limit(room);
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
    pub fn add(
        &self,
        name: &str,
        files: Container,
        launch: Launch,
        is_stand_in: bool,
    ) -> Result<(Added<'_>, oneshot::Receiver<Output>)> {
        let (id, (answer, ended)) =
            (self.with(|sandbox| sandbox.add_container(files)).map_err(of_sandbox)?, oneshot::channel());
        self.containers.begin_log(&self.place.pod, name);
        let first = self.launch(id, &launch, is_stand_in, Some(name.into()), answer)?;
        self.running.borrow_mut().insert(name.into(), (id, launch, is_stand_in));
        Ok((Added { pod: self, id, first }, ended))
    }

    fn launch(
        &self,
        container: ContainerId,
        launch: &Launch,
        is_stand_in: bool,
        log: Option<String>,
        answer: oneshot::Sender<Output>,
    ) -> Result<Option<TaskId>> {
        match self.cx.heartbeat.of_the_sandbox(|| self.with(|sandbox| sandbox.launch(container, launch))) {
            Ok(task) => {
                let (streams, is_on_frozen_cluster) = (Default::default(), self.cx.is_frozen());
                self.listeners
                    .borrow_mut()
                    .insert(task, Listener { log, streams, is_on_frozen_cluster, is_stand_in, answer });
                Ok(Some(task))
            }
            Err(error @ shakedown_sandbox::Error::NoProgram(..)) => {
                // The image itself may have it.
                if is_stand_in {
                    self.doubt(&error.to_string());
                }
                _ = answer.send(Output::failure(CANNOT_START, error.to_string()));
                Ok(None)
            }
            Err(error) => Err(of_sandbox(error)),
        }
    }

    /// For what a program has printed, on its way into a report.
    pub fn masked(&self, text: &str) -> String {
        masked(&self.simulator, &self.place.pod.namespace().unwrap_or_default(), text)
    }

    /// Says why the pod may not have run as it would on a cluster.
    pub fn doubt(&self, why: &str) {
        let logs = self
            .running
            .borrow()
            .keys()
            .map(|name| self.containers.log(&self.place.pod, name, false))
            .collect::<String>();
        let logs = self.masked(&logs);
        let lines: Vec<_> = logs.lines().collect();
        let last = lines[lines.len().saturating_sub(LINES_IN_A_DOUBT)..].join(" / ");
        let start = format!("the sandbox cannot run {}: {why}", self.place.pod.name_any());
        self.cx.recorder.with(|history| {
            if !history.sandbox_gaps.iter().any(|known| known.starts_with(&start)) {
                history.sandbox_gaps.insert(if last.is_empty() {
                    start
                } else {
                    format!("{start}. Its log ends: {last}")
                });
            }
        });
    }

    pub async fn drive(self: Rc<Self>, mut requests: mpsc::UnboundedReceiver<Request>) -> Result<()> {
        let (cx, simulator, RunningPod { node, address, .. }) = (self.cx.clone(), self.simulator.clone(), &self.place);
        let api = Server::new(Credentials::constant()?, api::client_of(&cx, &simulator, &self.place));
        let network = Network { cx, simulator, api, is_operator: false, node: Some(node.clone()), address: *address };
        let (mut lock_step, mut asked) = (LockStep::new(&self.sandbox, network, self.origin), Duration::ZERO);
        loop {
            let State::Waiting(deadline) = lock_step.run(|event| self.take_in(event))? else {
                self.doubt("it kept running, and never came to rest");
                return Ok(());
            };
            let is_flooded = |listener: &Listener| listener.streams.iter().any(|one| one.len() > MOST_OUTPUT_MIB << 20);
            if self.listeners.borrow().values().any(is_flooded) {
                let why = format!("a command printed more than {MOST_OUTPUT_MIB} MiB");
                self.doubt(&why);
                self.cut_short(is_flooded, &why);
            }
            let is_awaited = |listener: &Listener| listener.is_on_frozen_cluster && !listener.answer.is_closed();
            if self.cx.is_frozen() && self.listeners.borrow().values().any(is_awaited) {
                match deadline.filter(|deadline| *deadline <= asked + FROZEN_EXEC) {
                    Some(deadline) => lock_step.lead += deadline.saturating_sub(lock_step.now()),
                    None => self.cut_short(is_awaited, "the cluster is frozen, and the command waits for it"),
                }
                continue;
            }
            tokio::select! {
                biased;
                () = self.has_work.notified() => {}
                Some(request) = requests.recv() => {
                    asked = lock_step.now();
                    self.answer(request)?;
                }
                rested = lock_step.rest(deadline.filter(|_| !self.cx.is_frozen())) => rested?,
            }
            // As when a probe has timed out.
            self.cut_short(|listener| listener.answer.is_closed(), "");
        }
    }

    fn cut_short(&self, is_meant: impl Fn(&Listener) -> bool, why: &str) {
        for (task, listener) in self.listeners.borrow_mut().extract_if(.., |_, listener| is_meant(listener)) {
            self.with(|sandbox| sandbox.kill(task));
            let stdout = String::from_utf8_lossy(&listener.streams[0]).into();
            _ = listener.answer.send(Output { code: KILLED, stdout, stderr: format!("{why}\n") });
        }
    }

    fn answer(&self, request: Request) -> Result<()> {
        match request {
            Request::Connect { from, port, answer } => drop(answer.send(self.sandbox.borrow_mut().connect(from, port))),
            Request::Exec { container, words, input, answer } => {
                let Some((id, usual, is_stand_in)) = self.running.borrow().get(&container).cloned() else {
                    return Ok(());
                };
                self.launch(id, &Launch { words, input, ..usual }, is_stand_in, None, answer)?;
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
                let Some(Listener { streams, answer, is_stand_in, .. }) = self.listeners.borrow_mut().remove(&task)
                else {
                    return;
                };
                let [stdout, stderr]: [String; 2] = streams.map(|bytes| String::from_utf8_lossy(&bytes).into());
                let code = status.code().or(status.signal().map(|signal| 128 + signal));
                if is_stand_in && code == Some(NOT_FOUND.into()) {
                    self.doubt(
                        self.masked(&format!("a shell did not find a program, which its image may have. {stderr}"))
                            .trim_end_matches(['.', ' ', '\n']),
                    );
                }
                _ = answer.send(Output {
                    code: code.and_then(|code| code.try_into().ok()).unwrap_or(u8::MAX),
                    stdout,
                    stderr,
                });
            }
            Event::OverLimit(what) => self.doubt(&what),
            Event::Unhandled(call) => self.doubt(&format!("it does not handle the system call {call}")),
            _ => {}
        }
    }
}

/// A container that runs. To drop this is to kill all that is in it.
pub struct Added<'a> {
    pod: &'a PodSandbox,
    id: ContainerId,
    pub first: Option<TaskId>,
}

impl Added<'_> {
    pub fn memory(&self) -> u64 {
        self.pod.sandbox.borrow().memory_of(self.id)
    }
}

impl Drop for Added<'_> {
    fn drop(&mut self) {
        self.pod.running.borrow_mut().retain(|_, (id, ..)| *id != self.id);
        self.pod.with(|sandbox| sandbox.remove_container(self.id));
    }
}
