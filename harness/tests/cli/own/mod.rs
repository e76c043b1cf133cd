//! Users' own operators, objects, models and checks.

mod assertions;
mod bodies;
mod cluster_faults;
mod effects;
mod end_state;
mod environment;
mod exec;
mod extensions;
mod function;
mod guided;
mod install;
mod primary;
mod program;
mod random_calls;
mod search;
mod stand_ins;
mod storage;
mod store;
mod verdicts;

use std::{future::pending, time::Duration};

use k8s_openapi::api::core::v1::{ConfigMap, Pod};
use kube::Api;
use serde_json::{Value, json};
use shakedown::{Failure, FailureKind, Harness, Outcome, Source};
use shakedown_ports::Environment;

type Ending = Result<Outcome, Failure>;

const MAP: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: map}, data: {key: first}}";
const PROBE: &str = "readinessProbe: {exec: {command: [ready]}, periodSeconds: 1}";

/// Three pods from `db-0` on, each with a volume and a node of its own.
fn set(container: &str) -> String {
    format!(
        "{{apiVersion: apps/v1, kind: StatefulSet, metadata: {{name: db}}, spec: {{
          replicas: 3, podManagementPolicy: Parallel, selector: {{matchLabels: {{app: db}}}},
          template: {{metadata: {{labels: {{app: db}}}}, spec: {{
            affinity: {{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [
              {{labelSelector: {{matchLabels: {{app: db}}}}, topologyKey: kubernetes.io/hostname}}]}}}},
            containers: [{{name: db, image: db, {container}}}]}}}},
          volumeClaimTemplates: [{{metadata: {{name: data}},
            spec: {{accessModes: [ReadWriteOnce], resources: {{requests: {{storage: 1Gi}}}}}}}}]}}}}"
    )
}

/// The set as a store.
fn stored(container: &str, keys: &str, steps: &str) -> Source {
    scenario(&format!(
        "manifests: [{MAP}, {}], systems: {{store: {{statefulSet: db, {keys}}}}}, steps: [{steps}]",
        set(container)
    ))
}

fn definition(group: &str) -> String {
    let schema = "schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}";
    format!(
        "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: dbs.{group}}}, spec: {{
          group: {group}, scope: Namespaced, names: {{kind: Db, plural: dbs}},
          versions: [{{name: v1, served: true, storage: true, {schema}}}]}}}}"
    )
}

const CORE: &str = "/api/v1/namespaces/default";
const SET: &str = "/apis/apps/v1/namespaces/default/statefulsets/db";

/// A patch is strategic. A refusal gives null.
async fn call(env: &Environment, method: &str, path: &str, body: Value) -> Value {
    let media_type = if method == "PATCH" { "application/strategic-merge-patch+json" } else { "application/json" };
    let request = http::Request::builder().method(method).uri(path).header("content-type", media_type);
    let body = if body.is_null() { Vec::new() } else { body.to_string().into_bytes() };
    env.client.request(request.body(body).unwrap()).await.unwrap_or_default()
}

async fn scale(env: &Environment, replicas: u64) {
    call(env, "PATCH", SET, json!({"spec": {"replicas": replicas}})).await;
}

/// `keys` replace the usual ones.
fn scenario(keys: &str) -> Source {
    let usual = format!("{{timings: quick, duration: 2m, settle: 2m, manifests: [{MAP}]}}");
    Source::Yaml(format!("{{version: 1, name: it, <<: {usual}, {keys}}}"))
}

fn seconds(count: u64) -> tokio::time::Sleep {
    tokio::time::sleep(Duration::from_secs(count))
}

fn maps(env: &Environment) -> Api<ConfigMap> {
    Api::default_namespaced(env.client.clone())
}

fn pods(env: &Environment) -> Api<Pod> {
    Api::default_namespaced(env.client.clone())
}

/// An operator that makes one call, does `work`, and then rests.
fn once<F: Future<Output = ()> + 'static>(work: impl Fn(Environment) -> F + Copy + Send + Sync + 'static) -> Harness {
    Harness::new(move |env| async move {
        maps(&env).get_opt("map").await.unwrap();
        work(env).await;
        pending::<()>().await;
    })
}

#[track_caller]
fn fails(ending: Ending, kind: FailureKind, words: &str) -> Outcome {
    let failure = ending.unwrap_err();
    assert!(failure.kind == kind && failure.to_string().contains(words), "{failure:?}");
    failure.outcome
}

/// A search says so, whatever else it finds.
#[track_caller]
fn may_hide_a_violation(harness: Harness, scenario: Source) {
    let folder = tempfile::tempdir().unwrap();
    let account = harness.out(folder.path()).explore(scenario, 1).unwrap_err().to_string();
    assert!(account.contains("may hide a violation"), "{account}");
}

/// The reasons, each once.
#[track_caller]
fn violates(ending: Ending) -> Vec<String> {
    let mut reasons: Vec<_> = fails(ending, FailureKind::Unexpected, "")
        .violations()
        .iter()
        .map(|violation| violation.reason.clone())
        .collect();
    reasons.dedup();
    reasons
}
