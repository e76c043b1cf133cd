//! Small inputs, with operators in Python, on which a verdict is easily wrong. `CASES_DIR` names their folder.

use super::*;

/// The case, the arguments of `shakedown`, the exit status, and some words of the output.
const CASES: &[(&str, &str, i32, &str)] = &[
    ("absent-group", "run scenario.yaml", 0, "PASS"),
    ("budget-blocks-drain", "run scenario.yaml", 1, "converges (drain-blocked)"),
    ("budget-blocks-drain", "run fixed.yaml", 0, "PASS"),
    ("cluster-scoped-resource", "run scenario.yaml", 0, "PASS"),
    ("empty-scenario-passes", "run scenario.yaml", 3, "no check could have failed"),
    ("empty-scenario-passes", "explore scenario.yaml", 3, "100 inconclusive"),
    ("fixed-port", "explore scenario.yaml --seeds 4 --jobs 2", 0, "4 passed"),
    ("force-delete-all-members", "run scenario.yaml", 1, "no-unsafe-restart (quorum-lost)"),
    ("full-disk-failover", "run scenario.yaml", 1, "assertions (disruptions)"),
    ("full-disk-failover", "run no-operator.yaml", 3, "is full for good"),
    ("grace-zero-rollout", "run scenario.yaml", 1, "store: the StatefulSet's rolling update"),
    ("helper-pods-fail", "run scenario.yaml", 0, "PASS"),
    ("isolated-primary", "run scenario.yaml", 1, "single-primary (two-writers)"),
    ("admin-rights-hide-rbac", "run wanted.yaml", 1, r#"resources: ["poddisruptionbudgets"], verbs: ["list"]"#),
    ("bad-image-rollout", "run scenario.yaml", 1, "no-unsafe-restart (quorum-lost)"),
    ("bad-image-rollout", "run workaround-fixed.yaml", 0, "rightly halted"),
    ("webhook-down", "run scenario.yaml", 1, "the webhook pods.op.example cannot be asked to create Pod/db-0"),
    ("webhook-down", "run as-manifest.yaml", 1, "the webhook pods.op.example cannot be asked"),
    ("zone-outage", "run wanted.yaml --seed 0", 0, "lose node-1, lose node-2"),
    ("loss-blamed-on-later-fault", "run scenario.yaml", 1, "no-data-loss (write-missing)"),
    ("manifest-from-kubectl-get", "run scenario.yaml", 0, "PASS"),
    ("manifest-octal-mode", "run scenario.yaml", 0, "PASS"),
    ("mayexit-crash-loop", "run scenario.yaml", 1, "operator-alive (returned)"),
    ("operator-upgrade", "run scenario.yaml", 1, "no-unsafe-restart (quorum-lost)"),
    ("operator-upgrade", "run wanted.yaml", 1, "no-unsafe-restart (quorum-lost)"),
    ("operator-upgrade", "run bare-pods-no-upgrade.yaml", 0, "PASS"),
    ("protobuf-force-delete", "run scenario.yaml", 1, "disruptions number 1"),
    ("resource-deletecollection", "run scenario.yaml", 1, "no-unsafe-restart (resource-deleted)"),
    ("resource-gone-with-namespace", "run scenario.yaml", 1, "no-unsafe-restart (resource-deleted)"),
    ("restart-by-image-patch", "run scenario.yaml", 1, "no-unsafe-restart (quorum-lost)"),
    ("restart-by-scale-bounce", "run scenario.yaml", 1, "no-unsafe-restart (quorum-lost)"),
    ("service-broken", "run scenario.yaml", 1, "converges (service-misrouted)"),
    ("unknown-class-no-cause", "run scenario.yaml", 1, "the StorageClass \"gp2\""),
];

/// Those that come with a script.
const SCRIPTS: &[(&str, i32, &str)] =
    &[("baseline-hides-new-bug", 1, "new finding assertions/not-met"), ("sigkill-leaves-operator", 0, "")];

fn copy_of(case: &str) -> Folder {
    let folder = Folder::new();
    for entry in fs::read_dir(Path::new(&std::env::var_os("CASES_DIR").unwrap()).join(case)).unwrap() {
        let entry = entry.unwrap();
        fs::copy(entry.path(), folder.0.path().join(entry.file_name())).unwrap();
    }
    folder
}

#[track_caller]
fn ends(case: &str, command: &mut Command, status: i32, words: &str) {
    let outcome = Outcome::from(command.output().unwrap());
    assert!(outcome.status == status && outcome.stdout.contains(words), "{case}: {}{}", outcome.stdout, outcome.stderr);
}

#[test]
#[ignore = "needs CASES_DIR"]
fn shared_cases_end_as_their_notes_say() {
    for (case, arguments, status, words) in CASES {
        let (folder, arguments) = (copy_of(case), Vec::from_iter(arguments.split(' ')));
        ends(case, &mut folder.shakedown(arguments[0], &arguments[1..]), *status, words);
    }
}

#[test]
#[ignore = "needs CASES_DIR"]
fn shared_cases_with_scripts_end_as_their_notes_say() {
    let own = Path::new(env!("CARGO_BIN_EXE_shakedown")).parent().unwrap().display();
    for (case, status, words) in SCRIPTS {
        let (folder, path) = (copy_of(case), format!("{own}:{}", std::env::var("PATH").unwrap()));
        ends(case, Command::new("sh").arg("run.sh").current_dir(folder.0.path()).env("PATH", path), *status, words);
    }
}

#[test]
#[ignore = "needs CASES_DIR"]
fn shared_cases_of_an_isolated_primary_fail_unless_it_is_fenced() {
    let folder = copy_of("isolated-primary");
    let given = fs::read_to_string(folder.path("scenario.yaml")).unwrap();
    let with =
        |keys: &str| folder.write("it.yaml", &given.replace("primary: true, quorum: 1", keys)).command(&["it.yaml"]);
    for way in ["labels: {role: primary}", "service: db-rw"] {
        ends(way, &mut with(&format!("primaryBy: {{{way}}}, quorum: 1")), 1, "single-primary (two-writers)");
        ends(way, &mut with(&format!("primaryBy: {{{way}, fencesAfter: 0s}}, quorum: 1")), 0, "passed single-primary");
    }
}

#[test]
#[ignore = "needs CASES_DIR"]
fn shared_cases_of_an_install_pass_once_they_are_mended() {
    let rules = "rules: [{apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, create]}, ";
    let one_at_a_time =
        r#"if len(ps) == 3 and all(map(ready, ps.values())): time.sleep(3); return delete(f"{CORE}/pods/{n}")"#;
    let mends = [
        ("admin-rights-hide-rbac", "wanted.yaml", "wanted.yaml", "rules: [", rules),
        ("bad-image-rollout", "scenario.yaml", "scenario.yaml", "op.py]", "op.py, fixed]"),
        ("webhook-down", "scenario.yaml", "hook.json", r#""Fail""#, r#""Ignore""#),
        ("operator-upgrade", "wanted.yaml", "op.py", r#"delete(f"{CORE}/pods/{n}")"#, one_at_a_time),
    ];
    for (case, scenario, file, flaw, fix) in mends {
        let folder = copy_of(case);
        let given = fs::read_to_string(folder.path(file)).unwrap();
        assert!(given.contains(flaw), "{case} has changed");
        ends(case, &mut folder.write(file, &given.replacen(flaw, fix, 1)).command(&[scenario]), 0, "PASS");
    }
}

#[test]
#[ignore = "needs OPERATORS_DIR"]
fn real_operators_have_their_installs_and_samples_accepted_unedited() {
    let folders = fs::read_dir(std::env::var_os("OPERATORS_DIR").unwrap()).unwrap().map(|entry| entry.unwrap().path());
    let scenarios: Vec<_> = folders.map(|folder| folder.join("scenario.yaml")).filter(|file| file.exists()).collect();
    assert!(!scenarios.is_empty());
    for scenario in scenarios {
        let path = scenario.to_str().unwrap();
        ends(path, &mut Folder::new().shakedown("validate", &[path]), 0, "");
    }
}
