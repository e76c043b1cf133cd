//! What a pod's status says: its addresses, its restarts, and why it cannot start.

use super::prelude::*;

fn main_status(pod: &Value) -> &Value {
    &pod["status"]["containerStatuses"][0]
}

fn waiting(pod: &Value) -> &Value {
    &main_status(pod)["state"]["waiting"]
}

#[apply(behaviour)]
async fn a_pod_has_its_addresses_in_lists_too(k: &Kubernetes) {
    let status = k.run(pod("a")).await["status"].take();
    assert_eq!(status["podIPs"], json!([{"ip": text(&status["podIP"])}]));
    assert_eq!(status["hostIPs"], json!([{"ip": text(&status["hostIP"])}]));
}

#[apply(behaviour)]
async fn a_pod_can_select_an_architecture_and_an_operating_system(k: &Kubernetes) {
    let node = k.get(NODES, "node-1").await;
    assert_eq!(each(&node["status"]["addresses"], "/type"), ["InternalIP", "Hostname"]);
    let arch = text(&node["metadata"]["labels"]["kubernetes.io/arch"]);
    let labels = json!({
        "kubernetes.io/arch": arch, "kubernetes.io/os": "linux",
        "beta.kubernetes.io/arch": arch, "beta.kubernetes.io/os": "linux",
    });
    k.place("a", json!({"nodeSelector": labels})).await.unwrap();
}

#[apply(behaviour)]
async fn only_a_container_that_ends_again_shows_a_back_off(k: &Kubernetes) {
    let mut pods = Watch::from_now(k, PODS).await;
    let created = k.create(PODS, pod_with("a", with_brief_program(container(brief())))).await;
    let backing_off = async {
        loop {
            let (_, pod) = pods.event().await;
            if waiting(&pod)["reason"] == "CrashLoopBackOff" {
                return pod;
            }
        }
    };
    let pod = tokio::select! {
        biased;
        pod = backing_off => pod,
        () = k.keep_exiting(&created) => unreachable!(),
    };
    assert!(restarts(&pod) >= 1);
    assert_eq!(main_status(&pod)["lastState"]["terminated"]["reason"], "Completed");
    let message = text(&waiting(&pod)["message"]);
    let ending = format!("0s restarting failed container=main pod=a_{}({})", k.namespace, uid(&pod));
    assert!(message.starts_with("back-off ") && message.ends_with(&ending), "{message}");
}

#[apply(behaviour)]
async fn a_restart_for_a_new_image_shows_no_back_off(k: &Kubernetes) {
    k.run(pod("a")).await;
    let mut pods = Watch::from_now(k, PODS).await;
    k.try_patch(PODS, "a", Patch::Strategic(spec(container(json!({"image": "app:2"}))))).await.unwrap();
    k.until_object(PODS, "a", |pod| restarts(pod) == 1 && is_ready(pod)).await;
    assert!(pods.drain().await.iter().all(|(_, pod)| waiting(pod)["reason"] != "CrashLoopBackOff"));
}

#[apply(behaviour)]
async fn a_container_says_what_its_environment_lacks(k: &Kubernetes) {
    k.create(SECRETS, named("empty")).await;
    k.create(CONFIG_MAPS, named("empty")).await;
    let import = |source: &str| json!({"envFrom": [{source: {"name": "late"}}]});
    let variable = |source: &str| json!({"env": [{"name": "A", "valueFrom": {source: {"name": "empty", "key": "k"}}}]});
    let cases = [
        ("a", import("secretRef"), r#"secret "late" not found"#.to_owned()),
        ("b", import("configMapRef"), r#"configmap "late" not found"#.to_owned()),
        ("c", variable("secretKeyRef"), format!("couldn't find key k in Secret {}/empty", k.namespace)),
        ("d", variable("configMapKeyRef"), format!("couldn't find key k in ConfigMap {}/empty", k.namespace)),
    ];
    for (name, fields, message) in cases {
        k.create(PODS, pod_with(name, container(fields))).await;
        // A busy kubelet may first say that its cache is late, and gives the address with a later report.
        let lack = json!({"reason": "CreateContainerConfigError", "message": message});
        k.until_object(PODS, name, |pod| *waiting(pod) == lack && pod["status"]["podIP"].is_string()).await;
        assert_eq!(k.get(PODS, name).await["status"]["phase"], "Pending");
    }
    k.create(SECRETS, named("late")).await;
    k.until_object(PODS, "a", is_ready).await;
}

#[apply(behaviour)]
async fn init_containers_run_before_a_later_containers_environment_is_missed(k: &Kubernetes) {
    let needy = container(json!({"envFrom": [{"secretRef": {"name": "late"}}]}));
    let init = json!({"initContainers": [with(brief(), json!({"name": "init"}))]});
    k.create(PODS, pod_with("a", with_brief_program(with(needy, init)))).await;
    k.until_object(PODS, "a", |pod| waiting(pod)["reason"] == "CreateContainerConfigError").await;
    assert_eq!(condition(&k.get(PODS, "a").await, "Initialized")["status"], "True");
}

#[apply(behaviour)]
async fn a_restart_needs_the_environment_again(k: &Kubernetes) {
    k.create(SECRETS, named("keys")).await;
    let needy = |image| container(json!({"image": image, "envFrom": [{"secretRef": {"name": "keys"}}]}));
    k.run(pod_with("a", needy("app:1"))).await;
    k.delete(SECRETS, "keys").await;
    k.rest().await;
    k.try_patch(PODS, "a", Patch::Strategic(spec(needy("app:2")))).await.unwrap();
    k.until_object(PODS, "a", |pod| waiting(pod)["message"] == r#"secret "keys" not found"#).await;
}

#[apply(behaviour)]
async fn a_volume_that_lacks_its_source_or_a_key_leaves_the_container_creating(k: &Kubernetes) {
    k.create(CONFIG_MAPS, named("empty")).await;
    let cases = [
        ("a", json!({"name": "v", "projected": {"sources": [{"secret": {"name": "late"}}]}})),
        ("b", json!({"name": "v", "configMap": {"name": "empty", "items": [{"key": "k", "path": "k"}]}})),
    ];
    for (name, volume) in cases {
        let mounted = container(json!({"volumeMounts": [{"name": "v", "mountPath": "/v"}]}));
        k.create(PODS, pod_with(name, with(mounted, json!({"volumes": [volume]})))).await;
        k.until_object(PODS, name, |pod| waiting(pod).is_object()).await;
    }
    k.rest().await;
    for pod in k.list(PODS).await {
        assert_eq!(*waiting(&pod), json!({"reason": "ContainerCreating"}));
    }
}

#[apply(behaviour)]
async fn a_pvc_of_an_unknown_class_keeps_its_pod_unscheduled(k: &Kubernetes) {
    k.create(PVCS, k.pvc("data")).await;
    pass(1).await;
    let why = "0/3 nodes are available: pod has unbound immediate PersistentVolumeClaims.";
    assert_held(k.place("a", mounting("data")).await, why);
}

#[apply(behaviour)]
async fn a_pvc_whose_volume_is_gone_is_lost_and_starts_no_pod(k: &Kubernetes) {
    let volume = k.bind_pvc(json!({})).await;
    k.delete(VOLUMES, &volume).await;
    k.merge(VOLUMES, &volume, release()).await;
    k.until_object(PVCS, "data", |pvc| pvc["status"] == json!({"phase": "Lost"})).await;
    pass(1).await;
    let why = format!(r#"persistentvolumeclaim "data" bound to non-existent persistentvolume "{volume}""#);
    assert_held(k.place("scheduled", mounting("data")).await, &why);

    let mounted = container(json!({"volumeMounts": [{"name": "data", "mountPath": "/data"}]}));
    k.create(PODS, pod_with("pinned", with(with(mounting("data"), mounted), json!({"nodeName": "node-1"})))).await;
    k.until_object(PODS, "pinned", |pod| waiting(pod).is_object()).await;
    k.rest().await;
    assert_eq!(waiting(&k.get(PODS, "pinned").await)["reason"], "ContainerCreating");
}
