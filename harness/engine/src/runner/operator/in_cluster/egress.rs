//! The gate is at another port than the API server. A pod that NetworkPolicies let reach the one must reach the other.

use std::{net::IpAddr, sync::Arc};

use k8s_openapi::api::{core::v1::Pod, networking::v1::NetworkPolicy};
use kube::{
    Api, Resource, ResourceExt,
    api::{Patch, PatchParams},
};
use serde_json::{Value, json};
use shakedown_core::{backend::GATE_PORT, error::Result};
use shakedown_sim::network_policy::{API_SERVER_PORT, Peer, allows};

use crate::{manifests::MANAGER, runner::RunContext, sim::Objects};

pub async fn open_to_gate(cx: &RunContext, pod: &Arc<Pod>, gate: IpAddr) -> Result<()> {
    let namespace = pod.namespace().unwrap_or_default();
    let policies = Objects::within(&namespace, &cx.backend).all::<NetworkPolicy>().await?;
    if let Some(policy) = policy_for(pod, &policies, gate) {
        let api = Api::<NetworkPolicy>::namespaced(cx.backend.admin(), &namespace);
        api.patch(&name_for(pod), &PatchParams::apply(MANAGER), &Patch::Apply(policy)).await?;
    }
    Ok(())
}

fn name_for(pod: &Pod) -> String {
    format!("shakedown-{}", pod.name_any())
}

/// None for a pod that no policy holds back, since one would then cut it from all else.
fn policy_for(pod: &Arc<Pod>, policies: &[Arc<NetworkPolicy>], gate: IpAddr) -> Option<Value> {
    let (from, to) = (Peer::of(pod, None), Peer { address: Some(gate), ..Peer::default() });
    let is_open = |port| allows(policies, &from, &to, Some((port, "TCP")));
    (is_open(API_SERVER_PORT) && !is_open(GATE_PORT)).then(|| {
        let rule = json!({"to": [{"ipBlock": {"cidr": format!("{gate}/32")}}], "ports": [{"port": GATE_PORT}]});
        json!({
            "apiVersion": "networking.k8s.io/v1",
            "kind": "NetworkPolicy",
            "metadata": {"name": name_for(pod), "ownerReferences": Vec::from_iter(pod.owner_ref(&()))},
            "spec": {"podSelector": {"matchLabels": pod.labels()}, "policyTypes": ["Egress"], "egress": [rule]},
        })
    })
}

#[cfg(test)]
mod tests {
    use serde_json::from_value;

    use super::*;

    #[test]
    fn only_a_pod_that_may_reach_the_api_server_and_not_the_gate_gets_a_policy() {
        let pod = Arc::new(from_value(json!({"metadata": {"name": "op", "namespace": "ops"}})).unwrap());
        let gets_one = |port: Option<u16>| {
            let spec =
                |port| json!({"podSelector": {}, "policyTypes": ["Egress"], "egress": [{"ports": [{"port": port}]}]});
            let policy = port.map(|port| json!({"metadata": {"namespace": "ops"}, "spec": spec(port)}));
            let policies = Vec::from_iter(policy.map(|policy| Arc::new(from_value(policy).unwrap())));
            policy_for(&pod, &policies, [10, 0, 0, 1].into()).is_some()
        };
        assert_eq!([None, Some(6443), Some(80)].map(gets_one), [false, true, false]);
    }
}
