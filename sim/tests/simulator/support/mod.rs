//! A simulated cluster whose objects are read and written as JSON, and ways to wait on it.

pub mod manifests;
pub mod minio;

use std::{collections::BTreeSet, time::Duration};

use futures::StreamExt;
use kube::{
    api::{DeleteParams, GetParams, ListParams, Patch, PatchParams, PostParams, WatchEvent, WatchParams},
    core::{Request, Status},
};
use serde_json::{Value, json};
use shakedown_ports::{
    Seed, Timings,
    network::{End, Link},
};
use shakedown_sim::{DiskFate, Settings, Simulator};
use tokio::time::{Instant, sleep, timeout_at};

pub const CLAIMS: &str = "/api/v1/namespaces/default/persistentvolumeclaims";
pub const CLASSES: &str = "/apis/storage.k8s.io/v1/storageclasses";
pub const CONFIG_MAPS: &str = "/api/v1/namespaces/default/configmaps";
pub const DEPLOYMENTS: &str = "/apis/apps/v1/namespaces/default/deployments";
pub const ENDPOINTS: &str = "/api/v1/namespaces/default/endpoints";
pub const NAMESPACES: &str = "/api/v1/namespaces";
pub const NODES: &str = "/api/v1/nodes";
pub const PODS: &str = "/api/v1/namespaces/default/pods";
pub const REPLICA_SETS: &str = "/apis/apps/v1/namespaces/default/replicasets";
pub const REVISIONS: &str = "/apis/apps/v1/namespaces/default/controllerrevisions";
pub const SECRETS: &str = "/api/v1/namespaces/default/secrets";
pub const SERVICES: &str = "/api/v1/namespaces/default/services";
pub const SLICES: &str = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices";
pub const STATEFUL_SETS: &str = "/apis/apps/v1/namespaces/default/statefulsets";
pub const VOLUMES: &str = "/api/v1/persistentvolumes";

/// How much simulated time a wait may take before its test fails.
const PATIENCE: Duration = Duration::from_secs(1200);

pub struct Cluster {
    pub sim: Simulator,
    pub client: kube::Client,
}

impl Cluster {
    pub fn new(workers: u32) -> Self {
        Self::seeded(workers, 0)
    }

    pub fn seeded(workers: u32, seed: u64) -> Self {
        Self::start(Settings { seed: Seed(seed), workers, timings: Timings::Real })
    }

    pub fn start(settings: Settings) -> Self {
        let sim = Simulator::start(settings).unwrap();
        Self { client: sim.client(), sim }
    }

    pub async fn try_create(&self, kind: &str, object: Value) -> kube::Result<Value> {
        let request = Request::new(kind).create(&PostParams::default(), object.to_string().into_bytes());
        self.client.request(request.unwrap()).await
    }

    pub async fn create(&self, kind: &str, object: Value) -> Value {
        self.try_create(kind, object).await.unwrap()
    }

    pub async fn find(&self, kind: &str, name: &str) -> Option<Value> {
        match self.client.request(Request::new(kind).get(name, &GetParams::default()).unwrap()).await {
            Err(kube::Error::Api(status)) if status.code == 404 => None,
            other => Some(other.unwrap()),
        }
    }

    pub async fn get(&self, kind: &str, name: &str) -> Value {
        self.find(kind, name).await.unwrap_or_else(|| panic!("there is no {kind}/{name}"))
    }

    pub async fn list(&self, kind: &str) -> Vec<Value> {
        let list: Value = self.client.request(Request::new(kind).list(&ListParams::default()).unwrap()).await.unwrap();
        items(&list["items"]).to_vec()
    }

    pub async fn names(&self, kind: &str) -> Vec<String> {
        self.list(kind).await.iter().map(|object| name(object).into()).collect()
    }

    /// Any call at all. A null body is left out.
    pub async fn call(&self, method: &str, path: &str, body: Value) -> kube::Result<Value> {
        let body = if body.is_null() { Vec::new() } else { body.to_string().into_bytes() };
        let media_type = if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
        let request = http::Request::builder().method(method).uri(path).header("content-type", media_type);
        self.client.request(request.body(body).unwrap()).await
    }

    pub async fn read(&self, path: &str) -> kube::Result<Value> {
        self.call("GET", path, Value::Null).await
    }

    pub async fn try_replace(&self, kind: &str, object: Value) -> kube::Result<Value> {
        self.call("PUT", &format!("{kind}/{}", name(&object)), object).await
    }

    pub async fn try_patch(&self, kind: &str, name: &str, patch: Patch<Value>) -> kube::Result<Value> {
        self.client.request(Request::new(kind).patch(name, &PatchParams::default(), &patch).unwrap()).await
    }

    pub async fn try_merge(&self, kind: &str, name: &str, change: Value) -> kube::Result<Value> {
        self.try_patch(kind, name, Patch::Merge(change)).await
    }

    pub async fn merge(&self, kind: &str, name: &str, change: Value) -> Value {
        self.try_merge(kind, name, change).await.unwrap()
    }

    pub async fn delete_with(&self, kind: &str, name: &str, options: &DeleteParams) -> kube::Result<Value> {
        self.client.request(Request::new(kind).delete(name, options).unwrap()).await
    }

    pub async fn delete(&self, kind: &str, name: &str) {
        self.delete_with(kind, name, &DeleteParams::default()).await.unwrap();
    }

    pub async fn force_delete(&self, kind: &str, name: &str) {
        self.delete_with(kind, name, &DeleteParams::default().grace_period(0)).await.unwrap();
    }

    /// Asks `holds` after each event, and gives the simulated seconds that passed until it was true.
    pub async fn until(&self, what: &str, mut holds: impl AsyncFnMut() -> bool) -> f64 {
        let start = Instant::now();
        loop {
            let seen = self.sim.events();
            if holds().await {
                return start.elapsed().as_secs_f64();
            }
            let event = timeout_at(start + PATIENCE, self.sim.event_after(seen)).await;
            assert!(!self.sim.has_crashed(), "the simulator crashed");
            assert!(event.is_ok(), "this never came about: {what}");
        }
    }

    pub async fn until_object(&self, kind: &str, name: &str, holds: impl Fn(&Value) -> bool) -> f64 {
        let what = format!("the awaited state of {kind}/{name}");
        self.until(&what, async || self.find(kind, name).await.is_some_and(|object| holds(&object))).await
    }

    pub async fn until_gone(&self, kind: &str, name: &str) -> f64 {
        self.until(&format!("the end of {kind}/{name}"), async || self.find(kind, name).await.is_none()).await
    }

    /// Waits until there are exactly `count` pods, all of them ready.
    pub async fn until_ready_pods(&self, count: usize) {
        let settled = async || {
            let pods = self.list(PODS).await;
            pods.len() == count && pods.iter().all(|pod| is_ready(pod) && !is_terminating(pod))
        };
        self.until(&format!("{count} ready pods"), settled).await;
    }

    /// Creates the pod, and gives it once it is ready.
    pub async fn run(&self, pod: Value) -> Value {
        let pod = self.create(PODS, pod).await;
        self.until_object(PODS, name(&pod), is_ready).await;
        self.get(PODS, name(&pod)).await
    }

    /// What happens to pods while `change` runs and for ten minutes after, as lines such as `db-0 ready`.
    pub async fn pod_history(&self, change: impl Future) -> Vec<String> {
        let from = version(&self.read(PODS).await.unwrap()).to_string();
        change.await;
        pass(600).await;
        let request = Request::new(PODS).watch(&WatchParams::default().timeout(1), &from).unwrap();
        let events: Vec<_> =
            self.client.request_events::<Value>(request).await.unwrap().map(Result::unwrap).collect().await;
        let (mut lines, mut told) = (Vec::new(), BTreeSet::new());
        for event in events {
            let (pod, what) = match event {
                WatchEvent::Added(pod) => (pod, "created"),
                WatchEvent::Modified(pod) if is_terminating(&pod) => (pod, "deleted"),
                WatchEvent::Modified(pod) if is_ready(&pod) => (pod, "ready"),
                WatchEvent::Deleted(pod) => (pod, "gone"),
                _ => continue,
            };
            if told.insert((uid(&pod).to_owned(), what)) {
                lines.push(format!("{} {what}", name(&pod)));
            }
        }
        lines
    }

    pub async fn images(&self) -> Vec<String> {
        self.list(PODS).await.iter().map(|pod| text(&pod["spec"]["containers"][0]["image"]).into()).collect()
    }

    pub async fn node_of(&self, pod: &str) -> String {
        text(&self.get(PODS, pod).await["spec"]["nodeName"]).into()
    }

    pub fn kill_node(&self, node: &str) {
        self.sim.power_off(&node.into(), DiskFate::Kept).unwrap();
    }

    pub fn boot_node(&self, node: &str) {
        self.sim.power_on(&node.into()).unwrap();
    }

    pub fn runs(&self, pod: &Value) -> bool {
        self.sim.running_pods().contains(uid(pod))
    }

    /// Replaces all partitions by one between the two sides, in both directions.
    pub fn partition(&self, left: &[&str], right: &[&str]) {
        let pairs = left.iter().flat_map(|a| right.iter().flat_map(move |b| [(*a, *b), (*b, *a)]));
        self.cut(&pairs.collect::<Vec<_>>());
    }

    /// Replaces all partitions by these one-way cuts. An end is a node, `api` or `operator`.
    pub fn cut(&self, links: &[(&str, &str)]) {
        let end = |name| match name {
            "api" => End::Api,
            "operator" => End::Operator,
            node => End::Node(node.into()),
        };
        self.sim.set_cuts(links.iter().map(|(from, to)| Link { from: end(*from), to: end(*to) }).collect());
    }

    pub fn heal(&self) {
        self.cut(&[]);
    }
}

/// Lets so many simulated seconds pass.
pub async fn pass(seconds: u64) {
    sleep(Duration::from_secs(seconds)).await;
}

/// The `Status` with which the API server refused a call.
#[track_caller]
pub fn refusal<T>(outcome: kube::Result<T>) -> Status {
    match outcome {
        Err(kube::Error::Api(status)) => *status,
        Err(other) => panic!("not a Status: {other}"),
        Ok(_) => panic!("the call succeeded"),
    }
}

#[track_caller]
pub fn assert_refused<T>(outcome: kube::Result<T>, code: u16, reason: &str) {
    let status = refusal(outcome);
    assert_eq!((status.code, status.reason.as_str()), (code, reason), "{}", status.message);
}

#[track_caller]
pub fn assert_took(seconds: f64, least: f64, most: f64) {
    assert!((least..=most).contains(&seconds), "it took {seconds} s, not {least} to {most}");
}

/// `object` with a merge patch applied.
pub fn with(mut object: Value, change: Value) -> Value {
    json_patch::merge(&mut object, &change);
    object
}

pub fn named(name: &str) -> Value {
    json!({"metadata": {"name": name}})
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string"))
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn name(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}

pub fn uid(object: &Value) -> &str {
    text(&object["metadata"]["uid"])
}

pub fn version(object: &Value) -> u64 {
    text(&object["metadata"]["resourceVersion"]).parse().unwrap()
}

/// The `field` of each item of a list.
pub fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    items(list).iter().map(|item| text(item.pointer(field).unwrap_or(&Value::Null))).collect()
}

pub fn condition<'a>(object: &'a Value, name: &str) -> &'a Value {
    items(&object["status"]["conditions"]).iter().find(|condition| condition["type"] == name).unwrap_or(&Value::Null)
}

pub fn is_ready(object: &Value) -> bool {
    condition(object, "Ready")["status"] == "True"
}

pub fn is_terminating(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

pub fn restarts(pod: &Value) -> i64 {
    pod["status"]["containerStatuses"][0]["restartCount"].as_i64().unwrap_or(0)
}

pub fn is_unschedulable(pod: &Value) -> bool {
    let scheduled = condition(pod, "PodScheduled");
    pod["status"]["phase"] == "Pending" && scheduled["status"] == "False" && scheduled["reason"] == "Unschedulable"
}

/// The effects with which the node bears the taint `node.kubernetes.io/<key>`.
pub fn taint_effects<'a>(node: &'a Value, key: &str) -> Vec<&'a str> {
    let taints = items(&node["spec"]["taints"]).iter();
    taints.filter(|taint| taint["key"] == format!("node.kubernetes.io/{key}")).map(|t| text(&t["effect"])).collect()
}
