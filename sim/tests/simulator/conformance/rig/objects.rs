//! Objects that several topics need.

use kube::api::Patch;
use serde_json::{Value, json};

use crate::support::{manifests::*, *};

pub const HOLD: &str = "example.com/hold";

pub fn meta(fields: Value) -> Value {
    json!({"metadata": fields})
}

pub fn spec(fields: Value) -> Value {
    json!({"spec": fields})
}

pub fn labelled(object: Value, labels: Value) -> Value {
    with(object, meta(json!({"labels": labels})))
}

/// The object with a finalizer, which `release` removes.
pub fn held(object: Value) -> Value {
    with(object, meta(json!({"finalizers": [HOLD]})))
}

pub fn release() -> Value {
    meta(json!({"finalizers": null}))
}

pub fn owned(object: Value, owners: &[&Value], blocking: bool) -> Value {
    let reference = |owner: &&Value| {
        json!({
            "apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name(owner), "uid": uid(owner),
            "blockOwnerDeletion": blocking,
        })
    };
    with(object, meta(json!({"ownerReferences": owners.iter().map(reference).collect::<Vec<_>>()})))
}

pub fn owners(object: &Value) -> Vec<&str> {
    each(&object["metadata"]["ownerReferences"], "/uid")
}

/// A pod that no scheduler takes, so that only the behaviour writes to it.
pub fn idle_pod(name: &str) -> Value {
    pod_with(name, json!({"schedulerName": "nobody"}))
}

/// The part of a workload's spec that makes its pods idle.
pub fn idle_template() -> Value {
    json!({"template": {"spec": {"schedulerName": "nobody"}}})
}

/// A workload without pods.
pub fn empty_workload(name: &str) -> Value {
    workload(name, 0, json!({}))
}

/// The fields of a container that ends well at once on a real cluster, in a pod that has [`with_brief_program`].
/// On the simulator, its being an init container or a Job's is what ends it.
pub fn brief() -> Value {
    let mounts = json!([{"name": "brief", "mountPath": "/brief", "readOnly": true}]);
    json!({"image": "app:1", "command": ["/brief", "--version"], "volumeMounts": mounts})
}

/// The images hold no program that ends, so the pod's `spec` borrows a static one from its node.
pub fn with_brief_program(spec: Value) -> Value {
    with(spec, json!({"volumes": [{"name": "brief", "hostPath": {"path": "/sbin/ldconfig"}}]}))
}

pub fn parallel() -> Value {
    json!({"podManagementPolicy": "Parallel"})
}

pub fn operations(list: Value) -> Patch<Value> {
    Patch::Json(serde_json::from_value(list).unwrap())
}

/// A schema that keeps whatever it is given.
pub fn anything() -> Value {
    json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

impl Kubernetes {
    /// A pod on a node that does not exist, where no kubelet ends its grace period.
    pub fn stranded_pod(&self, name: &str) -> Value {
        pod_with(name, json!({"nodeName": self.namespace}))
    }

    /// Creates the StatefulSet `db`, and gives it once all its pods are ready.
    pub async fn run_set(&self, replicas: i32, spec: Value) -> Value {
        self.create(STATEFUL_SETS, workload("db", replicas, spec)).await;
        self.until_object(STATEFUL_SETS, "db", |set| set["status"]["availableReplicas"] == replicas).await;
        self.get(STATEFUL_SETS, "db").await
    }

    /// The object, once its controller has seen its latest spec.
    pub async fn observed(&self, kind: &str, name: &str) -> Value {
        let is_seen = |object: &Value| object["status"]["observedGeneration"] == object["metadata"]["generation"];
        self.until_object(kind, name, is_seen).await;
        self.get(kind, name).await
    }

    /// Deletes a workload's pod, and gives its namesake once that is ready.
    pub async fn replace_pod(&self, name: &str) -> Value {
        let old = self.get(PODS, name).await;
        self.delete(PODS, name).await;
        self.until_object(PODS, name, |pod| uid(pod) != uid(&old) && is_ready(pod)).await;
        self.get(PODS, name).await
    }

    /// Keeps writing until `holds`. The simulator forgets its history as writes pile up, and a real server with time.
    pub async fn write_until(&self, what: &str, holds: impl AsyncFn() -> bool) {
        let mut last = self.create(CONFIG_MAPS, named("churn")).await;
        // Each write is an event, so on the simulator the wait itself would never run out.
        let version_limit = version(&last) + 100_000;
        let write_and_ask = async || {
            last = self.merge(CONFIG_MAPS, "churn", json!({"data": {"k": version(&last).to_string()}})).await;
            assert!(version(&last) < version_limit, "this never came about: {what}");
            holds().await
        };
        self.until(what, write_and_ask).await;
    }

    pub async fn set_status(&self, kind: &str, name: &str, status: Value) -> kube::Result<Value> {
        self.call("PATCH", &format!("{kind}/{name}/status"), json!({"status": status})).await
    }

    pub async fn evict(&self, pod: &str) -> kube::Result<Value> {
        self.evict_with(pod, Value::Null).await
    }

    pub async fn evict_with(&self, pod: &str, options: Value) -> kube::Result<Value> {
        let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "deleteOptions": options});
        self.call("POST", &format!("{PODS}/{pod}/eviction"), with(named(pod), eviction)).await
    }

    /// Definitions are cluster-wide, so each behaviour has an API group of its own.
    pub fn group(&self) -> String {
        format!("{}.example.com", self.namespace)
    }

    pub fn widgets(&self) -> String {
        format!("/apis/{}/v1/namespaces/default/widgets", self.group())
    }

    pub fn widget(&self, name: &str, spec: Value) -> Value {
        json!({"apiVersion": self.group() + "/v1", "kind": "Widget", "metadata": {"name": name}, "spec": spec})
    }

    /// The definition of widgets whose `spec` has this schema.
    pub fn definition(&self, subresources: Value, spec: Value) -> Value {
        let schema = json!({"type": "object", "properties": {"spec": spec, "status": anything()}});
        let version = json!({
            "name": "v1", "served": true, "storage": true,
            "subresources": subresources, "schema": {"openAPIV3Schema": schema},
        });
        let names = json!({"kind": "Widget", "plural": "widgets"});
        let spec = json!({"group": self.group(), "scope": "Namespaced", "names": names, "versions": [version]});
        json!({"metadata": {"name": format!("widgets.{}", self.group())}, "spec": spec})
    }

    /// Defines widgets, and gives their path once they are served.
    pub async fn define(&self, subresources: Value, spec: Value) -> String {
        self.create(DEFINITIONS, self.definition(subresources, spec)).await;
        self.until("widgets are served", async || self.read(&self.widgets()).await.is_ok()).await;
        self.widgets()
    }
}
