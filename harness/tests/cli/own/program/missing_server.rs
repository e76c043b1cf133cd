//! An operator that looks for a server in a modelled pod is blamed only for what the server cannot explain.

use super::with_script;
use crate::{
    Folder,
    own::{PROBE, definition, set},
};

const FUNCTIONS: &str = r#"
account=/var/run/secrets/kubernetes.io/serviceaccount
api() { curl -s --cacert $account/ca.crt -H "Authorization: Bearer $(cat $account/token)" \
    -H 'content-type: application/merge-patch+json' https://$KUBERNETES_SERVICE_HOST/apis/"$@"; }
db() { api a.io/v1/namespaces/default/dbs/db "$@"; }
report() { db -X PATCH -d "{\"status\": {\"primary\": \"$1\"}}"; }
orphan() { sleep 20; api apps/v1/namespaces/default/statefulsets/db?propagationPolicy=Orphan -X DELETE; }
revise() { api apps/v1/namespaces/default/statefulsets/db -X PATCH \
    -d '{"spec": {"updateStrategy": {"type": "OnDelete", "rollingUpdate": null}, "template": {"metadata": {"labels": {"a": "b"}}}}}'; }
dial() { (exec 3<>/dev/tcp/db/80) 2>/dev/null; }
"#;

/// The operator does `first` at its first start, `again` after a crash, and `ever` every few seconds.
fn project(first: &str, again: &str, ever: &str, steps: &str) -> Folder {
    let service =
        "{apiVersion: v1, kind: Service, metadata: {name: db}, spec: {selector: {app: db}, ports: [{port: 80}]}}";
    let keys = format!(
        "manifests: [{}, {{apiVersion: a.io/v1, kind: Db, metadata: {{name: db}}}}, {}, {service}]\nduration: 80s
systems: {{store: {{statefulSet: db}}}}\nsteps: [{steps}]",
        definition("a.io"),
        set(PROBE)
    );
    let script = format!(
        "{FUNCTIONS}if db | grep -q primary; then {again}; else {first}; fi\nwhile {ever}; sleep 30; do true; done"
    );
    with_script(&script, "", &keys)
}

fn run(first: &str, again: &str, ever: &str, status: i32) -> String {
    project(first, again, ever, "{at: 40s, crashOperator: {for: 5s}}").run(&[]).exits(status).stdout
}

#[test]
fn one_case_that_may_hide_a_violation_makes_a_search_inconclusive() {
    let search = |again, status| {
        let folder = project("until report db-0 | grep -q primary; do sleep 1; done", again, "dial", "");
        folder.run(&[]).exits(0);
        folder.invoke("explore", &["--seeds", "1", "--systematic", "1"]).exits(status).stdout
    };
    let told = search("report ''", 3);
    assert!(told.contains("systematic case") && told.contains("dialled what nothing answers"), "{told}");
    search("true", 0);
}

#[test]
fn a_status_that_differs_is_in_doubt() {
    assert!(run("report db-0", "report ''", "true", 1).contains("the status.primary in Db/db is not set"));
    assert!(run("report db-0", "report ''", "dial", 3).contains("dialled what nothing answers"));
}

#[test]
fn a_shortfall_is_in_doubt_only_if_a_run_with_no_faults_has_one_too() {
    assert!(run("report db-0; orphan", "true", "dial", 3).contains("dialled what nothing answers"));
    assert!(run("report db-0", "orphan", "dial", 1).contains("statefulset-missing"));
}

#[test]
fn it_need_not_dial_again_after_a_fault() {
    assert!(run("report db-0; orphan; dial", "true", "true", 3).contains("dialled what nothing answers"));
    assert!(run("report db-0; sleep 20; revise; dial", "true", "true", 3).contains("latest template"));
    assert!(run("report db-0; sleep 20; dial", "orphan", "true", 1).contains("statefulset-missing"));
}
