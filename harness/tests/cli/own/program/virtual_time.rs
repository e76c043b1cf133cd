//! In the sandbox, a program has all that a function has.

use std::fs;

use serde_json::{Value, json};

use super::{stand_in::with_stand_in, with_script};

const CHANGE: &str = "duration: 20s
steps: [{at: 5s, patch: {object: ConfigMap/map, merge: {data: {key: second}}}}]
assert: [{id: half-done, object: ConfigMap/map, field: data.done, is: second}]";

#[test]
fn its_date_is_the_clusters_and_its_log_is_on_the_timeline() {
    let folder = with_script("date -u +%FT%T; sleep 1h; date -u +%FT%T >&2; sleep 1d", "", "duration: 61m");
    let run = folder.report(3);
    assert_eq!((&run["deterministic"], &run["notDeterministicBecause"]), (&true.into(), &json!([])));
    assert_eq!(folder.log(), ["0:00.0 2025-01-01T00:00:00", "60:00.0 2025-01-01T01:00:00"]);
    assert!(fs::read_to_string(folder.path("reports/latest/report.html")).unwrap().contains("2025-01-01T00:00:00"));
}

#[test]
fn it_has_a_home_though_shakedown_has_none() {
    let folder = with_script("touch ~/file && printenv HOME; sleep 1d", "", "duration: 1s");
    folder.command(&[]).env_remove("HOME").output().unwrap();
    assert_eq!(folder.log(), ["0:00.0 /shakedown/tmp"]);
}

#[test]
fn it_is_crashed_paused_stopped_and_upgraded() {
    let script =
        "echo ${1:-old} $GREETING $NUMBER; trap 'echo term; exit' TERM; while :; do sleep 7 & wait; echo tick; done";
    let steps = "duration: 41s\nsteps:
      - {at: 5s, pauseOperator: {for: 5s}}
      - {at: 12s, crashOperator: {for: 8s}}
      - {at: 22s, restartOperator: {for: 3s}}
      - {at: 30s, restartOperator: {command: [bash, operator.sh, '$(GREETING):$(KUBECONFIG)']}}
      - {at: 35s, crashOperator: {for: 5s}}";
    let folder = with_script(script, "env: {GREETING: hello, NUMBER: 1.10}", steps);
    folder.report(3);
    let (old, new) = ("old hello 1.10", "hello:/shakedown/kube/config hello 1.10");
    let times = ["0:00.0", "0:10.0", "0:20.0", "0:22.0", "0:25.0", "0:30.0", "0:31.0", "0:40.0"];
    let lines = times.iter().zip([old, "tick", old, "term", old, "term", new, new]);
    assert_eq!(folder.log(), Vec::from_iter(lines.map(|(at, text)| format!("{at} {text}"))));
}

#[test]
fn it_sees_neither_the_users_kubeconfig_nor_their_proxy_nor_their_time_zone() {
    let script = "cat ~/.kube/config | grep -c production; echo ${HTTP_PROXY:-none}; date +%R; sleep 1d";
    let folder = with_script(script, "", "");
    folder.write("home/.kube/config", "production");
    folder
        .command(&[])
        .env("HOME", folder.path("home"))
        .envs([("HTTP_PROXY", "proxy"), ("TZ", "JST-9")])
        .output()
        .unwrap();
    assert_eq!(folder.log(), ["0:00.0 0", "0:00.0 none", "0:00.0 00:00"]);
}

#[test]
fn a_search_aims_at_its_calls_and_shrinks_what_it_finds_to_a_file_that_replays() {
    let folder = with_stand_in("", &format!("{CHANGE}\nchaos: {{faults: [crashOperator, failApi]}}"));
    let search = |jobs| {
        let outcome =
            folder.invoke("explore", &["--seeds", "12", "--systematic", "1", "--jobs", jobs, "--json"]).exits(1);
        serde_json::from_str::<Value>(&outcome.stdout).unwrap()["scenarios"][0].take()
    };
    let found = search("3");
    assert_eq!(found, search("1"));
    assert!(found["coverage"]["actions"]["failApi"]["tookHold"].as_u64() > Some(0));
    assert!(found["systematic"]["failed"].as_u64() > Some(0) && found["deterministic"] == true);
    let [finding] = &found["findings"].as_array().unwrap()[..] else { panic!("{found}") };
    assert_eq!((&finding["reason"], &finding["faults"]), (&"half-done".into(), &1.into()));
    folder.run(&[finding["reproducer"].as_str().unwrap()]).exits(0);
}

#[test]
fn two_runs_of_a_seed_make_the_same_calls_at_the_same_times() {
    let outcome = with_stand_in("", CHANGE).invoke("determinism", &["--seeds", "3"]).exits(0);
    assert!(outcome.stdout.contains("the same twice"));
}

#[test]
fn a_spin_is_a_finding_and_ends_the_search() {
    let folder = with_stand_in("env: {SPINS: 'yes'}", "");
    let outcome = folder.invoke("explore", &["--jobs", "1"]).exits(1);
    assert!(outcome.stdout.contains("operator-alive (hung), in 2 runs"), "{}", outcome.stdout);
    assert!(outcome.stdout.contains("it stopped early"));
}

#[test]
fn a_call_that_is_not_handled_is_named_and_is_not_held_against_the_operator() {
    let run = with_script("exec unshare --user true", "", "duration: 5s").report(3);
    assert_eq!((&run["deterministic"], &run["replay"], &run["violations"]), (&false.into(), &Value::Null, &json!([])));
    assert_eq!(run["notDeterministicBecause"], json!(["the sandbox does not handle the system call unshare"]));
    assert!(run["doubts"].to_string().contains("system call unshare, after which it ended with exit status: 1"));
}

#[test]
fn a_log_without_end_is_cut() {
    let folder =
        with_script("printf 'x%.0s' {1..5000}; echo; yes $(printf 'y%.0s' {1..1000}) | head -c 20M; sleep 1d", "", "");
    folder.report(3);
    let log = folder.log();
    assert_eq!(log[0], format!("0:00.0 {}", "x".repeat(2000)));
    assert!(
        log.len() < 17_000 && log.last().unwrap().ends_with("(the log has reached 16 MiB, and the rest is left out)")
    );
}
