//! The status, scale and eviction subresources.

use k8s_openapi::api::{apps::v1::StatefulSet, core::v1::Pod};
use kube::{
    Api,
    api::{DeleteParams, EvictParams, PostParams, Preconditions},
};
use serde_json::{Value, json};

use crate::support::{manifests::*, *};

#[tokio::test(start_paused = true)]
async fn spec_and_status_are_each_written_only_through_their_own_path() {
    let cluster = Cluster::new(0);
    cluster.create(STATEFUL_SETS, workload("db", 0, json!({}))).await;
    let both = |count| json!({"spec": {"replicas": count}, "status": {"replicas": count}});
    let counts =
        |set: Value| json!([set["spec"]["replicas"], set["status"]["replicas"], set["metadata"]["generation"]]);
    let status = format!("{STATEFUL_SETS}/db/status");
    assert_eq!(counts(cluster.call("PATCH", &status, both(1)).await.unwrap()), json!([0, 1, 1]));
    assert_eq!(counts(cluster.merge(STATEFUL_SETS, "db", both(2)).await), json!([2, 1, 2]));

    cluster.create(CONFIG_MAPS, named("a")).await;
    assert_refused(cluster.read(&format!("{CONFIG_MAPS}/a/status")).await, 404, "NotFound");
}

#[tokio::test(start_paused = true)]
async fn the_scale_subresource_reads_and_sets_replicas_under_the_objects_version() {
    let cluster = Cluster::new(1);
    cluster.create(STATEFUL_SETS, workload("db", 0, json!({}))).await;
    let sets = Api::<StatefulSet>::default_namespaced(cluster.client.clone());
    let mut scale = sets.get_scale("db").await.unwrap();
    assert_eq!(scale.spec.get_or_insert_default().replicas.replace(2), None);
    sets.replace_scale("db", &PostParams::default(), &scale).await.unwrap();
    assert_refused(sets.replace_scale("db", &PostParams::default(), &scale).await, 409, "Conflict");

    cluster.until_ready_pods(2).await;
    let path = format!("{STATEFUL_SETS}/db/scale");
    let patched = cluster.call("PATCH", &path, json!({"spec": {"replicas": 1}})).await.unwrap();
    assert_eq!(patched["spec"]["replicas"], 1);
    assert_eq!(patched["status"], json!({"replicas": 2, "selector": "app=db"}));
    assert_refused(cluster.call("PATCH", &path, json!({"spec": {"replicas": -1}})).await, 422, "Invalid");
}

#[tokio::test(start_paused = true)]
async fn a_scale_meant_for_another_object_is_refused() {
    let cluster = Cluster::new(0);
    cluster.create(STATEFUL_SETS, workload("db", 0, json!({}))).await;
    let path = format!("{STATEFUL_SETS}/db/scale");
    let scale = |metadata| json!({"metadata": metadata, "spec": {"replicas": 1}});
    assert_refused(cluster.call("PUT", &path, scale(json!({"name": "other"}))).await, 400, "BadRequest");
    assert_refused(cluster.call("PUT", &path, scale(json!({"name": "db", "uid": "other"}))).await, 409, "Conflict");
}

#[tokio::test(start_paused = true)]
async fn an_eviction_deletes_the_pod_gracefully_and_says_why() {
    let cluster = Cluster::new(1);
    cluster.run(pod("a")).await;
    let pods = Api::<Pod>::default_namespaced(cluster.client.clone());
    let other = Preconditions { uid: Some("other".into()), resource_version: None };
    let guarded =
        EvictParams { delete_options: Some(DeleteParams::default().preconditions(other)), ..Default::default() };
    assert_refused(pods.evict("a", &guarded).await, 409, "Conflict");
    assert_refused(cluster.call("POST", &format!("{PODS}/a/eviction"), named("b")).await, 400, "BadRequest");

    assert!(pods.evict("a", &EvictParams::default()).await.unwrap().is_success());
    let evicted = cluster.get(PODS, "a").await;
    assert_eq!(evicted["metadata"]["deletionGracePeriodSeconds"], 30);
    assert_eq!(condition(&evicted, "DisruptionTarget")["reason"], "EvictionByEvictionAPI");
    cluster.until_gone(PODS, "a").await;
    assert_refused(pods.evict("a", &EvictParams::default()).await, 404, "NotFound");
}
