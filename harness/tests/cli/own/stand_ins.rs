//! The `pods` key.

use bytes::Bytes;
use kube::api::{AttachParams, LogParams};
use shakedown_ports::network::Address;
use tokio::io::AsyncReadExt;

use super::*;

const POD: &str = "{apiVersion: v1, kind: Pod, metadata: {name: agent, labels: {app: agent}},
  spec: {containers: [{name: main, image: agent}], readinessGates: [{conditionType: example.com/joined}]}}";

fn with_stand_in(stand_in: &str, keys: &str) -> Source {
    scenario(&format!("manifests: [{MAP}, {POD}], pods: [{{selector: {{app: agent}}, {stand_in}}}], {keys}"))
}

#[test]
fn a_stand_in_gives_logs_and_answers() {
    let asking = once(async |env| {
        let log = async |options| pods(&env).logs("agent", &options).await;
        seconds(20).await;
        assert_eq!(log(LogParams::default()).await.unwrap(), "one\ntwo\n");
        assert_eq!(log(LogParams { tail_lines: Some(1), ..Default::default() }).await.unwrap(), "two\n");
        log(LogParams { container: Some("other".into()), ..Default::default() }).await.unwrap_err();

        let mut process = pods(&env).exec("agent", ["role", "--short"], &AttachParams::default()).await.unwrap();
        let mut printed = String::new();
        process.stdout().unwrap().read_to_string(&mut printed).await.unwrap();
        assert_eq!(printed, "leader");

        let address = pods(&env).get("agent").await.unwrap().status.unwrap().pod_ip.unwrap();
        let (to, request) = (Address::Pod(format!("{address}:80").parse().unwrap()), http::Request::get("/a?b"));
        let response = env.http(&to, request.body(Bytes::new()).unwrap()).await.unwrap();
        assert_eq!((response.status().as_u16(), &response.body()[..]), (503, &b"busy"[..]));
        call(&env, "PATCH", &format!("{CORE}/configmaps/map"), json!({"data": {"key": "done"}})).await;
    });
    let answers = r#"logs: "one\ntwo\n", exec: [{command: [role], stdout: leader}],
      http: [{port: 80, path: /a, status: 503, body: busy}]"#;
    asking.run(with_stand_in(answers, "assert: [{object: ConfigMap/map, field: data.key, is: done}]")).unwrap();
}

#[test]
fn a_log_that_no_stand_in_gives_makes_the_run_inconclusive() {
    let asking = once(async |env| {
        seconds(20).await;
        pods(&env).logs("agent", &LogParams::default()).await.unwrap_err();
    });
    fails(asking.run(with_stand_in("exec: []", "")), FailureKind::Inconclusive, "pods/log");
}

#[test]
fn a_pod_marks_itself_after_each_start() {
    let marks = "after: 5s, labels: {role: primary}, annotations: {id: '7'}, readinessGates: [example.com/joined]";
    let unmark = "{at: 30s, patch: {object: Pod/agent, merge: {metadata: {labels: {role: null}}}}}";
    let marked = r#"{object: Pod/agent, condition: Ready, cel: "self.metadata.labels.role + self.metadata.annotations.id == 'primary7'"}"#;
    let run =
        |steps: &str| Harness::default().run(with_stand_in(marks, &format!("steps: [{steps}], assert: [{marked}]")));
    run("").unwrap();
    assert_eq!(violates(run(unmark)), ["not-met"]);
    run(&format!("{unmark}, {{at: 40s, killPod: {{pod: agent}}}}")).unwrap();
}

#[test]
fn a_bad_stand_in_is_named() {
    let run = |stand_in| Harness::default().run(with_stand_in(stand_in, "assert: [{disruptions: 0}]"));
    fails(run("http: [{port: 80, path: a}]"), FailureKind::BadInput, "it must begin with /");
    fails(run("labels: {'a b': c}"), FailureKind::Inconclusive, "the marks of agent were refused");
}

#[test]
fn a_job_ends_as_its_stand_in_says() {
    let job = "{apiVersion: batch/v1, kind: Job, metadata: {name: backup}, spec: {backoffLimit: 0, template: {
        metadata: {labels: {app: backup}}, spec: {restartPolicy: Never, containers: [{name: main, image: backup}]}}}}";
    let run = |selector: &str, assertions: &str| {
        let pods = format!("[{{selector: {{app: {selector}}}, exit: {{after: 40s, code: 3, message: full}}}}]");
        Harness::default().run(scenario(&format!("manifests: [{job}], pods: {pods}, assert: [{assertions}]")))
    };
    let ending = "{objects: {kind: Pod}, field: 'status.containerStatuses.0.state.terminated.message', is: full}";
    run("backup", &format!("{{object: Job/backup, condition: Failed}}, {ending}")).unwrap();
    fails(
        run("other", "{object: Job/backup, condition: Complete}"),
        FailureKind::Inconclusive,
        "pods[0] had no effect",
    );
}

/// A store whose members each have the container `exporter` beside the one that mounts their volume.
fn with_exporter(keys: &str) -> Source {
    let set =
        set(&format!("volumeMounts: [{{name: data, mountPath: /data}}]}}, {{name: exporter, image: exporter, {PROBE}"));
    scenario(&format!("manifests: [{MAP}, {set}], systems: {{store: {{statefulSet: db}}}}, {keys}"))
}

fn restarts(pod: &str, counts: &str) -> String {
    format!("{{object: Pod/{pod}, cel: 'self.status.containerStatuses.map(c, c.restartCount) == {counts}'}}")
}

#[test]
fn a_container_is_killed_or_kept_unready_alone() {
    let kill = |name| format!("steps: [{{at: 30s, killPod: {{pod: db-0, container: {name}}}}}]");
    for (name, counts) in [("db", "[1, 0]"), ("exporter", "[0, 1]")] {
        Harness::default()
            .run(with_exporter(&format!("{}, assert: [{}]", kill(name), restarts("db-0", counts))))
            .unwrap();
    }
    fails(Harness::default().run(with_exporter(&kill("other"))), FailureKind::Inconclusive, "had no process to kill");

    let unready = "pods: [{selector: {statefulset.kubernetes.io/pod-name: db-0}, container: exporter, ready: false}],
        assert: [{object: Pod/db-0, cel: 'self.status.containerStatuses.map(c, c.ready) != [true, false]'}]";
    assert!(violates(Harness::default().run(with_exporter(unready))).contains(&"not-met".into()));
}

#[test]
fn a_new_image_stops_a_member_only_if_it_is_for_a_main_container() {
    async fn change(env: Environment, name: &str) {
        seconds(30).await;
        for number in 0..3 {
            let change = json!({"spec": {"containers": [{"name": name, "image": "new"}]}});
            call(&env, "PATCH", &format!("{CORE}/pods/db-{number}"), change).await;
        }
    }
    once(|env| change(env, "exporter"))
        .run(with_exporter(&format!("assert: [{}]", restarts("db-2", "[0, 1]"))))
        .unwrap();
    assert_eq!(violates(once(|env| change(env, "db")).run(with_exporter(""))), ["quorum-lost"]);
}

#[test]
fn the_first_entry_that_says_whether_a_container_is_ready_counts() {
    let pods =
        "[{selector: {statefulset.kubernetes.io/pod-name: db-0}, ready: true}, {selector: {app: db}, ready: false}]";
    let ready = |pod, is| format!("{{object: Pod/{pod}, field: status.containerStatuses.0.ready, is: {is}}}");
    let keys = format!("pods: {pods}, assert: [{}, {}]", ready("db-0", true), ready("db-1", false));
    Harness::default().run(scenario(&format!("manifests: [{}], {keys}", set(PROBE)))).unwrap();
}

#[test]
fn a_kill_of_an_init_container_counts_towards_its_jobs_limit() {
    let job = "{apiVersion: batch/v1, kind: Job, metadata: {name: backup}, spec: {backoffLimit: 1, template: {
        metadata: {labels: {app: backup}},
        spec: {restartPolicy: OnFailure, initContainers: [{name: init, image: a}], containers: [{name: main, image: a}]}}}}";
    let keys = "pods: [{selector: {app: backup}, container: init, exit: {after: 40s}}],
        steps: [{at: 20s, killPod: {pod: {labels: {app: backup}}, container: init}}],
        assert: [{object: Job/backup, condition: Failed}]";
    Harness::default().run(scenario(&format!("manifests: [{job}], {keys}"))).unwrap();
}

#[test]
fn a_secret_s_value_in_an_unanswered_command_is_masked() {
    let asking = once(async |env| {
        let secret = json!({"metadata": {"name": "root"}, "stringData": {"password": "hunter-two"}});
        call(&env, "POST", &format!("{CORE}/secrets"), secret).await;
        seconds(20).await;
        if let Ok(process) = pods(&env).exec("agent", ["sql", "-phunter-two"], &AttachParams::default()).await {
            _ = process.join().await;
        }
    });
    let outcome = fails(asking.run(with_stand_in("exec: []", "")), FailureKind::Inconclusive, "sql -p***");
    assert!(!outcome.to_string().contains("hunter-two"), "{outcome}");
}

#[test]
fn a_pod_that_its_job_has_left_behind_ends_all_the_same() {
    let job = "{apiVersion: batch/v1, kind: Job, metadata: {name: once}, spec: {template: {
        metadata: {labels: {app: once}}, spec: {restartPolicy: Never, containers: [{name: main, image: once}]}}}}";
    let orphaning = once(async |env| {
        while pods(&env).list(&Default::default()).await.unwrap().items.is_empty() {}
        call(&env, "DELETE", "/apis/batch/v1/namespaces/default/jobs/once", Value::Null).await;
        seconds(60).await;
        let phase = call(&env, "GET", &format!("{CORE}/pods"), Value::Null).await["items"][0]["status"]["phase"].take();
        assert_eq!(phase, "Succeeded");
    });
    orphaning.run(scenario(&format!("manifests: [{MAP}, {job}]"))).unwrap();
}
