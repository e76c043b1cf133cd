//! What a real cluster does and the simulator does not is answered with 501, and named.

use serde_json::json;
use shakedown_sim::NOT_MODELLED;

use crate::support::{manifests::*, *};

#[track_caller]
pub fn assert_not_modelled<T>(outcome: kube::Result<T>, what: &str) {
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
        ("/apis/storage.k8s.io/v1/csinodes", "csinodes"),
        ("/api/v1/namespaces/default/pods/a/log", "pods/log"),
        ("/api/v1/namespaces/default/pods/a/proxy/healthz", "pods/proxy"),
        ("/api/v1/namespaces/default/resourcequotas/a/status", "resourcequotas/status"),
        ("/api/v1/pods?labelSelector=size%3E1", "numeric comparisons"),
        ("/api/v1/pods?fieldSelector=spec.hostNetwork%3Dtrue", "spec.hostNetwork"),
    ];
    for (path, what) in cases {
        assert_not_modelled(cluster.read(path).await, what);
    }
    let template = cluster.call("POST", "/api/v1/namespaces/default/podtemplates", json!({"metadata": {"name": "a"}}));
    assert_not_modelled(template.await, "podtemplates");
}

#[tokio::test(start_paused = true)]
async fn an_object_that_relies_on_a_missing_feature_is_not_stored() {
    let cluster = Cluster::new(0);
    let gates = json!({"schedulingGates": [{"name": "example.com/wait"}]});
    let template = json!({"spec": with(container(json!({})), json!({"restartPolicy": "Never"}))});
    let job = json!({"template": template, "podFailurePolicy": {"rules": []}});
    let limits = json!({"limits": [{"type": "Container", "max": {"cpu": "1"}}]});
    let spec = |object, spec| with(object, json!({"spec": spec}));
    let cases = [
        (PODS, pod_with("a", gates.clone()), "scheduling gates"),
        (PODS, pod_with("a", json!({"hostNetwork": true})), "host network"),
        (DEPLOYMENTS, workload("a", 1, json!({"template": {"spec": gates}})), "scheduling gates"),
        (DEPLOYMENTS, workload("a", 1, json!({"paused": true})), "paused"),
        ("/apis/batch/v1/namespaces/default/jobs", spec(named("a"), job), "pod failure policies"),
        ("/api/v1/namespaces/default/limitranges", spec(named("a"), limits), "limits"),
        (SERVICES, spec(service("a", "a"), json!({"internalTrafficPolicy": "Local"})), "traffic polic"),
        (PVCS, spec(pvc("a"), json!({"dataSource": {"kind": "PersistentVolumeClaim", "name": "b"}})), "data source"),
        (
            VOLUMES,
            spec(volume("a", "node-1"), json!({"local": null, "hostPath": {"path": "/a"}, "nodeAffinity": null})),
            "hostPath",
        ),
    ];
    for (kind, object, what) in cases {
        assert_not_modelled(cluster.try_create(kind, object).await, what);
        assert!(cluster.list(kind).await.is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_schema_with_a_rule_that_would_not_be_enforced_is_not_modelled() {
    let cluster = Cluster::new(0);
    for (rule, value) in
        [("pattern", json!(r"\Qa\E")), ("allOf", json!([{"x-kubernetes-validations": [{"rule": "true"}]}]))]
    {
        let spec = json!({"type": "array", "items": {"type": "string", rule: value}});
        assert_not_modelled(cluster.try_create(CRDS, cluster.crd(json!({}), spec)).await, rule);
    }
}
