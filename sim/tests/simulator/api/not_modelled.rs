//! What a real cluster does and the simulator does not is answered with 501, and named.

use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api,
    api::{ListParams, Patch, PatchParams},
};
use serde_json::{Value, json};
use shakedown_sim::NOT_MODELLED;

use crate::support::{manifests::*, *};

#[track_caller]
fn assert_not_modelled<T>(outcome: kube::Result<T>, what: &str) {
    assert!(outcome.is_err(), "{what} was accepted");
    let status = refusal(outcome);
    assert_eq!((status.code, &*status.reason), (501, NOT_MODELLED), "{}", status.message);
    assert!(status.message.contains("does not model") && status.message.contains(what), "{}", status.message);
}

#[tokio::test(start_paused = true)]
async fn other_resources_subresources_and_options_are_not_modelled() {
    let cluster = Cluster::new(0);
    cluster.create(PODS, pod("a")).await;
    let cases = [
        ("/version", "/version"),
        ("/apis/apps/v1", "/apis/apps/v1"),
        ("/apis/batch/v1/namespaces/default/jobs", "jobs"),
        ("/apis/coordination.k8s.io/v1/namespaces/default/leases/a", "leases"),
        ("/api/v1/namespaces/default/pods/a/log", "pods/log"),
        ("/api/v1/pods?watch=true&sendInitialEvents=true", "streaming lists"),
        ("/api/v1/pods?labelSelector=size%3E1", "numeric comparisons"),
        ("/api/v1/pods?fieldSelector=spec.hostNetwork%3Dtrue", "spec.hostNetwork"),
    ];
    for (path, what) in cases {
        assert_not_modelled(cluster.read(path).await, what);
    }
    let pods = Api::<Pod>::default_namespaced(cluster.client.clone());
    assert_not_modelled(pods.patch("a", &PatchParams::apply("me"), &Patch::Apply(pod("a"))).await, "server-side apply");
    assert_not_modelled(pods.list_metadata(&ListParams::default()).await, "metadata-only");
    assert_not_modelled(cluster.call("DELETE", "/api/v1/namespaces/kube-system", Value::Null).await, "namespaces");
}

#[tokio::test(start_paused = true)]
async fn an_object_that_relies_on_a_missing_feature_is_not_stored() {
    let cluster = Cluster::new(0);
    let init = json!({"initContainers": [{"name": "init", "image": "init:1"}]});
    let retention = json!({"persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"}});
    let spec = |object, spec| with(object, json!({"spec": spec}));
    let cases = [
        (PODS, pod_with("a", init.clone()), "init containers"),
        (PODS, pod_with("a", container(json!({"startupProbe": {"tcpSocket": {"port": 1}}}))), "startup probes"),
        (PODS, pod_with("a", json!({"hostNetwork": true})), "host network"),
        (DEPLOYMENTS, workload("a", 1, json!({"template": {"spec": init}})), "init containers"),
        (DEPLOYMENTS, workload("a", 1, json!({"paused": true})), "paused"),
        (STATEFUL_SETS, workload("a", 1, retention), "retention policy"),
        (SERVICES, spec(service("a", "a"), json!({"type": "NodePort"})), "other than ClusterIP"),
        (SERVICES, spec(service("a", "a"), json!({"internalTrafficPolicy": "Local"})), "traffic polic"),
        (CLASSES, with(local_class(), json!({"provisioner": "example.com/disk"})), "provisioners"),
        (CLAIMS, spec(claim("a"), json!({"volumeName": "mine"})), "existing volumes"),
        (CLAIMS, spec(claim("a"), json!({"accessModes": ["ReadWriteOncePod"]})), "ReadWriteOncePod"),
        (VOLUMES, named("a"), "by hand"),
    ];
    for (kind, object, what) in cases {
        assert_not_modelled(cluster.try_create(kind, object).await, what);
        assert!(cluster.list(kind).await.is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_change_that_nothing_would_act_on_is_not_modelled() {
    let cluster = Cluster::new(0);
    cluster.create(PODS, pod("a")).await;
    let image = Patch::Strategic(json!({"spec": container(json!({"image": "app:2"}))}));
    assert_not_modelled(cluster.try_patch(PODS, "a", image).await, "changing the image");
}

#[tokio::test(start_paused = true)]
async fn a_schema_with_a_rule_that_would_not_be_enforced_is_not_modelled() {
    let cluster = Cluster::new(0);
    for (rule, value) in [("pattern", json!("^a")), ("x-kubernetes-validations", json!([{"rule": "self == oldSelf"}]))]
    {
        let spec = json!({"type": "array", "items": {"type": "string", rule: value}});
        assert_not_modelled(cluster.try_create(DEFINITIONS, cluster.definition(json!({}), spec)).await, rule);
    }
}
