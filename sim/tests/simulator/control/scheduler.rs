//! The scheduler.

use serde_json::{Value, json};

use crate::support::{manifests::*, *};

/// Creates the pod, and gives its node or else the scheduler's reason.
async fn place(cluster: &Cluster, name: &str, spec: Value) -> Result<String, String> {
    cluster.create(PODS, pod_with(name, spec)).await;
    pass(10).await;
    let pod = cluster.get(PODS, name).await;
    if is_unschedulable(&pod) {
        Err(text(&condition(&pod, "PodScheduled")["message"]).into())
    } else {
        Ok(cluster.node_of(name).await)
    }
}

#[track_caller]
fn assert_held(placed: Result<String, String>, why: &str) {
    assert!(placed.as_ref().is_err_and(|message| message.contains(why)), "{placed:?}");
}

fn required(kind: &str, term: Value) -> Value {
    json!({"affinity": {kind: {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}})
}

async fn taint(cluster: &Cluster, node: &str, effect: &str) {
    cluster.merge(NODES, node, json!({"spec": {"taints": [{"key": "use", "value": "db", "effect": effect}]}})).await;
}

#[tokio::test(start_paused = true)]
async fn a_cordoned_node_is_tainted_and_takes_no_pod_until_it_is_uncordoned() {
    let cluster = Cluster::new(1);
    cluster.merge(NODES, "node-1", json!({"spec": {"unschedulable": true}})).await;
    assert_held(place(&cluster, "a", json!({})).await, "0/2 nodes are available: 2 node(s) were unschedulable");
    assert_eq!(taint_effects(&cluster.get(NODES, "node-1").await, "unschedulable"), ["NoSchedule"]);
    cluster.merge(NODES, "node-1", json!({"spec": {"unschedulable": false}})).await;
    cluster.until_object(PODS, "a", is_ready).await;
}

#[tokio::test(start_paused = true)]
async fn a_taint_keeps_off_the_pods_that_do_not_tolerate_it() {
    let cluster = Cluster::new(1);
    taint(&cluster, "node-1", "NoSchedule").await;
    let tolerating = |value| json!({"tolerations": [{"key": "use", "value": value}]});
    assert_held(place(&cluster, "plain", json!({})).await, "untolerated taint {use: db}");
    assert_held(place(&cluster, "wrong", tolerating("web")).await, "untolerated taint");
    assert_eq!(place(&cluster, "right", tolerating("db")).await.unwrap(), "node-1");
}

#[tokio::test(start_paused = true)]
async fn a_soft_taint_makes_a_node_the_last_resort() {
    let cluster = Cluster::new(2);
    taint(&cluster, "node-1", "PreferNoSchedule").await;
    for name in ["a", "b", "c", "d", "e"] {
        assert_eq!(place(&cluster, name, json!({})).await.unwrap(), "node-2");
    }
    assert_eq!(place(&cluster, "forced", on("node-1")).await.unwrap(), "node-1");
}

#[tokio::test(start_paused = true)]
async fn node_selectors_and_node_affinity_follow_the_nodes_labels() {
    let cluster = Cluster::new(6);
    assert_held(place(&cluster, "a", json!({"nodeSelector": {"disk": "ssd"}})).await, "node affinity/selector");
    cluster.merge(NODES, "node-4", json!({"metadata": {"labels": {"disk": "ssd"}}})).await;
    cluster.until_object(PODS, "a", |pod| pod["spec"]["nodeName"] == "node-4").await;

    let term = json!({"matchExpressions": [{"key": "disk", "operator": "In", "values": ["ssd"]}]});
    let must = json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}});
    let rather = json!({"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "preference": term}]});
    for (name, affinity) in [("must", must), ("rather", rather)] {
        assert_eq!(place(&cluster, name, json!({"affinity": {"nodeAffinity": affinity}})).await.unwrap(), "node-4");
    }
}

#[tokio::test(start_paused = true)]
async fn required_anti_affinity_leaves_a_surplus_pod_waiting_for_a_new_node() {
    for seed in 0..10 {
        let cluster = Cluster::seeded(2, seed);
        cluster.create(CLASSES, local_class()).await;
        let template = json!({"spec": required("podAntiAffinity", same_node_as("db"))});
        let spec =
            json!({"podManagementPolicy": "Parallel", "template": template, "volumeClaimTemplates": [claim("data")]});
        cluster.create(STATEFUL_SETS, workload("db", 3, spec)).await;
        pass(60).await;
        assert_eq!(cluster.list(PODS).await.into_iter().filter(is_unschedulable).count(), 1, "seed {seed}");

        cluster.sim.add_node("node-3".into()).unwrap();
        cluster.until_ready_pods(3).await;
        let mut nodes = [cluster.node_of("db-0").await, cluster.node_of("db-1").await, cluster.node_of("db-2").await];
        nodes.sort();
        assert_eq!(nodes, ["node-1", "node-2", "node-3"]);
    }
}

#[tokio::test(start_paused = true)]
async fn required_affinity_waits_for_its_partner_and_then_joins_it() {
    let cluster = Cluster::new(6);
    assert_held(place(&cluster, "a", required("podAffinity", same_node_as("b"))).await, "pod affinity rules");
    let partner = place(&cluster, "b", json!({})).await.unwrap();
    assert_eq!(cluster.node_of("a").await, partner);
}

#[tokio::test(start_paused = true)]
async fn a_pod_that_does_not_fit_waits_until_another_frees_the_room() {
    let cluster = Cluster::new(1);
    let asking = |side: &str, cpu: &str| container(json!({"resources": {side: {"cpu": cpu}}}));
    place(&cluster, "large", asking("requests", "7500m")).await.unwrap();
    assert_held(place(&cluster, "more", asking("limits", "501m")).await, "Insufficient cpu");
    place(&cluster, "exact", asking("requests", "0.5")).await.unwrap();
    cluster.delete(PODS, "large").await;
    cluster.until_object(PODS, "more", is_ready).await;
}

#[tokio::test(start_paused = true)]
async fn a_blocker_on_the_control_plane_keeps_one_pods_successor_off_every_node() {
    for seed in 0..10 {
        let cluster = Cluster::seeded(3, seed);
        cluster.create(CLASSES, local_class()).await;
        let spec = json!({"podManagementPolicy": "Parallel", "volumeClaimTemplates": [claim("data")]});
        cluster.create(STATEFUL_SETS, workload("db", 2, spec)).await;
        cluster.until_ready_pods(2).await;

        let target = json!({"matchLabels": {"statefulset.kubernetes.io/pod-name": "db-1"}});
        let apart = required("podAntiAffinity", json!({"topologyKey": "kubernetes.io/os", "labelSelector": target}));
        let never_pulled = container(json!({"imagePullPolicy": "Never"}));
        cluster
            .create(PODS, pod_with("blocker", with(with(apart, never_pulled), json!({"nodeName": "control-plane"}))))
            .await;
        cluster.delete(PODS, "db-0").await;
        cluster.delete(PODS, "db-1").await;
        cluster.until_object(PODS, "db-1", is_unschedulable).await;
        let since = condition(&cluster.get(PODS, "db-1").await, "PodScheduled")["lastTransitionTime"].clone();

        // Not even a new claim frees it, and the time since which it has waited stands.
        cluster.delete(CLAIMS, "data-db-1").await;
        pass(900).await;
        let held = cluster.get(PODS, "db-1").await;
        assert!(is_unschedulable(&held) && is_ready(&cluster.get(PODS, "db-0").await));
        assert!(text(&condition(&held, "PodScheduled")["message"]).contains("existing pods anti-affinity"));
        assert_eq!(condition(&held, "PodScheduled")["lastTransitionTime"], since);

        cluster.delete(PODS, "blocker").await;
        assert_took(cluster.until_object(PODS, "db-1", is_ready).await, 0.0, 10.0);
    }
}
