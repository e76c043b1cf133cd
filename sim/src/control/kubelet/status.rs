//! A pod's status, as its kubelet reports it.

use std::net::Ipv4Addr;

use k8s_openapi::{
    api::core::v1::{
        Container, ContainerState, ContainerStateRunning, ContainerStateTerminated, ContainerStateWaiting,
        ContainerStatus, HostIP, Pod, PodIP,
    },
    apimachinery::pkg::apis::meta::v1::Time,
};
use shakedown_ports::Timestamp;

use super::worker::{KILLED, PodWorker, State};
use crate::api::{Object, PodExt, kinds::pod_spec::is_sidecar};

fn running(since: Timestamp) -> ContainerState {
    let started_at = Timestamp::from_second(since.as_second()).ok().map(Time);
    ContainerState { running: Some(ContainerStateRunning { started_at }), ..Default::default() }
}

fn waiting(reason: &str, message: Option<String>) -> ContainerState {
    let waiting = ContainerStateWaiting { reason: Some(reason.into()), message };
    ContainerState { waiting: Some(waiting), ..Default::default() }
}

fn terminated(exit_code: i32) -> ContainerState {
    let reason = Some(if exit_code == 0 { "Completed" } else { "Error" }.into());
    let terminated = ContainerStateTerminated { exit_code, reason, ..Default::default() };
    ContainerState { terminated: Some(terminated), ..Default::default() }
}

fn in_state(state: ContainerState) -> ContainerStatus {
    ContainerStatus { started: Some(state.running.is_some()), state: Some(state), ..Default::default() }
}

/// Why this container in particular waits, if it does.
fn obstacle(worker: &PodWorker, container: &Container) -> Option<ContainerState> {
    let (pod, name) = (&worker.pod, &container.name);
    let is_its_turn = || worker.next_containers().any(|next| next.name == *name);
    let (reason, message) = match worker.state {
        State::BackingOff { seconds, .. } if is_its_turn() => {
            let wait = if seconds < 60 { format!("{seconds}s") } else { format!("{}m{}s", seconds / 60, seconds % 60) };
            let pod = format!("{}_{}({})", pod.name(), pod.namespace(), pod.uid());
            ("CrashLoopBackOff", format!("back-off {wait} restarting failed container={name} pod={pod}"))
        }
        State::Misconfigured { .. } if is_its_turn() => {
            ("CreateContainerConfigError", worker.config_errors.get(name)?.clone())
        }
        State::Unpulled { ref image, is_fresh, .. } if is_its_turn() && container.image.as_ref() == Some(image) => {
            match is_fresh {
                true => ("ErrImagePull", format!("failed to pull and unpack image {image:?}")),
                false => ("ImagePullBackOff", format!("Back-off pulling image {image:?}")),
            }
        }
        _ => return None,
    };
    Some(waiting(reason, Some(message)))
}

fn of(worker: &PodWorker, container: &Container, mut status: ContainerStatus) -> ContainerStatus {
    if let Some(waiting) = obstacle(worker, container) {
        // A run that has ended moves aside to make room for the reason.
        let ended = status.state.replace(waiting).filter(|state| state.terminated.is_some());
        status.last_state = ended.or(status.last_state);
    }
    ContainerStatus { name: container.name.clone(), image: container.image.clone().unwrap_or_default(), ..status }
}

/// The phase, and the status that the lasting containers share.
fn summary(worker: &PodWorker) -> (&'static str, ContainerStatus) {
    let (phase, status) = match &worker.state {
        State::Running(run) => {
            let (ready, started) = (run.is_ready(), Some(run.has_started()));
            ("Running", ContainerStatus { ready, started, ..in_state(running(run.since)) })
        }
        State::Stopped => {
            let code = worker.exit_code.unwrap_or(KILLED);
            (if code == 0 { "Succeeded" } else { "Failed" }, in_state(terminated(code)))
        }
        _ if worker.starts > 0 => ("Running", in_state(terminated(worker.exit_code.unwrap_or(KILLED)))),
        _ if worker.init_containers().is_empty() => ("Pending", in_state(waiting("ContainerCreating", None))),
        _ => ("Pending", in_state(waiting("PodInitializing", None))),
    };
    let last_state = worker.earlier_exit_code.map(terminated);
    (phase, ContainerStatus { restart_count: (worker.starts - 1).max(0), last_state, ..status })
}

fn init_statuses(worker: &PodWorker, lasting: &ContainerStatus) -> Option<Vec<ContainerStatus>> {
    let status = |at: usize, container: &Container| match worker.state {
        _ if is_sidecar(container) => lasting.clone(),
        _ if at < worker.initialised => ContainerStatus { ready: true, ..in_state(terminated(0)) },
        State::Initialising { since, .. } if at == worker.initialised => in_state(running(since)),
        _ => in_state(waiting("PodInitializing", None)),
    };
    let containers = worker.init_containers();
    let statuses = containers.iter().enumerate().map(|(at, container)| of(worker, container, status(at, container)));
    (!containers.is_empty()).then(|| statuses.collect())
}

pub fn report(pod: &mut Pod, worker: &PodWorker, host: Option<Ipv4Addr>, now: &Time) {
    let (phase, lasting) = summary(worker);
    let mut gates = worker.pod.spec.iter().flat_map(|spec| spec.readiness_gates.iter().flatten());
    let gates_open =
        gates.all(|gate| pod.condition(&gate.condition_type).is_some_and(|condition| condition.status == "True"));
    let why_not = (!lasting.ready).then_some(("ContainersNotReady", "containers with unready status"));
    let is_initialised = worker.starts > 0 || worker.initialised == worker.init_containers().len();
    let incomplete = ("ContainersNotInitialized", "containers with incomplete status");
    pod.set_condition("PodScheduled", true, None, now);
    pod.set_condition("Initialized", is_initialised, (!is_initialised).then_some(incomplete), now);
    pod.set_condition("ContainersReady", lasting.ready, why_not, now);
    pod.set_condition("Ready", lasting.ready && gates_open, why_not, now);

    let containers = worker.pod.spec.iter().flat_map(|spec| &spec.containers);
    // The pod garbage collector may have failed it while its kubelet was away.
    let keeps_phase = pod.has_finished() && worker.pod.is_terminating();
    let status = pod.status.get_or_insert_default();
    status.init_container_statuses = init_statuses(worker, &lasting);
    status.container_statuses = Some(containers.map(|container| of(worker, container, lasting.clone())).collect());
    if !keeps_phase {
        status.phase = Some(phase.into());
    }
    status.host_ip = host.map(|address| address.to_string());
    status.pod_ip = worker.address.map(|address| address.to_string());
    status.host_ips = status.host_ip.clone().map(|ip| vec![HostIP { ip }]);
    status.pod_ips = status.pod_ip.clone().map(|ip| vec![PodIP { ip }]);
    status.start_time.get_or_insert_with(|| now.clone());
}
