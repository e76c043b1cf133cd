//! What the server refuses as invalid, and the field that it blames.

use serde_json::{Value, json};

use crate::support::{manifests::*, *};

#[track_caller]
fn assert_blames(outcome: kube::Result<Value>, field: &str) {
    let status = refusal(outcome);
    assert_eq!((status.code, &*status.reason), (422, "Invalid"), "{}", status.message);
    assert!(status.details.unwrap().causes.iter().any(|cause| cause.field == field), "{}", status.message);
}

#[tokio::test(start_paused = true)]
async fn an_invalid_object_is_refused_with_the_field_at_fault() {
    let cluster = Cluster::new(0);
    let set = |spec| workload("db", 1, spec);
    let twins = json!({"containers": [{"name": "a", "image": "a"}, {"name": "a", "image": "b"}]});
    let cases = [
        (CONFIG_MAPS, json!({}), "metadata.name"),
        (CONFIG_MAPS, named("Upper"), "metadata.name"),
        (CONFIG_MAPS, with(named("a"), json!({"metadata": {"labels": {"k": "two words"}}})), "metadata.labels"),
        (PODS, named("a"), "spec.containers"),
        (PODS, pod_with("a", twins), "spec.containers[1].name"),
        (PODS, pod_with("a", container(json!({"image": null}))), "spec.containers[0].image"),
        (SERVICES, named("a"), "spec.ports"),
        (CLAIMS, with(claim("a"), json!({"spec": {"resources": null}})), "spec.resources[storage]"),
        (STATEFUL_SETS, set(json!({"replicas": -1})), "spec.replicas"),
        (STATEFUL_SETS, set(json!({"selector": {"matchLabels": {"app": "x"}}})), "spec.template.metadata.labels"),
        (STATEFUL_SETS, set(json!({"podManagementPolicy": "Random"})), "spec.podManagementPolicy"),
        (
            STATEFUL_SETS,
            set(json!({"updateStrategy": {"rollingUpdate": {"partition": -1}}})),
            "spec.updateStrategy.rollingUpdate.partition",
        ),
    ];
    for (kind, object, field) in cases {
        assert_blames(cluster.try_create(kind, object).await, field);
        assert!(cluster.list(kind).await.is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn immutable_fields_cannot_be_changed() {
    let cluster = Cluster::new(0);
    let cases = [
        (PODS, pod("a"), json!({"spec": {"nodeName": "control-plane"}}), "spec"),
        (SERVICES, service("a", "a"), json!({"spec": {"clusterIP": "10.96.9.9"}}), "spec.clusterIP"),
        (CLAIMS, claim("a"), json!({"spec": {"storageClassName": "other"}}), "spec"),
        (STATEFUL_SETS, workload("a", 0, json!({})), json!({"spec": {"podManagementPolicy": "Parallel"}}), "spec"),
        (CONFIG_MAPS, with(named("a"), json!({"immutable": true})), json!({"data": {"k": "v"}}), "data"),
    ];
    for (kind, object, change, field) in cases {
        cluster.create(kind, object).await;
        assert_blames(cluster.try_merge(kind, "a", change).await, field);
    }
}

#[tokio::test(start_paused = true)]
async fn a_pod_may_gain_tolerations_and_change_their_seconds_but_not_lose_them() {
    let cluster = Cluster::new(0);
    let mut tolerations = items(&cluster.create(PODS, pod("a")).await["spec"]["tolerations"]).to_vec();
    tolerations[0]["tolerationSeconds"] = json!(5);
    tolerations.push(json!({"key": "extra", "operator": "Exists"}));
    let changed = cluster.merge(PODS, "a", json!({"spec": {"tolerations": tolerations}})).await;
    assert_eq!(items(&changed["spec"]["tolerations"]), tolerations);
    let fewer = json!({"spec": {"tolerations": tolerations[1..]}});
    assert_blames(cluster.try_merge(PODS, "a", fewer).await, "spec.tolerations");
}
