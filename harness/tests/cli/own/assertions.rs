//! Manifests, the steps that change objects, and assertions.

use super::*;

fn run(keys: &str) -> Ending {
    Harness::default().run(scenario(keys))
}

/// A pod goes and is replaced, and the map changes twice.
fn asserting(assertion: &str) -> Ending {
    let steps = "[{at: 30s, deletePod: {pod: db-1}},
        {at: 40s, patch: {object: ConfigMap/map, json: [{op: replace, path: /data/key, value: second}]}},
        {at: 50s, apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: map}, data: {other: '3'}}}]";
    run(&format!("manifests: [{MAP}, {}], steps: {steps}, assert: [{assertion}]", set(PROBE)))
}

#[test]
fn each_form_of_assertion_can_hold() {
    let all =
        "{object: StatefulSet/db, field: status.readyReplicas, is: {object: StatefulSet/db, field: spec.replicas}},
        {objects: {kind: Pod, labels: {app: db}}, condition: Ready},
        {objects: {kind: Pod}, condition: Ready, count: {atLeast: 2, atMost: 3}, throughout: true},
        {objects: {kind: Pod, namespace: elsewhere}, count: 0, throughout: true},
        {object: ConfigMap/map, field: /data/other, is: '3', throughout: true, from: 51s},
        {object: ConfigMap/map, field: data.none, is: null, throughout: true, from: 0s},
        {disruptions: 0}";
    asserting(all).unwrap();
}

#[test]
fn each_form_of_assertion_can_fail() {
    let cases = [
        ("{object: StatefulSet/db, field: spec.replicas, is: 4}", "not-met", "spec.replicas is 3, and should be 4"),
        ("{object: StatefulSet/db, field: spec.replikas, is: {atMost: 9}}", "not-met", "spec.replikas is missing"),
        ("{object: Pod/db-0, field: no, is: {object: Pod/db-0, field: nor}}", "not-met", "a value that is missing"),
        ("{objects: {kind: Pod, labels: {app: other}}, condition: Ready}", "not-met", "there is no Pod app=other"),
        ("{id: too-few, objects: {kind: Pod}, condition: Ready, count: 3, throughout: true}", "too-few", "at 0:3"),
        ("{objects: {kind: Pod}, count: 9, throughout: true}", "not-met", "it never held"),
        ("{object: ConfigMap/map, field: data.key, is: second, throughout: true, from: 39s}", "broken", "at 0:39"),
        ("{object: Pod/db-1, condition: deleted}", "not-met", "Pod/db-1"),
        ("{disruptions: {atLeast: 1}}", "disruptions", "number 0"),
    ];
    for (assertion, reason, words) in cases {
        assert_eq!(fails(asserting(assertion), FailureKind::Unexpected, words).violations()[0].reason, reason);
    }
}

#[test]
fn deletions_count_as_disruptions_with_no_system_and_must_come_to_an_end() {
    let with = |more: &str| scenario(&format!("manifests: [{}], {more}", set("")));
    let all_at_once = once(async |env| {
        seconds(20).await;
        for _ in 0..2 {
            pods(&env).delete_collection(&Default::default(), &Default::default()).await.unwrap();
        }
    });
    all_at_once.run(with("assert: [{disruptions: 3}]")).unwrap();
    let restless = once(async |env| {
        loop {
            seconds(20).await;
            pods(&env).delete("db-0", &Default::default()).await.unwrap();
        }
    });
    assert_eq!(violates(restless.run(with(""))), ["still-replacing"]);
    assert!(violates(restless.run(stored("", "catchUp: 1s", ""))).contains(&"still-disrupting".into()));
}

#[test]
fn an_operator_that_a_fault_keeps_down_is_not_blamed() {
    let keys = "steps: [{at: 1s, crashOperator: {}}], assert: [{object: Pod/db-0, condition: exists}]";
    fails(once(async |_| ()).run(scenario(keys)), FailureKind::Inconclusive, "a fault never ended");
}

#[test]
fn a_step_that_the_server_refuses_has_no_effect() {
    let step = "steps: [{at: 1s, delete: {object: ConfigMap/other}}]";
    fails(run(step), FailureKind::Inconclusive, r#"configmaps "other" not found"#);
}

#[test]
fn a_deletion_cascades_as_it_is_told() {
    for (cascade, left) in [("background", 0), ("foreground", 0), ("orphan", 3)] {
        let step = format!("{{at: 20s, delete: {{object: StatefulSet/db, cascade: {cascade}}}}}");
        run(&format!("manifests: [{}], steps: [{step}], assert: [{{objects: {{kind: Pod}}, count: {left}}}]", set("")))
            .unwrap();
    }
}

#[test]
fn a_drain_keeps_to_a_disruption_budget() {
    for (least, ready) in [(3, 3), (2, 2)] {
        let pdb = format!(
            "{{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {{name: db}},
              spec: {{minAvailable: {least}, selector: {{matchLabels: {{app: db}}}}}}}}"
        );
        let steps = "[{at: 20s, drain: {node: node-1}}, {at: 20s, drain: {node: node-2}}]";
        let count =
            format!("{{objects: {{kind: Pod}}, condition: Ready, count: {ready}, throughout: true, from: 30s}}");
        run(&format!("manifests: [{}, {pdb}], steps: {steps}, assert: [{count}]", set(""))).unwrap();
    }
}

#[test]
fn bad_input_is_refused_by_name() {
    let cases = [
        ("manifests: [missing.yaml]", "missing.yaml: cannot read it"),
        ("manifests: [{kind: Pod}]", "an object needs apiVersion"),
        ("manifests: [3]", "neither an object nor the path"),
        ("manifests: [{apiVersion: v1, kind: Pod, metadata: {name: a}}]", "the cluster refuses Pod/a"),
        ("manifests: [{apiVersion: a.example/v1, kind: B, metadata: {name: c}}]", "the cluster refuses B/c"),
        ("manifests: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, dada: {}}]", "dada"),
        ("assert: [{object: Store/a, condition: Ready}]", "there is no kind \"Store\""),
        ("assert: [{object: Pod/a}]", "it asks nothing"),
        ("assert: [{object: Pod/a, field: spec}]", "`field` and `is` go together"),
        ("assert: [{objects: {kind: Pod}, count: {over: 1}}]", "unknown key `over`"),
        ("assert: [{objects: {kind: Pod}, count: many}]", "count must be a number"),
        ("assert: [{id: ../x, disruptions: 1}]", "cannot be a reason code"),
        ("assert: [{objects: {kind: Pod, namespace: kube-system}, count: 0}]", "is not watched"),
        ("assert: [{objects: {kind: Service, name: kubernetes, namespace: default}, count: 1}]", "is not watched"),
        ("steps: [{at: 1s, patch: {object: Pod/a}}]", "exactly one of merge"),
        ("steps: [{at: 1s, restartOperator: {stale: 1s}}]", "does not come back"),
        ("operator: {command: []}", "it needs a program"),
        ("operator: {command: [./no-such-program]}", "there is no program"),
        ("systems: {store: {}}", "statefulSet"),
        ("systems: {store: {statefulSet: db, quorum: 0}}", "from 1 up"),
    ];
    for (keys, words) in cases {
        fails(run(keys), FailureKind::BadInput, words);
    }
}

#[test]
fn an_assertion_that_never_had_an_object_proves_nothing() {
    for assertion in
        ["{object: Pod/bd-0, condition: deleted}", "{objects: {kind: Pod, labels: {app: bd}}, count: {atMost: 1}}"]
    {
        fails(asserting(assertion), FailureKind::Inconclusive, "there never was any Pod");
    }
    run("steps: [{at: 1s, delete: {object: ConfigMap/map}}], assert: [{object: ConfigMap/map, condition: deleted}]")
        .unwrap();
}

#[test]
fn an_assertion_has_the_time_to_settle_in_which_to_come_true() {
    let slow = set("readinessProbe: {exec: {command: [ready]}, initialDelaySeconds: 200}");
    run(&format!("manifests: [{slow}], assert: [{{object: Pod/db-0, condition: Ready, throughout: true}}]")).unwrap();
}

#[test]
fn an_assertion_that_a_lost_node_puts_out_of_reach_is_not_held_against_the_operator() {
    let keys = "systems: {store: {statefulSet: db}}, steps: [{at: 30s, loseNode: {node: node-1}}],
        assert: [{object: StatefulSet/db, field: status.readyReplicas, is: 3}]";
    fails(
        run(&format!("manifests: [{}], {keys}", set(PROBE))),
        FailureKind::Inconclusive,
        "but node-1 is lost for good",
    );
}

#[test]
fn an_assertion_may_be_an_expression() {
    let run =
        |cel: &str| Harness::default().run(scenario(&format!("assert: [{{object: ConfigMap/map, cel: {cel:?}}}]")));
    run("self.data.all(key, self.data[key].startsWith('f')) && quantity('1Gi').isLessThan(quantity('2G'))").unwrap();
    fails(run("size(self.data) == 2"), FailureKind::Unexpected, "`size(self.data) == 2` is false");
    fails(run("self.status.ready"), FailureKind::Unexpected, "has no value: no such key: status");
    for (cel, why) in [("self.data.key + 1 == 2", "no such overload"), ("size(self.data)", "neither true nor false")] {
        fails(run(cel), FailureKind::Inconclusive, why);
    }
    let none =
        |cel| Harness::default().run(scenario(&format!("assert: [{{object: ConfigMap/map, cel: {cel}, count: 0}}]")));
    none("has(self.binaryData)").unwrap();
    fails(none("self.dta.key == 'a'"), FailureKind::Inconclusive, "never had a value: no such key: dta");
    for (cel, why) in [
        ("object.data", "undeclared reference to 'object'"),
        ("self.(", "Syntax error"),
        ("oldSelf == self", "oldSelf"),
    ] {
        fails(run(cel), FailureKind::BadInput, why);
    }
}

#[test]
fn an_end_that_a_refused_edit_was_to_bring_is_in_doubt() {
    let keys = "steps: [{at: 5s, patch: {object: ConfigMap/map, merge: {data: {'a b': c}}}}],
        assert: [{object: ConfigMap/map, cel: \"'a b' in self.data\"}]";
    let outcome = Harness::default().run(scenario(&format!("manifests: [{MAP}], {keys}")));
    fails(outcome, FailureKind::Inconclusive, "but step 1");
}
