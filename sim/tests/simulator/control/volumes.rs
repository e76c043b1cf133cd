//! Local volumes: binding, protection and reclaiming.

use serde_json::{Value, json};

use crate::support::{manifests::*, *};

/// A cluster with the claim `data`, of a class with these fields.
async fn with_claim(workers: u32, class: Value) -> Cluster {
    let cluster = Cluster::new(workers);
    cluster.create(CLASSES, with(local_class(), class)).await;
    cluster.create(CLAIMS, claim("data")).await;
    cluster
}

fn is_bound(claim: &Value) -> bool {
    claim["status"]["phase"] == "Bound"
}

#[tokio::test(start_paused = true)]
async fn a_claim_waits_for_its_first_pod_and_then_pins_every_later_one() {
    let cluster = with_claim(6, json!({})).await;
    pass(60).await;
    assert!(cluster.list(VOLUMES).await.is_empty());
    cluster.run(pod_with("first", with(mounting("data"), on("node-5")))).await;
    let claim = cluster.get(CLAIMS, "data").await;
    assert!(is_bound(&claim));
    assert_eq!(cluster.get(VOLUMES, text(&claim["spec"]["volumeName"])).await["spec"]["claimRef"]["uid"], uid(&claim));

    assert_eq!(cluster.run(pod_with("second", mounting("data"))).await["spec"]["nodeName"], "node-5");
    cluster.create(PODS, pod_with("third", with(mounting("data"), on("node-1")))).await;
    cluster.until_object(PODS, "third", is_unschedulable).await;
}

#[tokio::test(start_paused = true)]
async fn a_claim_without_a_class_gets_the_default_one_which_may_bind_at_once() {
    let default = json!({"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}});
    let cluster = with_claim(1, json!({"metadata": default, "volumeBindingMode": "Immediate"})).await;
    cluster.create(CLAIMS, with(claim("plain"), json!({"spec": {"storageClassName": null}}))).await;
    cluster.until_object(CLAIMS, "plain", is_bound).await;
}

#[tokio::test(start_paused = true)]
async fn a_deleted_claim_lingers_while_a_scheduled_pod_uses_it_and_admits_no_other() {
    let cluster = with_claim(1, json!({})).await;
    cluster.run(pod_with("user", mounting("data"))).await;
    cluster.delete(CLAIMS, "data").await;
    cluster.create(PODS, pod_with("late", mounting("data"))).await;
    pass(600).await;
    assert!(is_terminating(&cluster.get(CLAIMS, "data").await));
    assert!(is_unschedulable(&cluster.get(PODS, "late").await));

    cluster.delete(PODS, "user").await;
    cluster.until_gone(CLAIMS, "data").await;
    cluster.until("the volume's end", async || cluster.list(VOLUMES).await.is_empty()).await;
}

#[tokio::test(start_paused = true)]
async fn a_retained_volume_outlives_its_claim() {
    let cluster = with_claim(1, json!({"volumeBindingMode": "Immediate", "reclaimPolicy": "Retain"})).await;
    cluster.until_object(CLAIMS, "data", is_bound).await;
    cluster.delete(CLAIMS, "data").await;
    pass(600).await;
    assert_eq!(each(&json!(cluster.list(VOLUMES).await), "/status/phase"), ["Released"]);
}

#[tokio::test(start_paused = true)]
async fn a_deleted_volume_lingers_while_it_is_bound() {
    let cluster = with_claim(1, json!({"volumeBindingMode": "Immediate"})).await;
    cluster.until_object(CLAIMS, "data", is_bound).await;
    let volume = cluster.names(VOLUMES).await.remove(0);
    cluster.delete(VOLUMES, &volume).await;
    pass(600).await;
    assert!(is_terminating(&cluster.get(VOLUMES, &volume).await));
    cluster.delete(CLAIMS, "data").await;
    cluster.until_gone(VOLUMES, &volume).await;
}

#[tokio::test(start_paused = true)]
async fn no_volume_is_made_or_removed_on_a_node_that_cannot_be_told_to() {
    let cluster = with_claim(1, json!({"volumeBindingMode": "Immediate"})).await;
    cluster.until_object(CLAIMS, "data", is_bound).await;
    let volume = cluster.names(VOLUMES).await.remove(0);
    cluster.partition(&["node-1"], &["api"]);
    cluster.delete(CLAIMS, "data").await;
    cluster.create(CLAIMS, claim("new")).await;
    pass(600).await;
    assert_eq!(cluster.names(VOLUMES).await, [&*volume]);
    assert_eq!(cluster.get(VOLUMES, &volume).await["status"]["phase"], "Released");

    cluster.heal();
    cluster.until_gone(VOLUMES, &volume).await;
    cluster.until_object(CLAIMS, "new", is_bound).await;
}

#[tokio::test(start_paused = true)]
async fn a_member_whose_claim_and_pod_are_deleted_always_returns_on_a_new_volume() {
    for seed in 0..30 {
        let cluster = Cluster::seeded(3, seed);
        cluster.create(CLASSES, local_class()).await;
        cluster.create(STATEFUL_SETS, workload("db", 1, json!({"volumeClaimTemplates": [claim("data")]}))).await;
        cluster.until_ready_pods(1).await;
        let old = cluster.names(VOLUMES).await;
        cluster.delete(CLAIMS, "data-db-0").await;
        cluster.delete(PODS, "db-0").await;
        cluster.until_ready_pods(1).await;
        pass(5).await;
        let new = cluster.names(VOLUMES).await;
        assert!(new.len() == 1 && new != old, "seed {seed}: {new:?}");
    }
}
