//! Server-side apply: owners, conflicts and removal.

use super::prelude::*;

#[apply(behaviour)]
async fn an_apply_creates_the_object_and_records_its_fields(k: &Kubernetes) {
    let created = k.apply(CONFIG_MAPS, "one", labelled(config(json!({"x": "1"})), json!({"l": "v"}))).await;
    let mut entries = created["metadata"]["managedFields"].clone();
    assert!(entries[0]["time"].take().is_string());
    let fields = json!({"f:data": {"f:x": {}}, "f:metadata": {"f:labels": {"f:l": {}}}});
    let entry = json!({
        "manager": "one", "operation": "Apply", "apiVersion": "v1", "time": null,
        "fieldsType": "FieldsV1", "fieldsV1": fields,
    });
    assert_eq!(entries, json!([entry]));
}

#[apply(behaviour)]
async fn the_body_may_be_yaml(k: &Kubernetes) {
    let path = format!("{CONFIG_MAPS}/a?fieldManager=one");
    let body = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  x: |\n    two\n    lines\n";
    assert_eq!(k.apply_text(&path, body).await.unwrap()["data"]["x"], "two\nlines\n");
    for broken in ["a: [", "- 1"] {
        assert_refused(k.apply_text(&path, broken).await, 400, "BadRequest");
    }
}

#[apply(behaviour)]
async fn applying_the_same_again_changes_nothing_even_if_the_server_rewrites_it(k: &Kubernetes) {
    let secret = typed("v1", "Secret", with(named("a"), json!({"stringData": {"x": "1"}})));
    let service = typed("v1", "Service", service("a", "a"));
    for (kind, config) in [(CONFIG_MAPS, config(json!({"x": "1"}))), (SECRETS, secret), (SERVICES, service)] {
        let created = k.apply(kind, "one", config.clone()).await;
        pass(1).await;
        assert_eq!(k.apply(kind, "one", config).await, created);
    }
}

#[apply(behaviour)]
async fn a_field_that_its_manager_stops_sending_is_removed(k: &Kubernetes) {
    k.apply(CONFIG_MAPS, "one", held(labelled(config(json!({"x": "1", "y": "1"})), json!({"l": "v"})))).await;
    k.merge_as(CONFIG_MAPS, "editor", json!({"data": {"z": "1"}})).await;
    let left = k.apply(CONFIG_MAPS, "one", config(json!({"x": "1"}))).await;
    assert_eq!(left["data"], json!({"x": "1", "z": "1"}));
    assert!(left["metadata"]["labels"].is_null() && left["metadata"]["finalizers"].is_null());
}

#[apply(behaviour)]
async fn a_shared_field_stays_until_its_last_owner_drops_it(k: &Kubernetes) {
    for manager in ["one", "two"] {
        k.apply(CONFIG_MAPS, manager, config(json!({"x": "1"}))).await;
    }
    let kept = k.apply(CONFIG_MAPS, "one", config(Value::Null)).await;
    assert_eq!((managers(&kept), &kept["data"]), (vec!["two/Apply".into()], &json!({"x": "1"})));
    let empty = k.apply(CONFIG_MAPS, "two", config(Value::Null)).await;
    assert!(managers(&empty).is_empty() && empty["data"].is_null());
}

#[apply(behaviour)]
async fn changing_anothers_field_is_a_conflict_unless_it_is_forced(k: &Kubernetes) {
    k.apply(CONFIG_MAPS, "one", config(json!({"x": "1", "y": "1"}))).await;
    let status = refusal(k.try_apply(CONFIG_MAPS, "two", config(json!({"x": "2"}))).await);
    assert_eq!(status.message, r#"Apply failed with 1 conflict: conflict with "one": .data.x"#);
    let cause = json!({"reason": "FieldManagerConflict", "message": r#"conflict with "one""#, "field": ".data.x"});
    assert_eq!(json!([status.code, status.reason, status.details.unwrap().causes]), json!([409, "Conflict", [cause]]));

    let forced = k.apply(CONFIG_MAPS, "two&force=true", config(json!({"x": "2"}))).await;
    assert_eq!(forced["data"], json!({"x": "2", "y": "1"}));
    assert_eq!(*fields_of(&forced, "one/Apply"), json!({"f:data": {"f:y": {}}}));
}

#[apply(behaviour)]
async fn an_update_takes_what_it_changes_and_conflicts_are_listed_by_manager(k: &Kubernetes) {
    k.apply(CONFIG_MAPS, "one", config(json!({"x": "1", "y": "1", "z": "1"}))).await;
    let edited = k.merge_as(CONFIG_MAPS, "editor", labelled(json!({"data": {"z": "2"}}), json!({"l": "v"}))).await;
    let taken = json!({"f:data": {"f:z": {}}, "f:metadata": {"f:labels": {".": {}, "f:l": {}}}});
    assert_eq!(*fields_of(&edited, "editor/Update"), taken);
    let message = "Apply failed with 3 conflicts: conflicts with \"editor\" using v1:\n- .data.z\n\
                   conflicts with \"one\":\n- .data.x\n- .data.y";
    let outcome = k.try_apply(CONFIG_MAPS, "two", config(json!({"x": "3", "y": "3", "z": "3"}))).await;
    assert_told(outcome, 409, "Conflict", message);
}

#[apply(behaviour)]
async fn an_updater_that_names_no_manager_goes_by_its_user_agent(k: &Kubernetes) {
    k.apply(CONFIG_MAPS, "one", config(json!({"x": "1"}))).await;
    let request = http::Request::put(k.path(&format!("{CONFIG_MAPS}/a")))
        .header("content-type", "application/json")
        .header("user-agent", "tool/1.2 (linux)");
    let body = config(json!({"x": "1", "y": "1"})).to_string().into_bytes();
    let replaced: Value = k.client.request(request.body(body).unwrap()).await.unwrap();
    assert_eq!(managers(&replaced), ["one/Apply", "tool/Update"]);
}

#[apply(behaviour)]
async fn what_an_object_without_owners_holds_belongs_to_before_first_apply(k: &Kubernetes) {
    k.apply(CONFIG_MAPS, "one", config(json!({"x": "1"}))).await;
    assert!(managers(&k.merge(CONFIG_MAPS, "a", meta(json!({"managedFields": [{}]}))).await).is_empty());
    assert!(managers(&k.merge(CONFIG_MAPS, "a", json!({"data": {"y": "1"}})).await).is_empty());
    let message = r#"Apply failed with 1 conflict: conflict with "before-first-apply" using v1: .data.x"#;
    assert_told(k.try_apply(CONFIG_MAPS, "one", config(json!({"x": "2"}))).await, 409, "Conflict", message);
    let shared = k.apply(CONFIG_MAPS, "one", config(json!({"x": "1"}))).await;
    assert_eq!(managers(&shared), ["before-first-apply/Update", "one/Apply"]);
}

#[apply(behaviour)]
async fn a_dry_run_of_an_apply_stores_nothing(k: &Kubernetes) {
    assert_eq!(managers(&k.apply(CONFIG_MAPS, "one&dryRun=All", config(json!({"x": "1"}))).await), ["one/Apply"]);
    assert!(k.find(CONFIG_MAPS, "a").await.is_none());
    let created = k.apply(CONFIG_MAPS, "one", config(json!({"x": "1"}))).await;
    assert_eq!(k.apply(CONFIG_MAPS, "one&dryRun=All", config(json!({"y": "1"}))).await["data"], json!({"y": "1"}));
    assert_eq!(k.get(CONFIG_MAPS, "a").await, created);
}

#[apply(behaviour)]
async fn an_apply_honours_a_version_and_a_uid(k: &Kubernetes) {
    let with_uid = with(config(json!({})), meta(json!({"uid": "gone"})));
    assert_refused(k.try_apply(CONFIG_MAPS, "one", with_uid).await, 409, "Conflict");
    let first = k.apply(CONFIG_MAPS, "one", config(json!({"x": "1"}))).await;
    k.apply(CONFIG_MAPS, "one", config(json!({"x": "2"}))).await;
    let stale = with(config(json!({"x": "3"})), meta(json!({"resourceVersion": version(&first).to_string()})));
    assert_refused(k.try_apply(CONFIG_MAPS, "one", stale).await, 409, "Conflict");
}

#[apply(behaviour)]
async fn a_malformed_apply_is_refused(k: &Kubernetes) {
    let outcome = k.try_apply(CONFIG_MAPS, "", config(json!({}))).await;
    assert_invalid(outcome, "fieldManager: Required value: is required for apply patch");
    assert_told(k.try_apply(CONFIG_MAPS, "one", named("a")).await, 400, "BadRequest", "invalid object type: /, Kind=");
    let created = k.apply(CONFIG_MAPS, "one", config(json!({"x": "1"}))).await;
    assert_told(
        k.try_apply(CONFIG_MAPS, "one", created).await,
        400,
        "BadRequest",
        "metadata.managedFields must be nil",
    );
    let outcome = k.call("PATCH", &format!("{CONFIG_MAPS}/a?force=true"), json!({})).await;
    assert_invalid(outcome, "force: Forbidden: may not be specified for non-apply patch");
    let message = "failed to create typed patch object (/a; /v1, Kind=ConfigMap): .typo: field not declared in schema";
    assert_told(k.try_apply(CONFIG_MAPS, "one", with(config(json!({})), json!({"typo": 1}))).await, 500, "", message);
}

#[apply(behaviour)]
async fn kubectl_takes_over_what_it_applied_from_the_client_side_and_nobody_has_changed(k: &Kubernetes) {
    const RECORD: &str = "kubectl.kubernetes.io/last-applied-configuration";
    let first = config(json!({"x": "1", "y": "1"}));
    k.create(CONFIG_MAPS, with(first.clone(), meta(json!({"annotations": {RECORD: first.to_string()}})))).await;
    k.merge(CONFIG_MAPS, "a", json!({"data": {"y": "edited"}})).await;
    assert_refused(k.try_apply(CONFIG_MAPS, "other", config(json!({"x": "2"}))).await, 409, "Conflict");
    let status = refusal(k.try_apply(CONFIG_MAPS, "kubectl", config(json!({"x": "2", "y": "2"}))).await);
    assert!(status.message.starts_with("Apply failed with 1 conflict") && status.message.ends_with(".data.y"));
    let applied = k.apply(CONFIG_MAPS, "kubectl", config(json!({"x": "2"}))).await;
    let record: Value = serde_json::from_str(text(&applied["metadata"]["annotations"][RECORD])).unwrap();
    assert_eq!(record, config(json!({"x": "2"})));
}
