//! What is remembered to save work must never be served in place of what has changed.

use std::{convert::Infallible, sync::Arc};

use k8s_openapi::api::core::v1::{ConfigMap, Node};
use kube::{Api, Client, api::ListParams, client::Body};
use serde_json::{Value, json};
use shakedown_ports::Reader;

use crate::support::*;

fn holding(value: &str) -> Value {
    json!({"data": {"key": value}})
}

fn held(map: &ConfigMap) -> &str {
    &map.data.as_ref().unwrap()["key"]
}

#[tokio::test(start_paused = true)]
async fn a_write_that_once_changed_nothing_lands_when_the_object_has_moved_on() {
    let cluster = Cluster::new(1);
    let created = cluster.create(CONFIG_MAPS, with(named("a"), holding("1"))).await;
    for _ in 0..2 {
        assert_eq!(cluster.merge(CONFIG_MAPS, "a", holding("1")).await, created);
        assert_eq!(cluster.try_replace(CONFIG_MAPS, created.clone()).await.unwrap(), created);
    }
    cluster.merge(CONFIG_MAPS, "a", holding("2")).await;
    assert_refused(cluster.try_replace(CONFIG_MAPS, created).await, 409, "Conflict");
    assert_eq!(cluster.merge(CONFIG_MAPS, "a", holding("1")).await["data"]["key"], "1");
}

#[tokio::test(start_paused = true)]
async fn a_reader_parses_again_only_what_has_changed() {
    let (cluster, reader, all) = (Cluster::new(1), Reader::default(), ListParams::default());
    let api = Api::<ConfigMap>::default_namespaced(cluster.sim.client());
    cluster.create(CONFIG_MAPS, with(named("a"), holding("1"))).await;
    let (one, list) = (reader.get(&api, "a").await.unwrap(), reader.list(&api, &all).await.unwrap());

    // This moves the version of every list.
    cluster.create(PODS, manifests::pod("other")).await;
    assert!(Arc::ptr_eq(&one, &reader.get(&api, "a").await.unwrap()));
    assert!(Arc::ptr_eq(&list, &reader.list(&api, &all).await.unwrap()));

    cluster.merge(CONFIG_MAPS, "a", holding("2")).await;
    assert_eq!(held(&reader.get(&api, "a").await.unwrap()), "2");
    assert_eq!(held(&reader.list(&api, &all).await.unwrap()[0]), "2");

    cluster.delete(CONFIG_MAPS, "a").await;
    assert_eq!(reader.get_opt(&api, "a").await.unwrap(), None);
    assert_eq!(each(&json!(*reader.list(&api, &all).await.unwrap()), "/metadata/name"), [ROOT_CA]);
}

#[tokio::test(start_paused = true)]
async fn a_reader_tells_of_a_refusal_that_is_not_a_status() {
    let proxy = tower::service_fn(async |_| {
        Ok::<_, Infallible>(http::Response::builder().status(502).body(Body::from(b"no upstream\n".to_vec())).unwrap())
    });
    let api = Api::<ConfigMap>::default_namespaced(Client::new(proxy, "default"));
    let status = refusal(Reader::default().get_opt(&api, "a").await);
    assert_eq!((status.code, &*status.message), (502, "no upstream"));
}

#[tokio::test(start_paused = true)]
async fn objects_can_be_read_without_the_api() {
    let cluster = Cluster::new(2);
    cluster.create(CONFIG_MAPS, with(named("a"), holding("1"))).await;
    assert_eq!(held(&cluster.sim.object("default", "a").unwrap()), "1");
    let others: Vec<_> = cluster.sim.objects::<ConfigMap>("kube-system").iter().map(|map| json!(map)).collect();
    assert_eq!(each(&json!(others), "/metadata/name"), [ROOT_CA]);
    let nodes: Vec<_> = cluster.sim.objects::<Node>("").iter().map(|node| json!(node)).collect();
    assert_eq!(nodes, cluster.list(NODES).await);
}
