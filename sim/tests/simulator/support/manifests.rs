//! The smallest valid object of each kind. Tests patch in what they are about.

use serde_json::{Value, json};
use shakedown_sim::LOCAL_PROVISIONER;

use super::{named, with};

/// A pod labelled `app=<name>`.
pub fn pod(name: &str) -> Value {
    json!({
        "metadata": {"name": name, "labels": {"app": name}},
        "spec": {"containers": [{"name": "main", "image": "app:1"}]},
    })
}

pub fn pod_with(name: &str, spec: Value) -> Value {
    with(pod(name), json!({"spec": spec}))
}

/// The part of a pod's spec that gives its one container these fields.
pub fn container(fields: Value) -> Value {
    json!({"containers": [with(json!({"name": "main", "image": "app:1"}), fields)]})
}

/// The part of a pod's spec that mounts a PVC.
pub fn mounting(pvc: &str) -> Value {
    json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": pvc}}]})
}

/// A StatefulSet or a Deployment of pods labelled `app=<name>`.
pub fn workload(name: &str, replicas: i32, spec: Value) -> Value {
    let template = with(pod(name), json!({"metadata": {"name": null}}));
    let least = json!({"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template});
    json!({"metadata": {"name": name}, "spec": with(least, spec)})
}

pub fn service(name: &str, app: &str) -> Value {
    json!({"metadata": {"name": name}, "spec": {"selector": {"app": app}, "ports": [{"port": 80, "targetPort": 9000}]}})
}

pub fn local_class() -> Value {
    with(named("local"), json!({"provisioner": LOCAL_PROVISIONER, "volumeBindingMode": "WaitForFirstConsumer"}))
}

pub fn pvc(name: &str) -> Value {
    let resources = json!({"requests": {"storage": "10Gi"}});
    json!({
        "metadata": {"name": name},
        "spec": {"accessModes": ["ReadWriteOnce"], "storageClassName": "local", "resources": resources},
    })
}

/// One of 10Gi and of the class `local`, made by hand on that node.
pub fn volume(name: &str, node: &str) -> Value {
    let here = json!({"key": "kubernetes.io/hostname", "operator": "In", "values": [node]});
    let spec = json!({
        "accessModes": ["ReadWriteOnce"], "capacity": {"storage": "10Gi"}, "storageClassName": "local",
        "local": {"path": "/mnt"}, "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [here]}]}},
    });
    with(named(name), json!({"spec": spec}))
}

/// A term of pod affinity about the pods labelled `app=<app>` on one node.
pub fn same_node_as(app: &str) -> Value {
    json!({"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": app}}})
}

/// The part of a pod's spec that would rather keep it away from the pods labelled `app=<app>`.
pub fn rather_apart_from(app: &str) -> Value {
    let preferred = json!([{"weight": 1, "podAffinityTerm": same_node_as(app)}]);
    json!({"affinity": {"podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": preferred}}})
}

/// A change to a workload's image.
pub fn image(name: &str) -> Value {
    json!({"spec": {"template": {"spec": container(json!({"image": name}))}}})
}

/// A change to a workload after which its new pods never start.
pub fn broken_template() -> Value {
    json!({"spec": {"template": {"spec": container(json!({"envFrom": [{"secretRef": {"name": "missing"}}]}))}}})
}

pub fn replicas(count: i32) -> Value {
    json!({"spec": {"replicas": count}})
}

/// The part of a pod's spec that has the scheduler put it on this node.
pub fn on(node: &str) -> Value {
    json!({"nodeSelector": {"kubernetes.io/hostname": node}})
}

pub fn parallel() -> Value {
    json!({"podManagementPolicy": "Parallel"})
}
