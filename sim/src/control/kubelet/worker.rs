//! One pod as its kubelet runs it: starting, probing, restarting and stopping.

use std::{net::IpAddr, sync::Arc, time::Duration};

use k8s_openapi::api::core::v1::{Container, Pod};
use shakedown_ports::{NodeName, Timestamp};

use super::{
    environment::{self, ConfigErrors},
    mounts,
    run::Run,
};
use crate::{
    api::{
        Object,
        kinds::pod_spec::{is_sidecar, lasting_containers},
    },
    control::job::job_of,
    engine::{Context, Supervision, VolumeName, later},
};

const START_MILLIS: std::ops::Range<u64> = 700..3000;
const EXIT_MILLIS: std::ops::Range<u64> = 200..2000;
const INIT_MILLIS: std::ops::Range<u64> = 500..3000;
const JOB_MILLIS: std::ops::Range<u64> = 2000..8000;
/// The exit codes of a process that got SIGKILL, and of one that got SIGTERM and has no way to end well.
pub const KILLED: i32 = 137;
const INTERRUPTED: i32 = 143;
/// Even a force-deleted pod gets this long to exit.
const SHORTEST_GRACE_SECONDS: i64 = 2;
const START_RETRY_SECONDS: i64 = 5;
/// How long a failed pull shows as `ErrImagePull`, before it shows as `ImagePullBackOff`.
const FRESH_SECONDS: i64 = 5;
const FIRST_BACK_OFF_SECONDS: i64 = 10;
const LONGEST_BACK_OFF_SECONDS: i64 = 300;
/// A process that has run this long has its earlier failures forgiven.
const FORGIVEN_AFTER_SECONDS: i64 = 600;

pub enum State {
    /// Its node lost power, and has not yet begun to start it again.
    Cold,
    Starting {
        at: Timestamp,
    },
    /// It has failed again, and waits so many seconds in all.
    BackingOff {
        seconds: i64,
        until: Timestamp,
    },
    /// The containers whose turn it is lack a Secret, a ConfigMap or a key.
    Misconfigured {
        retry_at: Timestamp,
    },
    /// This image, of a container whose turn it is, could not be pulled.
    Unpulled {
        image: String,
        /// The pull has only just failed.
        is_fresh: bool,
        retry_at: Timestamp,
    },
    /// The init container that [`PodWorker::initialised`] points at runs.
    Initialising {
        since: Timestamp,
        until: Timestamp,
    },
    Running(Box<Run>),
    Stopped,
}

pub struct PodWorker {
    /// The pod as this kubelet last saw it.
    pub pod: Arc<Pod>,
    pub node: NodeName,
    pub address: Option<IpAddr>,
    pub state: State,
    pub starts: i32,
    /// How many init containers it has got past since its node booted.
    pub initialised: usize,
    /// How the last run ended.
    pub exit_code: Option<i32>,
    /// How the run before the latest one ended.
    pub earlier_exit_code: Option<i32>,
    /// As of the last attempt to start that could reach the API server.
    pub config_errors: ConfigErrors,
    stop: Option<Stop>,
    volumes: Option<Vec<VolumeName>>,
    back_off: i64,
    pull_back_off: i64,
}

/// How a pod that is deleted comes to its end.
#[derive(Clone, Copy)]
struct Stop {
    /// When its hook is over, and it gets SIGTERM.
    asked_at: Timestamp,
    /// When a modelled process has exited.
    exits_at: Timestamp,
    killed_at: Timestamp,
}

fn images(pod: &Pod) -> impl Iterator<Item = &Option<String>> {
    pod.spec.iter().flat_map(lasting_containers).map(|container| &container.image)
}

impl PodWorker {
    pub fn new(pod: Arc<Pod>, node: NodeName, cx: &mut Context<'_>) -> Self {
        let state = State::Starting { at: cx.after_millis(START_MILLIS) };
        Self {
            pod,
            node,
            address: None,
            state,
            starts: 0,
            initialised: 0,
            exit_code: None,
            earlier_exit_code: None,
            config_errors: ConfigErrors::new(),
            stop: None,
            volumes: None,
            back_off: 0,
            pull_back_off: 0,
        }
    }

    pub fn has_stopped(&self) -> bool {
        matches!(self.state, State::Stopped)
    }

    /// A kubelet keeps nothing across a reboot, so the pod gets a new address and fresh mounts.
    pub fn lose_power(&mut self) {
        if matches!(self.state, State::Running(_)) {
            self.exit_code = Some(KILLED);
        }
        if self.starts > 0 && !self.may_restart() {
            self.state = State::Stopped;
        } else if !self.has_stopped() {
            (self.state, self.address, self.volumes, self.back_off) = (State::Cold, None, None, 0);
            self.initialised = 0;
        }
    }

    /// Takes in the API server's copy of the pod, or the news that there is none.
    pub fn learn(&mut self, current: Option<Arc<Pod>>, cx: &mut Context<'_>) {
        let grace = match &current {
            Some(pod) if !pod.is_terminating() => None,
            Some(pod) => pod.meta().deletion_grace_period_seconds,
            None => Some(0),
        };
        self.pod = current.unwrap_or_else(|| self.pod.clone());
        if let Some(grace) = grace {
            let hooks = self
                .containers()
                .filter_map(|container| container.lifecycle.as_ref()?.pre_stop.as_ref()?.sleep.as_ref());
            let hook_seconds = hooks.map(|sleep| sleep.seconds).max().unwrap_or(0);
            let (asked_at, killed_at) = (later(cx.now, hook_seconds), later(cx.now, grace.max(SHORTEST_GRACE_SECONDS)));
            let stop = self.stop.get_or_insert_with(|| Stop {
                asked_at,
                exits_at: later(cx.after_millis(EXIT_MILLIS), hook_seconds),
                killed_at,
            });
            stop.killed_at = stop.killed_at.min(killed_at);
        }
    }

    /// Does whatever is due, and gives the time at which more will be.
    pub fn advance(&mut self, online: bool, cx: &mut Context<'_>) -> Option<Timestamp> {
        if let Some(stop) = self.stop {
            if let State::Running(run) = &self.state {
                let supervision = cx.machines.process(run.process).map(|process| process.supervision);
                let is_real = supervision.is_some_and(|supervision| supervision != Supervision::Modelled);
                let ends_at = if is_real { stop.killed_at } else { stop.exits_at.min(stop.killed_at) };
                if supervision.is_some() && ends_at > cx.now {
                    if is_real && stop.asked_at > cx.now {
                        return Some(stop.asked_at.min(ends_at));
                    } else if is_real {
                        cx.machines.supervise(run.process, Supervision::AskedToStop);
                    }
                    return Some(ends_at);
                }
                cx.machines.end(run.process);
                let when_told = if is_real {
                    KILLED
                } else if run.done_at.is_some() {
                    INTERRUPTED
                } else {
                    0
                };
                self.exit_code = Some(cx.machines.take_exit_code(run.process).unwrap_or(when_told));
            }
            self.state = State::Stopped;
        }
        match &mut self.state {
            State::Stopped => None,
            // After a reboot, only the API server can tell a kubelet what to run.
            State::Cold if !online => None,
            State::Cold => self.start_at(cx.after_millis(3000..9000)),
            State::Starting { at } | State::BackingOff { until: at, .. } | State::Misconfigured { retry_at: at } => {
                if *at > cx.now {
                    Some(*at)
                } else {
                    self.start(online, cx)
                }
            }
            State::Unpulled { image, is_fresh, retry_at } => {
                let (image, retry_at) = (image.clone(), *retry_at);
                let backs_off_at = retry_at - Duration::from_secs((self.pull_back_off - FRESH_SECONDS).unsigned_abs());
                *is_fresh = cx.now < backs_off_at;
                // A mended image is tried at once.
                if retry_at <= cx.now || !self.next_containers().any(|next| next.image.as_ref() == Some(&image)) {
                    return self.start(online, cx);
                }
                Some(if cx.now < backs_off_at { backs_off_at } else { retry_at })
            }
            State::Initialising { until, .. } if *until > cx.now => Some(*until),
            State::Initialising { .. } => {
                self.initialised += 1;
                self.start(online, cx)
            }
            State::Running(run) => {
                let (id, since) = (run.process, run.since);
                if run.done_at.is_some_and(|done| done <= cx.now) && cx.machines.process(id).is_some() {
                    cx.machines.exit(id, 0);
                }
                let Some(process) = cx.machines.process(id) else {
                    self.exit_code = Some(cx.machines.take_exit_code(id).unwrap_or(KILLED));
                    return self.restart(since, cx);
                };
                if !images(&process.pod).eq(images(&self.pod)) {
                    cx.machines.end(id);
                    self.exit_code = Some(0);
                    return self.start_at(cx.after_millis(START_MILLIS));
                }
                let due = run.probe(process.health, cx.now);
                if run.has_failed_probe() {
                    cx.machines.end(id);
                    self.exit_code = Some(KILLED);
                    return self.restart(since, cx);
                }
                due.into_iter().chain(run.done_at).min()
            }
        }
    }

    pub fn init_containers(&self) -> &[Container] {
        self.pod.spec.as_ref().and_then(|spec| spec.init_containers.as_deref()).unwrap_or_default()
    }

    /// The containers whose turn it is to start: those up to the next init container that ends, or else all that last.
    pub fn next_containers(&self) -> impl Iterator<Item = &Container> {
        let init = self.init_containers().get(self.initialised..=self.initialised + self.sidecars_ahead());
        init.into_iter().flatten().chain(self.containers().filter(move |_| init.is_none()))
    }

    fn sidecars_ahead(&self) -> usize {
        self.init_containers().iter().skip(self.initialised).take_while(|container| is_sidecar(container)).count()
    }

    fn containers(&self) -> impl Iterator<Item = &Container> {
        self.pod.spec.iter().flat_map(lasting_containers)
    }

    fn may_restart(&self) -> bool {
        match self.pod.spec.as_ref().and_then(|spec| spec.restart_policy.as_deref()) {
            Some("Never") => false,
            Some("OnFailure") => self.exit_code != Some(0),
            _ => true,
        }
    }

    fn start_at(&mut self, at: Timestamp) -> Option<Timestamp> {
        self.state = State::Starting { at };
        Some(at)
    }

    fn start(&mut self, online: bool, cx: &mut Context<'_>) -> Option<Timestamp> {
        if self.volumes.is_none() && online {
            self.volumes = mounts::prepare(cx.api, &self.pod);
        }
        let are_attached = |all: &Vec<_>| all.iter().all(|volume| cx.machines.can_mount(&self.node, volume));
        let Some(volumes) = self.volumes.clone().filter(are_attached) else {
            return self.start_at(later(cx.now, START_RETRY_SECONDS));
        };
        let address = *self.address.get_or_insert_with(|| cx.machines.allocate_address(&self.node));
        if let Some(image) = self.pull_images(cx) {
            self.pull_back_off = (self.pull_back_off * 2).clamp(FIRST_BACK_OFF_SECONDS, LONGEST_BACK_OFF_SECONDS);
            self.state = State::Unpulled { image, is_fresh: true, retry_at: later(cx.now, self.pull_back_off) };
            return Some(later(cx.now, FRESH_SECONDS));
        }
        self.pull_back_off = 0;
        if online {
            self.config_errors = environment::errors(cx.api, &self.pod);
        }
        if self.next_containers().any(|container| self.config_errors.contains_key(&container.name)) {
            let retry_at = later(cx.now, START_RETRY_SECONDS);
            self.state = State::Misconfigured { retry_at };
            return Some(retry_at);
        }
        self.initialised += self.sidecars_ahead();
        if self.initialised < self.init_containers().len() {
            let until = cx.after_millis(INIT_MILLIS);
            self.state = State::Initialising { since: cx.now, until };
            return Some(until);
        }
        let process = cx.machines.start(self.pod.clone(), self.node.clone(), address, volumes);
        let done_at = job_of(&self.pod).map(|_| cx.after_millis(JOB_MILLIS));
        self.state = State::Running(Box::new(Run::new(&self.pod, process, cx.now, done_at)));
        self.starts += 1;
        self.earlier_exit_code = self.exit_code;
        Some(cx.after_millis(5..100))
    }

    /// Gives the first image that cannot be had.
    fn pull_images(&self, cx: &mut Context<'_>) -> Option<String> {
        self.next_containers().find_map(|container| {
            let (image, always) = (container.image.as_ref()?, container.image_pull_policy.as_deref() == Some("Always"));
            (!cx.machines.pull(&self.node, &self.pod, image, always)).then(|| image.clone())
        })
    }

    /// The first restart is immediate. Each further one waits twice as long as the last.
    fn restart(&mut self, ran_since: Timestamp, cx: &mut Context<'_>) -> Option<Timestamp> {
        if !self.may_restart() {
            self.state = State::Stopped;
            return None;
        }
        let wait = if later(ran_since, FORGIVEN_AFTER_SECONDS) < cx.now { 0 } else { self.back_off };
        self.back_off = (wait * 2).clamp(FIRST_BACK_OFF_SECONDS, LONGEST_BACK_OFF_SECONDS);
        let at = later(cx.after_millis(START_MILLIS), wait);
        self.state = if wait == 0 { State::Starting { at } } else { State::BackingOff { seconds: wait, until: at } };
        Some(at)
    }
}
