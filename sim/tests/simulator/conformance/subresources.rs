//! The status and scale subresources.

use super::prelude::*;

fn scale() -> String {
    format!("{STATEFUL_SETS}/db/scale")
}

#[apply(behaviour)]
async fn spec_and_status_are_each_written_only_through_their_own_path(k: &Kubernetes) {
    k.create(STATEFUL_SETS, empty_workload("db")).await;
    let both = |count| json!({"spec": {"minReadySeconds": count}, "status": {"replicas": count}});
    let changed = k.merge(STATEFUL_SETS, "db", both(2)).await;
    assert_eq!(json!([changed["spec"]["minReadySeconds"], changed["status"]["replicas"]]), json!([2, 0]));
    let changed = k.call("PATCH", &format!("{STATEFUL_SETS}/db/status"), both(1)).await.unwrap();
    assert_eq!(json!([changed["spec"]["minReadySeconds"], changed["status"]["replicas"]]), json!([2, 1]));
    assert_eq!(changed["metadata"]["generation"], 2);
}

#[apply(behaviour)]
async fn a_status_write_moves_the_version_and_can_conflict(k: &Kubernetes) {
    let created = k.create(PODS, idle_pod("a")).await;
    k.set_status(PODS, "a", json!({"message": "seen"})).await.unwrap();
    assert_refused(k.call("PUT", &format!("{PODS}/a/status"), created.clone()).await, 409, "Conflict");
    assert_refused(k.try_replace(PODS, created).await, 409, "Conflict");
}

#[apply(behaviour)]
async fn a_kind_without_a_status_has_no_such_path(k: &Kubernetes) {
    k.create(CONFIG_MAPS, named("a")).await;
    assert_refused(k.read(&format!("{CONFIG_MAPS}/a/status")).await, 404, "NotFound");
}

#[apply(behaviour)]
async fn a_scale_shows_the_counts_and_the_selector_and_leaves_a_zero_out(k: &Kubernetes) {
    let set = k.create(STATEFUL_SETS, empty_workload("db")).await;
    let scale = k.read(&scale()).await.unwrap();
    assert_eq!((text(&scale["kind"]), uid(&scale)), ("Scale", uid(&set)));
    assert_eq!(json!([scale["spec"], scale["status"]]), json!([{}, {"replicas": 0, "selector": "app=db"}]));
}

#[apply(behaviour)]
async fn a_scale_sets_the_replicas_under_the_objects_version(k: &Kubernetes) {
    k.create(STATEFUL_SETS, workload("db", 0, idle_template())).await;
    k.observed(STATEFUL_SETS, "db").await;
    let wanted = with(k.read(&scale()).await.unwrap(), replicas(2));
    k.call("PUT", &scale(), wanted.clone()).await.unwrap();
    assert_refused(k.call("PUT", &scale(), wanted).await, 409, "Conflict");
    k.call("PATCH", &scale(), replicas(1)).await.unwrap();
    let set = k.get(STATEFUL_SETS, "db").await;
    assert_eq!(json!([set["spec"]["replicas"], set["metadata"]["generation"]]), json!([1, 3]));
}

#[apply(behaviour)]
async fn a_scale_that_is_negative_or_meant_for_another_object_is_refused(k: &Kubernetes) {
    k.create(STATEFUL_SETS, empty_workload("db")).await;
    assert_invalid(k.call("PATCH", &scale(), replicas(-1)).await, "spec.replicas: Invalid value: -1: ");
    let put = async |metadata| k.call("PUT", &scale(), with(meta(metadata), replicas(1))).await;
    assert_refused(put(json!({"name": "other"})).await, 400, "BadRequest");
    assert_refused(put(json!({"name": "db", "uid": "other"})).await, 409, "Conflict");
}
