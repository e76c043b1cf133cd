//! Watches: what they replay, what they filter, and how they end.

use std::time::Duration;

use futures::{Stream, StreamExt, TryStreamExt, stream::BoxStream};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{
    Api, ResourceExt,
    api::{WatchEvent, WatchParams},
    runtime::{WatchStreamExt, watcher},
};
use serde_json::json;
use tokio::time::{Instant, timeout};

use crate::support::*;

type Watch = BoxStream<'static, WatchEvent<ConfigMap>>;

async fn watch(cluster: &Cluster, options: WatchParams, from: u64) -> Watch {
    let api = Api::<ConfigMap>::default_namespaced(cluster.client.clone());
    api.watch(&options, &from.to_string()).await.unwrap().map(Result::unwrap).boxed()
}

/// All that arrives before a second of silence.
async fn told(watch: &mut (impl Stream<Item = WatchEvent<ConfigMap>> + Unpin)) -> Vec<String> {
    let mut lines = Vec::new();
    while let Ok(Some(event)) = timeout(Duration::from_secs(1), watch.next()).await {
        lines.push(match event {
            WatchEvent::Added(object) => format!("added {}", object.name_any()),
            WatchEvent::Modified(object) => format!("modified {}", object.name_any()),
            WatchEvent::Deleted(object) => format!("deleted {}", object.name_any()),
            WatchEvent::Bookmark(_) => "bookmark".into(),
            WatchEvent::Error(status) => format!("error {} {}", status.code, status.reason),
        });
    }
    lines
}

#[tokio::test(start_paused = true)]
async fn a_watch_from_zero_lists_what_exists_and_then_tells_each_change_in_its_namespace() {
    let cluster = Cluster::new(0);
    cluster.create(CONFIG_MAPS, named("a")).await;
    let mut watch = watch(&cluster, WatchParams::default(), 0).await;
    cluster.create(CONFIG_MAPS, named("b")).await;
    cluster.create("/api/v1/namespaces/kube-system/configmaps", named("elsewhere")).await;
    cluster.create(SECRETS, named("other-kind")).await;
    for _ in 0..2 {
        cluster.merge(CONFIG_MAPS, "a", json!({"data": {"k": "v"}})).await;
    }
    cluster.delete(CONFIG_MAPS, "b").await;
    assert_eq!(told(&mut watch).await, ["added a", "added b", "modified a", "deleted b"]);
}

#[tokio::test(start_paused = true)]
async fn a_resumed_watch_replays_exactly_what_it_missed() {
    let cluster = Cluster::new(0);
    let seen = version(&cluster.create(CONFIG_MAPS, named("a")).await);
    cluster.delete(CONFIG_MAPS, "a").await;
    cluster.create(CONFIG_MAPS, named("b")).await;
    let mut first = watch(&cluster, WatchParams::default(), seen).await;
    let Some(WatchEvent::Deleted(deleted)) = first.next().await else { panic!("the deletion was not replayed") };

    let mut second = watch(&cluster, WatchParams::default(), version(&json!(deleted))).await;
    assert_eq!(told(&mut second).await, ["added b"]);
}

#[tokio::test(start_paused = true)]
async fn a_watch_from_a_forgotten_version_is_told_so_and_ends() {
    let cluster = Cluster::new(0);
    let old = version(&cluster.create(CONFIG_MAPS, named("a")).await);
    for count in 0..2100 {
        cluster.merge(CONFIG_MAPS, "a", json!({"data": {"k": count.to_string()}})).await;
    }
    let mut watch = watch(&cluster, WatchParams::default(), old).await.fuse();
    assert_eq!(told(&mut watch).await, ["error 410 Expired"]);
    assert!(watch.is_done());
}

#[tokio::test(start_paused = true)]
async fn entering_and_leaving_a_selection_is_told_as_addition_and_deletion() {
    let cluster = Cluster::new(0);
    let mut watch = watch(&cluster, WatchParams::default().labels("hot=yes"), 0).await;
    cluster.create(CONFIG_MAPS, named("a")).await;
    for value in ["yes", "no", "never"] {
        cluster.merge(CONFIG_MAPS, "a", json!({"metadata": {"labels": {"hot": value}}})).await;
    }
    assert_eq!(told(&mut watch).await, ["added a", "deleted a"]);
}

#[tokio::test(start_paused = true)]
async fn a_watch_ends_at_its_timeout_with_a_bookmark_of_the_latest_version() {
    let cluster = Cluster::new(0);
    let (start, watch) = (Instant::now(), watch(&cluster, WatchParams::default().timeout(60), 0).await);
    let latest = version(&cluster.create(SECRETS, named("a")).await);
    let events: Vec<_> = watch.collect().await;
    assert_eq!(start.elapsed().as_secs(), 60);
    let [WatchEvent::Bookmark(bookmark)] = &events[..] else { panic!("{events:?}") };
    assert_eq!(bookmark.metadata.resource_version, latest.to_string());
}

#[tokio::test(start_paused = true)]
async fn kubes_own_watcher_sees_each_object_once_across_many_timeouts() {
    let cluster = Cluster::new(0);
    cluster.create(CONFIG_MAPS, named("a")).await;
    let api = Api::<ConfigMap>::default_namespaced(cluster.client.clone());
    let names = watcher(api, watcher::Config::default()).applied_objects().map_ok(|object| object.name_any());
    let seen = tokio::spawn(names.take(3).try_collect::<Vec<_>>());
    for name in ["b", "c"] {
        pass(1000).await;
        cluster.create(CONFIG_MAPS, named(name)).await;
    }
    assert_eq!(timeout(Duration::from_secs(1), seen).await.unwrap().unwrap().unwrap(), ["a", "b", "c"]);
}
