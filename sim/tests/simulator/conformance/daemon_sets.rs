//! DaemonSets, and the host ports that they often take.

use super::prelude::*;

fn daemon_set(fields: Value) -> Value {
    with(workload("agent", 0, fields), spec(json!({"replicas": null})))
}

async fn until_available(k: &Kubernetes, count: i32) -> Value {
    k.observed(DAEMON_SETS, "agent").await;
    let counts = ["desiredNumberScheduled", "numberAvailable", "updatedNumberScheduled"];
    k.until_object(DAEMON_SETS, "agent", |set| counts.iter().all(|field| set["status"][field] == count)).await;
    k.get(DAEMON_SETS, "agent").await
}

#[apply(behaviour)]
async fn each_node_that_fits_has_one_pod_that_is_never_evicted(k: &Kubernetes) {
    k.create(DAEMON_SETS, daemon_set(json!({}))).await;
    let set = until_available(k, 2).await;
    assert_eq!(
        set["spec"]["updateStrategy"],
        json!({"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}})
    );
    let status = json!({
        "currentNumberScheduled": 2, "desiredNumberScheduled": 2, "numberAvailable": 2, "numberMisscheduled": 0,
        "numberReady": 2, "observedGeneration": 1, "updatedNumberScheduled": 2,
    });
    assert_eq!(set["status"], status);
    let pod = k.list(PODS).await.remove(0);
    assert_eq!(items(&pod["spec"]["tolerations"]).iter().filter(|own| own["tolerationSeconds"].is_null()).count(), 6);

    k.merge(DAEMON_SETS, "agent", json!({"spec": {"template": {"spec": on("node-2")}}})).await;
    let changes = &until_available(k, 1).await["metadata"]["annotations"]["deprecated.daemonset.template.generation"];
    k.until("one pod is left", async || k.list(PODS).await.len() == 1).await;
    let pod = k.list(PODS).await.remove(0);
    assert_eq!(
        [&pod["spec"]["nodeName"], &pod["metadata"]["labels"]["pod-template-generation"], changes],
        ["node-2", "2", "2"]
    );
}

#[apply(behaviour)]
async fn a_template_that_names_its_node_is_for_that_one_alone(k: &Kubernetes) {
    k.create(DAEMON_SETS, daemon_set(json!({"template": {"spec": {"nodeName": "node-1"}}}))).await;
    until_available(k, 1).await;
    assert_eq!(k.list(PODS).await.len(), 1);
}

#[apply(behaviour)]
async fn a_rollout_stops_at_the_first_pod_that_does_not_start(k: &Kubernetes) {
    k.create(DAEMON_SETS, daemon_set(json!({}))).await;
    until_available(k, 2).await;
    k.merge(DAEMON_SETS, "agent", broken_template()).await;
    k.until_object(DAEMON_SETS, "agent", |set| set["status"]["updatedNumberScheduled"] == 1).await;
    k.rest().await;
    assert_eq!(k.get(DAEMON_SETS, "agent").await["status"]["numberAvailable"], 1);
    k.merge(DAEMON_SETS, "agent", image("app:2")).await;
    until_available(k, 2).await;
    assert_eq!(k.images().await, ["app:2", "app:2"]);
}

#[apply(behaviour)]
async fn under_on_delete_only_a_deleted_pod_is_updated(k: &Kubernetes) {
    k.create(DAEMON_SETS, daemon_set(json!({"updateStrategy": {"type": "OnDelete"}}))).await;
    until_available(k, 2).await;
    k.merge(DAEMON_SETS, "agent", image("app:2")).await;
    k.rest().await;
    assert_eq!(k.images().await, ["app:1", "app:1"]);
    k.delete(PODS, &k.names(PODS).await[0]).await;
    k.until_object(DAEMON_SETS, "agent", |set| set["status"]["updatedNumberScheduled"] == 1).await;
}

#[apply(behaviour)]
async fn a_host_port_is_for_one_pod_on_each_node(k: &Kubernetes) {
    let taking = |protocol| {
        with(
            on("node-1"),
            container(json!({"ports": [{"containerPort": 80, "hostPort": 18_471, "protocol": protocol}]})),
        )
    };
    k.place("first", taking("TCP")).await.unwrap();
    k.place("other", taking("UDP")).await.unwrap();
    assert_held(k.place("second", taking("TCP")).await, "didn't have free ports for the requested pod ports");
    k.delete(PODS, "first").await;
    k.until_object(PODS, "second", |pod| pod["spec"]["nodeName"].is_string()).await;
}
