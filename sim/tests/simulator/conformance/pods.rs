//! Init containers, startup probes, new images, spreading and priorities.

use super::prelude::*;

fn initialised_by(containers: Value) -> Value {
    with_brief_program(json!({"initContainers": containers}))
}

#[apply(behaviour)]
async fn init_containers_end_before_the_pod_is_ready_and_sidecars_stay(k: &Kubernetes) {
    let sidecar = json!({"name": "side", "image": "app:1", "restartPolicy": "Always"});
    let pod = k.run(pod_with("a", initialised_by(json!([with(brief(), json!({"name": "init"})), sidecar])))).await;
    let statuses = &pod["status"]["initContainerStatuses"];
    assert_eq!(statuses[0]["state"]["terminated"]["reason"], "Completed");
    assert!(statuses[1]["state"]["running"].is_object());
    assert_eq!(condition(&pod, "Initialized")["status"], "True");
    assert_eq!(pod["spec"]["initContainers"][0]["imagePullPolicy"], "IfNotPresent");
}

#[apply(behaviour)]
async fn an_init_container_that_cannot_start_holds_the_pod_back(k: &Kubernetes) {
    let init = with(brief(), json!({"name": "init", "envFrom": [{"secretRef": {"name": "late"}}]}));
    k.create(PODS, pod_with("a", initialised_by(json!([init])))).await;
    k.until_object(PODS, "a", |pod| condition(pod, "Initialized")["reason"] == "ContainersNotInitialized").await;
    let status = k.get(PODS, "a").await["status"].take();
    assert_eq!(
        [&status["phase"], &status["containerStatuses"][0]["state"]["waiting"]["reason"]],
        ["Pending", "PodInitializing"]
    );
    k.create(SECRETS, named("late")).await;
    k.until_object(PODS, "a", is_ready).await;
}

#[apply(behaviour)]
async fn an_init_container_needs_room_and_a_name_of_its_own(k: &Kubernetes) {
    let init = |fields| initialised_by(json!([with(brief(), fields)]));
    let outcome = k.try_create(PODS, pod_with("a", init(json!({"name": "main"})))).await;
    assert_invalid(outcome, r#"spec.initContainers[0].name: Duplicate value: "main""#);
    let huge = init(json!({"name": "init", "resources": {"requests": {"cpu": "999"}}}));
    assert_held(k.place("a", huge).await, "Insufficient cpu");
}

#[apply(behaviour)]
async fn a_container_is_not_ready_before_its_startup_probe_passes(k: &Kubernetes) {
    let probe = json!({"exec": {"command": brief()["command"]}, "initialDelaySeconds": 6, "periodSeconds": 2});
    let probed = container(with(brief(), json!({"command": null, "startupProbe": probe})));
    k.create(PODS, pod_with("a", with_brief_program(probed))).await;
    let main = |pod: &Value| pod["status"]["containerStatuses"][0].clone();
    k.until_object(PODS, "a", |pod| main(pod)["state"]["running"].is_object() && main(pod)["started"] == false).await;
    assert!(!is_ready(&k.get(PODS, "a").await));
    k.until_object(PODS, "a", |pod| is_ready(pod) && main(pod)["started"] == true).await;
}

#[apply(behaviour)]
async fn a_new_image_restarts_the_container_in_place(k: &Kubernetes) {
    let before = k.run(pod("a")).await;
    k.try_patch(PODS, "a", Patch::Strategic(spec(container(json!({"image": "app:2"}))))).await.unwrap();
    k.until_object(PODS, "a", |pod| restarts(pod) == 1 && is_ready(pod)).await;
    let status = k.get(PODS, "a").await["status"].take();
    assert_eq!(status["podIP"], before["status"]["podIP"]);
    assert_eq!(status["containerStatuses"][0]["lastState"]["terminated"]["exitCode"], 0);
}

async fn place_spread(k: &Kubernetes, name: &str, fields: Value) -> Placement {
    let rule = json!({
        "maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": {"matchLabels": {"app": "web"}},
    });
    let pod = pod_with(name, json!({"topologySpreadConstraints": [with(rule, fields)]}));
    k.create(PODS, labelled(pod, json!({"app": "web"}))).await;
    k.placement(name).await
}

#[apply(behaviour)]
async fn spreading_counts_the_tainted_node_as_empty_unless_told_otherwise(k: &Kubernetes) {
    assert_ne!(place_spread(k, "a", json!({})).await.unwrap(), place_spread(k, "b", json!({})).await.unwrap());
    assert_held(place_spread(k, "c", json!({})).await, "2 node(s) didn't match pod topology spread constraints");
    place_spread(k, "d", json!({"nodeTaintsPolicy": "Honor"})).await.unwrap();
    place_spread(k, "e", json!({"whenUnsatisfiable": "ScheduleAnyway"})).await.unwrap();
}

#[apply(behaviour)]
async fn a_node_without_the_topology_key_takes_no_spread_pod(k: &Kubernetes) {
    assert_held(place_spread(k, "a", json!({"topologyKey": "example.com/rack"})).await, "(missing required label)");
}

#[apply(behaviour)]
async fn a_pod_gets_the_priority_of_its_class_which_must_exist(k: &Kubernetes) {
    let pod = |name, class: &str| with(idle_pod(name), spec(json!({"priorityClassName": class})));
    let message = r#"pods "a" is forbidden: no PriorityClass with name missing was found"#;
    assert_told(k.try_create(PODS, pod("a", "missing")).await, 403, "Forbidden", message);
    k.create(PRIORITY_CLASSES, with(named(&k.namespace), json!({"value": 7}))).await;
    pass(1).await;
    assert_eq!(k.create(PODS, pod("a", &k.namespace)).await["spec"]["priority"], 7);
    assert_eq!(k.create(PODS, pod("b", "system-cluster-critical")).await["spec"]["priority"], 2_000_000_000);
}
