//! Volumes that are made by hand, ephemeral, or for one pod alone.

use super::prelude::*;

/// Volumes are cluster-wide, so its name begins with the behaviour's namespace.
async fn add_volume(k: &Kubernetes, suffix: &str, node: &str, fields: Value) -> String {
    let name = format!("{}-{suffix}", k.namespace);
    k.create(VOLUMES, with(with(volume(&name, node), spec(json!({"storageClassName": k.namespace}))), spec(fields)))
        .await;
    k.until_object(VOLUMES, &name, |volume| volume["status"]["phase"] == "Available").await;
    name
}

async fn volume_of(k: &Kubernetes, pvc: &str) -> String {
    k.until_object(PVCS, pvc, is_bound).await;
    text(&k.get(PVCS, pvc).await["spec"]["volumeName"]).into()
}

fn sized(size: &str) -> Value {
    json!({"capacity": {"storage": size}})
}

#[apply(behaviour)]
async fn a_pvc_takes_the_smallest_volume_that_fits_though_its_class_does_not_exist(k: &Kubernetes) {
    add_volume(k, "small", "node-1", sized("5Gi")).await;
    add_volume(k, "huge", "node-1", sized("50Gi")).await;
    let fitting = add_volume(k, "large", "node-2", sized("20Gi")).await;
    k.create(PVCS, k.pvc("data")).await;
    assert_eq!(volume_of(k, "data").await, fitting);
    assert_eq!(k.get(PVCS, "data").await["status"]["capacity"]["storage"], "20Gi");
    assert_eq!(k.place("user", mounting("data")).await.unwrap(), "node-2");
}

#[apply(behaviour)]
async fn a_pvc_and_a_volume_can_each_ask_for_the_other(k: &Kubernetes) {
    let reserved =
        add_volume(k, "a", "node-1", json!({"claimRef": {"namespace": k.namespace, "name": "chosen"}})).await;
    let wanted = format!("{}-b", k.namespace);
    k.create(PVCS, with(k.pvc("picky"), spec(json!({"volumeName": wanted})))).await;
    k.create(PVCS, with(k.pvc("other"), spec(json!({"selector": {"matchLabels": {"no": "such"}}})))).await;
    k.rest().await;
    assert_eq!(each(&k.list(PVCS).await.into(), "/status/phase"), ["Pending", "Pending"]);
    k.create(VOLUMES, with(volume(&wanted, "node-1"), spec(json!({"storageClassName": k.namespace})))).await;
    k.create(PVCS, k.pvc("chosen")).await;
    assert_eq!([volume_of(k, "chosen").await, volume_of(k, "picky").await], [reserved, wanted]);
    assert!(!is_bound(&k.get(PVCS, "other").await));
}

#[apply(behaviour)]
async fn the_scheduler_picks_a_volume_with_the_pods_node(k: &Kubernetes) {
    k.add_class(json!({"provisioner": "kubernetes.io/no-provisioner"})).await;
    let only = add_volume(k, "a", "node-2", json!({})).await;
    for name in ["first", "second"] {
        k.create(PVCS, k.pvc(name)).await;
    }
    assert_eq!(k.run(pod_with("first", mounting("first"))).await["spec"]["nodeName"], "node-2");
    assert_eq!(volume_of(k, "first").await, only);
    assert_held(k.place("second", mounting("second")).await, "didn't find available persistent volumes to bind");
    k.create(VOLUMES, with(volume(&format!("{only}2"), "node-1"), spec(json!({"storageClassName": k.namespace}))))
        .await;
    k.until_object(PODS, "second", |pod| pod["spec"]["nodeName"] == "node-1").await;
}

#[apply(behaviour)]
async fn a_local_volume_that_nothing_can_delete_fails(k: &Kubernetes) {
    let volume = add_volume(k, "a", "node-1", json!({"persistentVolumeReclaimPolicy": "Delete"})).await;
    k.create(PVCS, k.pvc("data")).await;
    volume_of(k, "data").await;
    k.delete(PVCS, "data").await;
    k.until_object(VOLUMES, &volume, |volume| volume["status"]["phase"] == "Failed").await;
}

#[apply(behaviour)]
async fn a_class_makes_volumes_only_in_its_topologies(k: &Kubernetes) {
    let there = json!({"matchLabelExpressions": [{"key": "kubernetes.io/hostname", "values": ["node-2"]}]});
    k.add_class(json!({"allowedTopologies": [there]})).await;
    k.create(PVCS, k.pvc("data")).await;
    assert_held(
        k.place("barred", with(mounting("data"), on("node-1"))).await,
        "didn't find available persistent volumes",
    );
    assert_eq!(k.place("free", mounting("data")).await.unwrap(), "node-2");
}

#[apply(behaviour)]
async fn an_ephemeral_volume_comes_and_goes_with_its_pod(k: &Kubernetes) {
    k.add_class(json!({})).await;
    let template = json!({"metadata": {"labels": {"for": "scratch"}}, "spec": k.pvc("")["spec"]});
    let volumes = json!({"volumes": [{"name": "scratch", "ephemeral": {"volumeClaimTemplate": template}}]});
    let pod = k.run(pod_with("a", volumes)).await;
    let pvc = k.get(PVCS, "a-scratch").await;
    assert_eq!((owners(&pvc), text(&pvc["metadata"]["labels"]["for"])), (vec![uid(&pod)], "scratch"));
    k.delete_with(PODS, "a", &DeleteParams::foreground()).await.unwrap();
    k.until_gone(PVCS, "a-scratch").await;
    k.until_gone(PODS, "a").await;
}

#[apply(behaviour)]
async fn a_pvc_for_one_pod_keeps_a_second_waiting(k: &Kubernetes) {
    k.add_class(at_once()).await;
    let modes = |modes: Value| with(k.pvc("data"), spec(json!({"accessModes": modes})));
    assert_invalid(k.try_create(PVCS, modes(json!(["ReadWriteOncePod", "ReadWriteOnce"]))).await, "spec.accessModes");
    k.create(PVCS, modes(json!(["ReadWriteOncePod"]))).await;
    k.run(pod_with("first", mounting("data"))).await;
    assert_held(k.place("second", mounting("data")).await, "ReadWriteOncePod");
    k.delete(PODS, "first").await;
    k.until_object(PODS, "second", |pod| pod["spec"]["nodeName"].is_string()).await;
}
