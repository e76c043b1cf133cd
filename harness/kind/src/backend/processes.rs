//! The processes of pods, found in a node's `/proc` and not through its kubelet.

use std::{collections::BTreeSet, time::Duration};

use itertools::Itertools;
use k8s_openapi::api::core::v1::Pod;
use shakedown_core::{
    backend::Signal,
    error::Result,
    kubernetes::container_status,
    kubernetes::{PodUid, eventually},
};
use shakedown_ports::NodeName;

use super::{KindError, machines::Machines, tool::quoted};

/// A process may end while it is being read, so grep's failures are no failure.
const LIST: &str = "cd /proc
    grep -saHoE -m1 'pod[0-9a-f]{8}[-_][-_0-9a-f]{27}' [0-9]*/cgroup || true
    grep -saHxE 'pause|runc.*' [0-9]*/comm || true";

#[derive(Debug, PartialEq, Eq)]
pub struct Process {
    id: u32,
    pub pod: PodUid,
}

/// A pod's `pause` process only holds its namespaces, and is left out. So is one that is yet to become a container's.
pub async fn list(machines: &Machines, node: &NodeName) -> std::result::Result<Vec<Process>, KindError> {
    Ok(parse(&machines.shell(node, LIST).await?.unwrap_or_default()))
}

/// `container` is the id that the runtime has given one.
async fn ids_of(
    machines: &Machines,
    node: &NodeName,
    pod: &PodUid,
    container: Option<&str>,
) -> std::result::Result<BTreeSet<u32>, KindError> {
    let processes = list(machines, node).await?.into_iter().filter(|process| process.pod == *pod);
    let mut ids: BTreeSet<_> = processes.map(|process| process.id).collect();
    if let Some(container) = container {
        let script = format!("cd /proc; grep -slF {} [0-9]*/cgroup || true", quoted(container));
        let files = machines.shell(node, &script).await?.unwrap_or_default();
        ids.retain(|id| files.lines().any(|file| file == format!("{id}/cgroup")));
    }
    Ok(ids)
}

pub async fn signal(
    machines: &Machines,
    node: &NodeName,
    pod: &PodUid,
    signal: Signal,
) -> std::result::Result<(), KindError> {
    let ids = ids_of(machines, node, pod, None).await?;
    if !ids.is_empty() {
        machines.shell(node, &format!("kill -{signal} {} || true", ids.iter().join(" "))).await?;
    }
    Ok(())
}

/// Whether the pod, or that container of it, had processes, and they are now gone.
pub async fn kill(machines: &Machines, node: &NodeName, pod: &PodUid, container: Option<&str>) -> Result<bool> {
    let ids = || ids_of(machines, node, pod, container);
    let victims = ids().await?;
    if victims.is_empty() {
        return Ok(false);
    }
    machines.shell(node, &format!("kill -KILL {} || true", victims.iter().join(" "))).await?;
    eventually(Duration::from_secs(10), || async { Ok(ids().await?.is_disjoint(&victims)) }).await
}

fn parse(output: &str) -> Vec<Process> {
    let pauses: BTreeSet<_> = output.lines().filter_map(|line| Some(line.split_once("/comm:")?.0)).collect();
    let process = |line: &str| {
        let (id, uid) = line.split_once("/cgroup:pod").filter(|(id, _)| !pauses.contains(id))?;
        // The systemd cgroup driver spells a uid with underscores.
        Some(Process { id: id.parse().ok()?, pod: PodUid(uid.replace('_', "-")) })
    };
    output.lines().filter_map(process).collect()
}

/// As its runtime knows it.
pub fn container_id<'a>(pod: &'a Pod, name: &str) -> Option<&'a str> {
    Some(container_status(pod, name)?.container_id.as_ref()?.split_once("://")?.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_cgroup_drivers_are_read_and_pause_is_left_out() {
        let found = parse("7/cgroup:podaa-bb\n8/cgroup:podaa-bb\n9/cgroup:podcc_dd\n7/comm:pause\n");
        assert_eq!(found, [(8, "aa-bb"), (9, "cc-dd")].map(|(id, uid)| Process { id, pod: PodUid(uid.into()) }));
    }
}
