//! The endpoints of a Service.

use kube::{api::PatchParams, core::Request};

use super::prelude::*;

/// Waits until the Service `web` has these ready pods, and these that are not.
async fn until_endpoints(k: &Kubernetes, ready: &[&str], unready: &[&str]) {
    let has = |endpoints: &Value| {
        let names = |side| each(&endpoints["subsets"][0][side], "/targetRef/name");
        names("addresses") == ready && names("notReadyAddresses") == unready
    };
    k.until_object(ENDPOINTS, "web", has).await;
}

/// A pod that runs but is not ready, until its gate is opened.
fn gated(fields: Value) -> Value {
    pod_with("web", with(container(fields), json!({"readinessGates": [{"conditionType": "example.com/open"}]})))
}

#[apply(behaviour)]
async fn endpoints_follow_readiness_and_labels(k: &Kubernetes) {
    k.create(SERVICES, service("web", "web")).await;
    k.create(PODS, gated(json!({}))).await;
    until_endpoints(k, &[], &["web"]).await;
    let open = json!({"type": "example.com/open", "status": "True"});
    let patch = operations(json!([{"op": "add", "path": "/status/conditions/-", "value": open}]));
    let request = Request::new(k.path(PODS)).patch_subresource("status", "web", &PatchParams::default(), &patch);
    k.client.request::<Value>(request.unwrap()).await.unwrap();
    until_endpoints(k, &["web"], &[]).await;
    k.merge(PODS, "web", labelled(json!({}), json!({"app": "other"}))).await;
    until_endpoints(k, &[], &[]).await;
}

#[apply(behaviour)]
async fn a_terminating_pod_leaves_the_endpoints_but_serves_on_in_the_slice(k: &Kubernetes) {
    k.create(SERVICES, service("web", "web")).await;
    k.run(pod_with("web", container(json!({"lifecycle": {"preStop": {"sleep": {"seconds": 30}}}})))).await;
    until_endpoints(k, &["web"], &[]).await;
    k.delete(PODS, "web").await;
    until_endpoints(k, &[], &[]).await;
    let leaving = json!({"ready": false, "serving": true, "terminating": true});
    k.until_object(SLICES, &k.names(SLICES).await[0], |slice| slice["endpoints"][0]["conditions"] == leaving).await;
}

#[apply(behaviour)]
async fn a_service_can_publish_unready_pods_and_find_a_port_by_name(k: &Kubernetes) {
    let fields = json!({"publishNotReadyAddresses": true, "ports": [{"port": 80, "targetPort": "http"}]});
    k.create(SERVICES, with(service("web", "web"), spec(fields))).await;
    k.create(PODS, gated(json!({"ports": [{"name": "http", "containerPort": 8080}]}))).await;
    until_endpoints(k, &["web"], &[]).await;
    assert_eq!(k.get(ENDPOINTS, "web").await["subsets"][0]["ports"][0]["port"], 8080);
}

#[apply(behaviour)]
async fn a_slice_comes_back_while_its_service_lives_and_goes_with_it(k: &Kubernetes) {
    k.create(SERVICES, service("web", "web")).await;
    k.until("a slice exists", async || k.list(SLICES).await.len() == 1).await;
    k.rest().await;
    let old = k.list(SLICES).await.remove(0);
    k.delete(SLICES, name(&old)).await;
    k.until("a new slice exists", async || k.list(SLICES).await.iter().any(|slice| uid(slice) != uid(&old))).await;
    k.delete(SERVICES, "web").await;
    k.until("the endpoints' end", async || k.list(SLICES).await.is_empty() && k.list(ENDPOINTS).await.is_empty()).await;
}
