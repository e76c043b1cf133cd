//! Tells of a NetworkPolicy that parts a system's members. If its model knows only of partitions, the run is in doubt.

use std::sync::Arc;

use k8s_openapi::api::{core::v1::Pod, networking::v1::NetworkPolicy};
use kube::ResourceExt;
use shakedown_core::{error::Result, history::Lane};
use shakedown_sim::network_policy::{Peer, allows};

use super::RunContext;
use crate::sim::{Objects, pod_target};

/// Asked when a run ends, and before the operator deletes a policy.
pub async fn doubt_cuts(cx: &RunContext) -> Result<()> {
    for (name, system) in cx.systems.iter().filter(|_| cx.simulator().is_ok()) {
        let objects = Objects::within(cx.namespace_of(name), &cx.backend);
        let policies = objects.all::<NetworkPolicy>().await?;
        let mut members = Vec::new();
        for pod in if policies.is_empty() { Vec::new() } else { objects.all::<Pod>().await? } {
            if system.owns(&pod_target(&pod)).await {
                members.push(pod);
            }
        }
        let namespace = objects.namespace().await?;
        let peer = |pod: &Arc<Pod>| Peer::of(pod, namespace.clone());
        let mut pairs = members.iter().flat_map(|from| members.iter().map(move |to| (from, to)));
        let is_cut = |(from, to): &(&Arc<Pod>, &Arc<Pod>)| {
            !allows(&policies, &peer(from), &peer(to), None) && !Arc::ptr_eq(from, to)
        };
        if let Some((from, to)) = pairs.find(is_cut) {
            let (from, to) = (from.name_any(), to.name_any());
            if system.obeys_network_policies() {
                cx.recorder.tell(Lane::Cluster, format!("a NetworkPolicy keeps {from} from {to}"));
            } else {
                cx.recorder.unmodelled(format!("NetworkPolicy, which would cut {from} from {to}"));
            }
        }
    }
    Ok(())
}
