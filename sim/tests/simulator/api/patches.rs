//! The merge, JSON and strategic patches.

use kube::api::Patch;
use serde_json::{Value, json};

use crate::support::{manifests::*, *};

fn operations(list: Value) -> Patch<Value> {
    Patch::Json(serde_json::from_value(list).unwrap())
}

/// The pod spec of a Deployment with two containers, after `patch`.
async fn patched(patch: fn(Value) -> Patch<Value>, pod_spec: Value) -> Value {
    let cluster = Cluster::new(0);
    let main = json!({"name": "main", "image": "app:1", "args": ["a", "b"], "env": [{"name": "A", "value": "1"}]});
    let spec = json!({"template": {"spec": {"containers": [main, {"name": "side", "image": "side:1"}]}}});
    cluster.create(DEPLOYMENTS, workload("web", 0, spec)).await;
    let patch = patch(json!({"spec": {"template": {"spec": pod_spec}}}));
    cluster.try_patch(DEPLOYMENTS, "web", patch).await.unwrap()["spec"]["template"]["spec"].take()
}

#[tokio::test(start_paused = true)]
async fn a_merge_patch_merges_maps_drops_nulls_and_replaces_lists() {
    let cluster = Cluster::new(0);
    cluster.create(CONFIG_MAPS, with(named("a"), json!({"data": {"kept": "1", "dropped": "2"}}))).await;
    let merged = cluster.merge(CONFIG_MAPS, "a", json!({"data": {"dropped": null, "added": "3"}})).await;
    assert_eq!(merged["data"], json!({"kept": "1", "added": "3"}));

    let spec = patched(Patch::Merge, container(json!({"image": "app:2"}))).await;
    assert_eq!(each(&spec["containers"], "/image"), ["app:2"]);
}

#[tokio::test(start_paused = true)]
async fn a_json_patch_applies_whole_or_not_at_all() {
    let cluster = Cluster::new(0);
    cluster.create(SERVICES, service("a", "old")).await;
    let replace = |value| json!({"op": "replace", "path": "/spec/selector", "value": value});
    let changed = cluster.try_patch(SERVICES, "a", operations(json!([replace(json!({"x": "y"}))]))).await.unwrap();
    assert_eq!(changed["spec"]["selector"], json!({"x": "y"}));

    for failing in [json!({"op": "test", "path": "/spec/type", "value": "x"}), json!({"op": "remove", "path": "/no"})] {
        let patch = operations(json!([replace(json!({"app": "new"})), failing]));
        assert_refused(cluster.try_patch(SERVICES, "a", patch).await, 422, "Invalid");
    }
    assert_eq!(cluster.get(SERVICES, "a").await, changed);
}

#[tokio::test(start_paused = true)]
async fn a_strategic_patch_merges_keyed_lists_and_replaces_the_rest() {
    let change = json!({"image": "app:2", "args": ["c"], "env": [{"name": "B", "value": "2"}]});
    let spec = patched(Patch::Strategic, container(change)).await;
    assert_eq!(each(&spec["containers"], "/image"), ["app:2", "side:1"]);
    assert_eq!(each(&spec["containers"][0]["env"], "/name"), ["B", "A"]);
    assert_eq!(spec["containers"][0]["args"], json!(["c"]));
}

#[tokio::test(start_paused = true)]
async fn a_strategic_patch_obeys_its_directives() {
    let cases = [
        (json!({"containers": [{"name": "main", "$patch": "delete"}]}), vec!["side"]),
        (json!({"containers": [{"$patch": "replace"}, {"name": "new", "image": "new:1"}]}), vec!["new"]),
        (json!({"$setElementOrder/containers": [{"name": "side"}, {"name": "main"}]}), vec!["side", "main"]),
    ];
    for (patch, expected) in cases {
        assert_eq!(each(&patched(Patch::Strategic, patch).await["containers"], "/name"), expected);
    }

    let cluster = Cluster::new(0);
    cluster
        .create(DEPLOYMENTS, with(workload("a", 0, json!({})), json!({"metadata": {"finalizers": ["a/a", "b/b"]}})))
        .await;
    let patch = json!({
        "metadata": {"$deleteFromPrimitiveList/finalizers": ["a/a"]},
        "spec": {"strategy": {"$retainKeys": ["type"], "type": "Recreate"}},
    });
    let changed = cluster.try_patch(DEPLOYMENTS, "a", Patch::Strategic(patch)).await.unwrap();
    assert_eq!(changed["metadata"]["finalizers"], json!(["b/b"]));
    assert_eq!(changed["spec"]["strategy"], json!({"type": "Recreate"}));
}

#[tokio::test(start_paused = true)]
async fn a_patch_that_leaves_a_field_of_the_wrong_type_is_invalid() {
    let cluster = Cluster::new(0);
    cluster.create(STATEFUL_SETS, workload("db", 0, json!({}))).await;
    for patch in [Patch::Merge, Patch::Strategic] {
        let outcome = cluster.try_patch(STATEFUL_SETS, "db", patch(json!({"spec": {"replicas": "two"}}))).await;
        assert_refused(outcome, 422, "Invalid");
    }
}
