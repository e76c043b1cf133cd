//! A pod's status, as its kubelet reports it.

use std::net::Ipv4Addr;

use k8s_openapi::{
    api::core::v1::{
        ContainerState, ContainerStateRunning, ContainerStateTerminated, ContainerStateWaiting, ContainerStatus, Pod,
    },
    apimachinery::pkg::apis::meta::v1::Time,
};
use shakedown_ports::Timestamp;

use super::resident::{Resident, Stage};
use crate::api::kinds::pod::PodExt;

const KILLED: i32 = 137;

pub fn report(pod: &mut Pod, resident: &Resident, host: Option<Ipv4Addr>, now: &Time) {
    let mut state = ContainerState::default();
    let mut containers_ready = false;
    let phase = match &resident.stage {
        Stage::Running(run) => {
            containers_ready = run.is_ready();
            state.running = Some(ContainerStateRunning {
                started_at: Timestamp::from_second(run.since.as_second()).ok().map(Time),
            });
            "Running"
        }
        Stage::Stopped => {
            let clean = resident.stop_at.is_some() && resident.starts > 0;
            state.terminated =
                Some(ContainerStateTerminated { exit_code: if clean { 0 } else { KILLED }, ..Default::default() });
            if clean { "Succeeded" } else { "Failed" }
        }
        Stage::Cold | Stage::Starting { .. } => {
            let (reason, phase) =
                if resident.starts == 0 { ("ContainerCreating", "Pending") } else { ("CrashLoopBackOff", "Running") };
            state.waiting = Some(ContainerStateWaiting { reason: Some(reason.into()), message: None });
            phase
        }
    };

    let mut gates = resident.pod.spec.iter().flat_map(|spec| spec.readiness_gates.iter().flatten());
    let gates_open =
        gates.all(|gate| pod.condition(&gate.condition_type).is_some_and(|condition| condition.status == "True"));
    let why_not = |ready: bool| (!ready).then_some(("ContainersNotReady", "containers with unready status"));
    pod.set_condition("PodScheduled", true, None, now);
    pod.set_condition("Initialized", true, None, now);
    pod.set_condition("ContainersReady", containers_ready, why_not(containers_ready), now);
    pod.set_condition("Ready", containers_ready && gates_open, why_not(containers_ready), now);

    let containers = resident.pod.spec.iter().flat_map(|spec| &spec.containers).map(|container| ContainerStatus {
        name: container.name.clone(),
        image: container.image.clone().unwrap_or_default(),
        ready: containers_ready,
        started: Some(state.running.is_some()),
        restart_count: (resident.starts - 1).max(0),
        state: Some(state.clone()),
        ..Default::default()
    });
    let status = pod.status.get_or_insert_default();
    status.container_statuses = Some(containers.collect());
    status.phase = Some(phase.into());
    status.host_ip = host.map(|address| address.to_string());
    status.pod_ip = resident.address.map(|address| address.to_string());
    status.start_time.get_or_insert_with(|| now.clone());
}
