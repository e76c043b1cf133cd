//! What an operator is handed, and what becomes of it under faults.

use std::{
    convert::Infallible,
    net::TcpListener,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
};

use futures::StreamExt;
use kube::{
    api::{ListParams, Patch, PatchParams, VersionMatch},
    runtime::{Controller, controller::Action},
};
use parking_lot::Mutex;
use serde_json::json;
use tower::ServiceBuilder;

use super::*;

async fn write(env: &Environment, value: &str) {
    let patch = Patch::Merge(json!({"data": {"key": value}}));
    maps(env).patch("map", &PatchParams::default(), &patch).await.unwrap();
}

fn ends_with(value: &str) -> String {
    format!("assert: [{{object: ConfigMap/map, field: data.key, is: {value}}}]")
}

#[test]
#[allow(clippy::disallowed_methods, reason = "it is what is being tested")]
fn try_default_does_not_reach_the_user_s_own_cluster() {
    let (cluster, folder) = (TcpListener::bind("127.0.0.1:0").unwrap(), crate::Folder::new());
    cluster.set_nonblocking(true).unwrap();
    let config = json!({
        "current-context": "own",
        "clusters": [{"name": "own", "cluster": {"server": format!("http://{}", cluster.local_addr().unwrap())}}],
        "contexts": [{"name": "own", "context": {"cluster": "own"}}],
    });
    let path = folder.write("config", &config.to_string()).path("config");
    let stray = Harness::new(|_| async { kube::Client::try_default().await?.apiserver_version().await });
    temp_env::with_var("KUBECONFIG", Some(&path), || {
        assert!(kube::config::Kubeconfig::read().is_ok());
        fails(stray.run(scenario("")), FailureKind::Unexpected, "Shakedown hides your own cluster");
        assert!(kube::config::Kubeconfig::read().is_ok(), "the variable was not put back");
    });
    assert!(cluster.accept().is_err());
}

#[test]
fn an_operator_that_never_calls_proves_nothing() {
    fails(Harness::new(|_| pending::<()>()).run(scenario("")), FailureKind::Inconclusive, "never called");
}

#[test]
fn a_reconciler_s_panic_is_told_in_its_own_words() {
    async fn reconcile(_: Arc<ConfigMap>, _: Arc<()>) -> Result<Action, Infallible> {
        panic!("out of ideas")
    }
    let harness = Harness::new(|env| {
        let controller = Controller::new(maps(&env), Default::default());
        controller.run(reconcile, |_, _, _| Action::await_change(), Arc::new(())).for_each(|_| async {})
    });
    let outcome = fails(harness.run(scenario("")), FailureKind::Unexpected, "");
    assert!(outcome.violations()[0].message.ends_with(" times: out of ideas"), "{outcome}");
}

#[test]
fn a_spawned_task_dies_with_a_crash_and_freezes_with_a_pause() {
    let harness = once(async |env| {
        tokio::spawn(async move {
            seconds(10).await;
            maps(&env).get("map").await.unwrap();
            write(&env, &format!("at-{}", env.clock.now().as_second() % 60 / 10 * 10)).await;
        });
    });
    harness.run(scenario(&ends_with("at-10"))).unwrap();
    harness
        .run(scenario(&format!("steps: [{{at: 5s, pauseOperator: {{for: 30s}}}}], {}", ends_with("at-30"))))
        .unwrap();
    harness.run(scenario(&format!("steps: [{{at: 5s, crashOperator: {{}}}}], {}", ends_with("first")))).unwrap();
}

#[test]
fn an_operator_that_is_asked_to_stop_has_thirty_seconds() {
    let taking = |time| {
        Harness::new(move |env| async move {
            maps(&env).get("map").await.unwrap();
            env.shutdown().await;
            seconds(time).await;
            write(&env, "farewell").await;
        })
    };
    let stopped =
        |action: &str, value| scenario(&format!("steps: [{{at: 5s, {action}: {{for: 1s}}}}], {}", ends_with(value)));
    taking(25).run(stopped("restartOperator", "farewell")).unwrap();
    taking(35).run(stopped("restartOperator", "first")).unwrap();
    taking(0).run(stopped("crashOperator", "first")).unwrap();
}

#[test]
fn only_a_list_that_accepts_any_version_is_stale() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let own = seen.clone();
    let harness = Harness::new(move |env| {
        let seen = own.clone();
        async move {
            for options in [
                ListParams::default().match_any(),
                ListParams::default(),
                ListParams::default().at("1").matching(VersionMatch::NotOlderThan),
            ] {
                let list = maps(&env).list(&options.fields("metadata.name=map")).await.unwrap();
                seen.lock().push(list.items[0].data.as_ref().unwrap()["key"].clone());
            }
            pending::<()>().await;
        }
    });
    let steps = "steps: [{at: 20s, patch: {object: ConfigMap/map, merge: {data: {key: second}}}},
        {at: 30s, restartOperator: {for: 1s, stale: 15s}}, {at: 60s, restartOperator: {for: 1s, stale: 15s}}]";
    // Reference runs would add lists of their own.
    harness.run(scenario(&format!("{steps}, endState: {{compare: false}}"))).unwrap();
    assert_eq!(seen.lock()[3..], ["first", "second", "second", "second", "second", "second"]);
}

#[test]
fn a_client_that_is_layered_on_the_service_meets_the_faults() {
    let harness = Harness::new(|env| async move {
        let service = ServiceBuilder::new()
            .map_request(|request: http::Request<kube::client::Body>| request)
            .service(env.service());
        let maps = Api::<ConfigMap>::default_namespaced(kube::Client::new(service, "default"));
        maps.get("map").await.unwrap();
        seconds(10).await;
        Result::<(), _>::Err(maps.get("map").await.unwrap_err().to_string())
    });
    let failing = scenario("steps: [{at: 5s, failApi: {verb: get, status: 503}}]");
    fails(harness.run(failing), FailureKind::Unexpected, "a failApi step failed this call");
}

#[test]
fn the_determinism_check_shows_where_outside_state_got_in() {
    static STARTS: AtomicU32 = AtomicU32::new(0);
    once(async |env| write(&env, &env.clock.now().to_string()).await).check_determinism(scenario(""), 1).unwrap();
    let leaking = once(async |env| write(&env, &STARTS.fetch_add(1, Ordering::Relaxed).to_string()).await);
    let outcome = fails(leaking.check_determinism(scenario(""), 1), FailureKind::Unexpected, "The usual causes");
    let divergence = &outcome.json()["scenarios"][0]["divergence"];
    assert!(
        divergence["first"]["event"].as_str().unwrap().starts_with("PATCH /api/v1/namespaces/default/configmaps/map")
    );
    assert_ne!(divergence["first"], divergence["second"]);
}

#[tokio::test]
async fn it_can_be_called_from_an_async_test() {
    once(async |env| write(&env, "second").await).run(scenario(&ends_with("second"))).unwrap();
}

#[test]
fn a_trigger_can_count_from_a_step() {
    let counting = once(async |env| {
        for number in 0.. {
            write(&env, &format!("write-{number}")).await;
            seconds(10).await;
        }
    });
    let steps = "steps: [{id: cue, at: 25s, addNode: {}}, {when: {operator: patch, since: cue, occurrence: 2}, crashOperator: {}}]";
    counting.run(scenario(&format!("{steps}, {}", ends_with("write-4")))).unwrap();
}

#[test]
fn an_operator_that_may_exit_is_excused_only_after_a_fault() {
    let (elected, keys) = (
        Harness::new(|env| async move {
            while maps(&env).get("map").await.is_ok() {
                seconds(1).await;
            }
        }),
        "steps: [{at: 10s, failApi: {verb: get, for: 5s}}]",
    );
    assert_eq!(violates(elected.run(scenario(keys))), ["returned"]);
    elected.run(scenario(&format!("operator: {{mayExit: true}}, {keys}"))).unwrap();
    assert_eq!(violates(elected.run(scenario("operator: {mayExit: true}, manifests: []"))), ["returned"]);
}
