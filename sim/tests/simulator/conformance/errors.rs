//! The code, reason and message with which a call is refused.

use super::prelude::*;

const MODIFIED: &str = "the object has been modified; please apply your changes to the latest version and try again";

#[apply(behaviour)]
async fn a_missing_object_is_named_with_its_resource_and_group(k: &Kubernetes) {
    let missing = refusal(k.read(&format!("{STATEFUL_SETS}/db")).await);
    assert_eq!((missing.code, &*missing.reason), (404, "NotFound"));
    assert_eq!(missing.message, r#"statefulsets.apps "db" not found"#);
    let details = missing.details.unwrap();
    assert_eq!((&*details.group, &*details.kind, &*details.name), ("apps", "statefulsets", "db"));
}

#[apply(behaviour)]
async fn no_write_but_a_create_makes_a_missing_object(k: &Kubernetes) {
    let message = r#"configmaps "a" not found"#;
    assert_told(k.try_replace(CONFIG_MAPS, named("a")).await, 404, "NotFound", message);
    assert_told(k.try_merge(CONFIG_MAPS, "a", json!({})).await, 404, "NotFound", message);
    assert_told(k.delete_with(CONFIG_MAPS, "a", &DeleteParams::default()).await, 404, "NotFound", message);
}

#[apply(behaviour)]
async fn a_taken_name_already_exists(k: &Kubernetes) {
    k.create(CONFIG_MAPS, named("a")).await;
    assert_told(k.try_create(CONFIG_MAPS, named("a")).await, 409, "AlreadyExists", r#"configmaps "a" already exists"#);
}

#[apply(behaviour)]
async fn an_invalid_object_is_invalid_even_if_its_name_is_taken(k: &Kubernetes) {
    k.create(CONFIG_MAPS, named("a")).await;
    let outcome = k.try_create(CONFIG_MAPS, labelled(named("a"), json!({"k": "two words"}))).await;
    assert_refused(outcome, 422, "Invalid");
}

#[apply(behaviour)]
async fn an_object_needs_its_namespace(k: &Kubernetes) {
    let nowhere = k.within("nowhere");
    assert_told(nowhere.try_create(SECRETS, named("a")).await, 404, "NotFound", r#"namespaces "nowhere" not found"#);
    assert!(nowhere.list(SECRETS).await.is_empty());
}

#[apply(behaviour)]
async fn a_write_from_a_stale_version_conflicts(k: &Kubernetes) {
    let first = k.create(CONFIG_MAPS, named("a")).await;
    let second = k.merge(CONFIG_MAPS, "a", json!({"data": {"k": "1"}})).await;
    let stale = with(first, json!({"data": {"k": "2"}}));
    let message = format!(r#"Operation cannot be fulfilled on configmaps "a": {MODIFIED}"#);
    assert_told(k.try_replace(CONFIG_MAPS, stale.clone()).await, 409, "Conflict", &message);
    assert_told(k.try_merge(CONFIG_MAPS, "a", stale).await, 409, "Conflict", &message);
    assert_eq!(k.get(CONFIG_MAPS, "a").await, second);
}

#[apply(behaviour)]
async fn a_write_meant_for_a_predecessor_is_refused(k: &Kubernetes) {
    let old = k.create(CONFIG_MAPS, named("a")).await;
    k.delete(CONFIG_MAPS, "a").await;
    k.create(CONFIG_MAPS, named("a")).await;
    let meant = with(named("a"), meta(json!({"uid": uid(&old)})));
    assert_refused(k.try_replace(CONFIG_MAPS, meant.clone()).await, 409, "Conflict");
    assert_immutable(k.try_merge(CONFIG_MAPS, "a", meant).await, "metadata.uid");
}

#[apply(behaviour)]
async fn a_copy_does_not_bring_a_deleted_object_back(k: &Kubernetes) {
    let copy = k.create(CONFIG_MAPS, named("a")).await;
    k.delete(CONFIG_MAPS, "a").await;
    assert_refused(k.try_replace(CONFIG_MAPS, copy).await, 404, "NotFound");
}

#[apply(behaviour)]
async fn a_create_may_not_carry_a_version(k: &Kubernetes) {
    let outcome = k.try_create(CONFIG_MAPS, with(named("a"), meta(json!({"resourceVersion": "7"})))).await;
    assert_told(outcome, 500, "", "resourceVersion should not be set on objects to be created");
}

#[apply(behaviour)]
async fn a_body_that_contradicts_its_path_is_a_bad_request(k: &Kubernetes) {
    k.create(CONFIG_MAPS, named("a")).await;
    let put = async |change| k.call("PUT", &format!("{CONFIG_MAPS}/a"), with(named("a"), change)).await;
    let message = "the name of the object (b) does not match the name on the URL (a)";
    assert_told(put(named("b")).await, 400, "BadRequest", message);
    let message = "the namespace of the provided object does not match the namespace sent on the request";
    assert_told(put(meta(json!({"namespace": "kube-system"}))).await, 400, "BadRequest", message);
    assert_refused(put(json!({"kind": "Secret"})).await, 400, "BadRequest");
}

#[apply(behaviour)]
async fn a_field_of_the_wrong_type_is_a_bad_request(k: &Kubernetes) {
    let status = refusal(k.try_create(CONFIG_MAPS, with(named("a"), json!({"data": 7}))).await);
    assert_eq!((status.code, &*status.reason), (400, "BadRequest"));
    assert!(status.message.starts_with(r#"ConfigMap in version "v1" cannot be handled as a ConfigMap: "#));
}

#[apply(behaviour)]
async fn a_verb_that_a_path_lacks_is_not_allowed(k: &Kubernetes) {
    let message = "the server does not allow this method on the requested resource";
    assert_told(k.call("PUT", CONFIG_MAPS, named("a")).await, 405, "MethodNotAllowed", message);
    assert_told(k.call("POST", &format!("{CONFIG_MAPS}/a"), named("a")).await, 405, "MethodNotAllowed", message);
}

#[apply(behaviour)]
async fn a_quota_refuses_the_pod_that_would_exceed_it(k: &Kubernetes) {
    k.create(QUOTAS, with(named("few"), spec(json!({"hard": {"pods": "1"}})))).await;
    k.rest().await;
    k.create(PODS, idle_pod("a")).await;
    let message = r#"pods "b" is forbidden: exceeded quota: few, requested: pods=1, used: pods=1, limited: pods=1"#;
    assert_told(k.try_create(PODS, idle_pod("b")).await, 403, "Forbidden", message);
}
