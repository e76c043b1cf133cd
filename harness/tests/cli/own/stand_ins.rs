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
