//! Searching and shrinking, where the steps are a user's own.

use std::fs;

use kube::api::{Patch, PatchParams};
use serde_json::json;

use super::*;
use crate::Folder;

/// Copies `key` to `copy` every few seconds. The flawed one does so only for changes that it has seen happen.
fn copier(is_flawed: bool) -> Harness {
    Harness::new(move |env| async move {
        let mut last = None;
        loop {
            if let Ok(Some(data)) = maps(&env).get("map").await.map(|map| map.data) {
                let value = &data["key"];
                let has_changed = last.as_ref().is_some_and(|last| last != value);
                let patch = Patch::Merge(json!({"data": {"copy": value}}));
                if (is_flawed && !has_changed) || maps(&env).patch("map", &PatchParams::default(), &patch).await.is_ok()
                {
                    last = Some(value.clone());
                }
            }
            seconds(5).await;
        }
    })
}

#[test]
fn a_reproducer_keeps_errands_whole_and_runs_from_anywhere() {
    let set = |value| format!("{{patch: {{object: ConfigMap/map, merge: {{data: {{key: {value}}}}}}}}}");
    let keys = format!(
        "manifests: [../map.yaml]\nduration: 1m\nsettle: 1m\n\
        chaos: {{faults: [crashOperator], users: {{actions: [[{}, {}]]}}}}\n\
        assert: [{{id: same, object: ConfigMap/map, field: data.copy, is: {{object: ConfigMap/map, field: data.key}}}},\n  \
        {{id: same, object: ConfigMap/map, field: data.key, is: {{equals: good}}}}]\n\
        steps: [{{at: 0s, patch: {{object: ConfigMap/map, merge: {{data: {{key: good, copy: good}}}}}}}}]",
        set("bad"),
        set("good"),
    );
    let folder = Folder::new();
    folder.write("map.yaml", MAP).scenario("copies", &keys);
    let search = |is_flawed| copier(is_flawed).out(folder.path("out")).explore(folder.path("scenarios"), 40);
    search(false).unwrap();

    let found = fails(search(true), FailureKind::Unexpected, "1 finding");
    let elsewhere = Folder::new();
    let text = fs::read_to_string(found.violations()[0].reproducer.as_ref().unwrap()).unwrap();
    let moved = elsewhere.write("found.yaml", &text).path("found.yaml");
    assert_eq!([text.matches("crashOperator").count(), text.matches("patch:").count()], [1, 3], "{text}");
    copier(true).run(&moved).unwrap();
    fails(copier(false).run(&moved), FailureKind::Unexpected, "PASS, EXPECTED a violation");
}

#[test]
fn a_reproducer_replays_though_a_drawn_action_had_no_effect() {
    let keys = format!(
        "manifests: [{MAP}], duration: 1m, settle: 10s, assert: [{{object: ConfigMap/map, field: data.bad, is: null}}],
        chaos: {{count: 0, users: {{actions: [[{{delete: {{object: ConfigMap/none}}}},
            {{patch: {{object: ConfigMap/map, merge: {{data: {{bad: a}}}}}}}}]]}}}}"
    );
    let folder = Folder::new();
    let search = Harness::default().out(folder.path("out")).explore(scenario(&keys), 4);
    let found = fails(search, FailureKind::Unexpected, "1 finding");
    let file = found.violations()[0].reproducer.clone().unwrap();
    let text = fs::read_to_string(&file).unwrap();
    assert_eq!([text.matches("delete:").count(), text.matches("patch:").count()], [0, 1], "{text}");
    Harness::default().run(&file).unwrap();
}

#[test]
fn a_search_stops_at_a_manifest_that_is_refused() {
    let (folder, keys) = (Folder::new(), "manifests: [{apiVersion: v1, kind: Pod, metadata: {name: a}}], chaos: {}");
    let search = Harness::default().out(folder.path("out")).explore(scenario(keys), 100_000);
    fails(search, FailureKind::BadInput, "the cluster refuses Pod/a");
}

#[test]
fn faults_strike_pods_that_no_system_lists() {
    let rest = "assert: [{object: Pod/db-0, condition: Ready}], chaos: {faults: [killPod, loseNode]}";
    let (folder, keys) = (Folder::new(), format!("manifests: [{}], {rest}", set("")));
    let outcome = Harness::default().out(folder.path("out")).explore(scenario(&keys), 8).unwrap();
    assert!(
        outcome.json()["scenarios"][0]["coverage"]["actions"]["killPod"]["tookHold"].as_u64() > Some(0),
        "{outcome}"
    );
}
