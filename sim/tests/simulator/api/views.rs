//! Metadata-only answers, streaming lists and content negotiation.

use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{
    Api, ResourceExt,
    api::{ListParams, PartialObjectMeta, Patch, PatchParams},
    runtime::watcher::{self, Event},
};
use serde_json::json;
use shakedown_sim::NOT_MODELLED;

use crate::support::*;

const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";
const STREAM: &str = "watch=1&sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true";

async fn with_two_maps() -> Cluster {
    let cluster = Cluster::new(0);
    for name in ["a", "b"] {
        cluster.create(CONFIG_MAPS, with(named(name), json!({"data": {"k": "v"}}))).await;
    }
    cluster
}

#[tokio::test(start_paused = true)]
async fn metadata_is_got_listed_by_the_page_and_patched() {
    let cluster = with_two_maps().await;
    let api = Api::<ConfigMap>::default_namespaced(cluster.client.clone());
    assert_eq!(api.get_metadata("a").await.unwrap().metadata, api.get("a").await.unwrap().metadata);
    assert_eq!(cluster.read_as(&format!("{CONFIG_MAPS}/a"), METADATA).await.unwrap().get("data"), None);
    assert_refused(api.get_metadata("c").await, 404, "NotFound");

    let first = api.list_metadata(&ListParams::default().limit(1)).await.unwrap();
    let rest = ListParams::default().continue_token(first.metadata.continue_.as_ref().unwrap());
    assert_eq!(first.types.kind, "PartialObjectMetadataList");
    assert_eq!(api.list_metadata(&rest).await.unwrap().items[0].name_any(), "b");

    let label = Patch::Merge(json!({"metadata": {"labels": {"x": "y"}}}));
    let patched = api.patch_metadata("a", &PatchParams::default(), &label).await.unwrap();
    assert_eq!(patched.labels()["x"], "y");
    assert_eq!(patched.types.unwrap().kind, "PartialObjectMetadata");
    assert_eq!(cluster.get(CONFIG_MAPS, "a").await["data"]["k"], "v");
}

#[tokio::test(start_paused = true)]
async fn a_metadata_watcher_sees_the_same_whether_it_lists_or_streams() {
    for config in [watcher::Config::default(), watcher::Config::default().streaming_lists()] {
        let cluster = with_two_maps().await;
        let api = Api::<PartialObjectMeta<ConfigMap>>::default_namespaced(cluster.client.clone());
        let lines = watcher::watcher(api, config).map_ok(|event| match event {
            Event::Init => "start".into(),
            Event::InitDone => "synced".into(),
            Event::InitApply(map) | Event::Apply(map) => format!("{} {}", map.name_any(), map.types.unwrap().kind),
            Event::Delete(map) => format!("{} gone", map.name_any()),
        });
        let seen = tokio::spawn(lines.take(6).try_collect::<Vec<_>>());
        pass(1000).await;
        cluster.delete(CONFIG_MAPS, "a").await;
        let expected = [
            "start",
            "a PartialObjectMetadata",
            "b PartialObjectMetadata",
            "kube-root-ca.crt PartialObjectMetadata",
            "synced",
            "a gone",
        ];
        assert_eq!(
            tokio::time::timeout(std::time::Duration::from_secs(1), seen).await.unwrap().unwrap().unwrap(),
            expected
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_streaming_list_is_of_the_present_whatever_older_version_it_names() {
    let cluster = with_two_maps().await;
    let latest = version(&cluster.read(CONFIG_MAPS).await.unwrap());
    let from = async |version: u64| {
        json!(
            cluster.events_as(&format!("{CONFIG_MAPS}?{STREAM}&timeoutSeconds=1&resourceVersion={version}"), "").await
        )
    };
    let events = from(latest - 1).await;
    assert_eq!(each(&events, "/type"), ["ADDED", "ADDED", "ADDED", "BOOKMARK", "BOOKMARK"]);
    assert_eq!(version(&events[3]["object"]), latest);
    assert_eq!(from(latest + 100).await[0]["object"]["code"], 504);
    assert_refused(cluster.read(&format!("{CONFIG_MAPS}?sendInitialEvents=true")).await, 422, "Invalid");
}

#[tokio::test(start_paused = true)]
async fn a_watch_that_declines_initial_events_starts_at_the_present() {
    let cluster = with_two_maps().await;
    let path = format!("{CONFIG_MAPS}?{}&timeoutSeconds=1", STREAM.replace("Events=true", "Events=false"));
    assert_eq!(each(&json!(cluster.events_as(&path, "").await), "/type"), ["BOOKMARK"]);
}

#[tokio::test(start_paused = true)]
async fn a_caller_gets_the_json_that_it_likes_best() {
    let (cluster, path) = (with_two_maps().await, format!("{CONFIG_MAPS}/a"));
    let protobuf = "application/vnd.kubernetes.protobuf";
    let cases = [
        (format!("{protobuf}, */*"), "ConfigMap"),
        (
            format!("{},{METADATA},application/json", METADATA.replace("application/json", protobuf)),
            "PartialObjectMetadata",
        ),
        (format!("{METADATA};q=0.5, application/json"), "ConfigMap"),
        ("application/json;as=Poem;g=meta.k8s.io;v=v1,application/json".into(), "ConfigMap"),
    ];
    for (accept, kind) in cases {
        assert_eq!(cluster.read_as(&path, &accept).await.unwrap()["kind"], kind, "{accept}");
    }
    assert_refused(cluster.read_as(&path, protobuf).await, 501, NOT_MODELLED);
    assert_refused(cluster.read_as(&path, "text/html").await, 406, "NotAcceptable");
    assert_refused(cluster.read_as(CONFIG_MAPS, METADATA).await, 406, "NotAcceptable");
}
