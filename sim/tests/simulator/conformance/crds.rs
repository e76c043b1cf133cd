//! Definitions as generators emit them, and their deletion.

use super::prelude::*;

#[apply(behaviour)]
async fn a_crd_gets_its_defaults_and_conditions(k: &Kubernetes) {
    let created = k.create(CRDS, k.crd(json!({}), anything())).await;
    k.until_object(CRDS, name(&created), |crd| condition(crd, "Established")["status"] == "True").await;
    let defined = k.get(CRDS, name(&created)).await;
    let names = json!({"kind": "Widget", "listKind": "WidgetList", "plural": "widgets", "singular": "widget"});
    assert_eq!([&defined["spec"]["names"], &defined["status"]["acceptedNames"]], [&names; 2]);
    assert_eq!(defined["spec"]["conversion"], json!({"strategy": "None"}));
    assert_eq!(each(&defined["status"]["conditions"], "/reason"), ["NoConflicts", "InitialNamesAccepted"]);
}

#[apply(behaviour)]
async fn a_deleted_crd_waits_for_its_objects_and_is_then_not_served(k: &Kubernetes) {
    let (widgets, name) = (k.define(json!({}), anything()).await, format!("widgets.{}", k.group()));
    let owner = k.create(&widgets, k.widget("a", json!({}))).await;
    k.create(SECRETS, owned(named("child"), &[&owner], false)).await;
    k.create(&widgets, held(k.widget("b", json!({})))).await;
    k.delete(CRDS, &name).await;
    k.until_gone(&widgets, "a").await;
    k.until_object(&widgets, "b", is_terminating).await;
    let message =
        format!(r#"{name} "c" is forbidden: create not allowed while custom resource definition is terminating"#);
    assert_told(k.try_create(&widgets, k.widget("c", json!({}))).await, 403, "Forbidden", &message);
    k.until_gone(SECRETS, "child").await;

    k.merge(&widgets, "b", release()).await;
    k.until_gone(CRDS, &name).await;
    k.until("widgets are not served", async || k.read(&widgets).await.is_err()).await;
    assert_eq!(refusal(k.read(&widgets).await).code, 404);
    assert!(k.list(&k.define(json!({}), anything()).await).await.is_empty());
}

#[apply(behaviour)]
async fn every_served_version_shows_the_same_objects(k: &Kubernetes) {
    let mut crd = k.crd(json!({}), anything());
    let first = crd["spec"]["versions"][0].take();
    let other = |name, served| with(first.clone(), json!({"name": name, "served": served, "storage": false}));
    crd["spec"]["versions"] = json!([other("v2", true), first, other("v3", false)]);
    let widgets = install(k, crd).await;
    let (newer, v2) = (widgets.replace("/v1/", "/v2/"), k.group() + "/v2");
    let mut watch = Watch::from_now(k, &newer).await;
    let config = |size| with(k.widget("a", json!({"size": size})), json!({"apiVersion": v2}));
    k.apply(&widgets, "one", k.widget("a", json!({"size": 1}))).await;
    assert_eq!(watch.event().await.1["apiVersion"], *v2);
    let applied = k.apply(&newer, "one", config(2)).await;
    assert_eq!(json!([applied["apiVersion"], managers(&applied)]), json!([v2, ["one/Apply"]]));
    assert_eq!(k.merge(&newer, "a", spec(json!({"more": 1}))).await["apiVersion"], *v2);
    assert_eq!(k.list(&newer).await[0]["apiVersion"], *v2);
    let old = k.get(&widgets, "a").await;
    assert_eq!(json!([old["apiVersion"], old["spec"]]), json!([k.group() + "/v1", {"size": 2, "more": 1}]));
    assert_eq!(refusal(k.read(&widgets.replace("/v1/", "/v3/")).await).code, 404);
}

#[apply(behaviour)]
async fn objects_are_selected_by_the_fields_that_the_crd_names(k: &Kubernetes) {
    let mut crd = k.crd(json!({}), object(json!({"colour": {"type": "string"}, "size": {"type": "integer"}})));
    crd["spec"]["versions"][0]["selectableFields"] = json!([{"jsonPath": ".spec.colour"}, {"jsonPath": ".spec.size"}]);
    let widgets = install(k, crd).await;
    k.create(&widgets, k.widget("a", json!({"colour": "red", "size": 1}))).await;
    k.create(&widgets, k.widget("b", json!({"size": 2}))).await;
    for (selector, expected) in [("spec.colour%3Dred", "a"), ("spec.size%3D2", "b"), ("spec.colour%3D", "b")] {
        let list = k.read(&format!("{widgets}?fieldSelector={selector}")).await.unwrap();
        assert_eq!(each(&list["items"], "/metadata/name"), [expected]);
    }
    assert_refused(k.read(&format!("{widgets}?fieldSelector=spec.other%3D1")).await, 400, "BadRequest");
}

#[apply(behaviour)]
async fn the_rules_that_generators_emit_are_enforced(k: &Kubernetes) {
    let amount = r"^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE])?$";
    let either = json!([{"type": "integer"}, {"type": "string"}]);
    let schema = object(json!({
        "name": {"type": "string", "pattern": "^[a-z]+$"},
        "amount": {"anyOf": either, "pattern": amount, "x-kubernetes-int-or-string": true},
        "even": {"type": "integer", "format": "uint32", "minimum": 0.0, "multipleOf": 2},
        "tags": {"type": "array", "items": {"type": "string"}, "x-kubernetes-list-type": "set"},
        "inner": with(anything(), json!({"x-kubernetes-embedded-resource": true})),
    }));
    let widgets = k.define(json!({}), schema).await;
    let given = json!({"name": "a", "amount": "1Gi", "even": 2, "tags": ["x"], "inner": config(json!({"x": "1"}))});
    assert_eq!(k.create(&widgets, k.widget("a", given.clone())).await["spec"], given);
    k.merge(&widgets, "a", spec(json!({"amount": 5}))).await;
    let cases = [
        (json!({"name": "A"}), r#"spec.name: Invalid value: "A": spec.name in body should match '^[a-z]+$'"#),
        (json!({"amount": "lots"}), r#"spec.amount: Invalid value: "lots""#),
        (json!({"amount": true}), "spec.amount: Invalid value: "),
        (json!({"even": 3}), "spec.even: Invalid value: 3: spec.even in body should be a multiple of 2"),
        (json!({"tags": ["x", "x"]}), r#"spec.tags[1]: Duplicate value: "x""#),
        (json!({"inner": {"kind": null}}), "spec.inner.kind: Required value"),
    ];
    for (change, cause) in cases {
        assert_invalid(k.try_merge(&widgets, "a", spec(change)).await, cause);
    }
}

#[apply(behaviour)]
async fn defaults_nest_and_reach_the_status_of_a_new_object(k: &Kubernetes) {
    let nested = with(object(json!({"size": {"type": "integer", "default": 3}})), json!({"default": {}}));
    let mut crd = k.crd(json!({"status": {}}), object(json!({"limits": nested})));
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["status"] = nested;
    let widgets = install(k, crd).await;
    let created = k.create(&widgets, k.widget("a", json!({}))).await;
    assert_eq!(json!([created["spec"], created["status"]]), json!([{"limits": {"size": 3}}, {"size": 3}]));
}

#[apply(behaviour)]
async fn a_strings_format_is_checked_and_an_integers_is_not(k: &Kubernetes) {
    let fields =
        json!({"at": {"type": "string", "format": "date-time"}, "count": {"type": "integer", "format": "int32"}});
    let widgets = k.define(json!({}), json!({"type": "object", "properties": fields})).await;
    for at in ["", "2025-02-30T00:00:00Z", "2025-01-01"] {
        assert_invalid(k.try_create(&widgets, k.widget("a", json!({"at": at}))).await, "spec.at");
    }
    k.create(&widgets, k.widget("a", json!({"at": "2025-01-01t00:00:00z", "count": 1_u64 << 31}))).await;
    let odd = k.create(&widgets, k.widget("b", json!({"at": [], "count": 2.0}))).await;
    assert_eq!(odd["spec"], json!({"at": [], "count": 2}));
}
