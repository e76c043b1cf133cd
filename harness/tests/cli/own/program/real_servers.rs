//! Real servers, which `.ci/real-servers` puts on the PATH.

use super::*;

const VALKEY: &str = include_str!("../../../../../examples/servers/valkey.yaml");

/// It promotes another member once the primary's pod is not ready, and tells the old one only when that answers again.
const UNFENCED: &str = r#"
import json, os, socket, ssl, time, urllib.request
account = "/var/run/secrets/kubernetes.io/serviceaccount/"
tls, primary = ssl.create_default_context(cafile=account + "ca.crt"), None
url = "https://" + os.environ["KUBERNETES_SERVICE_HOST"] + "/api/v1/namespaces/default/pods"
request = urllib.request.Request(url, headers={"Authorization": "Bearer " + open(account + "token").read()})
while True:
    time.sleep(5)
    pods = json.load(urllib.request.urlopen(request, context=tls))["items"]
    is_ready = lambda pod: any(one["type"] == "Ready" and one["status"] == "True" for one in pod["status"].get("conditions", []))
    ready = {pod["metadata"]["name"]: pod["status"]["podIP"] for pod in pods if is_ready(pod)}
    primary = primary if primary in ready else min(ready, default=None)
    for name, address in ready.items():
        try:
            with socket.create_connection((address, 6379), timeout=1) as server:
                server.sendall(f"REPLICAOF {'NO ONE' if name == primary else ready[primary] + ' 6379'}\r\n".encode())
                server.recv(100)
        except OSError: pass
"#;

fn folder_with(scenario: &str) -> Folder {
    let folder = Folder::new();
    folder.write("scenarios/own.yaml", scenario).write("op.py", UNFENCED);
    folder
}

/// The example's servers, with these settings in place of its own, for a minute and a half.
fn valkey(settings: &str, keys: &str) -> Folder {
    let servers = VALKEY.split_once("steps:").unwrap().0.replace("--appendonly yes --appendfsync always", settings);
    folder_with(&format!("{servers}timings: quick\nduration: 90s\nsettle: 1m\n{keys}"))
}

#[test]
#[ignore = "needs real servers"]
fn the_examples_lose_nothing_and_repeat() {
    for example in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/servers")).unwrap() {
        let report = folder_with(&fs::read_to_string(example.unwrap().path()).unwrap()).report(0);
        assert!(report["writes"]["acknowledged"].as_u64() > Some(100) && report["faultsInjected"] == 3, "{report}");
        assert_eq!(report["deterministic"], true, "{report}");
    }
}

#[test]
#[ignore = "needs real servers"]
fn valkey_loses_what_its_settings_allow_and_no_operator_is_blamed() {
    let (cut, kill) = ("loseNode: {node: {hosting: valkey-0}, for: 5s}", "killPod: {pod: valkey-0}");
    let cases = [
        ("--appendonly no", kill, 50..1000),
        ("--appendonly yes --appendfsync everysec", kill, 0..1),
        ("--appendonly yes --appendfsync everysec", cut, 1..30),
        ("--appendonly yes --appendfsync always", cut, 0..1),
    ];
    for (settings, fault, losses) in cases {
        let keys = format!("workload: {{writesPerSecond: 20}}\nsteps: [{{at: 1m, {fault}}}]");
        let report = valkey(settings, &keys).report(if losses.start == 0 { 0 } else { 3 });
        assert!(losses.contains(&report["writes"]["lost"].as_u64().unwrap()), "{settings}, {fault}: {report}");
    }
}

#[test]
#[ignore = "needs real servers"]
fn an_operator_is_blamed_only_for_what_is_not_lost_without_it() {
    let under = |settings, fault: &str| {
        valkey(settings, &format!("operator: {{command: [python3, op.py]}}\nsteps: [{{at: 50s, {fault}}}]"))
    };
    let report = under("--appendonly yes", "partition: {isolate: [{hosting: valkey-0}], for: 50s}").report(1);
    assert!(report["violations"][0]["check"] == "no-data-loss" && report["lostWrites"][0].is_object(), "{report}");
    let all = [0, 1, 2].map(|at| format!("killPod: {{pod: valkey-{at}}}")).join("}, {at: 50s, ");
    let report = under("--appendonly no", &all).report(3).to_string();
    assert!(report.contains("destroyed by the faults alone"), "{report}");
}
