//! How a StatefulSet makes, replaces and removes its pods.

use super::prelude::*;

#[apply(behaviour)]
async fn ordered_pods_come_up_from_the_first_and_go_down_from_the_last_one_at_a_time(k: &Kubernetes) {
    let mut pods = Watch::from_now(k, PODS).await;
    k.run_set(2, json!({})).await;
    assert_eq!(pods.pod_history().await, ["db-0 created", "db-0 ready", "db-1 created", "db-1 ready"]);
    k.merge(STATEFUL_SETS, "db", replicas(0)).await;
    k.until_ready_pods(0).await;
    assert_eq!(pods.pod_history().await, ["db-1 deleted", "db-1 gone", "db-0 deleted", "db-0 gone"]);
}

#[apply(behaviour)]
async fn only_ordered_pods_wait_for_an_unready_predecessor(k: &Kubernetes) {
    k.create(STATEFUL_SETS, workload("ordered", 3, idle_template())).await;
    k.create(STATEFUL_SETS, workload("parallel", 3, with(idle_template(), parallel()))).await;
    k.until("four pods exist", async || k.list(PODS).await.len() >= 4).await;
    k.rest().await;
    assert_eq!(k.names(PODS).await, ["ordered-0", "parallel-0", "parallel-1", "parallel-2"]);
}

#[apply(behaviour)]
async fn a_pod_bears_its_name_index_revision_and_owner(k: &Kubernetes) {
    let set = k.create(STATEFUL_SETS, workload("db", 1, with(idle_template(), json!({"serviceName": "peers"})))).await;
    let revision = k.observed(STATEFUL_SETS, "db").await["status"]["updateRevision"].take();
    let pod = k.get(PODS, "db-0").await;
    let labels = json!({
        "app": "db", "statefulset.kubernetes.io/pod-name": "db-0", "apps.kubernetes.io/pod-index": "0",
        "controller-revision-hash": revision,
    });
    assert_eq!(pod["metadata"]["labels"], labels);
    assert_eq!((text(&pod["spec"]["hostname"]), text(&pod["spec"]["subdomain"])), ("db-0", "peers"));
    let owner = json!({
        "apiVersion": "apps/v1", "kind": "StatefulSet", "name": "db", "uid": uid(&set),
        "controller": true, "blockOwnerDeletion": true,
    });
    assert_eq!(pod["metadata"]["ownerReferences"], json!([owner]));
}

#[apply(behaviour)]
async fn the_status_of_a_set_at_rest_counts_every_pod_everywhere(k: &Kubernetes) {
    let status = k.run_set(1, json!({})).await["status"].take();
    let revision = text(&status["updateRevision"]);
    let expected = json!({
        "observedGeneration": 1, "collisionCount": 0, "currentRevision": revision, "updateRevision": revision,
        "replicas": 1, "readyReplicas": 1, "availableReplicas": 1, "currentReplicas": 1, "updatedReplicas": 1,
    });
    assert_eq!(status, expected);
}

#[apply(behaviour)]
async fn a_replaced_pod_keeps_its_name_pvc_and_node(k: &Kubernetes) {
    k.add_class(json!({})).await;
    k.run_set(1, json!({"volumeClaimTemplates": [k.pvc("data")]})).await;
    let (before, pvc) = (k.get(PODS, "db-0").await, k.get(PVCS, "data-db-0").await);
    assert_eq!(k.replace_pod("db-0").await["spec"], before["spec"]);
    assert_eq!(k.get(PVCS, "data-db-0").await, pvc);
}

#[apply(behaviour)]
async fn pvcs_bear_the_selector_and_outlive_their_pods_and_their_set(k: &Kubernetes) {
    let pvcs = with(parallel(), json!({"volumeClaimTemplates": [k.pvc("data")]}));
    k.create(STATEFUL_SETS, workload("db", 2, with(idle_template(), pvcs))).await;
    k.until("both pods exist", async || k.list(PODS).await.len() == 2).await;
    k.merge(STATEFUL_SETS, "db", replicas(1)).await;
    k.until_gone(PODS, "db-1").await;
    k.delete(STATEFUL_SETS, "db").await;
    k.until("the set's end", async || k.list(PODS).await.is_empty() && k.list(REVISIONS).await.is_empty()).await;
    k.rest().await;
    assert_eq!(k.names(PVCS).await, ["data-db-0", "data-db-1"]);
    let pvc = k.get(PVCS, "data-db-1").await;
    assert!(pvc["metadata"]["labels"] == json!({"app": "db"}) && !is_terminating(&pvc));
}

#[apply(behaviour)]
async fn a_pending_pods_missing_pvc_is_made_again(k: &Kubernetes) {
    let pvcs = json!({"volumeClaimTemplates": [k.pvc("data")]});
    k.create(STATEFUL_SETS, workload("db", 1, with(idle_template(), pvcs))).await;
    k.until_object(PODS, "db-0", |_| true).await;
    let (pod, old) = (k.get(PODS, "db-0").await, k.get(PVCS, "data-db-0").await);
    k.delete(PVCS, "data-db-0").await;
    k.until("the PVC's end", async || k.find(PVCS, "data-db-0").await.is_none_or(|pvc| uid(&pvc) != uid(&old))).await;
    // The controller does not watch PVCs. Any change to the pod wakes it.
    k.merge(PODS, "db-0", meta(json!({"annotations": {"k": "v"}}))).await;
    k.until_object(PVCS, "data-db-0", |_| true).await;
    assert_eq!(uid(&k.get(PODS, "db-0").await), uid(&pod));
}

#[apply(behaviour)]
async fn a_terminating_pod_is_not_replaced_until_it_has_gone(k: &Kubernetes) {
    k.create(STATEFUL_SETS, workload("db", 1, idle_template())).await;
    k.until_object(PODS, "db-0", |_| true).await;
    let old = k.merge(PODS, "db-0", held(json!({}))).await;
    k.delete(PODS, "db-0").await;
    k.until_object(STATEFUL_SETS, "db", |set| {
        set["status"]["replicas"] == 1 && set["status"]["updatedReplicas"].is_null()
    })
    .await;
    k.rest().await;
    assert_eq!(each(&json!(k.list(PODS).await), "/metadata/uid"), [uid(&old)]);
    k.merge(PODS, "db-0", release()).await;
    k.until_object(PODS, "db-0", |pod| uid(pod) != uid(&old)).await;
}

#[apply(behaviour)]
async fn a_failed_pod_is_replaced(k: &Kubernetes) {
    k.create(STATEFUL_SETS, workload("db", 1, idle_template())).await;
    k.until_object(PODS, "db-0", |_| true).await;
    let failed = k.set_status(PODS, "db-0", json!({"phase": "Failed"})).await.unwrap();
    k.until_object(PODS, "db-0", |pod| uid(pod) != uid(&failed)).await;
}

#[apply(behaviour)]
async fn a_pod_counts_as_available_only_after_its_minimum_ready_time(k: &Kubernetes) {
    k.create(STATEFUL_SETS, workload("db", 2, json!({"minReadySeconds": 600}))).await;
    k.until_object(STATEFUL_SETS, "db", |set| set["status"]["readyReplicas"] == 1).await;
    pass(4).await;
    assert_eq!(k.get(STATEFUL_SETS, "db").await["status"]["availableReplicas"], 0);
    assert_eq!(k.names(PODS).await, ["db-0"]);
    k.merge(STATEFUL_SETS, "db", spec(json!({"minReadySeconds": 1}))).await;
    k.until_object(PODS, "db-1", |_| true).await;
}

#[apply(behaviour)]
async fn a_pod_that_loses_its_label_is_released_and_its_name_stays_taken(k: &Kubernetes) {
    k.create(STATEFUL_SETS, workload("db", 1, idle_template())).await;
    k.until_object(STATEFUL_SETS, "db", |set| set["status"]["replicas"] == 1).await;
    let stray = k.merge(PODS, "db-0", labelled(json!({}), json!({"app": "other"}))).await;
    k.until_object(PODS, "db-0", |pod| owners(pod).is_empty()).await;
    k.rest().await;
    assert_eq!(each(&json!(k.list(PODS).await), "/metadata/uid"), [uid(&stray)]);
    k.delete(PODS, "db-0").await;
    k.until_object(PODS, "db-0", |pod| owners(pod).len() == 1).await;
}

/// The finalizer gives the controller time to see the pod terminate. Without it, a real cluster races.
#[apply(behaviour)]
async fn with_no_partition_given_a_first_pod_that_never_ran_returns_on_the_new_template(k: &Kubernetes) {
    let strategy = json!({"updateStrategy": {"type": "RollingUpdate"}});
    k.create(STATEFUL_SETS, workload("db", 2, with(idle_template(), strategy))).await;
    k.until_object(STATEFUL_SETS, "db", |set| set["status"]["currentReplicas"] == 1).await;
    k.merge(STATEFUL_SETS, "db", image("app:2")).await;
    k.observed(STATEFUL_SETS, "db").await;
    assert_eq!(k.images().await, ["app:1"]);
    let old = k.merge(PODS, "db-0", held(json!({}))).await;
    k.delete(PODS, "db-0").await;
    k.until_object(STATEFUL_SETS, "db", |set| set["status"]["currentReplicas"].is_null()).await;
    pass(1).await;
    k.merge(PODS, "db-0", release()).await;
    k.until_object(PODS, "db-0", |pod| uid(pod) != uid(&old)).await;
    assert_eq!(k.images().await, ["app:2"]);
}

#[apply(behaviour)]
async fn the_first_ordinal_moves_the_pods_and_the_partition_with_it(k: &Kubernetes) {
    let held = json!({"type": "RollingUpdate", "rollingUpdate": {"partition": 1}});
    k.run_set(2, json!({"ordinals": {"start": 3}, "updateStrategy": held})).await;
    assert_eq!(k.names(PODS).await, ["db-3", "db-4"]);
    k.merge(STATEFUL_SETS, "db", image("app:2")).await;
    k.until("the last is updated", async || k.images().await.last().is_some_and(|image| image == "app:2")).await;
    k.until_ready_pods(2).await;
    k.rest().await;
    assert_eq!(k.images().await, ["app:1", "app:2"]);
    k.merge(STATEFUL_SETS, "db", spec(json!({"ordinals": {"start": 4}}))).await;
    k.until("the pods have moved up", async || k.names(PODS).await == ["db-4", "db-5"]).await;
}
