//! One pod as its kubelet runs it: its volumes and its address, its containers in their order, and its end.

use std::{net::IpAddr, sync::Arc};

use k8s_openapi::api::core::v1::Pod;
use shakedown_ports::{NodeName, Timestamp, main_containers};

use super::{
    container::{ContainerWorker, Look, Role, START_MILLIS, START_RETRY_SECONDS, State, in_order},
    environment::{self, ConfigErrors},
    mounts, real,
};
use crate::{
    api::{Object, kinds::pod_spec::lasting_containers},
    engine::{Context, Health, KILLED, ProcessId, Supervision, VolumeName, later},
};

const EXIT_MILLIS: std::ops::Range<u64> = 200..2000;
/// The exit code of a process that got SIGTERM, and has no way to end well.
const INTERRUPTED: i32 = 143;
/// Even a force-deleted pod gets this long to exit.
const SHORTEST_GRACE_SECONDS: i64 = 2;

enum Stage {
    /// Its node lost power, and has not yet begun to start it again.
    Cold,
    /// It has no address yet.
    Preparing {
        at: Timestamp,
    },
    Up,
    Stopped,
}

pub struct PodWorker {
    /// The pod as this kubelet last saw it.
    pub pod: Arc<Pod>,
    pub node: NodeName,
    pub address: Option<IpAddr>,
    /// One for each that [`in_order`] gives.
    pub containers: Vec<ContainerWorker>,
    stage: Stage,
    /// How many init containers it has got past since its node booted.
    initialised: usize,
    /// There is one while its main containers run.
    process: Option<ProcessId>,
    /// The one that a real program has stood for.
    real_container: Option<Arc<str>>,
    /// As of the last attempt to start that could reach the API server.
    config_errors: ConfigErrors,
    stop: Option<Stop>,
    volumes: Option<Vec<VolumeName>>,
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

impl PodWorker {
    pub fn new(pod: Arc<Pod>, node: NodeName, cx: &mut Context<'_>) -> Self {
        Self {
            containers: in_order(&pod).map(|(role, _)| ContainerWorker::new(role)).collect(),
            pod,
            node,
            address: None,
            stage: Stage::Preparing { at: cx.after_millis(START_MILLIS) },
            initialised: 0,
            process: None,
            real_container: None,
            config_errors: ConfigErrors::new(),
            stop: None,
            volumes: None,
        }
    }

    pub fn has_stopped(&self) -> bool {
        matches!(self.stage, Stage::Stopped)
    }

    pub fn regular(&self) -> impl Iterator<Item = &ContainerWorker> {
        self.containers.iter().filter(|container| container.role == Role::Regular)
    }

    pub fn is_initialised(&self) -> bool {
        self.regular().any(|container| container.starts > 0) || self.containers[self.initialised].role == Role::Regular
    }

    fn has_turn_come(&self, at: usize) -> bool {
        at <= self.initialised || self.containers[self.initialised].role == Role::Regular
    }

    /// A kubelet keeps nothing across a reboot, so the pod gets a new address and fresh mounts.
    pub fn lose_power(&mut self, now: Timestamp) {
        if self.has_stopped() {
            return;
        }
        self.containers.iter_mut().for_each(|container| container.lose_power(&self.pod, now));
        self.process = None;
        if self.regular().all(ContainerWorker::has_ended) {
            self.stage = Stage::Stopped;
        } else {
            (self.stage, self.address, self.volumes, self.initialised) = (Stage::Cold, None, None, 0);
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
            let hooks = (self.pod.spec.iter().flat_map(lasting_containers))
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
        let (pod, node) = (self.pod.clone(), self.node.clone());
        let look = &mut Look::new(cx, &pod, &node);
        self.take_exits(look);
        let due = real::hear(&mut self.containers, self.stop.is_some(), look)
            .into_iter()
            .chain(self.step(online, look))
            .min();
        real::tell(&mut self.containers, self.address.zip(self.volumes.as_deref()), look);
        due
    }

    fn step(&mut self, online: bool, look: &mut Look<'_, '_>) -> Option<Timestamp> {
        let (pod, node) = (look.pod, look.node);
        if let Some(stop) = self.stop.filter(|_| !self.has_stopped()) {
            return self.wind_down(stop, look.cx);
        }
        match self.stage {
            Stage::Stopped => return None,
            // After a reboot, only the API server can tell a kubelet what to run.
            Stage::Cold if !online => return None,
            Stage::Cold => return self.prepare_at(look.cx.after_millis(3000..9000)),
            Stage::Preparing { at } if at > look.cx.now => return Some(at),
            Stage::Preparing { .. } => {
                if self.volumes.is_none() && online {
                    self.volumes = mounts::prepare(look.cx.api, pod);
                }
                if !self.has_volumes(look.cx) {
                    return self.prepare_at(later(look.cx.now, START_RETRY_SECONDS));
                }
                (self.stage, self.address) = (Stage::Up, Some(look.cx.machines.allocate_address(node)));
            }
            Stage::Up => {}
        }
        let due = self.advance_containers(online, look);
        let has_failed_init = |one: &ContainerWorker| one.role == Role::Init && one.has_ended() && !one.has_succeeded();
        if self.regular().all(ContainerWorker::has_ended) || self.containers.iter().any(has_failed_init) {
            self.stop_all(look.cx);
            return None;
        }
        due.into_iter().chain(self.follow_main_containers(look.cx)).min()
    }

    fn prepare_at(&mut self, at: Timestamp) -> Option<Timestamp> {
        self.stage = Stage::Preparing { at };
        Some(at)
    }

    fn has_volumes(&self, cx: &Context<'_>) -> bool {
        self.volumes.as_ref().is_some_and(|all| all.iter().all(|volume| cx.machines.can_mount(&self.node, volume)))
    }

    /// A process that is gone, and has not exited, took all the containers with it.
    fn take_exits(&mut self, look: &mut Look<'_, '_>) {
        let mut exits = look.cx.machines.take_kills(look.pod);
        exits.extend(self.process.into_iter().flat_map(|id| look.cx.machines.take_exits(id)));
        let process = self.process.and_then(|id| look.cx.machines.process(id));
        let was_killed = self.process.is_some() && process.is_none() && exits.is_empty();
        self.real_container = process.and_then(|process| process.real_container.clone()).or(self.real_container.take());
        self.process = process.map(|process| process.id);
        for (container, (_, spec)) in self.containers.iter_mut().zip(in_order(look.pod)) {
            let exit = exits.iter().find(|exit| exit.container.as_ref().is_none_or(|name| *name == spec.name));
            match exit.map(|exit| exit.code).or(was_killed.then_some(KILLED)) {
                Some(code) if self.stop.is_some() => container.stop(code, look.cx.now),
                Some(code) => _ = container.exit(code, look),
                None => {}
            }
        }
    }

    fn advance_containers(&mut self, online: bool, look: &mut Look<'_, '_>) -> Option<Timestamp> {
        let (mut due, now, healthy) = (None, look.cx.now, Health { ready: true, live: true });
        let of_process = self.process.and_then(|id| look.cx.machines.process(id)).map_or(healthy, |own| own.health);
        for (at, (role, spec)) in in_order(look.pod).enumerate() {
            if !self.has_turn_come(at) {
                break;
            }
            let next = if !self.containers[at].is_due(spec, now) {
                // A model answers for the whole pod, since any container's probe may ask its server.
                let is_beside = self.real_container.as_ref().is_some_and(|real| **real != *spec.name);
                self.containers[at].advance(spec, if is_beside { healthy } else { of_process }, look)
            } else if self.has_volumes(look.cx) {
                if online {
                    self.config_errors = environment::errors(look.cx.api, look.pod);
                }
                Some(self.containers[at].start(spec, self.config_errors.get(&spec.name), look))
            } else {
                let retry_at = later(now, START_RETRY_SECONDS);
                self.containers[at].state = State::Starting { at: retry_at };
                Some(retry_at)
            };
            due = due.into_iter().chain(next).min();
            let is_passed = match role {
                Role::Init => self.containers[at].has_succeeded(),
                Role::Sidecar => self.containers[at].run().is_some_and(|run| run.has_started()),
                Role::Regular => false,
            };
            self.initialised += usize::from(is_passed && at == self.initialised);
        }
        due
    }

    /// Starts or ends the pod's process. Gives the time of the first look at a new one.
    fn follow_main_containers(&mut self, cx: &mut Context<'_>) -> Option<Timestamp> {
        let is_main = |name: &str| match &self.real_container {
            Some(real) => **real == *name,
            None => main_containers(&self.pod).any(|main| main.name == name),
        };
        let all = self.containers.iter().zip(in_order(&self.pod));
        let mut lasting = all.filter(|(own, (_, spec))| !own.has_ended() && is_main(&spec.name)).peekable();
        let do_run = lasting.peek().is_some() && lasting.all(|(own, _)| own.run().is_some());
        drop(lasting);
        if !do_run {
            self.process.take().into_iter().for_each(|id| cx.machines.end(id));
        }
        let (address, volumes) =
            self.address.zip(self.volumes.as_ref()).filter(|_| do_run && self.process.is_none())?;
        self.has_volumes(cx).then(|| {
            self.process = Some(cx.machines.start(self.pod.clone(), self.node.clone(), address, volumes.clone()));
            cx.after_millis(5..100)
        })
    }

    fn wind_down(&mut self, stop: Stop, cx: &mut Context<'_>) -> Option<Timestamp> {
        if real::ask_to_stop(&mut self.containers, stop.killed_at) && stop.killed_at > cx.now {
            if self.process.is_some() {
                self.follow_main_containers(cx);
            }
            return Some(stop.killed_at);
        }
        let is_real = |id: &ProcessId| cx.machines.process(*id).is_some_and(|own| own.real_container.is_some());
        let real = self.process.filter(is_real);
        let ends_at = if real.is_some() { stop.killed_at } else { stop.exits_at.min(stop.killed_at) };
        if ends_at > cx.now && self.containers.iter().any(|one| one.role != Role::Init && one.run().is_some()) {
            match real {
                Some(_) if stop.asked_at > cx.now => return Some(stop.asked_at.min(ends_at)),
                Some(id) => cx.machines.supervise(id, Supervision::AskedToStop),
                None => {}
            }
            return Some(ends_at);
        }
        for (container, (_, spec)) in self.containers.iter_mut().zip(in_order(&self.pod)) {
            let is_real =
                container.real().is_some() || (real.is_some() && self.real_container.as_deref() == Some(&spec.name));
            let is_at_work = container.run().is_some_and(|run| run.done_at.is_some());
            container.stop(if is_real { KILLED } else { i32::from(is_at_work) * INTERRUPTED }, cx.now);
        }
        self.stop_all(cx);
        None
    }

    /// Only sidecars can still be running.
    fn stop_all(&mut self, cx: &mut Context<'_>) {
        self.containers.iter_mut().filter(|one| one.starts > 0).for_each(|container| container.stop(0, cx.now));
        self.process.take().into_iter().for_each(|id| cx.machines.end(id));
        self.stage = Stage::Stopped;
    }
}
