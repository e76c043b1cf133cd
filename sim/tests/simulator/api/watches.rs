//! Watches over minutes and hours.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream::BoxStream};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{
    Api, ResourceExt,
    api::{WatchEvent, WatchParams},
    runtime::{WatchStreamExt, watcher},
};
use tokio::time::{Instant, timeout};

use crate::support::*;

type Watch = BoxStream<'static, WatchEvent<ConfigMap>>;

async fn watch(cluster: &Cluster, options: WatchParams, from: u64) -> Watch {
    let api = Api::<ConfigMap>::default_namespaced(cluster.client.clone());
    api.watch(&options, &from.to_string()).await.unwrap().map(Result::unwrap).boxed()
}

#[tokio::test(start_paused = true)]
async fn a_watch_ends_at_its_timeout_with_a_bookmark_of_the_latest_version() {
    let cluster = Cluster::new(0);
    let from = version(&cluster.read(CONFIG_MAPS).await.unwrap());
    let (start, watch) = (Instant::now(), watch(&cluster, WatchParams::default().timeout(60), from).await);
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
    let seen = tokio::spawn(names.take(4).try_collect::<Vec<_>>());
    for name in ["b", "c"] {
        pass(1000).await;
        cluster.create(CONFIG_MAPS, named(name)).await;
    }
    assert_eq!(timeout(Duration::from_secs(1), seen).await.unwrap().unwrap().unwrap(), ["a", ROOT_CA, "b", "c"]);
}
