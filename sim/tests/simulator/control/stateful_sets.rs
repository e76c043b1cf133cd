//! The StatefulSet controller.

use kube::api::DeleteParams;
use serde_json::{Value, json};

use crate::support::{manifests::*, *};

fn parallel() -> Value {
    json!({"podManagementPolicy": "Parallel"})
}

/// A cluster in which the three pods of the set `db` are ready.
async fn running(spec: Value) -> Cluster {
    let cluster = Cluster::new(3);
    cluster.create(CLASSES, local_class()).await;
    cluster.create(STATEFUL_SETS, workload("db", 3, spec)).await;
    cluster.until_object(STATEFUL_SETS, "db", |set| set["status"]["readyReplicas"] == 3).await;
    cluster
}

async fn status(cluster: &Cluster) -> Value {
    cluster.get(STATEFUL_SETS, "db").await["status"].take()
}

async fn change(cluster: &Cluster, change: Value) -> Vec<String> {
    cluster.pod_history(cluster.merge(STATEFUL_SETS, "db", change)).await
}

#[tokio::test(start_paused = true)]
async fn ordered_pods_come_up_from_the_first_and_go_down_from_the_last_one_at_a_time() {
    let cluster = Cluster::new(3);
    let up = cluster.pod_history(cluster.create(STATEFUL_SETS, workload("db", 3, json!({})))).await;
    assert_eq!(up, ["db-0 created", "db-0 ready", "db-1 created", "db-1 ready", "db-2 created", "db-2 ready"]);
    assert_eq!(change(&cluster, replicas(1)).await, ["db-2 deleted", "db-2 gone", "db-1 deleted", "db-1 gone"]);
}

#[tokio::test(start_paused = true)]
async fn parallel_pods_do_not_wait_for_one_another() {
    let cluster = Cluster::new(3);
    let up = cluster.pod_history(cluster.create(STATEFUL_SETS, workload("db", 3, parallel()))).await;
    assert_eq!(up[..3], ["db-0 created", "db-1 created", "db-2 created"]);
    assert_eq!(change(&cluster, replicas(1)).await[..2], ["db-2 deleted", "db-1 deleted"]);
}

#[tokio::test(start_paused = true)]
async fn an_ordered_set_replaces_no_pod_while_an_earlier_one_is_unready() {
    let cluster = running(json!({})).await;
    cluster.kill_node(&cluster.node_of("db-0").await);
    cluster.until_object(PODS, "db-0", |pod| !is_ready(pod)).await;
    cluster.force_delete(PODS, "db-2").await;
    pass(120).await;
    assert_eq!(cluster.names(PODS).await, ["db-0", "db-1"]);
}

#[tokio::test(start_paused = true)]
async fn a_replaced_pod_keeps_its_name_claim_and_node_and_claims_outlive_the_set() {
    let cluster = running(json!({"serviceName": "peers", "volumeClaimTemplates": [claim("data")]})).await;
    let (before, claims) = (cluster.get(PODS, "db-1").await, cluster.list(CLAIMS).await);
    assert_eq!(cluster.names(CLAIMS).await, ["data-db-0", "data-db-1", "data-db-2"]);
    cluster.delete(PODS, "db-1").await;
    cluster.until_object(PODS, "db-1", |pod| uid(pod) != uid(&before) && is_ready(pod)).await;
    let after = cluster.get(PODS, "db-1").await;
    assert_eq!(after["spec"], before["spec"]);
    assert_eq!((text(&after["spec"]["hostname"]), text(&after["spec"]["subdomain"])), ("db-1", "peers"));
    assert_ne!(after["status"]["podIP"], before["status"]["podIP"]);

    cluster.delete(STATEFUL_SETS, "db").await;
    cluster.until_ready_pods(0).await;
    pass(60).await;
    assert_eq!(cluster.list(CLAIMS).await, claims);
    assert!(cluster.list(REVISIONS).await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_rolling_update_goes_from_the_last_pod_down_under_either_policy() {
    for spec in [json!({}), parallel()] {
        let cluster = running(spec).await;
        let first = status(&cluster).await;
        let steps = |pod| ["deleted", "gone", "created", "ready"].map(|step| format!("{pod} {step}"));
        assert_eq!(change(&cluster, image("app:2")).await, ["db-2", "db-1", "db-0"].map(steps).concat());
        assert_eq!(cluster.images().await, ["app:2"; 3]);
        let last = status(&cluster).await;
        assert_ne!(last["currentRevision"], first["currentRevision"]);
        assert_eq!(last["currentRevision"], last["updateRevision"]);
        assert_eq!(last["updatedReplicas"], 3);
    }
}

#[tokio::test(start_paused = true)]
async fn pods_below_the_partition_keep_the_old_revision_even_when_deleted() {
    let cluster = running(json!({"updateStrategy": {"rollingUpdate": {"partition": 2}}})).await;
    change(&cluster, image("app:2")).await;
    cluster.pod_history(cluster.delete(PODS, "db-0")).await;
    assert_eq!(cluster.images().await, ["app:1", "app:1", "app:2"]);
    let status = status(&cluster).await;
    assert_eq!(json!([status["currentReplicas"], status["updatedReplicas"]]), json!([2, 1]));
}

#[tokio::test(start_paused = true)]
async fn with_no_partition_given_a_pod_that_the_rollout_has_not_reached_returns_on_the_old_revision() {
    let cluster = running(with(parallel(), json!({"updateStrategy": {"type": "RollingUpdate"}}))).await;
    change(&cluster, broken_template()).await;
    let history = cluster.pod_history(cluster.delete(PODS, "db-0")).await;
    assert_eq!(history, ["db-0 deleted", "db-0 gone", "db-0 created", "db-0 ready"]);
}

#[tokio::test(start_paused = true)]
async fn on_delete_updates_only_the_pods_that_someone_deletes() {
    let cluster = running(json!({"updateStrategy": {"type": "OnDelete"}})).await;
    assert!(change(&cluster, image("app:2")).await.is_empty());
    cluster.pod_history(cluster.delete(PODS, "db-1")).await;
    assert_eq!(cluster.images().await, ["app:1", "app:2", "app:1"]);
    let pod = cluster.get(PODS, "db-1").await;
    assert_eq!(pod["metadata"]["labels"]["controller-revision-hash"], status(&cluster).await["updateRevision"]);
}

#[tokio::test(start_paused = true)]
async fn a_broken_ordered_rollout_stops_at_one_pod_and_a_rollback_needs_that_pod_deleted() {
    let cluster = running(json!({})).await;
    assert_eq!(change(&cluster, broken_template()).await, ["db-2 deleted", "db-2 gone", "db-2 created"]);
    assert!(change(&cluster, image("app:1")).await.is_empty());
    let history = cluster.pod_history(cluster.delete(PODS, "db-2")).await;
    assert_eq!(history, ["db-2 deleted", "db-2 gone", "db-2 created", "db-2 ready"]);
}

#[tokio::test(start_paused = true)]
async fn an_earlier_template_gets_its_revision_back_and_history_is_limited() {
    let cluster = running(json!({"revisionHistoryLimit": 1})).await;
    let first = status(&cluster).await["updateRevision"].take();
    change(&cluster, image("app:2")).await;
    change(&cluster, image("app:1")).await;
    assert_eq!(status(&cluster).await["updateRevision"], first);
    assert_eq!(cluster.get(REVISIONS, text(&first)).await["revision"], 3);

    change(&cluster, image("app:3")).await;
    let mut numbers: Vec<_> = cluster.list(REVISIONS).await.iter().map(|kept| kept["revision"].as_i64()).collect();
    numbers.sort();
    assert_eq!(numbers, [Some(3), Some(4)]);
}

#[tokio::test(start_paused = true)]
async fn a_pod_counts_as_available_only_after_its_minimum_ready_time() {
    let cluster = Cluster::new(1);
    cluster.create(STATEFUL_SETS, workload("db", 2, json!({"minReadySeconds": 40}))).await;
    cluster.until_object(PODS, "db-0", is_ready).await;
    assert_took(cluster.until_object(PODS, "db-1", |_| true).await, 39.0, 41.0);
    assert_eq!(status(&cluster).await["availableReplicas"], 1);
}

#[tokio::test(start_paused = true)]
async fn a_new_set_adopts_orphaned_pods_without_restarting_them() {
    let cluster = running(json!({})).await;
    let replace = async {
        cluster.delete_with(STATEFUL_SETS, "db", &DeleteParams::orphan()).await.unwrap();
        cluster.until_gone(STATEFUL_SETS, "db").await;
        cluster.create(STATEFUL_SETS, workload("db", 3, parallel())).await;
    };
    let history = cluster.pod_history(replace).await;
    assert!(history.iter().all(|line| line.ends_with("ready")), "{history:?}");
    let set = cluster.get(STATEFUL_SETS, "db").await;
    for object in [cluster.list(PODS).await, cluster.list(REVISIONS).await].concat() {
        assert_eq!(each(&object["metadata"]["ownerReferences"], "/uid"), [uid(&set)]);
    }
    assert_eq!(set["status"]["updatedReplicas"], 3);
}

#[tokio::test(start_paused = true)]
async fn a_pod_that_loses_its_label_is_released_and_its_name_stays_taken() {
    let cluster = running(parallel()).await;
    cluster.pod_history(cluster.merge(PODS, "db-1", json!({"metadata": {"labels": {"app": "other"}}}))).await;
    assert_eq!(cluster.get(PODS, "db-1").await["metadata"]["ownerReferences"], Value::Null);
    assert_eq!(status(&cluster).await["replicas"], 2);

    cluster.pod_history(cluster.delete(PODS, "db-1")).await;
    assert_eq!(status(&cluster).await["readyReplicas"], 3);
}
