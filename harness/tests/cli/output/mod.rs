//! What a run prints and writes.

mod files;

use serde_json::json;

use super::*;

#[test]
fn json_has_the_promised_keys() {
    let folder = Folder::new();
    let steps = "seed: 7\nsteps: [{at: 1s, cordon: {node: node-1, for: 1s}}]";
    let outcome = folder.scenario("it", &format!("{SMALL}{steps}")).run(&["--json"]).exits(0);
    let mut report: Value = serde_json::from_str(&outcome.stdout).unwrap();
    let run = &mut report["runs"][0];
    assert!(run["writes"]["acknowledged"].take().as_u64().unwrap() > 10);
    assert!(run["simulatedSeconds"].take().as_f64().unwrap() > 10.0);
    assert_eq!(run["traceHash"].take().as_str().unwrap().len(), 16);
    let run = json!({
        "scenario": "it", "backend": "sim", "path": "scenarios/it.yaml", "convergedAtSeconds": 0.0,
        "replay": "shakedown run scenarios/it.yaml --seed 7 --policy hardened",
        "standIns": [], "seed": 7, "policy": "hardened", "without": [],
        "verdict": "pass", "asExpected": true, "violations": [], "excused": [], "deterministic": true, "doubts": [],
        "writes": {"acknowledged": null, "lost": 0}, "lostWrites": [], "missingRules": [], "notDeterministicBecause": [], "unanswered": [],
        "checks": ["no-data-loss", "no-unsafe-restart", "converges", "operator-alive"], "outages": [], "stuckPods": [],
        "faultsInjected": 1, "operatorActions": 0, "simulatedSeconds": null, "traceHash": null,
    });
    assert_eq!(report, json!({"version": 1, "runs": [run]}));
}

#[test]
fn lost_keys_are_named_in_words_and_in_json_and_both_are_saved() {
    let folder = Folder::new();
    let outcome = folder.run(&[&library("minio/hazards/repeated-migration.yaml")]).exits(0);
    let saved = |name: &str| fs::read_to_string(folder.path("reports/latest").join(name)).unwrap();
    let run = &serde_json::from_str::<Value>(&saved("report.json")).unwrap()["runs"][0];
    let (lost, violation) = (run["lostWrites"].as_array().unwrap(), &run["violations"][0]);
    assert!(!lost.is_empty() && run["writes"]["lost"] == lost.len());
    assert!(violation["check"] == "no-data-loss" && violation["atSeconds"].is_f64() && violation["reason"].is_string());
    for write in lost {
        let line = format!("lost minio/{} ", write["key"].as_str().unwrap());
        assert!(outcome.stdout.contains(&line) && saved("report.txt").contains(&line), "{line}");
    }
}

#[test]
fn out_moves_the_reports_and_only_the_default_folder_may_be_unwritable() {
    let folder = Folder::new();
    let outcome = folder.scenario("it", SMALL).run(&["--json", "--out=else/where"]).exits(0);
    assert_eq!(fs::read_to_string(folder.path("else/where/report.json")).unwrap(), outcome.stdout);
    assert!(!folder.path("reports").exists());
    assert!(folder.write("reports", "").run(&[]).exits(0).stderr.contains("warning: cannot write reports"));
}

#[test]
fn a_search_cannot_do_without_the_default_folder() {
    let folder = Folder::new();
    fs::create_dir_all(folder.scenario("it", SMALL).path("reports/latest/report.json")).unwrap();
    let outcome = Outcome::from(folder.shakedown("explore", &["--seeds=1", "--systematic=0"]).output().unwrap());
    assert!(outcome.exits(4).stderr.contains("error: cannot write reports"));
}

#[test]
fn logs_bear_simulated_time_and_stay_off_standard_output() {
    let folder = Folder::new();
    folder.scenario("it", "duration: 2h\nsteps: [{at: 90m, addNode: {}}]");
    assert_eq!(folder.run(&["--json"]).stderr, "");
    let outcome = Outcome::from(folder.command(&["--json"]).env("RUST_LOG", "shakedown=info").output().unwrap());
    assert_eq!(outcome.runs().len(), 1);
    let line = outcome.stderr.lines().find(|line| line.ends_with("add node-4")).unwrap();
    assert!(line.trim_start().starts_with("5400.000s"), "{line}");
}

#[test]
fn a_name_cannot_steer_the_terminal_or_fake_a_line() {
    let folder = Folder::new();
    folder.write("scenarios/it's.yaml", r#"{version: 1, name: "a\e[2J\nPASS", description: "\e]0;x\a", duration: 1s}"#);
    let text = folder.run(&[]).exits(3).stdout;
    assert!(text.starts_with(r"a\u{1b}[2J\nPASS: ") && !text.contains('\x1b'), "{text}");
    assert!(text.contains(r"shakedown run 'scenarios/it'\''s.yaml' --seed 0"), "{text}");
    assert_eq!(folder.run(&["--json"]).runs()[0]["scenario"], "a\x1b[2J\nPASS");
}
