//! Volumes under partitions, node loss and races.

use serde_json::{Value, json};

use crate::support::{manifests::*, *};

/// A cluster with the PVC `data`, of a class with these fields.
async fn with_pvc(workers: u32, class: Value) -> Cluster {
    let cluster = Cluster::new(workers);
    cluster.create(CLASSES, with(local_class(), class)).await;
    cluster.create(PVCS, pvc("data")).await;
    cluster
}

fn is_bound(pvc: &Value) -> bool {
    pvc["status"]["phase"] == "Bound"
}

#[tokio::test(start_paused = true)]
async fn no_volume_is_made_or_removed_on_a_node_that_cannot_be_told_to() {
    let cluster = with_pvc(1, json!({"volumeBindingMode": "Immediate"})).await;
    cluster.until_object(PVCS, "data", is_bound).await;
    let volume = cluster.names(VOLUMES).await.remove(0);
    cluster.partition(&["node-1"], &["api"]);
    cluster.delete(PVCS, "data").await;
    cluster.create(PVCS, pvc("new")).await;
    pass(600).await;
    assert_eq!(cluster.names(VOLUMES).await, [&*volume]);
    assert_eq!(cluster.get(VOLUMES, &volume).await["status"]["phase"], "Released");

    cluster.heal();
    cluster.until_gone(VOLUMES, &volume).await;
    cluster.until_object(PVCS, "new", is_bound).await;
}

#[tokio::test(start_paused = true)]
async fn a_member_whose_pvc_and_pod_are_deleted_always_returns_on_a_new_volume() {
    for seed in 0..30 {
        let cluster = Cluster::seeded(3, seed);
        cluster.create(CLASSES, local_class()).await;
        cluster.create(STATEFUL_SETS, workload("db", 1, json!({"volumeClaimTemplates": [pvc("data")]}))).await;
        cluster.until_ready_pods(1).await;
        let old = cluster.names(VOLUMES).await;
        cluster.delete(PVCS, "data-db-0").await;
        cluster.delete(PODS, "db-0").await;
        cluster.until_ready_pods(1).await;
        pass(5).await;
        let new = cluster.names(VOLUMES).await;
        assert!(new.len() == 1 && new != old, "seed {seed}: {new:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_pod_whose_volume_object_is_gone_runs_on_but_does_not_start_after_a_reboot() {
    let cluster = with_pvc(1, json!({})).await;
    let pod = cluster.run(pod_with("a", mounting("data"))).await;
    let volume = cluster.names(VOLUMES).await.remove(0);
    cluster.delete(VOLUMES, &volume).await;
    cluster.merge(VOLUMES, &volume, json!({"metadata": {"finalizers": null}})).await;
    pass(60).await;
    assert!(cluster.runs(&pod));
    cluster.kill_node("node-1");
    cluster.boot_node("node-1");
    pass(600).await;
    assert!(!cluster.runs(&pod));
}

/// A cluster in two zones, whose pod `old` runs on `node-1` with the PVC `data` of such a provisioner.
async fn with_network_volume(provisioner: &str) -> (Cluster, Value) {
    let cluster = with_pvc(3, json!({"provisioner": provisioner})).await;
    for (node, zone) in [("node-1", "a"), ("node-2", "a"), ("node-3", "b")] {
        cluster.merge(NODES, node, json!({"metadata": {"labels": {"topology.kubernetes.io/zone": zone}}})).await;
    }
    let pod = cluster.run(user("old", "node-1")).await;
    (cluster, pod)
}

fn user(name: &str, node: &str) -> Value {
    pod_with(name, with(mounting("data"), on(node)))
}

#[tokio::test(start_paused = true)]
async fn a_network_volume_follows_its_pod_within_its_zone() {
    for (provisioner, is_zonal) in [("ebs.csi.aws.com", true), ("rbd.csi.ceph.com", false)] {
        let (cluster, _) = with_network_volume(provisioner).await;
        cluster.create(PODS, user("new", "node-2")).await;
        pass(900).await;
        assert_eq!(cluster.get(PODS, "new").await["status"]["phase"], "Pending");
        cluster.delete(PODS, "old").await;
        assert_took(cluster.until_object(PODS, "new", is_ready).await, 2.0, 30.0);
        cluster.create(PODS, user("far", "node-3")).await;
        pass(10).await;
        assert_eq!(is_unschedulable(&cluster.get(PODS, "far").await), is_zonal);
    }
}

#[tokio::test(start_paused = true)]
async fn a_lost_node_keeps_a_network_volume_for_six_minutes_unless_it_is_out_of_service() {
    for is_given_up in [false, true] {
        let (cluster, _) = with_network_volume("ebs.csi.aws.com").await;
        let volume = cluster.names(VOLUMES).await.remove(0);
        cluster.sim.power_off(&"node-1".into(), shakedown_sim::DiskFate::Destroyed).unwrap();
        cluster.create(PODS, user("new", "node-2")).await;
        pass(1800).await;
        assert!(is_terminating(&cluster.get(PODS, "old").await) && !is_ready(&cluster.get(PODS, "new").await));
        cluster.force_delete(PODS, "old").await;
        if is_given_up {
            let taint = json!({"key": "node.kubernetes.io/out-of-service", "effect": "NoExecute"});
            cluster.merge(NODES, "node-1", json!({"spec": {"taints": [taint]}})).await;
        }
        let least = if is_given_up { 0.0 } else { 360.0 };
        assert_took(cluster.until_object(PODS, "new", is_ready).await, least, least + 30.0);
        assert_eq!(cluster.sim.disk_generation(&volume), Some(0));
    }
}

#[tokio::test(start_paused = true)]
async fn a_pod_that_is_cut_off_stops_when_its_network_volume_is_taken() {
    let (cluster, old) = with_network_volume("ebs.csi.aws.com").await;
    cluster.partition(&["node-1"], &["api"]);
    cluster.force_delete(PODS, "old").await;
    cluster.create(PODS, user("new", "node-2")).await;
    pass(300).await;
    assert!(cluster.runs(&old));
    pass(300).await;
    assert!(!cluster.runs(&old) && is_ready(&cluster.get(PODS, "new").await));
}

#[tokio::test(start_paused = true)]
async fn a_local_volume_may_be_bound_before_its_node_joins() {
    let cluster =
        with_pvc(1, json!({"provisioner": "kubernetes.io/no-provisioner", "volumeBindingMode": "Immediate"})).await;
    cluster.create(VOLUMES, volume("a", "node-2")).await;
    cluster.until_object(PVCS, "data", is_bound).await;
    assert_eq!(cluster.sim.place_of_disk("a"), Some(shakedown_sim::DiskPlace::Local("node-2".into())));
}

#[tokio::test(start_paused = true)]
async fn taints_do_not_keep_a_network_volume_from_being_made() {
    let cluster = Cluster::new(1);
    cluster.merge(NODES, "node-1", json!({"spec": {"taints": [{"key": "a", "effect": "NoSchedule"}]}})).await;
    cluster
        .create(
            CLASSES,
            with(local_class(), json!({"provisioner": "rbd.csi.ceph.com", "volumeBindingMode": "Immediate"})),
        )
        .await;
    cluster.create(PVCS, pvc("data")).await;
    cluster.until_object(PVCS, "data", is_bound).await;
}
