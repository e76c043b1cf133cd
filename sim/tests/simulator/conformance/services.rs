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

#[apply(behaviour)]
async fn endpoints_bear_the_labels_of_their_service_and_say_if_it_is_headless(k: &Kubernetes) {
    k.create(SERVICES, labelled(with(service("web", "web"), spec(json!({"clusterIP": "None"}))), json!({"a": "1"})))
        .await;
    let of_slice = json!({
        "kubernetes.io/service-name": "web",
        "endpointslice.kubernetes.io/managed-by": "endpointslice-controller.k8s.io",
    });
    let of_endpoints = json!({"endpoints.kubernetes.io/managed-by": "endpoint-controller"});
    for labels in [json!({"a": "1"}), json!({"a": null, "b": "2"})] {
        k.merge(SERVICES, "web", meta(json!({"labels": labels}))).await;
        for (kind, own) in [(SLICES, &of_slice), (ENDPOINTS, &of_endpoints)] {
            let expected = with(with(own.clone(), json!({"service.kubernetes.io/headless": ""})), labels.clone());
            let has_them = async || k.list(kind).await.iter().any(|object| object["metadata"]["labels"] == expected);
            k.until("the labels follow", has_them).await;
        }
    }
}

#[apply(behaviour)]
async fn an_endpoint_has_a_hostname_only_in_its_pods_subdomain_and_an_unnamed_port_has_an_empty_name(k: &Kubernetes) {
    k.run(pod_with("web", json!({"hostname": "host", "subdomain": "web"}))).await;
    for (name, hostname) in [("web", json!("host")), ("other", Value::Null)] {
        let ports = spec(json!({"ports": [{"port": 80, "appProtocol": "http"}]}));
        k.create(SERVICES, with(service(name, "web"), ports)).await;
        let path = format!("{SLICES}?labelSelector=kubernetes.io/service-name%3D{name}");
        let slice = async || k.read(&path).await.unwrap()["items"].get(0).cloned().unwrap_or_default();
        k.until("the slice has the pod", async || slice().await["endpoints"][0].is_object()).await;
        let slice = slice().await;
        assert_eq!(slice["endpoints"][0]["hostname"], hostname);
        assert_eq!(slice["ports"], json!([{"name": "", "port": 80, "protocol": "TCP", "appProtocol": "http"}]));
        assert!(slice["metadata"]["labels"]["service.kubernetes.io/headless"].is_null());
        k.until_object(ENDPOINTS, name, |endpoints| endpoints["subsets"][0]["addresses"][0].is_object()).await;
        let subset = k.get(ENDPOINTS, name).await["subsets"][0].take();
        assert_eq!(subset["addresses"][0]["hostname"], hostname);
        assert_eq!(subset["ports"], json!([{"port": 80, "protocol": "TCP", "appProtocol": "http"}]));
    }
}

fn of_type(name: &str, sort: &str) -> Value {
    with(service(name, "a"), spec(json!({"type": sort})))
}

#[apply(behaviour)]
async fn a_node_port_is_allocated_once_and_kept_until_the_type_changes(k: &Kubernetes) {
    let node_port = |service: &Value| service["spec"]["ports"][0]["nodePort"].clone();
    let number = node_port(&k.create(SERVICES, of_type("a", "NodePort")).await);
    assert!((30000..=32767).contains(&number.as_i64().unwrap()));
    assert_eq!(node_port(&k.try_replace(SERVICES, of_type("a", "NodePort")).await.unwrap()), number);
    let rival = with(of_type("b", "NodePort"), spec(json!({"ports": [{"port": 80, "nodePort": number}]})));
    let cause = format!("spec.ports[0].nodePort: Invalid value: {number}: provided port is already allocated");
    assert_invalid(k.try_create(SERVICES, rival).await, &cause);
    let inner = k.merge(SERVICES, "a", spec(json!({"type": "ClusterIP"}))).await;
    assert!(node_port(&inner).is_null() && inner["spec"]["externalTrafficPolicy"].is_null());
}

#[apply(behaviour)]
async fn a_load_balancer_stays_pending(k: &Kubernetes) {
    let created = k.create(SERVICES, of_type("a", "LoadBalancer")).await;
    assert!(created["spec"]["ports"][0]["nodePort"].is_number() && created["spec"]["clusterIP"].is_string());
    k.rest().await;
    assert_eq!(k.get(SERVICES, "a").await["status"], json!({"loadBalancer": {}}));
}

#[apply(behaviour)]
async fn an_external_name_has_no_address_until_its_type_changes(k: &Kubernetes) {
    assert_invalid(k.try_create(SERVICES, of_type("a", "ExternalName")).await, "spec.externalName: Required value");
    let alias = json!({"type": "ExternalName", "externalName": "db.example.com"});
    let created = k.create(SERVICES, with(named("a"), spec(alias.clone()))).await;
    assert_eq!(created["spec"], with(alias.clone(), json!({"sessionAffinity": "None"})));
    let inner = k.merge(SERVICES, "a", with(of_type("a", "ClusterIP"), spec(json!({"externalName": ""})))).await;
    assert!(inner["spec"]["clusterIP"].is_string());
    assert!(k.merge(SERVICES, "a", spec(alias)).await["spec"]["clusterIP"].is_null());
}
