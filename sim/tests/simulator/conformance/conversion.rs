//! Conversion webhooks. A widget has `spec.size` in `v1`, which is stored, and `spec.count` in `v1beta1`.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use k8s_openapi::ByteString;

use super::{fixture::webhook::Webhook, prelude::*};

const MUTATING: &str = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";

/// It converts, and as an admission webhook for `v1` it doubles the size.
fn respond(request: &Value) -> Value {
    let Some(wanted) = request["desiredAPIVersion"].as_str() else {
        let size = request["object"]["spec"]["size"].as_i64().unwrap();
        let patch = json!([{"op": "replace", "path": "/spec/size", "value": size * 2}]);
        return json!({"allowed": true, "patchType": "JSONPatch", "patch": ByteString(patch.to_string().into())});
    };
    let (from, to) = if wanted.ends_with("/v1") { ("count", "size") } else { ("size", "count") };
    let convert = |object: &Value| {
        let spec = json!({from: null, to: object["spec"][from], "unknown": 1});
        with(object.clone(), json!({"apiVersion": wanted, "spec": spec, "metadata": {"finalizers": ["a.b/c"]}}))
    };
    json!({"result": {"status": "Success"}, "convertedObjects": Value::from_iter(items(&request["objects"]).iter().map(convert))})
}

struct Widgets {
    webhook: Arc<Webhook>,
    client: Value,
    stored: String,
    beta: String,
}

async fn define(k: &Kubernetes) -> Widgets {
    let (webhook, client) = Webhook::serve(k, respond).await;
    let mut crd = k.crd(json!({"status": {}}), object(json!({"size": integer()})));
    let scale = json!({"specReplicasPath": ".spec.count", "statusReplicasPath": ".status.count"});
    let beta =
        k.crd(json!({"status": {}, "scale": scale}), object(json!({"count": with(integer(), json!({"maximum": 9}))})));
    let beta = with(beta["spec"]["versions"][0].clone(), json!({"name": "v1beta1", "storage": false}));
    crd["spec"]["versions"].as_array_mut().unwrap().push(beta);
    let hook = json!({"conversionReviewVersions": ["v1"], "clientConfig": client});
    crd["spec"]["conversion"] = json!({"strategy": "Webhook", "webhook": hook});
    let stored = install(k, crd).await;
    Widgets { webhook, client, beta: stored.replace("/v1/", "/v1beta1/"), stored }
}

fn beta_widget(k: &Kubernetes, name: &str, count: i32) -> Value {
    with(k.widget(name, json!({"count": count})), json!({"apiVersion": k.group() + "/v1beta1"}))
}

/// One that outlived its webhook would trouble the real cluster's controllers.
async fn remove(k: &Kubernetes) {
    k.delete(CRDS, &format!("widgets.{}", k.group())).await;
    k.until_gone(CRDS, &format!("widgets.{}", k.group())).await;
}

#[apply(behaviour)]
async fn each_verb_speaks_its_own_version_and_storage_its_own(k: &Kubernetes) {
    let Widgets { stored, beta, .. } = &define(k).await;
    let created = k.create(beta, beta_widget(k, "a", 1)).await;
    assert_eq!([&created["spec"], &k.get(stored, "a").await["spec"]], [&json!({"count": 1}), &json!({"size": 1})]);
    assert!(created["metadata"]["finalizers"].is_null(), "{created}");
    assert_eq!(refusal(k.try_create(beta, beta_widget(k, "b", 10)).await).code, 422);
    let unnamed = with(beta_widget(k, "", 1), json!({"metadata": {"name": null, "generateName": "b-"}}));
    k.delete(beta, name(&k.create(beta, unnamed).await)).await;

    k.until("the list has one", async || k.list(beta).await.len() == 1).await;
    let mut watch = Watch::from_now(k, beta).await;
    let same = k.try_replace(beta, created.clone()).await.unwrap();
    assert_eq!(version(&same), version(&created));
    let patched = k.merge(beta, "a", json!({"spec": {"count": 2}})).await;
    assert_eq!([&patched["spec"]["count"], &patched["metadata"]["generation"]], [2, 2]);
    assert_eq!(watch.event().await.1["spec"], json!({"count": 2}));
    let marked = k.set_status(beta, "a", json!({"count": 1})).await.unwrap();
    assert_eq!([&marked["spec"]["count"], &marked["metadata"]["generation"]], [2, 2]);
    let scale = k.call("PATCH", &format!("{beta}/a/scale"), replicas(3)).await.unwrap();
    assert_eq!([&scale["spec"]["replicas"], &scale["status"]["replicas"]], [3, 1]);
    assert_eq!(k.get(stored, "a").await["spec"], json!({"size": 3}));
    assert_eq!(k.list(beta).await[0]["spec"], json!({"count": 3}));
    remove(k).await;
}

#[apply(behaviour)]
async fn a_failing_webhook_stops_only_what_needs_it(k: &Kubernetes) {
    let Widgets { webhook, stored, beta, .. } = &define(k).await;
    k.create(beta, beta_widget(k, "a", 1)).await;
    webhook.is_broken.store(true, Relaxed);
    for outcome in [k.read(&format!("{beta}/a")).await, k.try_create(beta, beta_widget(k, "b", 1)).await] {
        let status = refusal(outcome);
        let is_named = status.message.contains("conversion webhook for") && status.message.contains("out of order");
        assert!(status.code == 500 && is_named, "{status:?}");
    }
    k.merge(stored, "a", json!({"spec": {"size": 2}})).await;
    assert_eq!(k.names(stored).await, ["a"]);
    webhook.is_broken.store(false, Relaxed);
    assert_eq!(k.get(beta, "a").await["spec"]["count"], 2);
    remove(k).await;
}

#[apply(behaviour)]
async fn an_object_stays_in_its_version_when_the_storage_version_changes(k: &Kubernetes) {
    let Widgets { webhook, stored, beta, .. } = &define(k).await;
    k.create(stored, k.widget("a", json!({"size": 1}))).await;
    let storage = |at, value| json!({"op": "replace", "path": format!("/spec/versions/{at}/storage"), "value": value});
    let swap = operations(json!([storage(0, false), storage(1, true)]));
    k.try_patch(CRDS, &format!("widgets.{}", k.group()), swap).await.unwrap();
    k.rest().await;
    k.create(stored, k.widget("b", json!({"size": 2}))).await;
    webhook.is_broken.store(true, Relaxed);
    let reads = [(stored, "a"), (beta, "a"), (stored, "b"), (beta, "b")];
    for ((path, name), is_readable) in reads.into_iter().zip([true, false, false, true]) {
        assert_eq!(k.read(&format!("{path}/{name}")).await.is_ok(), is_readable, "{path}/{name}");
    }
    webhook.is_broken.store(false, Relaxed);
    remove(k).await;
}

#[apply(behaviour)]
async fn an_admission_webhook_is_shown_the_version_that_it_asks_for(k: &Kubernetes) {
    let Widgets { client, beta, .. } = &define(k).await;
    let rule =
        json!({"operations": ["CREATE"], "apiGroups": [k.group()], "apiVersions": ["v1"], "resources": ["widgets"]});
    let hook = json!({
        "name": "a.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"],
        "clientConfig": client, "rules": [rule],
    });
    k.create(MUTATING, with(named(&k.namespace), json!({"webhooks": [hook]}))).await;
    let tried = async || k.call("POST", &format!("{beta}?dryRun=All"), beta_widget(k, "a", 2)).await.unwrap();
    k.until("the webhook is in force", async || tried().await["spec"] == json!({"count": 4})).await;
    assert_eq!(refusal(k.try_create(beta, beta_widget(k, "a", 5)).await).code, 422);
    remove(k).await;
}

#[apply(behaviour)]
async fn a_change_to_a_crds_spec_ends_its_watches(k: &Kubernetes) {
    let crd = k.crd(json!({}), object(json!({"size": integer()})));
    let (widgets, name) = (&install(k, crd).await, &format!("widgets.{}", k.group()));
    k.rest().await;
    let mut watch = Watch::from_now(k, widgets).await;
    k.merge(CRDS, name, json!({"metadata": {"labels": {"a": "b"}}})).await;
    k.rest().await;
    k.create(widgets, k.widget("a", json!({"size": 1}))).await;
    assert_eq!(watch.event().await.0, "ADDED");
    let allow = json!({"op": "add", "path": "/spec/versions/0/schema/openAPIV3Schema/description", "value": "new"});
    k.try_patch(CRDS, name, operations(json!([allow]))).await.unwrap();
    let next = tokio::time::timeout(std::time::Duration::from_secs(60), watch.next()).await;
    assert_eq!(next, Ok(None));
    remove(k).await;
}
