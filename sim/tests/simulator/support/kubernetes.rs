//! Calls and waits that are the same on the simulator and on a real cluster.

use std::{sync::Arc, time::Duration};

use kube::{
    api::{DeleteParams, GetParams, ListParams, Patch, PatchParams, PostParams},
    core::Request,
};
use serde_json::Value;
use shakedown_sim::Simulator;
use tokio::time::{Instant, sleep, timeout_at};

use super::{PODS, is_ready, is_terminating, items, name, text, uid};

/// How long a wait may take before its test fails.
const SIMULATED_PATIENCE: Duration = Duration::from_secs(1200);
const REAL_PATIENCE: Duration = Duration::from_secs(120);
const SIMULATED_REST: Duration = Duration::from_secs(600);
const REAL_REST: Duration = Duration::from_secs(4);
const REAL_POLL: Duration = Duration::from_millis(400);

/// Shows the object if a wait for it fails.
struct LastSeen(Option<Value>);

impl Drop for LastSeen {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("it was last seen as {}", self.0.take().unwrap_or_default());
        }
    }
}

/// One namespace of a cluster. Paths are written for `default`, and each call is moved here.
#[derive(Clone)]
pub struct Kubernetes {
    pub client: kube::Client,
    pub namespace: String,
    sim: Option<Arc<Simulator>>,
}

impl Kubernetes {
    pub fn simulated(sim: Arc<Simulator>) -> Self {
        Self { client: sim.client(), namespace: "default".into(), sim: Some(sim) }
    }

    pub fn real(client: kube::Client) -> Self {
        Self { client, namespace: "default".into(), sim: None }
    }

    pub fn within(&self, namespace: &str) -> Self {
        Self { namespace: namespace.into(), ..self.clone() }
    }

    pub fn path(&self, path: &str) -> String {
        path.replace("/namespaces/default/", &format!("/namespaces/{}/", self.namespace))
    }

    fn at(&self, kind: &str) -> Request {
        Request::new(self.path(kind))
    }

    pub async fn try_create(&self, kind: &str, object: Value) -> kube::Result<Value> {
        let request = self.at(kind).create(&PostParams::default(), object.to_string().into_bytes());
        self.client.request(request.unwrap()).await
    }

    pub async fn create(&self, kind: &str, object: Value) -> Value {
        self.try_create(kind, object).await.unwrap()
    }

    pub async fn find(&self, kind: &str, name: &str) -> Option<Value> {
        match self.client.request(self.at(kind).get(name, &GetParams::default()).unwrap()).await {
            Err(kube::Error::Api(status)) if status.code == 404 => None,
            other => Some(other.unwrap()),
        }
    }

    pub async fn get(&self, kind: &str, name: &str) -> Value {
        self.find(kind, name).await.unwrap_or_else(|| panic!("there is no {kind}/{name}"))
    }

    pub async fn list(&self, kind: &str) -> Vec<Value> {
        let list: Value = self.client.request(self.at(kind).list(&ListParams::default()).unwrap()).await.unwrap();
        items(&list["items"]).to_vec()
    }

    pub async fn names(&self, kind: &str) -> Vec<String> {
        self.list(kind).await.iter().map(|object| name(object).into()).collect()
    }

    /// Any call at all. A null body is left out.
    pub async fn call(&self, method: &str, path: &str, body: Value) -> kube::Result<Value> {
        self.call_as(None, method, path, body).await
    }

    pub async fn call_as(&self, user: Option<&str>, method: &str, path: &str, body: Value) -> kube::Result<Value> {
        let body = if body.is_null() { Vec::new() } else { body.to_string().into_bytes() };
        let media_type = if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
        let request = http::Request::builder().method(method).uri(self.path(path)).header("content-type", media_type);
        let request = user.into_iter().fold(request, |request, user| request.header("impersonate-user", user));
        self.client.request(request.body(body).unwrap()).await
    }

    pub async fn read(&self, path: &str) -> kube::Result<Value> {
        self.call("GET", path, Value::Null).await
    }

    pub async fn try_replace(&self, kind: &str, object: Value) -> kube::Result<Value> {
        self.call("PUT", &format!("{kind}/{}", name(&object)), object).await
    }

    pub async fn try_patch(&self, kind: &str, name: &str, patch: Patch<Value>) -> kube::Result<Value> {
        self.client.request(self.at(kind).patch(name, &PatchParams::default(), &patch).unwrap()).await
    }

    pub async fn try_merge(&self, kind: &str, name: &str, change: Value) -> kube::Result<Value> {
        self.try_patch(kind, name, Patch::Merge(change)).await
    }

    pub async fn merge(&self, kind: &str, name: &str, change: Value) -> Value {
        self.try_merge(kind, name, change).await.unwrap()
    }

    pub async fn delete_with(&self, kind: &str, name: &str, options: &DeleteParams) -> kube::Result<Value> {
        self.client.request(self.at(kind).delete(name, options).unwrap()).await
    }

    pub async fn delete(&self, kind: &str, name: &str) {
        self.delete_with(kind, name, &DeleteParams::default()).await.unwrap();
    }

    pub async fn force_delete(&self, kind: &str, name: &str) {
        self.delete_with(kind, name, &DeleteParams::default().grace_period(0)).await.unwrap();
    }

    /// Asks `holds` whenever something may have changed, and gives the seconds that passed until it was true.
    pub async fn until(&self, what: &str, mut holds: impl AsyncFnMut() -> bool) -> f64 {
        let start = Instant::now();
        loop {
            let seen = self.sim.as_ref().map(|sim| (sim, sim.events()));
            if holds().await {
                return start.elapsed().as_secs_f64();
            }
            let is_in_time = if let Some((sim, seen)) = seen {
                let event = timeout_at(start + SIMULATED_PATIENCE, sim.event_after(seen)).await;
                assert!(!sim.has_crashed(), "the simulator crashed");
                event.is_ok()
            } else {
                sleep(REAL_POLL).await;
                start.elapsed() < REAL_PATIENCE
            };
            assert!(is_in_time, "this never came about: {what}");
        }
    }

    /// Gives the controllers time to do what a test expects them not to do.
    pub async fn rest(&self) {
        sleep(if self.sim.is_some() { SIMULATED_REST } else { REAL_REST }).await;
    }

    pub async fn until_object(&self, kind: &str, name: &str, holds: impl Fn(&Value) -> bool) -> f64 {
        let mut last = LastSeen(None);
        let look = async || {
            last.0 = self.find(kind, name).await;
            last.0.as_ref().is_some_and(&holds)
        };
        self.until(&format!("the awaited state of {kind}/{name}"), look).await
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

    /// On the simulator, has the pod exit with 0 each time that it runs. On a real cluster its program must do that.
    pub async fn keep_exiting(&self, pod: &Value) {
        loop {
            sleep(REAL_POLL).await;
            // It fails while the pod is between runs.
            self.sim.iter().for_each(|sim| _ = sim.exit_pod(uid(pod), 0));
        }
    }

    /// The simulator, if that is the cluster.
    pub fn simulator(&self) -> Option<&Simulator> {
        self.sim.as_deref()
    }

    pub async fn images(&self) -> Vec<String> {
        self.list(PODS).await.iter().map(|pod| text(&pod["spec"]["containers"][0]["image"]).into()).collect()
    }

    pub async fn node_of(&self, pod: &str) -> String {
        text(&self.get(PODS, pod).await["spec"]["nodeName"]).into()
    }
}
