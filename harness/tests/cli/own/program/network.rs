//! Where a sandboxed program's connections lead.

use serde_json::json;

use super::with_script;
use crate::{
    Folder,
    own::{PROBE, set},
};

/// `ask HOST PORT` prints the body that `/role` gives, or why there is none.
const ASK: &str = r#"
request() { printf 'GET /role HTTP/1.0\r\n\r\n' >&3; tail -n 1 <&3; echo; }
ask() { (exec 3<>/dev/tcp/$1/$2 && request) 2>&1 | sed 's/.*: //' | head -n 1; }
"#;

/// The script starts when three members serve, behind the headless Service `db` and the ordinary `front`.
fn with_members(script: &str, steps: &str) -> Folder {
    let service = |name, more| {
        format!(
            "{{apiVersion: v1, kind: Service, metadata: {{name: {name}}}, spec: {{{more}, ports: [{{port: 80, targetPort: 8080}}]}}}}"
        )
    };
    let services = [
        service("db", "selector: {app: db}, clusterIP: None"),
        service("front", "selector: {app: db}"),
        service("empty", "selector: {app: none}"),
        service("alias", "type: ExternalName, externalName: front.default.svc.cluster.local"),
    ];
    let members = set(PROBE).replace("replicas: 3,", "replicas: 3, serviceName: db,");
    let keys = format!(
        "manifests: [{members}, {}]\nduration: 10m\nsteps: [{steps}]
systems: {{store: {{statefulSet: db, http: [{{port: 8080, path: /role, serving: member}}]}}}}",
        services.join(", ")
    );
    with_script(&format!("{ASK}sleep 60\n{script}\nsleep 1d"), "", &keys)
}

fn answers(folder: &Folder) -> Vec<String> {
    folder.log().iter().map(|line| line.split_once(' ').unwrap().1.into()).collect()
}

#[test]
fn models_answer_by_every_kind_of_name_and_address() {
    let script =
        "ask front 80; ask front.default.svc.cluster.local. 80; ask alias 80; ask db 8080; ask db-1.db.default.svc 8080
        read -r address _ < <(getent ahostsv4 db-2.db); ask $address 8080; ask ${address//./-}.default.pod 8080
        getent ahostsv4 db | grep -c STREAM";
    let folder = with_members(script, "");
    assert_eq!(folder.report(3)["unanswered"], json!([]));
    assert_eq!(answers(&folder), [vec!["member"; 7], vec!["3"]].concat());
}

#[test]
fn what_nobody_listens_on_is_refused_and_listed() {
    // A server of the host's, and an address that is set aside for documentation.
    let host = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = host.local_addr().unwrap().port();
    let script = format!(
        "ask db-0.db 3306; ask empty 80; ask 127.0.0.1 {port}; ask 192.0.2.1 443; ask db-7.db 80; ask absent.example 80"
    );
    let folder = with_members(&script, "");
    let expected = json!([
        format!("127.0.0.1:{port}, on its own machine"),
        "192.0.2.1:443, outside the cluster",
        "port 3306 of Pod default/db-0, which no model serves",
        "port 80 of Service default/empty, which had no pod ready there",
        "the name absent.example",
        "the name db-7.db.default.svc.cluster.local",
    ]);
    assert_eq!(folder.report(3)["unanswered"], expected);
    assert_eq!(answers(&folder), [vec!["Connection refused"; 4], vec!["Name or service not known"; 2]].concat());
    assert!(folder.run(&[]).stdout.contains("dialled, with nobody listening: 192.0.2.1:443, outside the cluster"));
}

#[test]
fn a_dead_node_is_silent_and_a_partition_holds_a_dial_up() {
    let script = "read -r first _ < <(getent ahostsv4 db-0.db); read -r second _ < <(getent ahostsv4 db-1.db)
        sleep 10; ask $first 8080; sleep 13; ask $second 8080";
    let steps = "{at: 65s, loseNode: {node: {hosting: db-0}, for: 3m}},
        {at: 200s, partition: {isolate: [operator], from: [{hosting: db-1}], for: 20s}}";
    let folder = with_members(script, steps);
    folder.run(&[]);
    let log = Vec::from_iter(folder.log().iter().map(|line| format!("{}{}", &line[..4], &line[6..])));
    assert_eq!(log, ["3:17 Connection timed out", "3:45 member"]);
}

#[test]
fn an_open_connection_ends_with_its_pod_and_outlasts_a_partition() {
    let script = "exec 3<>/dev/tcp/db-0.db/8080; cat <&3; echo closed
        exec 3<>/dev/tcp/db-1.db/8080; sleep 15; request
        exec 3<>/dev/tcp/db-2.db/8080; cat <&3 2>&1 | sed 's/.*: //'";
    let steps = "{at: 70s, killPod: {pod: db-0}},
        {at: 80s, partition: {isolate: [operator], from: [{hosting: db-1}], for: 40s}},
        {at: 3m, loseNode: {node: {hosting: db-2}, for: 1m}}";
    let folder = with_members(script, steps);
    folder.run(&[]);
    let log = Vec::from_iter(folder.log().iter().map(|line| format!("{}{}", &line[..4], &line[6..])));
    assert_eq!(log, ["1:10 closed", "2:00 member", "4:00 Connection reset by peer"]);
}

#[test]
fn a_request_that_no_model_answers_puts_the_run_in_doubt() {
    let script = r"exec 3<>/dev/tcp/db-0.db/8080; printf 'GET /other HTTP/1.0\r\n\r\n' >&3; head -n 1 <&3
        exec 3<>/dev/tcp/db-1.db/8080; printf '\x16\x03\x01hello\r\n\r\n' >&3";
    let folder = with_members(script, "");
    let doubts = folder.report(3)["doubts"].to_string();
    assert!(doubts.contains("GET /other to port 8080 of db-0: no model answers it"), "{doubts}");
    assert!(doubts.contains("connection to port 8080 of Pod default/db-1: models speak only plain HTTP/1"));
    assert_eq!(answers(&folder), ["HTTP/1.0 501 Not Implemented"]);
}

#[test]
fn an_operator_that_misses_its_server_may_rightly_wait() {
    let run = |script: &str, status| {
        let members = set(PROBE).replace("replicas: 3,", "replicas: 3, updateStrategy: {type: OnDelete},");
        let change = "{op: replace, path: /spec/template/spec/containers/0/image, value: next}";
        let service =
            "{apiVersion: v1, kind: Service, metadata: {name: db}, spec: {selector: {app: db}, ports: [{port: 80}]}}";
        let keys = format!(
            "manifests: [{members}, {service}]\nduration: 2m\nsystems: {{store: {{statefulSet: db}}}}
steps: [{{at: 30s, patch: {{object: StatefulSet/db, json: [{change}]}}}}]"
        );
        with_script(&format!("{ASK}while sleep 4; do {script}; done"), "", &keys).run(&[]).exits(status).stdout
    };
    assert!(run("ask db 80", 3).contains("perhaps since the operator dialled what nothing answers"));
    assert!(run("ask absent 80", 1).contains("rollout-unfinished"));
}

#[test]
fn the_built_in_minio_can_be_left_to_a_program() {
    let script = r"health() { exec 3<>/dev/tcp/ha-minio.minio/80; printf 'GET /minio/health/cluster HTTP/1.0\r\n\r\n' >&3; head -n 1 <&3; }
        health; sleep 1d";
    let keys = |start| format!("systems: {{minio: {{start: {start}, controller: false}}}}\nduration: 2m");
    let folder = with_script(script, "", &keys("distributed"));
    folder.run(&[]);
    assert_eq!(answers(&folder), ["HTTP/1.0 200 OK"]);
    assert!(with_script("sleep 1d", "", &keys("single")).run(&[]).exits(1).stdout.contains("not-scaled"));
}
