//! Exit statuses, and the flags that change them.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
};

use rustix::process::{Pid, Signal, kill_process};

use super::*;

const IDLE: &str = "workload: {writesPerSecond: 0}\n";
const LOSSY: &str = "timings: quick\nduration: 1m\nsystems: {minio: {}}\noperator: {policy: upstream}\nworkload: {writesPerSecond: 10}\n";

fn status(keys: &str, args: &[&str]) -> i32 {
    Folder::new().scenario("it", keys).run(args).status
}

#[test]
fn a_violation_is_expected_by_its_check_its_reason_and_its_company() {
    let expecting = |what| status(&format!("{LOSSY}expect: {what}"), &[]);
    assert_eq!(expecting("pass"), 1);
    assert_eq!(expecting("{violation: no-data-loss, only: true}"), 0);
    assert_eq!(expecting("{violation: no-data-loss, reason: write-missing}"), 0);
    assert_eq!(expecting("{violation: no-data-loss, reason: write-missing, only: true}"), 1);
    assert_eq!(expecting("{violation: no-data-loss, reason: write-corrupt}"), 1);
    assert_eq!(expecting("{violation: converges}"), 1);
}

#[test]
fn each_flag_replaces_just_its_own_key() {
    let keys = format!("{LOSSY}expect: {{violation: no-data-loss}}");
    assert_eq!(status(&keys, &["--policy=hardened"]), 1);
    assert_eq!(status(&keys, &["--policy=hardened", "--expect=pass"]), 0);
    assert_eq!(status(&keys, &["--policy=hardened", "--without=fence-old-store"]), 0);
}

#[test]
fn an_inconclusive_run_is_3_unless_something_worse_applies() {
    let folder = Folder::new();
    folder.scenario("idle", &format!("{SMALL}{IDLE}")).run(&[]).exits(3);
    folder.scenario("lossy", LOSSY).run(&[]).exits(1);
    folder.scenario("malformed", "nodes: many").run(&[]).exits(2);
}

#[test]
fn every_bad_file_is_reported_and_nothing_runs() {
    let folder = Folder::new();
    folder.scenario("good", SMALL).scenario("one", "nodse: 1").write("scenarios/deep/two.yml", "[");
    let outcome = folder.run(&["scenarios", "absent.yaml", "--json"]).exits(2);
    assert_eq!(outcome.stdout, "");
    for name in ["one.yaml:3:1: unknown key `nodse`", "two.yml:1:", "absent.yaml: cannot read it"] {
        assert!(outcome.stderr.contains(name), "{}", outcome.stderr);
    }
}

#[test]
fn no_scenario_and_bad_usage_are_2() {
    let folder = Folder::new();
    assert!(folder.write("scenarios/notes.txt", "").run(&[]).exits(2).stderr.contains("no .yaml or .yml file"));
    folder.scenario("good", SMALL);
    let misuses = [
        ("--keep", "needs --backend kind"),
        ("--without=nothing", "there is no guard"),
        ("--image=redis=x", "no system or image is called"),
        ("--node-image=--privileged", "not the name of an image"),
        ("--out=scenarios/good.yaml", "cannot write reports"),
    ];
    for (flag, cause) in misuses {
        assert!(folder.run(&[flag]).exits(2).stderr.contains(cause), "{flag}");
    }
}

#[test]
fn an_interrupt_is_130_and_keeps_the_runs_that_finished() {
    let folder = Folder::new();
    folder.scenario("a", SMALL).scenario("b", "duration: 7d\nsystems: {minio: {}}");
    let mut command = folder.command(&["--json"]);
    let mut child = command.env("RUST_LOG", "info").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let log = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(log.filter(|line| line.ends_with("operator: starts")).nth(1).is_some());
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    let runs = Outcome::from(child.wait_with_output().unwrap()).exits(130).runs();
    assert_eq!((runs.len(), &runs[0]["scenario"]), (1, &"a".into()));
}

#[test]
fn what_runs_only_in_the_simulator_is_refused_by_name_on_kind() {
    let folder = Folder::new();
    folder
        .scenario("a", "systems: {mysql: {}}")
        .scenario("b", &format!("{SMALL}steps: [{{at: 1s, fillDisk: {{pod: minio}}}}]"));
    let complaint =
        Outcome::from(folder.command(&["--backend=kind"]).env("PATH", "").output().unwrap()).exits(2).stderr;
    assert!(!complaint.contains("a.yaml") && complaint.contains("b.yaml: the action fillDisk runs only"));
}
