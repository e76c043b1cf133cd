//! Draws calls on a few objects, of kinds that no controller writes to, so that the calls alone decide the answers.

use std::collections::BTreeMap;

use http_body_util::BodyExt;
use rand::{RngExt, seq::IndexedRandom};
use shakedown_ports::{Random, Seed};

use crate::conformance::prelude::*;

const JSON: &str = "application/json";
const MERGE: &str = "application/merge-patch+json";
const STRATEGIC: &str = "application/strategic-merge-patch+json";
const OPERATIONS: &str = "application/json-patch+json";

pub struct Call {
    pub method: &'static str,
    pub path: String,
    pub media_type: &'static str,
    pub body: Value,
}

impl Call {
    pub async fn send(&self, k: &Kubernetes) -> (u16, Value) {
        let body = if self.body.is_null() { Vec::new() } else { self.body.to_string().into_bytes() };
        let request = http::Request::builder().method(self.method).uri(k.path(&self.path));
        let request = request.header("content-type", self.media_type).body(body.into()).unwrap();
        let (head, body) = k.client.send(request).await.unwrap().into_parts();
        (head.status.as_u16(), serde_json::from_slice(&body.collect().await.unwrap().to_bytes()).unwrap())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    ConfigMap,
    Pod,
    Secret,
    Service,
    Widget,
}

/// A client that keeps every copy of an object that it is given, and often acts on an old one.
pub struct Caller<'a> {
    k: &'a Kubernetes,
    random: Random,
    seed: u64,
    kind: Kind,
    copies: BTreeMap<String, Vec<Value>>,
}

impl<'a> Caller<'a> {
    pub fn new(seed: u64, k: &'a Kubernetes) -> Self {
        let kinds = [Kind::ConfigMap, Kind::Pod, Kind::Secret, Kind::Service, Kind::Widget];
        let kind = kinds[seed as usize % kinds.len()];
        Self { k, random: Seed(seed).stream("calls"), seed, kind, copies: BTreeMap::new() }
    }

    pub fn learn(&mut self, call: &Call, code: u16, answer: &Value) {
        if code < 300 && answer["metadata"]["uid"].is_string() && !call.path.contains("dryRun") {
            self.copies.entry(name(answer).into()).or_default().push(answer.clone());
        }
    }

    pub fn draw(&mut self) -> Call {
        let letter = self.pick(&["a", "a", "b", "c"]);
        let name = format!("s{}-{letter}", self.seed);
        let (all, mut query) = (self.collection(), Vec::new());
        let one = format!("{all}/{name}");
        let (method, path, media_type, body) = match self.random.random_range(0..20) {
            0..4 => ("POST", all, JSON, self.newcomer(&name)),
            4..8 => ("PUT", self.maybe_status(one), JSON, with(self.copy(&name), self.change())),
            // Only the status is sent. A real server ignores a change to a custom object's metadata here, but notes
            // it in `managedFields`, and that moves the version.
            8 if self.kind == Kind::Widget => {
                ("PATCH", one + "/status", MERGE, json!({"status": {"k": self.pick(&["x", "y"])}}))
            }
            8..11 => ("PATCH", self.maybe_status(one), MERGE, with(self.change(), self.guard(&name))),
            11 => ("PATCH", one, STRATEGIC, self.change()),
            12..14 => ("PATCH", one, OPERATIONS, json!([self.operation(&name), self.operation(&name)])),
            14..17 => ("DELETE", one, JSON, self.delete_options(&name)),
            17 => ("GET", one, JSON, Value::Null),
            _ => {
                let term = self.pick(&["", ",tier", ",!tier", ",tier%3Dx", ",tier!%3Dx"]);
                query.push(format!("labelSelector=sequence%3D{}{term}", self.seed));
                (self.pick(&["GET", "GET", "GET", "DELETE"]), all, JSON, Value::Null)
            }
        };
        if method != "GET" && self.one_in(6) {
            query.push("dryRun=All".into());
        }
        Call { method, path: format!("{path}?{}", query.join("&")), media_type, body }
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices.choose(&mut self.random).unwrap().clone()
    }

    fn one_in(&mut self, times: u32) -> bool {
        self.random.random_ratio(1, times)
    }

    /// Not so a pod: a real cluster writes to one that is terminating without a node, at a time of its own choosing.
    fn may_linger(&self) -> bool {
        self.kind != Kind::Pod
    }

    fn collection(&self) -> String {
        match self.kind {
            Kind::ConfigMap => CONFIG_MAPS.into(),
            Kind::Pod => PODS.into(),
            Kind::Secret => SECRETS.into(),
            Kind::Service => SERVICES.into(),
            Kind::Widget => self.k.widgets(),
        }
    }

    fn maybe_status(&mut self, path: String) -> String {
        let has_status = matches!(self.kind, Kind::Pod | Kind::Service);
        if has_status && self.one_in(4) { path + "/status" } else { path }
    }

    fn manifest(&self, name: &str) -> Value {
        let object = match self.kind {
            Kind::ConfigMap | Kind::Secret => named(name),
            Kind::Pod => with(idle_pod(name), spec(json!({"automountServiceAccountToken": false}))),
            Kind::Service => with(named(name), spec(json!({"clusterIP": "None"}))),
            Kind::Widget => self.k.widget(name, json!({})),
        };
        labelled(object, json!({"sequence": self.seed.to_string()}))
    }

    fn newcomer(&mut self, name: &str) -> Value {
        let object = if self.one_in(10) { self.copy(name) } else { self.manifest(name) };
        with(object, self.change())
    }

    /// The latest copy, an earlier one, or a manifest that has never been stored.
    fn copy(&mut self, name: &str) -> Value {
        let (age, is_blind) = (self.pick(&[0, 0, 0, 0, 1, 3]), self.one_in(5));
        let copy = self.copies.get(name).and_then(|copies| copies.iter().rev().nth(age)).filter(|_| !is_blind);
        copy.cloned().unwrap_or_else(|| self.manifest(name))
    }

    /// Perhaps the version or the uid of a copy.
    fn identity(&mut self, name: &str) -> Value {
        let (copy, field) =
            (self.copy(name), self.pick(&["resourceVersion", "resourceVersion", "uid", "none", "none"]));
        with(json!({}), json!({field: copy["metadata"][field]}))
    }

    fn guard(&mut self, name: &str) -> Value {
        meta(self.identity(name))
    }

    fn change(&mut self) -> Value {
        let word = self.pick(&[json!("x"), json!("y"), Value::Null]);
        match self.random.random_range(0..12) {
            0 => json!({}),
            1..3 => meta(json!({"labels": {"tier": word}})),
            3 => meta(json!({"annotations": {"note": word}})),
            4..7 if self.may_linger() => {
                meta(json!({"finalizers": self.pick(&[json!([HOLD]), json!(["a.b/c", HOLD]), json!([]), Value::Null])}))
            }
            7 if self.one_in(2) => meta(json!({"labels": {"tier": "two words"}})),
            _ => self.change_of_content(word),
        }
    }

    fn change_of_content(&mut self, word: Value) -> Value {
        let (usual, rare) = match self.kind {
            Kind::ConfigMap => (json!({"data": {"k": word}}), json!({"immutable": self.one_in(2)})),
            Kind::Secret => (json!({"stringData": {"k": word.to_string()}}), json!({"type": "example.com/other"})),
            Kind::Pod => (json!({"status": {"message": word}}), spec(json!({"hostname": word}))),
            Kind::Service => {
                (spec(json!({"ports": [{"port": self.pick(&[80, 81])}]})), spec(json!({"ports": [{"port": 70000}]})))
            }
            Kind::Widget => (json!({"spec": {"k": word}, "status": {"k": word}}), json!({"unknown": word})),
        };
        if self.one_in(4) { rare } else { usual }
    }

    fn operation(&mut self, name: &str) -> Value {
        let version = self.copy(name)["metadata"]["resourceVersion"].take();
        let word = self.pick(&["x", "y"]);
        let finalizers = if self.may_linger() { json!([HOLD]) } else { json!([]) };
        self.pick(&[
            json!({"op": "add", "path": "/metadata/labels/tier", "value": word}),
            json!({"op": "replace", "path": "/metadata/labels/tier", "value": word}),
            json!({"op": "remove", "path": "/metadata/labels/tier"}),
            json!({"op": "add", "path": "/metadata/finalizers", "value": finalizers}),
            json!({"op": "remove", "path": "/metadata/finalizers/0"}),
            json!({"op": "test", "path": "/metadata/finalizers", "value": null}),
            json!({"op": "test", "path": "/metadata/resourceVersion", "value": version}),
        ])
    }

    /// Only in the background: with another policy the garbage collector would write too.
    fn delete_options(&mut self, name: &str) -> Value {
        let policy = self.pick(&[json!("Background"), Value::Null]);
        let grace = self.pick(&[json!(0), json!(30), Value::Null]);
        let options =
            json!({"preconditions": self.identity(name), "propagationPolicy": policy, "gracePeriodSeconds": grace});
        if self.one_in(3) { Value::Null } else { options }
    }
}
