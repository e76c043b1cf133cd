//! What a verdict claims: outages, exits, the length of a run, and the reasons for doubt.

use super::*;

fn with(keys: &str) -> Source {
    scenario(&format!("manifests: [{MAP}, {}], systems: {{store: {{statefulSet: db}}}}, {keys}", set(PROBE)))
}

const TWO_LOST: &str =
    "steps: [{at: 30s, loseNode: {node: node-1, for: 20s}}, {at: 30s, loseNode: {node: node-2, for: 20s}}]";

#[test]
fn an_outage_is_told_in_every_format_and_fails_only_past_the_limit() {
    let folder = tempfile::tempdir().unwrap();
    let outcome = Harness::default().out(folder.path()).run(with(TWO_LOST)).unwrap();
    let outage = &outcome.json()["runs"][0]["outages"][0];
    assert!((30.0..45.0).contains(&outage["seconds"].as_f64().unwrap()), "{outage}");
    for file in ["report.txt", "junit.xml", "summary.md", "report.html"] {
        assert!(
            std::fs::read_to_string(folder.path().join(file)).unwrap().contains("store: writes failed for"),
            "{file}"
        );
    }
    Harness::default().run(with(&format!("{TWO_LOST}, maxOutage: 1m"))).unwrap();
    assert_eq!(violates(Harness::default().run(with(&format!("{TWO_LOST}, maxOutage: 20s")))), ["outage-too-long"]);
}

#[test]
fn an_outage_that_a_user_asks_for_fails_nothing() {
    let size = |at, replicas| {
        format!("{{at: {at}s, patch: {{object: StatefulSet/db, merge: {{spec: {{replicas: {replicas}}}}}}}}}")
    };
    let outcome = Harness::default().run(with(&format!("maxOutage: 5s, steps: [{}, {}]", size(30, 0), size(60, 3))));
    assert_eq!(outcome.unwrap().json()["runs"][0]["outages"][0]["askedFor"], true);
}

#[test]
fn duration_starts_when_the_store_serves() {
    let keys =
        format!("manifests: [{}], systems: {{store: {{statefulSet: db, catchUp: 90s}}}}, duration: 1m", set(PROBE));
    let run = &Harness::default().run(scenario(&keys)).unwrap().json()["runs"][0];
    assert!(
        run["simulatedSeconds"].as_f64() > Some(150.0) && run["writes"]["acknowledged"].as_u64() > Some(60),
        "{run}"
    );
}

#[test]
fn may_exit_excuses_only_an_exit_that_being_cut_off_explains() {
    let leasing = Harness::new(async |env| {
        while tokio::time::timeout(Duration::from_secs(5), maps(&env).get("map")).await.is_ok_and(|got| got.is_ok()) {
            seconds(2).await;
        }
    });
    let under = |fault: &str| with(&format!("operator: {{mayExit: true}}, steps: [{{at: 30s, {fault}}}]"));
    leasing.run(under("partition: {isolate: [operator], for: 50s}")).unwrap();
    leasing.run(under("failApi: {for: 5s}")).unwrap();
    assert_eq!(violates(leasing.run(under("failApi: {kind: ConfigMap, occurrence: 1}"))), ["returned"]);
    fails(leasing.run(under("partition: {isolate: [operator]}")), FailureKind::Inconclusive, "crash loop");
    let syncing = Harness::new(async |env| {
        seconds(40).await;
        for _ in 0..60 {
            if maps(&env).list(&Default::default()).await.is_ok() {
                pending::<()>().await;
            }
            seconds(1).await;
        }
    });
    syncing.run(under("failApi: {verb: list, kind: ConfigMap, for: 80s}")).unwrap();
    assert_eq!(violates(leasing.run(under("failApi: {kind: ConfigMap, for: 80s}"))), ["returned"]);
    let crashing = Harness::new(async |env| _ = maps(&env).get("map").await);
    assert_eq!(violates(crashing.run(under("partition: {isolate: [operator], for: 20s}"))), ["returned"]);
}

#[test]
fn every_inconclusive_seed_gives_its_reason() {
    let folder = tempfile::tempdir().unwrap();
    let idle = scenario("duration: 1s");
    let outcome = fails(
        Harness::default().out(folder.path()).explore(idle, 15),
        FailureKind::Inconclusive,
        "5 more are in doubt",
    );
    assert_eq!(outcome.json()["scenarios"][0]["doubts"].as_array().unwrap().len(), 15);
}

#[test]
fn a_search_tells_two_assertions_apart() {
    let folder = tempfile::tempdir().unwrap();
    let keys = "duration: 1s, settle: 1s, assert: [{object: ConfigMap/map, field: data.key, is: a}, {object: ConfigMap/map, field: data.b, is: b}]";
    assert_eq!(
        fails(Harness::default().out(folder.path()).explore(scenario(keys), 2), FailureKind::Unexpected, "")
            .violations()
            .len(),
        2
    );
}

#[test]
fn a_pod_that_cannot_start_has_its_cause_told() {
    let troubles = [
        ("volumes: [{name: s, secret: {secretName: gone}}], affinity", "needs the Secret gone"),
        ("nodeSelector: {disk: ssd}, affinity", "db-0 cannot start: no node takes it"),
    ];
    for (spec, cause) in troubles {
        let keys = format!(
            "manifests: [{}], systems: {{store: {{statefulSet: db}}}}",
            set(PROBE).replacen("affinity", spec, 1)
        );
        fails(Harness::default().run(scenario(&keys)), FailureKind::Unexpected, cause);
    }
}

#[test]
fn a_network_policy_parts_the_members() {
    let under = |rules: &str| {
        let policy = format!(
            "{{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {{name: it}}, spec: {{podSelector: {{}}, {rules}}}}}"
        );
        Harness::default().run(with(&format!("steps: [{{at: 30s, apply: {policy}}}]")))
    };
    under("ingress: [{from: [{podSelector: {matchLabels: {app: db}}}]}]").unwrap();
    for rules in ["ingress: [{from: [{podSelector: {matchLabels: {app: web}}}]}]", "policyTypes: [Egress]"] {
        fails(under(rules), FailureKind::Unexpected, "converges");
    }
}

#[test]
fn an_operator_that_the_simulator_cannot_answer_is_not_blamed_for_giving_up() {
    let asking =
        Harness::new(async |env| _ = call(&env, "GET", &format!("{CORE}/pods/db-0/portforward"), Value::Null).await);
    fails(asking.run(with("")), FailureKind::Inconclusive, "perhaps for what the simulator does not model");
    may_hide_a_violation(asking, with(""));
}

#[test]
fn may_exit_excuses_giving_up_on_a_call_only_at_the_start() {
    let run = |after, may_exit| {
        let operator = Harness::new(move |env| async move {
            pods(&env).get_opt("any").await.unwrap();
            seconds(after).await;
            if maps(&env).get("map").await.is_ok() {
                pending::<()>().await;
            }
        });
        let fault = "{at: 0s, failApi: {verb: get, kind: ConfigMap, occurrence: 1, for: 1m}}";
        operator.run(scenario(&format!("operator: {{mayExit: {may_exit}}}, steps: [{fault}]")))
    };
    run(1, true).unwrap();
    assert_eq!([violates(run(1, false)), violates(run(30, true))], [["returned"], ["returned"]]);
}

#[test]
fn a_hook_that_may_hold_up_an_unsafe_stop_leaves_it_in_doubt_until_the_scenario_says() {
    let case = |command: &str, keys: &str, is_forced: bool| {
        let operator = Harness::new(move |env| async move {
            maps(&env).get("map").await.unwrap();
            seconds(60).await;
            for pod in ["db-0", "db-1"] {
                let options = json!({"gracePeriodSeconds": if is_forced { 0 } else { 30 }});
                call(&env, "DELETE", &format!("{CORE}/pods/{pod}"), options).await;
            }
            pending::<()>().await;
        });
        let set = set(&format!("{PROBE}, lifecycle: {{preStop: {{exec: {{command: [sh, -c, {command}]}}}}}}"));
        let keys = format!("manifests: [{MAP}, {set}], systems: {{store: {{statefulSet: db}}}}, operator: {{{keys}}}");
        (operator, scenario(&keys))
    };
    let run = |command, keys, is_forced| {
        let (operator, scenario) = case(command, keys, is_forced);
        operator.run(scenario)
    };
    let (operator, silent) = case("await-quorum", "", false);
    may_hide_a_violation(operator, silent);
    fails(run("await-quorum", "", false), FailureKind::Inconclusive, "operator.preStopWaits");
    run("await-quorum", "preStopWaits: true", false).unwrap();
    let unsafe_ones = [
        ("sleep 5", "", false),
        ("await-quorum", "preStopWaits: false", false),
        ("await-quorum", "preStopWaits: true", true),
    ];
    for (command, keys, is_forced) in unsafe_ones {
        assert_eq!(violates(run(command, keys, is_forced)), ["quorum-lost"]);
    }
}
