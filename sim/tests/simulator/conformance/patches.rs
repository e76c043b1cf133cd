//! The merge, JSON and strategic patches.

use super::prelude::*;

/// The pod spec of a Deployment with two containers, as `patch` would leave it.
async fn patched(k: &Kubernetes, patch: fn(Value) -> Patch<Value>, pod_spec: Value) -> Value {
    let main = json!({"name": "main", "image": "app:1", "args": ["a", "b"], "env": [{"name": "A", "value": "1"}]});
    let template = json!({"spec": {"containers": [main, {"name": "side", "image": "app:3"}]}});
    let web = with(workload("web", 0, json!({"template": template})), meta(json!({"name": null, "generateName": "w"})));
    let web = k.create(DEPLOYMENTS, web).await;
    let patch = patch(spec(json!({"template": {"spec": pod_spec}})));
    k.try_patch(DEPLOYMENTS, name(&web), patch).await.unwrap()["spec"]["template"]["spec"].take()
}

#[apply(behaviour)]
async fn a_merge_patch_merges_maps_and_drops_nulls(k: &Kubernetes) {
    k.create(CONFIG_MAPS, with(named("a"), json!({"data": {"kept": "1", "dropped": "2"}}))).await;
    let merged = k.merge(CONFIG_MAPS, "a", json!({"data": {"dropped": null, "added": "3"}})).await;
    assert_eq!(merged["data"], json!({"kept": "1", "added": "3"}));
}

#[apply(behaviour)]
async fn a_merge_patch_replaces_lists(k: &Kubernetes) {
    let pod = patched(k, Patch::Merge, container(json!({"image": "app:2"}))).await;
    assert_eq!(each(&pod["containers"], "/image"), ["app:2"]);
}

#[apply(behaviour)]
async fn a_field_that_a_patch_removes_gets_its_default_again(k: &Kubernetes) {
    k.create(STATEFUL_SETS, workload("db", 0, json!({"revisionHistoryLimit": 3}))).await;
    let changed = k.merge(STATEFUL_SETS, "db", spec(json!({"revisionHistoryLimit": null}))).await;
    assert_eq!(changed["spec"]["revisionHistoryLimit"], 10);
}

#[apply(behaviour)]
async fn a_json_patch_adds_moves_and_removes_by_pointer(k: &Kubernetes) {
    k.create(CONFIG_MAPS, held(labelled(named("a"), json!({"example.com/old": "v"})))).await;
    let patch = operations(json!([
        {"op": "add", "path": "/metadata/finalizers/-", "value": "example.com/late"},
        {"op": "remove", "path": "/metadata/finalizers/0"},
        {"op": "move", "from": "/metadata/labels/example.com~1old", "path": "/metadata/labels/new"},
    ]));
    let changed = k.try_patch(CONFIG_MAPS, "a", patch).await.unwrap()["metadata"].take();
    assert_eq!(json!([changed["finalizers"], changed["labels"]]), json!([["example.com/late"], {"new": "v"}]));
}

#[apply(behaviour)]
async fn a_json_patch_applies_whole_or_not_at_all(k: &Kubernetes) {
    let created = k.create(SERVICES, service("a", "old")).await;
    let replace = json!({"op": "replace", "path": "/spec/selector", "value": {"app": "new"}});
    let failing = [
        json!({"op": "test", "path": "/spec/type", "value": "x"}),
        json!({"op": "remove", "path": "/no"}),
        json!({"op": "add", "path": "/metadata/labels/k", "value": "v"}),
    ];
    for failing in failing {
        let outcome = k.try_patch(SERVICES, "a", operations(json!([replace, failing]))).await;
        assert_told(outcome, 422, "Invalid", "the server rejected our request due to an error in our request");
    }
    assert_eq!(k.get(SERVICES, "a").await, created);
}

/// kube's finalizer helper adds the first finalizer in this way.
#[apply(behaviour)]
async fn a_json_patch_can_test_that_a_field_is_absent(k: &Kubernetes) {
    k.create(CONFIG_MAPS, named("a")).await;
    let path = "/metadata/finalizers";
    let patch = json!([{"op": "test", "path": path, "value": null}, {"op": "add", "path": path, "value": [HOLD]}]);
    k.try_patch(CONFIG_MAPS, "a", operations(patch.clone())).await.unwrap();
    assert_refused(k.try_patch(CONFIG_MAPS, "a", operations(patch)).await, 422, "Invalid");
}

#[apply(behaviour)]
async fn a_json_patch_can_replace_a_key_that_is_absent(k: &Kubernetes) {
    k.create(CONFIG_MAPS, with(named("a"), json!({"data": {"a": "1"}}))).await;
    let patch = operations(json!([{"op": "replace", "path": "/data/b", "value": "2"}]));
    assert_eq!(k.try_patch(CONFIG_MAPS, "a", patch).await.unwrap()["data"], json!({"a": "1", "b": "2"}));
}

#[apply(behaviour)]
async fn a_strategic_patch_merges_keyed_lists_and_replaces_the_rest(k: &Kubernetes) {
    let change = json!({"image": "app:2", "args": ["c"], "env": [{"name": "B", "value": "2"}]});
    let pod = patched(k, Patch::Strategic, container(change)).await;
    assert_eq!(each(&pod["containers"], "/image"), ["app:2", "app:3"]);
    assert_eq!(each(&pod["containers"][0]["env"], "/name"), ["B", "A"]);
    assert_eq!(pod["containers"][0]["args"], json!(["c"]));
}

#[apply(behaviour)]
async fn a_strategic_patch_deletes_replaces_and_orders_items_when_told_to(k: &Kubernetes) {
    let cases = [
        (json!({"containers": [{"name": "main", "$patch": "delete"}]}), vec!["side"]),
        (json!({"containers": [{"$patch": "replace"}, {"name": "new", "image": "app:2"}]}), vec!["new"]),
        (json!({"$setElementOrder/containers": [{"name": "side"}, {"name": "main"}]}), vec!["side", "main"]),
    ];
    for (patch, expected) in cases {
        assert_eq!(each(&patched(k, Patch::Strategic, patch).await["containers"], "/name"), expected);
    }
}

#[apply(behaviour)]
async fn a_strategic_patch_adds_to_finalizers_and_removes_only_by_directive(k: &Kubernetes) {
    k.create(CONFIG_MAPS, held(named("a"))).await;
    let after = async |change| {
        k.try_patch(CONFIG_MAPS, "a", Patch::Strategic(meta(change))).await.unwrap()["metadata"]["finalizers"].take()
    };
    assert_eq!(after(json!({"finalizers": []})).await, json!([HOLD]));
    assert_eq!(after(json!({"finalizers": ["a.b/c"]})).await, json!(["a.b/c", HOLD]));
    assert_eq!(after(json!({"$deleteFromPrimitiveList/finalizers": [HOLD]})).await, json!(["a.b/c"]));
}

#[apply(behaviour)]
async fn a_strategic_patch_can_retain_only_some_keys(k: &Kubernetes) {
    k.create(DEPLOYMENTS, empty_workload("a")).await;
    let patch = Patch::Strategic(spec(json!({"strategy": {"$retainKeys": ["type"], "type": "Recreate"}})));
    assert_eq!(k.try_patch(DEPLOYMENTS, "a", patch).await.unwrap()["spec"]["strategy"], json!({"type": "Recreate"}));
}

#[apply(behaviour)]
async fn a_strategic_patch_needs_each_items_merge_key(k: &Kubernetes) {
    k.create(SERVICES, service("a", "a")).await;
    let patch = Patch::Strategic(spec(json!({"ports": [{"name": "web"}]})));
    let status = refusal(k.try_patch(SERVICES, "a", patch).await);
    assert_eq!(status.code, 500);
    assert!(status.message.ends_with("does not contain declared merge key: port"), "{}", status.message);
}

#[apply(behaviour)]
async fn a_patch_that_leaves_a_field_of_the_wrong_type_is_invalid(k: &Kubernetes) {
    k.create(STATEFUL_SETS, empty_workload("db")).await;
    for patch in [Patch::Merge, Patch::Strategic] {
        let outcome = k.try_patch(STATEFUL_SETS, "db", patch(spec(json!({"replicas": "two"})))).await;
        assert_invalid(outcome, "patch: Invalid value: ");
    }
}

#[apply(behaviour)]
async fn a_patch_cannot_rename_an_object(k: &Kubernetes) {
    k.create(CONFIG_MAPS, named("a")).await;
    assert_refused(k.try_merge(CONFIG_MAPS, "a", named("b")).await, 400, "BadRequest");
}
