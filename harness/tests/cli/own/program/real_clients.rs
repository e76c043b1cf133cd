//! A store's `client`, with files in a pod for a database, and whom a loss of them is put down to.

use super::{containers::IDLE, *};

const FILES: &str = "protocol: exec, service: db, commands: {
    put: [sh, -c, 'echo $(VALUE) > $(KEY)'], get: [sh, -c, '[ ! -e $(KEY) ] || cat $(KEY)'], delete: [rm, -f, $(KEY)]}";

/// `start` is what the one member runs first.
fn store(start: &str, client: &str, keys: &str) -> Folder {
    let keys = format!("systems: {{store: {{statefulSet: db, replicas: 1, client: {{{client}}}}}}}\n{keys}");
    let folder = containers::with_server(&format!("trap exit TERM; {start} {IDLE}"), "", "", &keys);
    let service =
        "{apiVersion: v1, kind: Service, metadata: {name: db}, spec: {selector: {app: db}, ports: [{port: 1}]}}";
    let scenario = fs::read_to_string(folder.path("scenarios/own.yaml")).unwrap();
    folder.write("scenarios/own.yaml", &scenario.replace("manifests: [", &format!("manifests: [{service}, ")));
    folder
}

/// An operator that deletes the pod after a minute, and first its PVC if that is asked for.
fn deleting(resources: &str) -> String {
    let script = format!(
        "sleep 60; for what in {resources}; do curl -sX DELETE --cacert $0/ca.crt -H \"Authorization: Bearer $(cat $0/token)\" \
         https://$KUBERNETES_SERVICE_HOST/api/v1/namespaces/default/$what; done; sleep 1000"
    );
    format!(
        "operator: {{command: [bash, -c, {}, /var/run/secrets/kubernetes.io/serviceaccount]}}\n",
        Value::from(script)
    )
}

const FORGETFUL: &str = "rm -f /data/*;";
const EDIT: &str = "steps: [{at: 50s, patch: {object: Service/db, merge: {spec: {ports: [{port: 2}]}}}}]";

#[test]
fn commands_are_clients_and_a_write_counts_only_once_it_is_read_back() {
    let report = store("", FILES, "steps: [{at: 40s, killPod: {pod: db-0}}]").report(0);
    assert!(report["writes"]["acknowledged"].as_u64() > Some(50), "{report}");
    let report = store("", &FILES.replace("> $(KEY)", "$(KEY)"), "").report(3);
    assert!(report["writes"]["acknowledged"] == 0 && report["writes"]["lost"] == 0, "{report}");
}

#[test]
fn a_restart_that_an_edit_may_have_asked_for_is_not_held_against_the_operator() {
    let cases = [
        (FORGETFUL, "pods/db-0", "", 1, "are missing"),
        (FORGETFUL, "pods/db-0", "steps: [{at: 80s, cordon: {node: node-1, for: 2s}}]", 1, "are missing"),
        (FORGETFUL, "pods/db-0", EDIT, 3, "so are some with the operator paused"),
        ("", "persistentvolumeclaims/data-db-0 pods/db-0", EDIT, 1, "are missing"),
    ];
    for (start, resources, steps, verdict, words) in cases {
        let report = store(start, FILES, &(deleting(resources) + steps)).report(verdict).to_string();
        assert!(report.contains(words), "{report}");
    }
}

#[test]
fn a_client_that_cannot_work_is_refused() {
    let cases = [
        ("protocol: redis, service: db", "it needs `port`"),
        ("protocol: exec, service: db", "it needs `commands`"),
        ("protocol: etcd, service: db, port: 1, bucket: b", "no use for it"),
        ("protocol: redis, service: db, port: 1, password: {secret: s}", "a map with secret and key"),
        (&FILES.replace("$(VALUE)", "1"), "it must use $(VALUE)"),
    ];
    for (client, words) in cases {
        let refusal = store("", client, "").run(&[]).exits(2).stderr;
        assert!(refusal.contains(words), "{refusal}");
    }
    let folder = Folder::new();
    let refusal = folder
        .scenario("own", &format!("systems: {{store: {{statefulSet: db, client: {{{FILES}}}}}}}"))
        .run(&[])
        .exits(2);
    assert!((refusal.stdout + &refusal.stderr).contains("need real servers"));
}

#[test]
fn writes_to_a_resource_that_its_user_deleted_are_not_owed() {
    let folder = store("", FILES, "steps: [{at: 40s, delete: {object: StatefulSet/db}}]");
    let scenario = fs::read_to_string(folder.path("scenarios/own.yaml")).unwrap();
    folder.write("scenarios/own.yaml", &scenario.replace("replicas: 1,", "resource: StatefulSet/db,")).report(0);
}
