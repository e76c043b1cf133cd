//! A user's own model and check.

use std::collections::BTreeSet;

use bytes::Bytes;
use http::{Request, Response};
use kube::api::AttachParams;
use serde::Deserialize;
use shakedown::extend::async_trait;
use shakedown_core::{
    checks::{Check, Problem, Record},
    fault::{self, Fault, FaultContext},
    history::Harm,
    state::Removal,
    system::{Injected, Output},
};
use shakedown_engine::model::{Model, Process, ProcessId, Scene};
use shakedown_ports::network::{Address, NetworkError};

use super::*;

/// Servers that must be told to flush before they are restarted.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Cache {
    greeting: String,
    #[serde(skip)]
    flushed: BTreeSet<ProcessId>,
}

impl Model for Cache {
    fn pods(&self) -> Vec<String> {
        vec!["db-0".into()]
    }

    fn observe(&mut self, _: &Scene) -> Option<Duration> {
        None
    }

    fn exec(&mut self, process: &Process, command: &[String]) -> Option<Output> {
        (command == ["flush"]).then(|| match self.flushed.insert(process.id) {
            true => Output::success(""),
            false => Output::failure(3, "flushed already"),
        })
    }

    fn http(&mut self, process: &Process, port: u16, _: &Request<Bytes>) -> Option<Response<Bytes>> {
        (port == 80).then(|| Response::new(format!("{} from {}", self.greeting, process.name()).into()))
    }

    fn dangers(&self, scene: &Scene, removal: Removal<'_>) -> Vec<Problem> {
        let Removal::Pod(pod) = removal else { return Vec::new() };
        let unflushed = scene.process(pod).filter(|process| !self.flushed.contains(&process.id));
        Vec::from_iter(unflushed.map(|_| Problem::new("not-flushed", "before it had flushed")))
    }
}

fn cached(harness: Harness, keys: &str) -> Ending {
    let service = "{apiVersion: v1, kind: Service, metadata: {name: db}, spec: {selector: {app: db}, ports: [{port: 8, targetPort: 80}]}}";
    let keys = format!("manifests: [{}, {service}], systems: {{cache: {{greeting: hello}}}}, {keys}", set(""));
    harness.model::<Cache>("cache").run(scenario(&keys))
}

/// Gives the exit code's text, or "Success".
async fn exec(env: &Environment, command: &str) -> kube::Result<String> {
    let mut process = pods(env).exec("db-0", [command], &AttachParams::default()).await?;
    let status = process.take_status().unwrap().await.unwrap();
    Ok(status.details.and_then(|details| details.causes?.pop()?.message).or(status.status).unwrap())
}

#[test]
fn a_model_answers_exec_and_judges_restarts() {
    let careful = once(async |env| {
        seconds(20).await;
        assert_eq!([exec(&env, "flush").await.unwrap(), exec(&env, "flush").await.unwrap()], ["Success", "3"]);
        pods(&env).delete("db-0", &Default::default()).await.unwrap();
    });
    cached(careful, "").unwrap();
    let careless = once(async |env| {
        seconds(20).await;
        pods(&env).delete("db-0", &Default::default()).await.unwrap();
    });
    cached(careless, "expect: {violation: no-unsafe-restart, reason: not-flushed, only: true}").unwrap();
}

#[test]
fn what_no_model_answers_makes_the_run_inconclusive() {
    let asking = once(async |env| {
        seconds(20).await;
        exec(&env, "reboot").await.unwrap_err();
    });
    fails(cached(asking, ""), FailureKind::Inconclusive, "\"reboot\", which no model answers");
}

#[test]
fn requests_reach_pods_and_obey_partitions() {
    let asking = once(async |env| {
        seconds(20).await;
        let address = pods(&env).get("db-0").await.unwrap().status.unwrap().pod_ip.unwrap();
        let pod = Address::Pod(format!("{address}:80").parse().unwrap());
        let service = Address::Service { namespace: "default".into(), name: "db".into(), port: 8 };
        let ask = async |to| env.http(to, Request::new(Bytes::new())).await.map(Response::into_body);
        assert_eq!(ask(&pod).await.unwrap(), "hello from db-0");
        assert!(ask(&service).await.unwrap().starts_with(b"hello from db-"));
        seconds(15).await;
        assert_eq!(ask(&pod).await, Err(NetworkError::TimedOut));
        exec(&env, "flush").await.unwrap();
    });
    cached(asking, "steps: [{at: 30s, partition: {isolate: [operator], from: [{hosting: db-0}], for: 1m}}]").unwrap();
}

struct NoDeletedMaps(&'static str);

impl Check for NoDeletedMaps {
    fn name(&self) -> &'static str {
        self.0
    }

    fn kinds(&self) -> &[&'static str] {
        &["ConfigMap"]
    }

    fn judge(&self, record: &Record<'_>) -> Vec<Problem> {
        let gone = record.changes().iter().filter(|change| change.is_gone);
        gone.map(|change| {
            Problem::new("map-deleted", format!("{} went", change.object["metadata"]["name"])).at(change.at)
        })
        .collect()
    }
}

#[test]
fn a_check_sees_every_change() {
    let harness = Harness::default().check(NoDeletedMaps("maps-stay"));
    harness.run(scenario("")).unwrap();
    let deleting = "steps: [{at: 7s, delete: {object: ConfigMap/map}}]";
    fails(harness.run(scenario(deleting)), FailureKind::Unexpected, "maps-stay (map-deleted) at 0:07.0: \"map\" went");
    harness.run(scenario(&format!("{deleting}, expect: {{violation: maps-stay, reason: map-deleted}}"))).unwrap();
}

/// Deletes two members from a task of its own, after so many seconds.
#[derive(Debug, Deserialize)]
struct DeleteAside {
    after: u64,
}

#[async_trait]
impl Fault for DeleteAside {
    fn harm(&self) -> Harm {
        Harm::Passing
    }

    async fn inject<'a>(&self, cx: &'a dyn FaultContext) -> fault::Result<Injected<'a>> {
        let (backend, after) = (cx.backend.clone(), self.after);
        let task = tokio::spawn(async move {
            seconds(after).await;
            for pod in ["db-0", "db-1"] {
                Api::<Pod>::default_namespaced(backend.admin()).delete(pod, &Default::default()).await.unwrap();
            }
        });
        if after == 0 {
            task.await.unwrap();
        }
        Ok(Injected::new("delete two members".to_owned(), async { Ok("it has begun".into()) }))
    }
}

#[test]
fn what_a_fault_writes_from_a_spawned_task_is_not_the_operators() {
    for after in [0, 5] {
        let idle = once(async |_| ()).fault::<DeleteAside>("deleteAside");
        let steps = format!("{{at: 30s, deleteAside: {{after: {after}}}}}");
        let outcome = idle.run(stored(PROBE, "", &steps)).unwrap().to_string();
        assert!(outcome.contains("disruptions by the operator: 0"), "{outcome}");
    }
}

#[test]
fn a_name_that_is_taken_is_refused() {
    fails(Harness::default().check(NoDeletedMaps("converges")).run(scenario("")), FailureKind::BadInput, "converges");
    fails(Harness::default().model::<Cache>("store").run(scenario("")), FailureKind::BadInput, "store");
}
