//! Custom resources.

use kube::api::Patch;
use serde_json::{Value, json};
use shakedown_sim::NOT_MODELLED;

use crate::support::*;

const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const WIDGETS: &str = "/apis/example.com/v1/namespaces/default/widgets";

fn anything() -> Value {
    json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

fn definition(subresources: Value, spec: Value) -> Value {
    let schema = json!({"type": "object", "properties": {"spec": spec, "status": anything()}});
    let version = json!({
        "name": "v1", "served": true, "storage": true,
        "subresources": subresources, "schema": {"openAPIV3Schema": schema},
    });
    let names = json!({"kind": "Widget", "plural": "widgets"});
    json!({
        "metadata": {"name": "widgets.example.com"},
        "spec": {"group": "example.com", "scope": "Namespaced", "names": names, "versions": [version]},
    })
}

async fn serving(subresources: Value, spec: Value) -> Cluster {
    let cluster = Cluster::new(0);
    cluster.create(DEFINITIONS, definition(subresources, spec)).await;
    cluster
}

fn widget(spec: Value) -> Value {
    json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": spec})
}

#[tokio::test(start_paused = true)]
async fn a_custom_resource_is_served_once_it_is_defined() {
    let cluster = Cluster::new(0);
    assert_refused(cluster.read(WIDGETS).await, 404, "NotFound");
    let defined = cluster.create(DEFINITIONS, definition(json!({}), anything())).await;
    assert_eq!(condition(&defined, "Established")["status"], "True");

    let created = cluster.create(WIDGETS, widget(json!({"size": 1}))).await;
    assert_eq!(cluster.list(WIDGETS).await, [created]);
    assert_refused(
        cluster.try_create(WIDGETS, with(widget(json!({})), json!({"kind": "Gadget"}))).await,
        400,
        "BadRequest",
    );
    cluster.delete(WIDGETS, "a").await;
    assert_eq!(cluster.find(WIDGETS, "a").await, None);
}

#[tokio::test(start_paused = true)]
async fn a_custom_object_takes_neither_a_blind_replace_nor_a_strategic_patch() {
    let cluster = serving(json!({}), anything()).await;
    cluster.create(WIDGETS, widget(json!({}))).await;
    assert_refused(cluster.try_replace(WIDGETS, widget(json!({"size": 2}))).await, 422, "Invalid");
    assert_refused(cluster.try_patch(WIDGETS, "a", Patch::Strategic(json!({}))).await, 415, "UnsupportedMediaType");
}

#[tokio::test(start_paused = true)]
async fn without_its_subresource_the_status_is_a_field_like_any_other() {
    let cluster = serving(json!({}), anything()).await;
    cluster.create(WIDGETS, widget(json!({}))).await;
    let changed = cluster.merge(WIDGETS, "a", json!({"status": {"size": 1}})).await;
    assert_eq!(json!([changed["status"]["size"], changed["metadata"]["generation"]]), json!([1, 2]));
    for subresource in ["status", "scale"] {
        assert_refused(cluster.read(&format!("{WIDGETS}/a/{subresource}")).await, 404, "NotFound");
    }
}

#[tokio::test(start_paused = true)]
async fn the_status_and_scale_subresources_work_as_they_do_for_built_in_kinds() {
    let scale = json!({"specReplicasPath": ".spec.size", "statusReplicasPath": ".status.size"});
    let cluster = serving(json!({"status": {}, "scale": scale}), anything()).await;
    let both = |size| json!({"spec": {"size": size}, "status": {"size": size}});
    let sizes =
        |object: Value| json!([object["spec"]["size"], object["status"]["size"], object["metadata"]["generation"]]);
    assert_eq!(sizes(cluster.create(WIDGETS, with(widget(json!({})), both(1))).await), json!([1, null, 1]));
    assert_eq!(sizes(cluster.call("PATCH", &format!("{WIDGETS}/a/status"), both(2)).await.unwrap()), json!([1, 2, 1]));
    assert_eq!(sizes(cluster.merge(WIDGETS, "a", both(3)).await), json!([3, 2, 2]));

    let scaled = cluster.call("PATCH", &format!("{WIDGETS}/a/scale"), json!({"spec": {"replicas": 4}})).await.unwrap();
    assert_eq!(scaled["status"]["replicas"], 2);
    assert_eq!(sizes(cluster.get(WIDGETS, "a").await), json!([4, 2, 3]));
}

#[tokio::test(start_paused = true)]
async fn a_custom_object_takes_what_it_owns_with_it() {
    let cluster = serving(json!({}), anything()).await;
    let owner = cluster.create(WIDGETS, widget(json!({}))).await;
    let reference = json!({"apiVersion": "example.com/v1", "kind": "Widget", "name": "a", "uid": uid(&owner)});
    cluster.create(SECRETS, with(named("child"), json!({"metadata": {"ownerReferences": [reference]}}))).await;
    pass(60).await;
    assert_eq!(cluster.names(SECRETS).await, ["child"]);
    cluster.delete(WIDGETS, "a").await;
    cluster.until_gone(SECRETS, "child").await;
}

fn strict_spec() -> Value {
    let part = json!({"type": "object", "properties": {"name": {"type": "string", "default": "bolt"}}});
    let either = json!([{"required": ["a"]}, {"required": ["b"]}]);
    json!({"type": "object", "required": ["size"], "properties": {
        "size": {"type": "integer", "minimum": 1, "maximum": 9},
        "colour": {"type": "string", "enum": ["red", "blue"], "default": "red"},
        "note": {"type": "string", "nullable": true, "maxLength": 3},
        "shape": {"type": "object", "oneOf": either, "properties": {"a": part, "b": part}},
        "parts": {"type": "array", "items": part},
        "tags": {"type": "object", "additionalProperties": {"type": "string"}},
    }})
}

#[tokio::test(start_paused = true)]
async fn the_schema_drops_unknown_fields_and_fills_in_defaults() {
    let cluster = serving(json!({}), strict_spec()).await;
    let given = json!({"size": 1, "colour": null, "note": null, "typo": 1, "parts": [{"typo": 1}], "tags": {"k": "v"}});
    let created = cluster.create(WIDGETS, widget(given)).await;
    let kept = json!({"size": 1, "colour": "red", "note": null, "parts": [{"name": "bolt"}], "tags": {"k": "v"}});
    assert_eq!(created["spec"], kept);
    assert_eq!(cluster.merge(WIDGETS, "a", json!({"spec": {"typo": 2}, "extra": 1})).await, created);
}

#[tokio::test(start_paused = true)]
async fn the_schema_refuses_what_does_not_fit_it() {
    let cluster = serving(json!({}), strict_spec()).await;
    cluster.create(WIDGETS, widget(json!({"size": 1, "shape": {"a": {}}}))).await;
    let cases = [
        (json!({"size": null}), "spec.size"),
        (json!({"size": "one"}), "spec.size"),
        (json!({"size": 0}), "spec.size"),
        (json!({"size": 10}), "spec.size"),
        (json!({"colour": "green"}), "spec.colour"),
        (json!({"note": "long"}), "spec.note"),
        (json!({"parts": [{"name": 1}]}), "spec.parts[0].name"),
        (json!({"shape": {"a": {}, "b": {}}}), "spec.shape"),
        (json!({"tags": {"k": 1}}), "spec.tags.k"),
    ];
    for (spec, field) in cases {
        let status = refusal(cluster.try_merge(WIDGETS, "a", json!({"spec": spec})).await);
        assert_eq!((status.code, &*status.details.unwrap().causes[0].field), (422, field));
    }
}

#[tokio::test(start_paused = true)]
async fn a_schema_with_a_rule_that_would_not_be_enforced_is_not_modelled() {
    let cluster = Cluster::new(0);
    let rules = [json!({"pattern": "^a"}), json!({"x-kubernetes-validations": [{"rule": "self == oldSelf"}]})];
    for rule in rules {
        let spec = json!({"type": "array", "items": with(json!({"type": "string"}), rule)});
        assert_refused(cluster.try_create(DEFINITIONS, definition(json!({}), spec)).await, 501, NOT_MODELLED);
    }
}
