//! What is checked with no assertion, for an operator whose resource is a ConfigMap.

use super::*;
use crate::Folder;

#[derive(Clone, Copy, PartialEq)]
enum Flaw {
    /// Each of these is done only in the pass that changes the settings.
    RestartsOnce,
    ServesOnce,
    TidiesOnce,
    ResizesOnce,
    KeepsFirstImage,
    WipesClaimWithNoPod,
    RestartsForEver,
    KeepsFinalizer,
}

const SPEC: &str =
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: map}, data: {key: first, image: 'db:1', memory: 1Mi}}";
const SETS: &str = "/apis/apps/v1/namespaces/default/statefulsets";
const CRASH: &str = "{when: {operator: patch, kind: ConfigMap, name: settings, since: edit}, crashOperator: {for: 5s}}";

async fn core(env: &Environment, method: &str, path: &str, body: Value) -> Value {
    call(env, method, &format!("{CORE}/{path}"), body).await
}

fn named(name: &str) -> Value {
    json!({"metadata": {"name": name}})
}

/// Gives whether they have changed just now, or `None` if they could not be written.
async fn write_settings(env: &Environment, spec: &Value) -> Option<bool> {
    let data = json!({"key": spec["key"]});
    let known = core(env, "GET", "configmaps/settings", Value::Null).await;
    if known["data"] == data {
        return Some(false);
    }
    core(env, "POST", "configmaps", named("scratch")).await;
    core(env, "POST", "configmaps", named("settings")).await;
    core(env, "PATCH", "configmaps/settings", json!({"data": data})).await.as_object().map(|_| true)
}

async fn reconcile(env: &Environment, flaw: Option<Flaw>) -> Option<()> {
    let has = |one| flaw == Some(one);
    let resource = core(env, "GET", "configmaps/map", Value::Null).await;
    let (spec, is_leaving) = (resource.get("data")?, resource["metadata"].get("deletionTimestamp").is_some());
    let finalizers = if is_leaving && !has(Flaw::KeepsFinalizer) { Value::Null } else { json!(["a.io/db"]) };
    core(env, "PATCH", "configmaps/map", json!({"metadata": {"finalizers": finalizers}})).await;
    let has_changed = write_settings(env, spec).await?;
    let is_due = |once| has_changed || !has(once);

    let mut set = json!({"metadata": {"name": "db"}, "spec": {"selector": {"matchLabels": {"app": "db"}}}});
    set["spec"]["template"] = json!({"metadata": {"labels": {"app": "db"}}, "spec": {
        "containers": [{"name": "db", "image": spec["image"]}],
        "volumes": [{"name": "settings", "configMap": {"name": "settings"}}],
    }});
    let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    set["spec"]["volumeClaimTemplates"] = json!([{"metadata": {"name": "data"}, "spec": claim}]);
    let known = call(env, "GET", SET, Value::Null).await;
    if known.is_null() {
        call(env, "POST", SETS, set).await;
    }
    let mut template = json!({"metadata": {}, "spec": {"containers": [{"name": "db"}]}});
    if is_due(Flaw::RestartsOnce) {
        template["metadata"]["annotations"] = json!({"key": spec["key"]});
    }
    if is_due(Flaw::ResizesOnce) {
        template["spec"]["containers"][0]["resources"] = json!({"requests": {"memory": spec["memory"]}});
    }
    if !has(Flaw::KeepsFirstImage) {
        template["spec"]["containers"][0]["image"] = spec["image"].clone();
    }
    call(env, "PATCH", SET, json!({"spec": {"template": template}})).await;

    let service = json!({"metadata": {"name": spec["key"]}, "spec": {"ports": [{"port": 80}]}});
    if is_due(Flaw::ServesOnce) && spec["key"] == "second" {
        core(env, "POST", "services", service).await;
    }
    if is_due(Flaw::TidiesOnce) {
        core(env, "DELETE", "configmaps/scratch", Value::Null).await;
    }
    let pod = core(env, "GET", "pods/db-0", Value::Null).await;
    if has(Flaw::WipesClaimWithNoPod) && pod["status"]["conditions"][0]["reason"] == "Unschedulable" {
        core(env, "DELETE", "persistentvolumeclaims/data-db-0", Value::Null).await;
    }
    if has(Flaw::RestartsForEver) && spec["key"] == "second" && pod["status"]["phase"] == "Running" {
        core(env, "DELETE", "pods/db-0", Value::Null).await;
    }
    Some(())
}

fn operator(flaw: Option<Flaw>) -> Harness {
    Harness::new(move |env| async move {
        loop {
            reconcile(&env, flaw).await;
            seconds(5).await;
        }
    })
}

fn patch(data: &str) -> String {
    format!("patch: {{object: ConfigMap/map, merge: {{data: {{{data}}}}}}}")
}

fn edited(data: &str, fault: &str, keys: &str) -> Source {
    scenario(&format!("manifests: [{SPEC}], steps: [{{id: edit, at: 40s, {}}}, {fault}], {keys}", patch(data)))
}

#[track_caller]
fn only_the_flaw_fails(flaw: Flaw, scenario: impl Fn() -> Source, reason: &str, words: &str) {
    let outcome = fails(operator(Some(flaw)).run(scenario()), FailureKind::Unexpected, words);
    assert_eq!(outcome.violations().iter().map(|one| &one.reason).collect::<Vec<_>>(), [reason], "{outcome}");
    operator(None).run(scenario()).unwrap();
}

#[test]
fn work_that_a_crash_cuts_off_shows_in_how_the_run_ends() {
    let cases = [
        (Flaw::RestartsOnce, "stale-config", "the key key in ConfigMap/settings changed after the start of db-0"),
        (Flaw::ServesOnce, "object-missing", "Service/second is missing"),
        (Flaw::TidiesOnce, "object-left-over", "ConfigMap/scratch is left over"),
        (Flaw::ResizesOnce, "field-differs", "StatefulSet/db is 1Mi, and 2Mi with no faults"),
    ];
    for (flaw, reason, words) in cases {
        let data = if flaw == Flaw::ResizesOnce { "key: second, memory: 2Mi" } else { "key: second" };
        only_the_flaw_fails(flaw, || edited(data, CRASH, ""), reason, words);
    }
}

#[test]
fn what_may_differ_can_be_ignored_or_not_compared() {
    for keys in ["endState: {ignore: ['configmap/scr*']}", "endState: {compare: false}"] {
        operator(Some(Flaw::TidiesOnce)).run(edited("key: second", CRASH, keys)).unwrap();
    }
    fails(
        operator(None).run(edited("key: second", CRASH, "endState: {ignore: [Pods/a]}")),
        FailureKind::BadInput,
        "Pod",
    );
}

#[test]
fn an_edit_must_work_later_as_it_does_at_the_start() {
    only_the_flaw_fails(
        Flaw::KeepsFirstImage,
        || edited("image: 'db:2'", "", ""),
        "edit-ignored",
        "is db:1, and db:2 if",
    );
}

#[test]
fn a_volume_must_outlive_a_passing_fault() {
    let fault = "{at: 1m, unschedulable: {pod: db-0, for: 20s}}";
    let scenario = || edited("other: key", fault, "");
    only_the_flaw_fails(Flaw::WipesClaimWithNoPod, scenario, "pvc-replaced", "data-db-0 was deleted");
}

#[test]
fn replacements_and_deletions_must_end() {
    only_the_flaw_fails(Flaw::RestartsForEver, || edited("key: second", "", ""), "still-replacing", "Pod/db-0");
    let deleted = || edited("other: key", "{at: 1m, delete: {object: ConfigMap/map}}", "");
    only_the_flaw_fails(Flaw::KeepsFinalizer, deleted, "deletion-unfinished", "a.io/db");
}

#[test]
fn a_short_search_aims_at_what_an_edit_sets_off_and_tells_one_bug_once() {
    let actions = ["key: second", "image: 'db:2'", "memory: 2Mi"].map(|data| format!("{{{}}}", patch(data))).join(", ");
    let chaos = format!("chaos: {{faults: [crashOperator, failApi], users: {{actions: [{actions}]}}}}");
    let folder = Folder::new();
    let search =
        |flaw| operator(flaw).out(folder.path("out")).explore(scenario(&format!("manifests: [{SPEC}], {chaos}")), 16);
    search(None).unwrap();
    let found = fails(search(Some(Flaw::RestartsOnce)), FailureKind::Unexpected, "1 finding");
    assert!(found.to_string().contains("patch ConfigMap/settings"), "{found}");
    let reproducer = found.violations()[0].reproducer.as_ref().unwrap();
    operator(Some(Flaw::RestartsOnce)).run(reproducer).unwrap();
    fails(operator(None).run(reproducer), FailureKind::Unexpected, "PASS, EXPECTED a violation");
}

#[test]
fn a_status_may_name_another_primary_but_not_none_and_a_kind_is_that_of_its_sample() {
    let run = |later: &'static str| {
        let operator = Harness::new(move |env| async move {
            const DB: &str = "/apis/new.io/v1/namespaces/default/dbs/db";
            let mut db = call(&env, "GET", DB, Value::Null).await;
            db["status"] = json!({"primary": if db["status"].is_null() { "db-0" } else { later }});
            call(&env, "PUT", DB, db).await;
            pending::<()>().await;
        });
        let (sample, crds) =
            ("{apiVersion: new.io/v1, kind: Db, metadata: {name: db}}", ["former.io", "new.io"].map(definition));
        let steps = "{at: 20s, patch: {object: Db/db, merge: {spec: {a: 1}}}}, {at: 1m, crashOperator: {for: 5s}}";
        operator.run(scenario(&format!("manifests: [{}, {sample}], steps: [{steps}]", crds.join(", "))))
    };
    run("db-1").unwrap();
    fails(run(""), FailureKind::Unexpected, "the status.primary in Db/db is not set");
}
