//! Several containers in a pod, each with its own status, probes and restarts.

use std::time::Duration;

use shakedown_sim::Script;

use super::{fixture::ABSENT_IMAGE, prelude::*};

/// That of the brief program, for an option that it does not know.
const USAGE: i32 = 64;

/// Creates the pod `a`. On the simulator, its containers do what their names say, as their programs do elsewhere.
async fn create(k: &Kubernetes, init: &[Value], others: &[Value], policy: &str) {
    k.simulator().into_iter().for_each(|sim| {
        sim.set_scripts(|_, container| Script {
            runs_for: container.command.as_ref().map(|_| Duration::from_millis(50)),
            exit_code: if container.name == "failing" { USAGE } else { 0 },
            is_unready: container.name == "unready",
            ..Script::default()
        });
    });
    let spec = json!({"initContainers": init, "containers": others, "restartPolicy": policy});
    k.create(PODS, pod_with("a", with_brief_program(spec))).await;
}

fn idle(name: &str) -> Value {
    json!({"name": name, "image": "app:1"})
}

fn failing() -> Value {
    with(brief(), json!({"name": "failing", "command": ["/brief", "--no-such-option"]}))
}

fn status<'a>(pod: &'a Value, name: &str) -> &'a Value {
    let lists = ["initContainerStatuses", "containerStatuses"].map(|list| pod["status"][list].as_array());
    lists.into_iter().flatten().flatten().find(|status| status["name"] == name).unwrap_or(&Value::Null)
}

async fn until(k: &Kubernetes, holds: impl Fn(&Value) -> bool) -> Value {
    k.until_object(PODS, "a", holds).await;
    k.get(PODS, "a").await
}

#[apply(behaviour)]
async fn a_container_that_fails_is_restarted_alone(k: &Kubernetes) {
    create(k, &[], &[idle("main"), failing()], "Always").await;
    let pod = until(k, |pod| {
        status(pod, "failing")["lastState"]["terminated"]["exitCode"] == USAGE && status(pod, "main")["ready"] == true
    })
    .await;
    assert_eq!([&status(&pod, "main")["restartCount"], &pod["status"]["phase"]], [&json!(0), &json!("Running")]);
}

#[apply(behaviour)]
async fn a_new_image_restarts_only_its_container(k: &Kubernetes) {
    create(k, &[], &[idle("main"), idle("other")], "Always").await;
    until(k, is_ready).await;
    let change = json!({"containers": [{"name": "other", "image": "app:2"}]});
    k.try_patch(PODS, "a", Patch::Strategic(spec(change))).await.unwrap();
    let pod = until(k, |pod| status(pod, "other")["restartCount"] == 1 && is_ready(pod)).await;
    assert_eq!(status(&pod, "main")["restartCount"], 0);
}

#[apply(behaviour)]
async fn a_container_runs_beside_one_whose_image_is_absent(k: &Kubernetes) {
    create(k, &[], &[with(idle("absent"), json!({"image": ABSENT_IMAGE})), idle("main")], "Always").await;
    let pod = until(k, |pod| status(pod, "main")["ready"] == true).await;
    assert!(pod["status"]["phase"] == "Pending" && !is_ready(&pod), "{pod}");
}

#[apply(behaviour)]
async fn one_unready_container_keeps_the_pod_unready(k: &Kubernetes) {
    let unready = with(idle("unready"), json!({"readinessProbe": {"tcpSocket": {"port": 1}, "periodSeconds": 1}}));
    create(k, &[], &[idle("main"), unready], "Always").await;
    until(k, |pod| status(pod, "main")["ready"] == true && status(pod, "unready")["started"] == true).await;
    k.rest().await;
    let pod = k.get(PODS, "a").await;
    assert!(status(&pod, "unready")["ready"] == false && !is_ready(&pod), "{pod}");
}

#[apply(behaviour)]
async fn a_failing_init_container_is_run_again_while_a_sidecar_runs_on(k: &Kubernetes) {
    create(k, &[with(idle("sidecar"), json!({"restartPolicy": "Always"})), failing()], &[idle("main")], "Always").await;
    let pod = until(k, |pod| status(pod, "failing")["restartCount"].as_i64() > Some(0)).await;
    assert_eq!(
        [&pod["status"]["phase"], &status(&pod, "main")["state"]["waiting"]["reason"]],
        ["Pending", "PodInitializing"]
    );
    assert!(status(&pod, "sidecar")["state"]["running"].is_object() && status(&pod, "sidecar")["restartCount"] == 0);
}

#[apply(behaviour)]
async fn a_failing_init_container_fails_a_pod_that_never_restarts(k: &Kubernetes) {
    create(k, &[failing()], &[idle("main")], "Never").await;
    let pod = until(k, |pod| pod["status"]["phase"] == "Failed").await;
    assert_eq!(status(&pod, "failing")["state"]["terminated"]["exitCode"], USAGE);
    assert_eq!(status(&pod, "main")["state"]["waiting"]["reason"], "PodInitializing");
}

#[apply(behaviour)]
async fn a_pod_runs_until_its_last_container_has_ended(k: &Kubernetes) {
    create(k, &[], &[failing(), idle("main")], "Never").await;
    let pod = until(k, |pod| {
        status(pod, "failing")["state"]["terminated"].is_object() && status(pod, "main")["ready"] == true
    })
    .await;
    assert_eq!(pod["status"]["phase"], "Running");
}

#[apply(behaviour)]
async fn a_sidecar_is_stopped_when_the_work_is_done(k: &Kubernetes) {
    let sidecar = with(idle("sidecar"), json!({"restartPolicy": "Always"}));
    create(k, &[sidecar], &[with(brief(), json!({"name": "main"}))], "Never").await;
    until(k, |pod| pod["status"]["phase"] == "Succeeded" && status(pod, "sidecar")["state"]["terminated"].is_object())
        .await;
}
