//! Lost and returning nodes, and the eviction of their pods.

use serde_json::{Value, json};
use shakedown_ports::{Seed, Timings};
use shakedown_sim::{DiskFate, Settings, SimulatorError};

use crate::support::{manifests::*, *};

fn evicts(node: &Value) -> bool {
    taint_effects(node, "unreachable").contains(&"NoExecute")
}

async fn evicting(cluster: &Cluster) -> Vec<String> {
    cluster.list(NODES).await.iter().filter(|node| evicts(node)).map(|node| name(node).into()).collect()
}

#[tokio::test(start_paused = true)]
async fn a_short_reboot_restarts_the_pods_and_the_node_is_never_marked() {
    let cluster = Cluster::new(1);
    let (pod, node) = (cluster.run(pod("a")).await, cluster.get(NODES, "node-1").await);
    cluster.kill_node("node-1");
    pass(30).await;
    assert!(is_ready(&cluster.get(PODS, "a").await) && !cluster.runs(&pod));
    cluster.boot_node("node-1");
    pass(600).await;
    let after = cluster.get(PODS, "a").await;
    assert!(is_ready(&after) && cluster.runs(&pod) && restarts(&after) == 1);
    assert_eq!(cluster.get(NODES, "node-1").await, node);
}

#[tokio::test(start_paused = true)]
async fn a_node_that_returns_in_time_loses_its_taints_and_keeps_its_pods() {
    let cluster = Cluster::new(1);
    cluster.run(pod("a")).await;
    cluster.kill_node("node-1");
    pass(300).await;
    cluster.boot_node("node-1");
    pass(600).await;
    let node = cluster.get(NODES, "node-1").await;
    assert!(is_ready(&node) && node["spec"]["taints"].is_null());
    cluster.until_ready_pods(1).await;
}

#[tokio::test(start_paused = true)]
async fn a_node_that_returns_late_clears_away_its_evicted_pods_without_starting_them() {
    let cluster = Cluster::new(1);
    let pod = cluster.run(pod("a")).await;
    cluster.kill_node("node-1");
    pass(600).await;
    assert_eq!(condition(&cluster.get(PODS, "a").await, "DisruptionTarget")["reason"], "DeletionByTaintManager");
    cluster.boot_node("node-1");
    let gone = async || {
        assert!(!cluster.runs(&pod));
        cluster.find(PODS, "a").await.is_none()
    };
    cluster.until("the pod's end", gone).await;
}

#[tokio::test(start_paused = true)]
async fn quick_timings_notice_in_15_seconds_and_evict_15_later() {
    let cluster = Cluster::start(Settings { seed: Seed(0), workers: 1, timings: Timings::Quick });
    cluster.run(pod("a")).await;
    cluster.kill_node("node-1");
    assert_took(cluster.until_object(NODES, "node-1", evicts).await, 14.0, 15.0);
    assert_took(cluster.until_object(PODS, "a", is_terminating).await, 14.0, 15.2);
}

#[tokio::test(start_paused = true)]
async fn a_no_execute_taint_evicts_each_pod_when_its_toleration_runs_out() {
    let cluster = Cluster::new(1);
    let tolerating =
        |seconds| json!({"tolerations": [{"key": "drain", "effect": "NoExecute", "tolerationSeconds": seconds}]});
    for pod in [pod("never"), pod_with("briefly", tolerating(json!(60))), pod_with("always", tolerating(Value::Null))] {
        cluster.run(pod).await;
    }
    pass(100).await;
    cluster.merge(NODES, "node-1", json!({"spec": {"taints": [{"key": "drain", "effect": "NoExecute"}]}})).await;
    assert_took(cluster.until_object(PODS, "never", is_terminating).await, 0.0, 1.0);
    assert_took(cluster.until_object(PODS, "briefly", is_terminating).await, 59.0, 61.0);
    pass(3600).await;
    assert_eq!(cluster.names(PODS).await, ["always"]);
}

#[tokio::test(start_paused = true)]
async fn evictions_begin_on_one_node_every_ten_seconds() {
    let cluster = Cluster::new(6);
    cluster.kill_node("node-1");
    cluster.kill_node("node-2");
    cluster.until("one taint", async || evicting(&cluster).await.len() == 1).await;
    assert_took(cluster.until("two taints", async || evicting(&cluster).await.len() == 2).await, 9.9, 10.1);
}

#[tokio::test(start_paused = true)]
async fn while_most_nodes_are_down_no_new_eviction_begins_and_those_begun_go_on() {
    let cluster = Cluster::new(3);
    for node in ["node-1", "node-2", "node-3"] {
        cluster.kill_node(node);
        pass(70).await;
    }
    assert_eq!(evicting(&cluster).await, ["node-1", "node-2"]);
    cluster.boot_node("node-1");
    pass(30).await;
    assert_eq!(evicting(&cluster).await, ["node-2", "node-3"]);
}

#[tokio::test(start_paused = true)]
async fn a_node_that_is_heard_for_an_instant_does_not_leave_its_pods_ready() {
    let cluster = Cluster::new(1);
    cluster.run(pod("a")).await;
    cluster.partition(&["node-1"], &["api"]);
    pass(60).await;
    cluster.heal();
    cluster.until_object(PODS, "a", is_ready).await;
    cluster.partition(&["node-1"], &["api"]);
    assert_took(cluster.until_object(PODS, "a", |pod| !is_ready(pod)).await, 0.0, 50.0);
}

#[tokio::test(start_paused = true)]
async fn the_pods_of_a_deleted_node_are_collected() {
    let cluster = Cluster::new(1);
    cluster.run(pod("a")).await;
    cluster.kill_node("node-1");
    cluster.delete(NODES, "node-1").await;
    assert_took(cluster.until_gone(PODS, "a").await, 40.0, 60.0);
}

#[tokio::test(start_paused = true)]
async fn a_node_that_registers_again_within_the_quarantine_keeps_its_pods() {
    let cluster = Cluster::new(1);
    let pod = cluster.run(pod("a")).await;
    cluster.kill_node("node-1");
    cluster.delete(NODES, "node-1").await;
    pass(20).await;
    cluster.boot_node("node-1");
    pass(600).await;
    assert!(cluster.runs(&pod));
}

#[tokio::test(start_paused = true)]
async fn the_out_of_service_taint_lets_a_stateful_set_replace_a_pod_that_is_stuck_on_a_dead_node() {
    let cluster = Cluster::new(2);
    cluster.create(STATEFUL_SETS, workload("db", 1, json!({}))).await;
    cluster.until_ready_pods(1).await;
    let (old, node) = (cluster.get(PODS, "db-0").await, cluster.node_of("db-0").await);
    cluster.kill_node(&node);
    pass(600).await;
    assert!(is_terminating(&cluster.get(PODS, "db-0").await));
    let taint = json!({"key": "node.kubernetes.io/out-of-service", "effect": "NoSchedule"});
    cluster.merge(NODES, &node, json!({"spec": {"taints": [taint]}})).await;
    assert_took(cluster.until_object(PODS, "db-0", |pod| uid(pod) != uid(&old)).await, 0.0, 20.2);
    cluster.until_ready_pods(1).await;
}

#[tokio::test(start_paused = true)]
async fn a_deleted_node_registers_again_when_it_boots_and_not_before() {
    let cluster = Cluster::new(1);
    cluster.delete(NODES, "node-1").await;
    cluster.partition(&["node-1"], &["api"]);
    cluster.heal();
    pass(600).await;
    assert_eq!(cluster.find(NODES, "node-1").await, None);
    cluster.kill_node("node-1");
    cluster.boot_node("node-1");
    cluster.run(pod("a")).await;
}

#[tokio::test(start_paused = true)]
async fn faults_on_unknown_nodes_and_nodes_added_twice_are_errors() {
    let cluster = Cluster::new(1);
    assert!(matches!(cluster.sim.power_off(&"node-2".into(), DiskFate::Kept), Err(SimulatorError::UnknownNode(_))));
    assert!(matches!(cluster.sim.add_node("node-1".into()), Err(SimulatorError::Setup(_))));
}
