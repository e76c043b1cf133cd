//! A StatefulSet's revisions, and the ways in which its pods move between them.

use super::prelude::*;

/// Changes the set, and gives its status once the controller has seen that.
async fn change(k: &Kubernetes, change: Value) -> Value {
    k.merge(STATEFUL_SETS, "db", change).await;
    k.observed(STATEFUL_SETS, "db").await["status"].take()
}

async fn until_images(k: &Kubernetes, images: &[&str]) {
    k.until(&format!("the images {images:?}"), async || k.images().await == images).await;
    k.until_ready_pods(images.len()).await;
}

async fn revision_numbers(k: &Kubernetes) -> Vec<i64> {
    let mut numbers: Vec<_> = k.list(REVISIONS).await.iter().filter_map(|kept| kept["revision"].as_i64()).collect();
    numbers.sort();
    numbers
}

#[apply(behaviour)]
async fn a_rolling_update_goes_from_the_last_pod_down_even_in_a_parallel_set(k: &Kubernetes) {
    let first = k.run_set(2, parallel()).await["status"].take();
    let mut pods = Watch::from_now(k, PODS).await;
    let update = change(k, image("app:2")).await["updateRevision"].take();
    assert_ne!(update, first["currentRevision"]);
    k.until_object(STATEFUL_SETS, "db", |set| set["status"]["currentRevision"] == update).await;
    until_images(k, &["app:2"; 2]).await;
    let steps = |pod| ["deleted", "gone", "created", "ready"].map(|step| format!("{pod} {step}"));
    assert_eq!(pods.pod_history().await, ["db-1", "db-0"].map(steps).concat());
}

#[apply(behaviour)]
async fn pods_below_the_partition_keep_the_old_revision_even_when_deleted(k: &Kubernetes) {
    k.run_set(2, with(parallel(), json!({"updateStrategy": {"rollingUpdate": {"partition": 1}}}))).await;
    change(k, image("app:2")).await;
    until_images(k, &["app:1", "app:2"]).await;
    k.replace_pod("db-0").await;
    assert_eq!(k.images().await, ["app:1", "app:2"]);
    let status = k.get(STATEFUL_SETS, "db").await["status"].take();
    assert_eq!(json!([status["currentReplicas"], status["updatedReplicas"]]), json!([1, 1]));
}

#[apply(behaviour)]
async fn on_delete_updates_only_the_pods_that_someone_deletes(k: &Kubernetes) {
    k.run_set(2, with(parallel(), json!({"updateStrategy": {"type": "OnDelete"}}))).await;
    let update = change(k, image("app:2")).await["updateRevision"].take();
    assert_eq!(k.replace_pod("db-0").await["metadata"]["labels"]["controller-revision-hash"], update);
    k.rest().await;
    assert_eq!(k.images().await, ["app:2", "app:1"]);
}

#[apply(behaviour)]
async fn on_delete_never_moves_the_current_revision(k: &Kubernetes) {
    let first = k.run_set(1, json!({"updateStrategy": {"type": "OnDelete"}})).await["status"].take();
    change(k, image("app:2")).await;
    k.replace_pod("db-0").await;
    k.until_object(STATEFUL_SETS, "db", |set| set["status"]["readyReplicas"] == 1).await;
    k.rest().await;
    let last = k.get(STATEFUL_SETS, "db").await["status"].take();
    assert_eq!(json!([last["currentRevision"], last["updatedReplicas"]]), json!([first["currentRevision"], 1]));
}

#[apply(behaviour)]
async fn a_broken_ordered_rollout_stops_and_a_rollback_needs_its_pod_deleted(k: &Kubernetes) {
    k.run_set(1, json!({})).await;
    let update = change(k, broken_template()).await["updateRevision"].take();
    k.until_object(PODS, "db-0", |pod| pod["metadata"]["labels"]["controller-revision-hash"] == update).await;
    let broken = k.get(PODS, "db-0").await;
    change(k, image("app:1")).await;
    k.rest().await;
    let stuck = k.get(PODS, "db-0").await;
    assert!(uid(&stuck) == uid(&broken) && !is_terminating(&stuck) && !is_ready(&stuck));
    k.replace_pod("db-0").await;
}

#[apply(behaviour)]
async fn a_parallel_set_replaces_its_last_pod_even_if_that_is_not_ready(k: &Kubernetes) {
    k.create(STATEFUL_SETS, workload("db", 2, with(idle_template(), parallel()))).await;
    k.until("both pods exist", async || k.list(PODS).await.len() == 2).await;
    change(k, image("app:2")).await;
    k.until("the last pod's update", async || k.images().await == ["app:1", "app:2"]).await;
    k.rest().await;
    assert_eq!(k.images().await, ["app:1", "app:2"]);
}

#[apply(behaviour)]
async fn only_a_change_to_the_template_makes_a_revision(k: &Kubernetes) {
    k.create(STATEFUL_SETS, empty_workload("db")).await;
    let first = change(k, spec(json!({"minReadySeconds": 1}))).await["updateRevision"].take();
    assert_eq!(k.names(REVISIONS).await, [text(&first)]);
    let restart = json!({"annotations": {"kubectl.kubernetes.io/restartedAt": "now"}});
    assert_ne!(change(k, spec(json!({"template": {"metadata": restart}}))).await["updateRevision"], first);
    assert_eq!(revision_numbers(k).await, [1, 2]);
}

#[apply(behaviour)]
async fn a_revision_holds_its_template_and_is_labelled_with_its_hash(k: &Kubernetes) {
    let set = k.create(STATEFUL_SETS, empty_workload("db")).await;
    let name = k.observed(STATEFUL_SETS, "db").await["status"]["updateRevision"].take();
    let revision = k.get(REVISIONS, text(&name)).await;
    let hash = text(&name).strip_prefix("db-").unwrap();
    assert_eq!(revision["metadata"]["labels"], json!({"app": "db", "controller.kubernetes.io/hash": hash}));
    assert_eq!(revision["data"]["spec"]["template"]["spec"], set["spec"]["template"]["spec"]);
    assert_eq!(owners(&revision), [uid(&set)]);
}

#[apply(behaviour)]
async fn an_earlier_template_gets_its_revision_back_under_a_new_number(k: &Kubernetes) {
    k.create(STATEFUL_SETS, empty_workload("db")).await;
    let first = k.observed(STATEFUL_SETS, "db").await["status"]["updateRevision"].take();
    change(k, image("app:2")).await;
    k.rest().await;
    assert_eq!(change(k, image("app:1")).await["updateRevision"], first);
    assert_eq!(k.get(REVISIONS, text(&first)).await["revision"], 3);
}

#[apply(behaviour)]
async fn revisions_beyond_the_limit_are_removed_oldest_first(k: &Kubernetes) {
    k.create(STATEFUL_SETS, workload("db", 0, json!({"revisionHistoryLimit": 1}))).await;
    k.observed(STATEFUL_SETS, "db").await;
    for name in ["app:2", "app:3"] {
        k.rest().await;
        change(k, image(name)).await;
    }
    k.until("the first revision's end", async || revision_numbers(k).await == [2, 3]).await;
}
