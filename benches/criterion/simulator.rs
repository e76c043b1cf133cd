//! The simulator as an operator meets it: through `kube::Client`, across the simulated network.

use std::time::Duration;

use criterion::{BenchmarkId, Criterion, Throughput};
use futures::{StreamExt, TryStreamExt, future::try_join_all};
use k8s_openapi::api::core::v1::{ConfigMap, Pod};
use kube::{
    Api, Client,
    api::{DeleteParams, ListParams, Patch, PatchParams, PostParams, WatchEvent, WatchParams},
};
use serde_json::{from_value, json};
use shakedown_ports::{Seed, Timings, network::End};
use shakedown_sim::{Settings, Simulator};
use tokio::runtime::{Builder, Runtime};

const PODS: usize = 6;

/// Three workers with running pods, from `web-0` up.
struct Cluster {
    client: Client,
    _simulator: Simulator,
    runtime: Runtime,
}

impl Cluster {
    fn start() -> Self {
        let runtime = Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
        let (simulator, client) = runtime.block_on(async {
            let simulator = Simulator::start(Settings { seed: Seed(0), workers: 3, timings: Timings::Real }).unwrap();
            let client = Client::new(simulator.api_from(End::Operator), "default");
            for number in 0..PODS {
                let metadata = json!({"name": format!("web-{number}"), "labels": {"app": "web"}});
                let pod = json!({"metadata": metadata, "spec": {"containers": [{"name": "web", "image": "web"}]}});
                let pods = Api::<Pod>::default_namespaced(client.clone());
                pods.create(&PostParams::default(), &from_value(pod).unwrap()).await.unwrap();
            }
            tokio::time::sleep(Duration::from_secs(60)).await;
            assert_eq!(simulator.running_pods().len(), PODS);
            (simulator, client)
        });
        Self { client, _simulator: simulator, runtime }
    }

    fn pods(&self) -> Api<Pod> {
        Api::default_namespaced(self.client.clone())
    }

    /// Changes a pod, so long as `round` is new.
    async fn annotate(&self, round: u64) {
        let patch = Patch::Merge(json!({"metadata": {"annotations": {"round": round.to_string()}}}));
        self.pods().patch("web-0", &PatchParams::default(), &patch).await.unwrap();
    }
}

pub fn calls(criterion: &mut Criterion) {
    let (cluster, mut rounds) = (Cluster::start(), 0..);
    let (runtime, pods) = (&cluster.runtime, cluster.pods());
    let mut group = criterion.benchmark_group("api");
    group.bench_function("get a pod", |bencher| bencher.iter(|| runtime.block_on(pods.get("web-0")).unwrap()));
    group.bench_function("list six pods", |bencher| {
        let params = ListParams::default().labels("app=web");
        bencher.iter(|| assert_eq!(runtime.block_on(pods.list(&params)).unwrap().items.len(), PODS));
    });
    group.bench_function("patch a pod", |bencher| {
        bencher.iter(|| runtime.block_on(cluster.annotate(rounds.next().unwrap())));
    });
    group.bench_function("patch a pod to no effect", |bencher| bencher.iter(|| runtime.block_on(cluster.annotate(0))));
    group.bench_function("create and delete a ConfigMap", |bencher| {
        let maps = Api::<ConfigMap>::default_namespaced(cluster.client.clone());
        let map = from_value(json!({"metadata": {"name": "settings"}, "data": {"key": "value"}})).unwrap();
        bencher.iter(|| {
            runtime.block_on(maps.create(&PostParams::default(), &map)).unwrap();
            runtime.block_on(maps.delete("settings", &DeleteParams::default())).unwrap()
        });
    });
    group.finish();
}

/// One change to a pod, until every watcher has parsed it.
pub fn fan_out(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("watch");
    for watchers in [1, 10, 100] {
        group.throughput(Throughput::Elements(watchers));
        group.bench_function(BenchmarkId::new("fan-out", watchers), |bencher| {
            let (cluster, mut rounds) = (Cluster::start(), 0..);
            let (runtime, pods, params) = (&cluster.runtime, cluster.pods(), WatchParams::default());
            let open = || async {
                let version = pods.list(&ListParams::default()).await?.metadata.resource_version.unwrap();
                try_join_all((0..watchers).map(|_| async { Ok(pods.watch(&params, &version).await?.boxed()) })).await
            };
            let mut watches: kube::Result<Vec<_>> = runtime.block_on(open());
            bencher.iter(|| {
                runtime.block_on(async {
                    cluster.annotate(rounds.next().unwrap()).await;
                    let events = try_join_all(watches.as_mut().unwrap().iter_mut().map(TryStreamExt::try_next)).await;
                    // A watch ends after some simulated minutes, which a long sample can reach.
                    if !events.unwrap().iter().all(|event| matches!(event, Some(WatchEvent::Modified(_)))) {
                        watches = open().await;
                    }
                });
            });
        });
    }
    group.finish();
}
