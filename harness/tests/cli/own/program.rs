//! An operator that is a program of its own. These runs take real seconds.

use std::{fs, path::Path};

use crate::Folder;

fn folder(script: &str, keys: &str) -> Folder {
    let folder = Folder::new();
    let operator = "operator: {command: [sh, operator.sh], passInterval: 100ms}";
    folder.write("operator.sh", script).scenario("own", &format!("{operator}\nsettle: 5s\n{keys}"));
    folder
}

#[test]
fn it_gets_a_kubeconfig_and_is_stopped_killed_and_started_again_with_all_its_children() {
    let script = "grep -c shakedown-simulator $KUBECONFIG >/dev/null && echo start >>log
        trap 'echo term >>log; exit' TERM
        sleep 100 & echo $! >>children
        wait";
    let steps = "steps: [{at: 2s, crashOperator: {for: 1s}}, {at: 5s, restartOperator: {for: 1s}}]\nduration: 8s";
    let folder = folder(script, steps);
    let run = &folder.run(&["--json"]).exits(3).runs()[0];
    assert_eq!((&run["deterministic"], &run["faultsInjected"]), (&false.into(), &2.into()));
    assert_eq!(run["doubts"][0], "the operator never called the API server through Shakedown");
    assert_eq!(fs::read_to_string(folder.path("log")).unwrap(), "start\nstart\nterm\nstart\n");
    for child in fs::read_to_string(folder.path("children")).unwrap().lines() {
        let state = fs::read_to_string(Path::new("/proc").join(child).join("stat")).unwrap_or_default();
        assert!(!state.contains("(sleep) S"), "{state}");
    }
}

#[test]
fn one_that_exits_fails_with_its_last_words() {
    let outcome = folder("echo no such table >&2; exit 7", "duration: 2s").run(&[]).exits(1);
    assert!(outcome.stdout.contains("the operator ended with exit status: 7: no such table"), "{}", outcome.stdout);
    assert!(outcome.stdout.contains("sim, not deterministic") && !outcome.stdout.contains("replay"));
}

#[test]
fn what_needs_a_replay_refuses_it() {
    let folder = folder("", "");
    for (verb, args) in [("determinism", &[][..]), ("serve", &["scenarios", "--kubeconfig", "config", "--at", "1s"])] {
        let outcome = crate::Outcome::from(folder.shakedown(verb, args).output().unwrap()).exits(2);
        assert!(outcome.stderr.contains("no run of it can be replayed"));
    }
}
