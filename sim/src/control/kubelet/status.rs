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

use super::{
    container::{ContainerWorker, Ending, Role, State, in_order},
    worker::PodWorker,
};
use crate::{
    api::{Object, PodExt},
    engine::KILLED,
};

fn in_seconds(time: Timestamp) -> Option<Time> {
    Timestamp::from_second(time.as_second()).ok().map(Time)
}

fn running(since: Timestamp) -> ContainerState {
    ContainerState { running: Some(ContainerStateRunning { started_at: in_seconds(since) }), ..Default::default() }
}

fn waiting(reason: &str, message: Option<String>) -> ContainerState {
    let waiting = ContainerStateWaiting { reason: Some(reason.into()), message };
    ContainerState { waiting: Some(waiting), ..Default::default() }
}

/// A container that never ran has no ending.
fn terminated(ending: Option<&Ending>) -> ContainerState {
    let exit_code = ending.map_or(KILLED, |ending| ending.code);
    let terminated = ContainerStateTerminated {
        exit_code,
        reason: Some(if exit_code == 0 { "Completed" } else { "Error" }.into()),
        message: ending.and_then(|ending| ending.message.clone()),
        started_at: ending.and_then(|ending| in_seconds(ending.began)),
        finished_at: ending.and_then(|ending| in_seconds(ending.at)),
        ..Default::default()
    };
    ContainerState { terminated: Some(terminated), ..Default::default() }
}

/// Why it waits, if something is wrong.
fn obstacle(pod: &Pod, name: &str, state: &State) -> Option<ContainerState> {
    let (reason, message) = match state {
        &State::BackingOff { seconds, .. } => {
            let wait = if seconds < 60 { format!("{seconds}s") } else { format!("{}m{}s", seconds / 60, seconds % 60) };
            let pod = format!("{}_{}({})", pod.name(), pod.namespace(), pod.uid());
            ("CrashLoopBackOff", format!("back-off {wait} restarting failed container={name} pod={pod}"))
        }
        State::Misconfigured { why, .. } => ("CreateContainerConfigError", why.clone()),
        State::Unpulled { image, is_fresh: true, .. } => {
            ("ErrImagePull", format!("failed to pull and unpack image {image:?}"))
        }
        State::Unpulled { image, .. } => ("ImagePullBackOff", format!("Back-off pulling image {image:?}")),
        _ => return None,
    };
    Some(waiting(reason, Some(message)))
}

fn of(worker: &PodWorker, own: &ContainerWorker, spec: &Container) -> ContainerStatus {
    let (ending, earlier) = (own.ending.as_ref(), own.earlier_ending.as_ref());
    let has_init = worker.containers.iter().any(|other| other.role != Role::Regular);
    let (state, last) = match (&own.state, obstacle(&worker.pod, &spec.name, &own.state)) {
        // A run that has ended moves aside to make room for the reason.
        (_, Some(waiting)) => (waiting, ending),
        (State::Running(run), _) => (running(run.since), earlier),
        (State::Waiting, _) if own.role == Role::Init => (waiting("PodInitializing", None), ending),
        _ if own.has_ended() || ending.is_some() => (terminated(ending), earlier),
        _ => (waiting(if has_init { "PodInitializing" } else { "ContainerCreating" }, None), None),
    };
    ContainerStatus {
        name: spec.name.clone(),
        image: spec.image.clone().unwrap_or_default(),
        ready: if own.role == Role::Init { own.has_succeeded() } else { own.run().is_some_and(|run| run.is_ready()) },
        started: Some(own.run().is_some_and(|run| run.has_started())),
        restart_count: (own.starts - 1).max(0),
        state: Some(state),
        last_state: last.map(|ending| terminated(Some(ending))),
        ..Default::default()
    }
}

fn phase(worker: &PodWorker) -> &'static str {
    match worker.has_stopped() {
        true if worker.regular().all(ContainerWorker::has_succeeded) => "Succeeded",
        true => "Failed",
        false if worker.regular().all(|container| container.starts > 0) => "Running",
        false => "Pending",
    }
}

pub fn report(pod: &mut Pod, worker: &PodWorker, host: Option<Ipv4Addr>, now: &Time) {
    let mut lasting = worker.containers.iter().filter(|container| container.role != Role::Init);
    let are_ready = lasting.all(|container| container.run().is_some_and(|run| run.is_ready()));
    let mut gates = worker.pod.spec.iter().flat_map(|spec| spec.readiness_gates.iter().flatten());
    let gates_open =
        gates.all(|gate| pod.condition(&gate.condition_type).is_some_and(|condition| condition.status == "True"));
    let why_not = (!are_ready).then_some(("ContainersNotReady", "containers with unready status"));
    let is_initialised = worker.is_initialised();
    let incomplete = ("ContainersNotInitialized", "containers with incomplete status");
    pod.set_condition("PodScheduled", true, None, now);
    pod.set_condition("Initialized", is_initialised, (!is_initialised).then_some(incomplete), now);
    pod.set_condition("ContainersReady", are_ready, why_not, now);
    pod.set_condition("Ready", are_ready && gates_open, why_not, now);

    let all = worker.containers.iter().zip(in_order(&worker.pod));
    let mut statuses: Vec<_> = all.map(|(own, (_, spec))| of(worker, own, spec)).collect();
    // The pod garbage collector may have failed it while its kubelet was away.
    let keeps_phase = pod.has_finished() && worker.pod.is_terminating();
    let status = pod.status.get_or_insert_default();
    status.container_statuses = Some(statuses.split_off(statuses.len() - worker.regular().count()));
    status.init_container_statuses = Some(statuses).filter(|init| !init.is_empty());
    if !keeps_phase {
        status.phase = Some(phase(worker).into());
    }
    status.host_ip = host.map(|address| address.to_string());
    status.pod_ip = worker.address.map(|address| address.to_string());
    status.host_ips = status.host_ip.clone().map(|ip| vec![HostIP { ip }]);
    status.pod_ips = status.pod_ip.clone().map(|ip| vec![PodIP { ip }]);
    status.start_time.get_or_insert_with(|| now.clone());
}
