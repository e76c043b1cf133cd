//! Creating, reading and replacing objects: identity, versions and generations.

use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use serde_json::{Value, json};

use crate::support::{manifests::*, *};

#[tokio::test(start_paused = true)]
async fn a_new_object_gets_an_identity_and_defaults_and_loses_unknown_fields() {
    let cluster = Cluster::new(1);
    pass(90).await;
    let given = json!({"metadata": {"uid": "mine"}, "spec": {"colour": "red"}, "status": {"phase": "Running"}});
    let created = cluster.create(PODS, with(pod("a"), given)).await;
    assert_eq!(uid(&created).len(), 36);
    assert_eq!(created["metadata"]["creationTimestamp"], "2025-01-01T00:01:30Z");
    assert_eq!(created["spec"]["restartPolicy"], "Always");
    assert_eq!(created["spec"]["colour"], Value::Null);
    assert_eq!(created["status"]["phase"], "Pending");

    let typed: Pod = Api::default_namespaced(cluster.client.clone()).get("a").await.unwrap();
    assert_eq!(json!(typed), created);
}

#[tokio::test(start_paused = true)]
async fn generated_names_keep_their_prefix_and_differ() {
    let cluster = Cluster::new(0);
    let template = json!({"metadata": {"generateName": "job-"}});
    let first = cluster.create(CONFIG_MAPS, template.clone()).await;
    let second = cluster.create(CONFIG_MAPS, template).await;
    assert_eq!(name(&first).strip_prefix("job-").map(str::len), Some(5));
    assert_ne!(name(&first), name(&second));
}

#[tokio::test(start_paused = true)]
async fn a_missing_object_and_a_taken_name_are_told_as_a_real_server_tells_them() {
    let cluster = Cluster::new(0);
    let missing = refusal(cluster.read(&format!("{STATEFUL_SETS}/db")).await);
    assert_eq!((missing.code, &*missing.reason), (404, "NotFound"));
    assert_eq!(missing.message, r#"statefulsets.apps "db" not found"#);
    let details = missing.details.unwrap();
    assert_eq!((&*details.group, &*details.kind, &*details.name), ("apps", "statefulsets", "db"));

    cluster.create(CONFIG_MAPS, named("a")).await;
    assert_refused(cluster.try_create(CONFIG_MAPS, named("a")).await, 409, "AlreadyExists");
    assert_refused(cluster.try_replace(CONFIG_MAPS, named("b")).await, 404, "NotFound");
    assert_refused(cluster.try_merge(CONFIG_MAPS, "b", json!({})).await, 404, "NotFound");
}

#[tokio::test(start_paused = true)]
async fn an_object_needs_its_namespace_and_is_seen_only_there() {
    let cluster = Cluster::new(0);
    let elsewhere = "/api/v1/namespaces/other/configmaps";
    assert_refused(cluster.try_create(elsewhere, named("a")).await, 404, "NotFound");
    cluster.create(NAMESPACES, named("other")).await;
    cluster.create(elsewhere, named("a")).await;
    assert_eq!(cluster.find(CONFIG_MAPS, "a").await, None);
    cluster.create(CONFIG_MAPS, named("a")).await;
    assert_eq!(cluster.names(elsewhere).await, ["a"]);
    assert_eq!(cluster.names("/api/v1/configmaps").await, ["a", "a"]);
}

#[tokio::test(start_paused = true)]
async fn a_body_that_contradicts_its_path_is_a_bad_request() {
    let cluster = Cluster::new(0);
    cluster.create(CONFIG_MAPS, named("a")).await;
    let changes = [
        json!({"metadata": {"name": "b"}}),
        json!({"metadata": {"namespace": "kube-system"}}),
        json!({"kind": "Secret"}),
        json!({"data": 7}),
    ];
    for change in changes {
        let outcome = cluster.call("PUT", &format!("{CONFIG_MAPS}/a"), with(named("a"), change)).await;
        assert_refused(outcome, 400, "BadRequest");
    }
    assert_refused(cluster.call("PUT", CONFIG_MAPS, named("a")).await, 405, "MethodNotAllowed");
}

#[tokio::test(start_paused = true)]
async fn a_write_from_a_stale_version_conflicts_and_one_without_a_version_does_not() {
    let cluster = Cluster::new(0);
    let first = cluster.create(CONFIG_MAPS, named("a")).await;
    let second = cluster.try_replace(CONFIG_MAPS, with(first.clone(), json!({"data": {"k": "1"}}))).await.unwrap();
    assert!(version(&second) > version(&first));

    let stale = with(first, json!({"data": {"k": "2"}}));
    assert_refused(cluster.try_replace(CONFIG_MAPS, stale.clone()).await, 409, "Conflict");
    assert_refused(cluster.try_merge(CONFIG_MAPS, "a", stale).await, 409, "Conflict");
    assert_eq!(cluster.get(CONFIG_MAPS, "a").await, second);

    let blind = cluster.try_replace(CONFIG_MAPS, with(named("a"), json!({"data": {"k": "3"}}))).await.unwrap();
    assert_eq!((uid(&blind), &blind["data"]["k"]), (uid(&second), &json!("3")));
}

#[tokio::test(start_paused = true)]
async fn a_write_that_names_another_uid_is_refused() {
    let cluster = Cluster::new(0);
    cluster.create(CONFIG_MAPS, named("a")).await;
    let other = with(named("a"), json!({"metadata": {"uid": "other"}}));
    assert_refused(cluster.try_replace(CONFIG_MAPS, other.clone()).await, 409, "Conflict");
    assert_refused(cluster.try_merge(CONFIG_MAPS, "a", other).await, 422, "Invalid");
}

#[tokio::test(start_paused = true)]
async fn a_write_that_changes_nothing_keeps_the_version() {
    let cluster = Cluster::new(0);
    let created = cluster.create(SERVICES, service("a", "a")).await;
    assert_eq!(cluster.try_replace(SERVICES, service("a", "a")).await.unwrap(), created);
    assert_eq!(cluster.merge(SERVICES, "a", json!({"metadata": {"labels": {}}})).await, created);
}

#[tokio::test(start_paused = true)]
async fn the_generation_counts_changes_to_the_spec_and_not_to_labels_or_status() {
    let cluster = Cluster::new(1);
    cluster.create(STATEFUL_SETS, workload("db", 1, json!({}))).await;
    cluster.until_object(STATEFUL_SETS, "db", |set| set["status"]["readyReplicas"] == 1).await;
    let labelled =
        cluster.merge(STATEFUL_SETS, "db", json!({"metadata": {"labels": {"a": "b"}, "generation": 9}})).await;
    assert_eq!(labelled["metadata"]["generation"], 1);

    let scaled = cluster.merge(STATEFUL_SETS, "db", json!({"spec": {"replicas": 2}})).await;
    assert_eq!((&scaled["metadata"]["generation"], &scaled["status"]["observedGeneration"]), (&json!(2), &json!(1)));
    cluster.until_object(STATEFUL_SETS, "db", |set| set["status"]["observedGeneration"] == 2).await;
}

#[tokio::test(start_paused = true)]
async fn a_dry_run_answers_but_stores_nothing() {
    let cluster = Cluster::new(0);
    let kept = cluster.create(CONFIG_MAPS, named("a")).await;
    let path = format!("{CONFIG_MAPS}/a?dryRun=All");
    cluster.call("POST", &format!("{CONFIG_MAPS}?dryRun=All"), named("b")).await.unwrap();
    assert_eq!(cluster.call("PATCH", &path, json!({"data": {"k": "v"}})).await.unwrap()["data"]["k"], "v");
    cluster.call("DELETE", &path, Value::Null).await.unwrap();
    assert_eq!(cluster.list(CONFIG_MAPS).await, [kept]);
}
