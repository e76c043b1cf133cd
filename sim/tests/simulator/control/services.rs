//! Where Services send connections.

use serde_json::json;
use shakedown_ports::{
    minio::{Error, HealthCheck},
    network::{Caller, NetworkError},
};

use crate::support::{manifests::*, minio::*, *};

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

/// Among so many others, the controllers find their pods by the store's index of labels.
#[tokio::test(start_paused = true)]
async fn a_relabelled_pod_leaves_its_service_and_its_set_in_a_crowded_namespace() {
    let cluster = Cluster::new(3);
    cluster.create(DEPLOYMENTS, workload("crowd", 60, json!({}))).await;
    cluster.create(REPLICA_SETS, workload("web", 2, json!({}))).await;
    cluster.create(SERVICES, service("web", "web")).await;
    let served = async || {
        pass(30).await;
        let endpoints = cluster.get(ENDPOINTS, "web").await;
        let addresses = items(&endpoints["subsets"][0]["addresses"]);
        addresses.iter().map(|address| text(&address["targetRef"]["name"]).to_owned()).collect::<Vec<_>>()
    };
    let [leaving, staying]: [String; 2] = served().await.try_into().unwrap();

    cluster.merge(PODS, &leaving, json!({"metadata": {"labels": {"app": "other"}}})).await;
    let now = served().await;
    assert!(now.len() == 2 && now.contains(&staying) && !now.contains(&leaving), "{now:?}");
    assert!(cluster.get(PODS, &leaving).await["metadata"]["ownerReferences"].is_null());
}
