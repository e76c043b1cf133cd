//! Calls as Go's clients make them, and options as an API server reads them.

use http::Request;

use super::*;

const PODS: &str = "/api/v1/namespaces/default/pods";

fn protobuf(kind: &str, fields: &[u8]) -> Vec<u8> {
    let field = |number: u8, content: &[u8]| [&[number << 3 | 2, content.len() as u8], content].concat();
    [b"k8s\0".to_vec(), field(1, &[field(1, b"v1"), field(2, kind.as_bytes())].concat()), field(2, fields)].concat()
}

async fn send(env: &Environment, method: &str, path: &str, body: Vec<u8>) {
    let request = Request::builder().method(method).uri(path);
    let request = request.header("content-type", "application/vnd.kubernetes.protobuf").body(body).unwrap();
    env.client.request_text(request).await.unwrap();
}

fn stored(keys: &str) -> Source {
    scenario(&format!("manifests: [{}], systems: {{store: {{statefulSet: db}}}}, {keys}", set(PROBE)))
}

#[test]
fn a_forced_deletion_of_a_terminating_pod_is_a_disruption() {
    let deleting = |grace: u8| {
        once(move |env| async move {
            while pods(&env).get_opt("db-0").await.unwrap().and_then(|pod| pod.metadata.deletion_timestamp).is_none() {
                seconds(1).await;
            }
            send(&env, "DELETE", &format!("{PODS}/db-0"), protobuf("DeleteOptions", &[8, grace])).await;
        })
    };
    let keys =
        "steps: [{at: 30s, partition: {isolate: [{hosting: db-0}], for: 90s}}], assert: [{disruptions: {atMost: 0}}]";
    deleting(30).run(stored(keys)).unwrap();
    fails(deleting(0).run(stored(keys)), FailureKind::Unexpected, "disruption");
}

#[test]
fn a_collection_is_judged_by_the_options_that_the_server_obeys() {
    let deleting = |query: &'static str, fields: &'static [u8]| {
        once(move |env| async move {
            seconds(30).await;
            send(&env, "DELETE", &format!("{PODS}?{query}"), protobuf("DeleteOptions", fields)).await;
        })
    };
    deleting("watch=true", b"\x2a\x03All").run(stored("")).unwrap();
    assert_eq!(violates(deleting("dryRun=All", b"").run(stored(""))), ["quorum-lost"]);
}

#[test]
fn a_set_that_is_orphaned_by_the_query_keeps_its_pods() {
    let orphaning = once(async |env| {
        seconds(30).await;
        send(&env, "DELETE", "/apis/apps/v1/namespaces/default/statefulsets/db?orphanDependents=1", Vec::new()).await;
    });
    let keys = "assert: [{disruptions: {atMost: 0}}, {object: Pod/db-0, field: status.phase, is: Running}]";
    orphaning.run(scenario(&format!("manifests: [{}], {keys}", set("")))).unwrap();
}

#[test]
fn a_trigger_knows_the_name_in_a_create() {
    let creating = once(async |env| {
        seconds(5).await;
        send(&env, "POST", "/api/v1/namespaces/default/secrets", protobuf("Secret", b"\x0a\x05\x0a\x03key")).await;
    });
    creating.run(scenario("steps: [{when: {operator: create, kind: Secret, name: key}, addNode: {}}]")).unwrap();
}
