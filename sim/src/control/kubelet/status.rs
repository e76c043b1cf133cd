//! A pod's status, as its kubelet reports it.

use std::net::Ipv4Addr;

use k8s_openapi::{
    api::core::v1::{
        Container, ContainerState, ContainerStateRunning, ContainerStateTerminated, ContainerStateWaiting,
        ContainerStatus, Pod,
    },
    apimachinery::pkg::apis::meta::v1::Time,
};
use shakedown_ports::Timestamp;

use super::resident::{KILLED, Resident, Stage};
use crate::api::kinds::{pod::PodExt, pod_spec::is_sidecar};

fn running(since: Timestamp) -> ContainerState {
    let started_at = Timestamp::from_second(since.as_second()).ok().map(Time);
    ContainerState { running: Some(ContainerStateRunning { started_at }), ..Default::default() }
}

fn waiting(reason: &str) -> ContainerState {
    let waiting = ContainerStateWaiting { reason: Some(reason.into()), message: None };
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

fn of(container: &Container, status: ContainerStatus) -> ContainerStatus {
    ContainerStatus { name: container.name.clone(), image: container.image.clone().unwrap_or_default(), ..status }
}

/// The phase, and the status that the lasting containers share.
fn summary(resident: &Resident) -> (&'static str, ContainerStatus) {
    let (phase, status) = match &resident.stage {
        Stage::Running(run) => {
            let (ready, started) = (run.is_ready(), Some(run.has_started()));
            ("Running", ContainerStatus { ready, started, ..in_state(running(run.since)) })
        }
        Stage::Stopped => {
            let code = resident.exit_code.unwrap_or(KILLED);
            (if code == 0 { "Succeeded" } else { "Failed" }, in_state(terminated(code)))
        }
        _ if resident.starts > 0 => ("Running", in_state(waiting("CrashLoopBackOff"))),
        _ if resident.init_containers().is_empty() => ("Pending", in_state(waiting("ContainerCreating"))),
        _ => ("Pending", in_state(waiting("PodInitializing"))),
    };
    let last_state = resident.exit_code.filter(|_| !resident.has_stopped()).map(terminated);
    (phase, ContainerStatus { restart_count: (resident.starts - 1).max(0), last_state, ..status })
}

fn init_statuses(resident: &Resident, lasting: &ContainerStatus) -> Option<Vec<ContainerStatus>> {
    let status = |at: usize, container: &Container| match resident.stage {
        _ if is_sidecar(container) => lasting.clone(),
        _ if at < resident.initialised => ContainerStatus { ready: true, ..in_state(terminated(0)) },
        Stage::Initialising { since, .. } if at == resident.initialised => in_state(running(since)),
        _ => in_state(waiting("PodInitializing")),
    };
    let containers = resident.init_containers();
    (!containers.is_empty()).then(|| containers.iter().enumerate().map(|(at, it)| of(it, status(at, it))).collect())
}

pub fn report(pod: &mut Pod, resident: &Resident, host: Option<Ipv4Addr>, now: &Time) {
    let (phase, lasting) = summary(resident);
    let mut gates = resident.pod.spec.iter().flat_map(|spec| spec.readiness_gates.iter().flatten());
    let gates_open =
        gates.all(|gate| pod.condition(&gate.condition_type).is_some_and(|condition| condition.status == "True"));
    let why_not = (!lasting.ready).then_some(("ContainersNotReady", "containers with unready status"));
    let is_initialised = resident.starts > 0 || resident.init_containers().is_empty();
    let incomplete = ("ContainersNotInitialized", "containers with incomplete status");
    pod.set_condition("PodScheduled", true, None, now);
    pod.set_condition("Initialized", is_initialised, (!is_initialised).then_some(incomplete), now);
    pod.set_condition("ContainersReady", lasting.ready, why_not, now);
    pod.set_condition("Ready", lasting.ready && gates_open, why_not, now);

    let containers = resident.pod.spec.iter().flat_map(|spec| &spec.containers);
    let status = pod.status.get_or_insert_default();
    status.init_container_statuses = init_statuses(resident, &lasting);
    status.container_statuses = Some(containers.map(|container| of(container, lasting.clone())).collect());
    status.phase = Some(phase.into());
    status.host_ip = host.map(|address| address.to_string());
    status.pod_ip = resident.address.map(|address| address.to_string());
    status.start_time.get_or_insert_with(|| now.clone());
}
