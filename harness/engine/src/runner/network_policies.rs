//! Some systems' models know only of partitions. A NetworkPolicy that would part their members leaves a run in doubt.

use std::sync::Arc;

use k8s_openapi::api::{core::v1::Pod, networking::v1::NetworkPolicy};
use kube::ResourceExt;
use shakedown_core::error::Result;
use shakedown_sim::network_policy::{Peer, allows};

use super::RunContext;
use crate::sim::{Objects, pod_target};

/// Asked when a run ends, and before the operator deletes a policy.
pub async fn doubt_cuts(cx: &RunContext) -> Result<()> {
    for (name, system) in
        cx.systems.iter().filter(|(_, system)| cx.simulator().is_ok() && !system.obeys_network_policies())
    {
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
            cx.recorder.unmodelled(format!("NetworkPolicy, which would cut {from} from {to}"));
        }
    }
    Ok(())
}
