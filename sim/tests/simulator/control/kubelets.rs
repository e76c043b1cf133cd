//! The kubelets: starting, probing, restarting and stopping pods.

use kube::api::DeleteParams;
use serde_json::{Value, json};
use shakedown_sim::{Health, SimulatorError};

use crate::support::{manifests::*, *};

fn probed(probe: &str, timing: Value) -> Value {
    pod_with("a", container(json!({probe: with(json!({"tcpSocket": {"port": 1}}), timing)})))
}

fn slow_to_stop(seconds: i64) -> Value {
    pod_with("a", container(json!({"lifecycle": {"preStop": {"sleep": {"seconds": seconds}}}})))
}

#[tokio::test(start_paused = true)]
async fn a_pod_is_pending_for_a_moment_and_then_runs_with_an_address() {
    let cluster = Cluster::new(1);
    cluster.create(PODS, pod("a")).await;
    cluster.until_object(PODS, "a", |pod| pod["status"]["hostIP"].is_string()).await;
    let starting = cluster.get(PODS, "a").await;
    assert_eq!(starting["status"]["containerStatuses"][0]["state"]["waiting"]["reason"], "ContainerCreating");
    assert!(starting["status"]["phase"] == "Pending" && !cluster.runs(&starting));

    assert_took(cluster.until_object(PODS, "a", is_ready).await, 0.5, 3.0);
    let (running, node) = (cluster.get(PODS, "a").await, cluster.get(NODES, "node-1").await);
    assert!(cluster.runs(&running) && text(&running["status"]["podIP"]).starts_with("10.244."));
    assert_eq!(running["status"]["hostIP"], node["status"]["addresses"][0]["address"]);
}

#[tokio::test(start_paused = true)]
async fn a_pod_does_not_start_before_its_secret_exists() {
    let cluster = Cluster::new(1);
    let pod = cluster
        .create(PODS, pod_with("a", json!({"volumes": [{"name": "keys", "secret": {"secretName": "keys"}}]})))
        .await;
    pass(120).await;
    assert!(!cluster.runs(&pod));
    cluster.create(SECRETS, named("keys")).await;
    assert_took(cluster.until_object(PODS, "a", is_ready).await, 0.0, 6.0);
}

#[tokio::test(start_paused = true)]
async fn readiness_follows_the_probes_delay_period_and_thresholds() {
    let cluster = Cluster::new(1);
    let timing = json!({"initialDelaySeconds": 30, "periodSeconds": 10, "failureThreshold": 4});
    let pod = cluster.create(PODS, probed("readinessProbe", timing)).await;
    cluster.until_object(PODS, "a", |pod| pod["status"]["phase"] == "Running").await;
    assert_took(cluster.until_object(PODS, "a", is_ready).await, 30.0, 40.0);

    pass(1).await;
    cluster.sim.set_health(uid(&pod), Health { ready: false, live: true }).unwrap();
    assert_took(cluster.until_object(PODS, "a", |pod| !is_ready(pod)).await, 30.0, 40.0);
    cluster.sim.set_health(uid(&pod), Health { ready: true, live: true }).unwrap();
    assert_took(cluster.until_object(PODS, "a", is_ready).await, 0.0, 10.0);
    assert_eq!(restarts(&cluster.get(PODS, "a").await), 0);
}

#[tokio::test(start_paused = true)]
async fn only_a_lasting_failure_of_the_liveness_probe_restarts_a_pod() {
    let cluster = Cluster::new(1);
    let pod = cluster.run(probed("livenessProbe", json!({}))).await;
    for (live, seconds) in [(false, 15), (true, 60), (false, 15), (true, 60)] {
        cluster.sim.set_health(uid(&pod), Health { ready: true, live }).unwrap();
        pass(seconds).await;
    }
    assert_eq!(restarts(&cluster.get(PODS, "a").await), 0);
    cluster.sim.set_health(uid(&pod), Health { ready: true, live: false }).unwrap();
    assert_took(cluster.until_object(PODS, "a", |pod| restarts(pod) == 1).await, 20.0, 33.0);
}

#[tokio::test(start_paused = true)]
async fn a_readiness_gate_holds_a_pod_back_until_its_condition_is_set() {
    let cluster = Cluster::new(1);
    cluster.create(PODS, pod_with("a", json!({"readinessGates": [{"conditionType": "example.com/joined"}]}))).await;
    pass(60).await;
    assert!(!is_ready(&cluster.get(PODS, "a").await));
    let joined = json!({"status": {"conditions": [{"type": "example.com/joined", "status": "True"}]}});
    cluster.call("PATCH", &format!("{PODS}/a/status"), joined).await.unwrap();
    cluster.until_object(PODS, "a", is_ready).await;
}

#[tokio::test(start_paused = true)]
async fn a_killed_pod_restarts_in_place_with_a_doubling_back_off_that_is_later_forgiven() {
    let cluster = Cluster::new(1);
    let pod = cluster.run(pod("a")).await;
    let rounds = [(0, 0.0), (0, 10.0), (0, 20.0), (0, 40.0), (0, 80.0), (0, 160.0), (0, 300.0), (601, 0.0)];
    for (count, (calm, back_off)) in (1..).zip(rounds) {
        pass(calm).await;
        cluster.sim.kill_pod(uid(&pod)).unwrap();
        assert!(matches!(cluster.sim.kill_pod(uid(&pod)), Err(SimulatorError::NotRunning)));
        assert_took(cluster.until_object(PODS, "a", |pod| restarts(pod) == count).await, back_off, back_off + 3.2);
    }
    assert_eq!(cluster.get(PODS, "a").await["status"]["podIP"], pod["status"]["podIP"]);
}

#[tokio::test(start_paused = true)]
async fn a_container_shows_its_exit_until_its_first_restart_and_a_back_off_before_the_second() {
    let cluster = Cluster::new(1);
    let pod = cluster.run(pod("a")).await;
    let exit = async |code| {
        cluster.until_object(PODS, "a", is_ready).await;
        cluster.sim.exit_pod(uid(&pod), code).unwrap();
        cluster.until_object(PODS, "a", |pod| !is_ready(pod)).await;
        cluster.get(PODS, "a").await["status"]["containerStatuses"][0].take()
    };
    let first = exit(3).await;
    assert!(first["state"]["terminated"]["exitCode"] == 3 && first["lastState"].is_null());
    let second = exit(4).await;
    assert!(text(&second["state"]["waiting"]["message"]).starts_with("back-off 10s "));
    assert_eq!(second["lastState"]["terminated"]["exitCode"], 4);
}

#[tokio::test(start_paused = true)]
async fn a_pod_that_may_never_restart_fails_when_it_is_killed_or_its_node_reboots() {
    let cluster = Cluster::new(1);
    let never = json!({"restartPolicy": "Never"});
    let (killed, rebooted) = (cluster.run(pod_with("a", never.clone())).await, cluster.run(pod_with("b", never)).await);
    cluster.sim.kill_pod(uid(&killed)).unwrap();
    pass(1).await;
    cluster.kill_node("node-1");
    cluster.boot_node("node-1");
    pass(60).await;
    for pod in [killed, rebooted] {
        assert_eq!(cluster.get(PODS, name(&pod)).await["status"]["phase"], "Failed", "{}", name(&pod));
        assert!(!cluster.runs(&pod));
    }
}

#[tokio::test(start_paused = true)]
async fn a_deleted_pod_runs_until_it_exits_or_its_grace_period_ends() {
    for (hook, grace, least, most) in [(0, 30, 0.2, 2.2), (10, 30, 10.0, 12.2), (25, 5, 5.0, 5.2)] {
        let cluster = Cluster::new(1);
        let pod = cluster.run(slow_to_stop(hook)).await;
        cluster.delete_with(PODS, "a", &DeleteParams::default().grace_period(grace)).await.unwrap();
        assert_took(cluster.until("its exit", async || !cluster.runs(&pod)).await, least, most);
        assert_took(cluster.until_gone(PODS, "a").await, 0.0, 1.0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_force_deleted_pod_leaves_the_api_at_once_and_its_node_a_little_later() {
    let cluster = Cluster::new(1);
    let pod = cluster.run(slow_to_stop(25)).await;
    cluster.force_delete(PODS, "a").await;
    assert_eq!(cluster.find(PODS, "a").await, None);
    assert_took(cluster.until("its exit", async || !cluster.runs(&pod)).await, 2.0, 2.2);
}

#[tokio::test(start_paused = true)]
async fn a_finalizer_keeps_a_deleted_pod_in_the_api_but_not_running() {
    let cluster = Cluster::new(1);
    let pod = cluster.run(with(pod("a"), json!({"metadata": {"finalizers": ["example.com/hold"]}}))).await;
    cluster.delete(PODS, "a").await;
    pass(600).await;
    assert!(!is_ready(&cluster.get(PODS, "a").await) && !cluster.runs(&pod));
    cluster.merge(PODS, "a", json!({"metadata": {"finalizers": null}})).await;
    assert_eq!(cluster.find(PODS, "a").await, None);
}

#[tokio::test(start_paused = true)]
async fn absurdly_long_waits_are_waited_out_and_do_not_stop_the_cluster() {
    let cluster = Cluster::new(2);
    let probe = json!({"tcpSocket": {"port": 1}, "initialDelaySeconds": i32::MAX, "periodSeconds": i32::MAX});
    let hook = json!({"preStop": {"sleep": {"seconds": i64::MAX}}});
    let patient = json!({
        "terminationGracePeriodSeconds": i64::MAX,
        "tolerations": [{"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": i64::MAX}],
        "nodeName": "node-1",
    });
    let spec = with(container(json!({"readinessProbe": probe, "lifecycle": hook})), patient);
    let pod = cluster.create(PODS, pod_with("a", spec)).await;
    cluster.merge(NODES, "node-1", json!({"spec": {"taints": [{"key": "drain", "effect": "NoExecute"}]}})).await;
    pass(600).await;
    assert!(!is_terminating(&cluster.get(PODS, "a").await));
    cluster.delete(PODS, "a").await;
    pass(600).await;
    assert!(cluster.runs(&pod));
    cluster.force_delete(PODS, "a").await;
    cluster.run(pod_with("b", json!({}))).await;
    assert!(!cluster.sim.has_crashed());
}

#[tokio::test(start_paused = true)]
async fn a_host_port_leads_to_its_pod() {
    let cluster = Cluster::new(1);
    let pod = cluster.run(pod_with("a", container(json!({"ports": [{"containerPort": 80, "hostPort": 8080}]})))).await;
    let [host, own] = ["hostIP", "podIP"].map(|field| text(&pod["status"][field]));
    let (address, node) = (format!("{own}:80").parse().unwrap(), "node-1".into());
    assert_eq!(cluster.sim.route(format!("{host}:8080").parse().unwrap()), shakedown_sim::Route::Pod { address, node });
}
