//! Services: their endpoints, and where they send connections.

use serde_json::{Value, json};
use shakedown_ports::{
    minio::{Error, HealthCheck},
    network::{Caller, NetworkError},
};

use crate::support::{manifests::*, minio::*, *};

/// The pods behind the Service `web` a little later: those that are ready, and those that are not.
async fn endpoints(cluster: &Cluster) -> (String, String) {
    pass(1).await;
    let subset = cluster.get(ENDPOINTS, "web").await["subsets"][0].clone();
    let names = |list: &Value| each(list, "/targetRef/name").join(" ");
    (names(&subset["addresses"]), names(&subset["notReadyAddresses"]))
}

fn web(name: &str, fields: Value) -> Value {
    with(pod_with(name, container(fields)), json!({"metadata": {"labels": {"app": "web"}}}))
}

fn late() -> Value {
    json!({"readinessProbe": {"tcpSocket": {"port": 1}, "initialDelaySeconds": 600}})
}

#[tokio::test(start_paused = true)]
async fn endpoints_follow_labels_readiness_and_deletion() {
    let cluster = Cluster::new(1);
    cluster.create(SERVICES, service("web", "web")).await;
    cluster.create(PODS, web("late", late())).await;
    cluster.run(pod("other")).await;
    cluster.run(web("slow", json!({"lifecycle": {"preStop": {"sleep": {"seconds": 20}}}}))).await;
    pass(5).await;
    assert_eq!(endpoints(&cluster).await, ("slow".into(), "late".into()));

    cluster.merge(PODS, "other", json!({"metadata": {"labels": {"app": "web"}}})).await;
    cluster.delete(PODS, "slow").await;
    assert_eq!(endpoints(&cluster).await, ("other".into(), "late".into()));
    let slice = cluster.list(SLICES).await.remove(0);
    assert_eq!(each(&slice["endpoints"], "/targetRef/name"), ["late", "other", "slow"]);
    assert_eq!(slice["endpoints"][2]["conditions"], json!({"ready": false, "serving": true, "terminating": true}));

    cluster.delete(SERVICES, "web").await;
    pass(1).await;
    assert!(cluster.list(ENDPOINTS).await.is_empty() && cluster.list(SLICES).await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_service_can_publish_unready_pods_and_find_a_port_by_name() {
    let cluster = Cluster::new(1);
    let spec = json!({"publishNotReadyAddresses": true, "ports": [{"port": 80, "targetPort": "http"}]});
    cluster.create(SERVICES, with(service("web", "web"), json!({"spec": spec}))).await;
    cluster.create(PODS, web("late", with(late(), json!({"ports": [{"name": "http", "containerPort": 8080}]})))).await;
    pass(5).await;
    assert_eq!(endpoints(&cluster).await, ("late".into(), String::new()));
    assert_eq!(cluster.list(SLICES).await[0]["ports"][0]["port"], 8080);
}

#[tokio::test(start_paused = true)]
async fn a_deleted_endpoint_slice_is_made_again() {
    let cluster = Cluster::new(1);
    cluster.create(SERVICES, service("web", "web")).await;
    cluster.run(web("a", json!({}))).await;
    pass(5).await;
    cluster.delete(SLICES, &cluster.names(SLICES).await[0]).await;
    pass(5).await;
    assert_eq!(each(&json!(cluster.list(SLICES).await), "/endpoints/0/targetRef/name"), ["a"]);
}

#[tokio::test(start_paused = true)]
async fn a_new_selector_takes_a_moment_and_leaves_open_connections_alone() {
    let cluster = Cluster::new(1);
    cluster.prepare_minio().await;
    cluster.install_single().await;
    let address = service_address("minio");
    cluster.merge(SERVICES, "minio", json!({"spec": {"selector": {"app": "nothing"}}})).await;
    let mut open = cluster.dial(Caller::Client, &address).await.unwrap();
    pass(2).await;
    assert_eq!(cluster.dial(Caller::Client, &address).await.err(), Some(Error::Network(NetworkError::Refused)));
    assert_eq!(open.health(HealthCheck::Cluster).await, Ok(200));
}

#[tokio::test(start_paused = true)]
async fn a_service_sends_some_connections_to_a_dead_node_until_that_is_noticed() {
    let cluster = Cluster::with_minio(RELEASE).await;
    let address = service_address("ha-minio");
    let failures = async || {
        let attempts = futures::future::join_all((0..60).map(|_| cluster.dial(Caller::Client, &address))).await;
        attempts.iter().filter(|attempt| attempt.is_err()).count()
    };
    cluster.kill_server(0).await;
    assert!((1..30).contains(&failures().await));
    pass(30).await;
    assert_eq!(failures().await, 0);
}
