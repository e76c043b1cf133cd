//! Two servers on each node and one node empty, so that every node has a pod that should move. Each is turned
//! down by the last check that the policy has, and so all are tried.

use std::{sync::Arc, time::Duration};

use k8s_openapi::api::core::v1::{
    Node, PersistentVolumeClaim, PersistentVolumeClaimVolumeSource, Pod, PodSpec, Volume,
};
use shakedown_minio_controller::{
    Guards,
    port::{DriveState, ErasureSet, Placement},
    rebalance::{Answers, Plan, Snapshot, plan},
};
use shakedown_ports::{PolicyName, Seed};

use crate::{
    Case,
    objects::{NOW, named, ready_pod},
};

const WHOLE_OBJECTS: usize = 20;

pub struct Rebalance {
    snapshot: Snapshot,
    guards: Guards,
}

fn server(slot: usize) -> Pod {
    let (mut pod, node) = (ready_pod(format!("ha-minio-{slot}"), &[]), slot / 2);
    let pvc = PersistentVolumeClaimVolumeSource { claim_name: format!("data-{slot}"), read_only: None };
    let volume = Volume { persistent_volume_claim: Some(pvc), ..Default::default() };
    pod.spec =
        Some(PodSpec { node_name: Some(format!("node-{node}")), volumes: Some(vec![volume]), ..Default::default() });
    pod.status.get_or_insert_default().host_ip = Some(format!("10.0.{}.{}", node / 256, node % 256));
    pod
}

impl Case for Rebalance {
    type Decision<'a> = Plan<'a>;

    fn new(servers: usize, policy: PolicyName) -> Self {
        let node = |number| Node { metadata: named(format!("node-{number}")), ..Default::default() };
        let pvc = |slot| PersistentVolumeClaim { metadata: named(format!("data-{slot}")), ..Default::default() };
        let placement = |object: String, shards| Placement { object, drives: (0..shards).collect() };
        let whole = (0..WHOLE_OBJECTS).map(|number| placement(format!("bucket/{number}"), servers));
        let degraded = placement("bucket/degraded".into(), ErasureSet { drives: servers }.read_quorum());
        // Upstream has only the maintenance check.
        let is_removable = policy == PolicyName::Hardened;
        let answers = Answers {
            nodes: Some(Vec::from_iter((0..=servers / 2).map(node).map(Arc::new)).into()),
            pvcs: Some(Vec::from_iter((0..servers).map(pvc).map(Arc::new)).into()),
            removable: (0..servers).map(|slot| (format!("ha-minio-{slot}"), is_removable)).collect(),
            drives: Some(vec![DriveState::Online; servers]),
            placements: Some(whole.chain([degraded]).collect()),
        };
        let (pods, patience) =
            (Vec::from_iter((0..servers).map(server).map(Arc::new)).into(), Duration::from_secs(300));
        let snapshot = Snapshot { now: NOW, patience, replicas: servers, pods, order: Seed(0), answers };
        Self { snapshot, guards: Guards::of(&policy.into()) }
    }

    fn decide(&self) -> Plan<'_> {
        plan(&self.snapshot, &self.guards.rebalance)
    }
}

#[test]
fn every_candidate_is_turned_down_by_the_last_check() {
    for (case, _, policy) in crate::every::<Rebalance>() {
        let why = match policy {
            PolicyName::Upstream => "no pod that should move passes the maintenance check",
            PolicyName::Hardened => "no pod moves: bucket/degraded would have no shard to spare (spare-shard)",
        };
        assert_eq!(case.decide(), Plan::Wait(why.into()));
    }
}
