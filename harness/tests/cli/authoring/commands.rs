//! `init`, `validate`, `schema` and `completions`.

use serde_json::json;

use super::*;

#[test]
fn the_starters_run_and_explore_as_they_are() {
    let folder = Folder::new();
    assert!(folder.run(&[]).exits(2).stderr.contains("`init` writes some"));
    assert_eq!(folder.ask("init", &[]).exits(0).stderr, "");
    let verdicts: Vec<_> = folder.run(&["--json"]).exits(0).runs().iter().map(|run| run["verdict"].clone()).collect();
    assert_eq!(verdicts, ["pass", "fail", "pass", "pass"]);
    folder.ask("explore", &["--seeds=2"]).exits(0);
}

#[test]
fn the_starters_point_editors_at_the_schema() {
    let folder = Folder::new();
    folder.ask("init", &["new/place"]).exits(0);
    let starter = folder.read("new/place/scenarios/1-fault.yaml");
    let schema = starter.lines().next().unwrap().strip_prefix("# yaml-language-server: $schema=").unwrap();
    assert_eq!(folder.read(&format!("new/place/scenarios/{schema}")), folder.ask("schema", &[]).exits(0).stdout);
}

#[test]
fn init_overwrites_nothing_and_follows_no_link() {
    let folder = Folder::new();
    folder.scenario("1-fault", "").write("scenarios/schema.json", "mine");
    std::os::unix::fs::symlink("../elsewhere", folder.path("scenarios/3-chaos.yaml")).unwrap();
    let told = folder.ask("init", &[]).exits(0).stdout;
    assert_eq!((told.matches("kept your").count(), told.matches("wrote").count()), (3, 2), "{told}");
    assert_eq!(folder.read("scenarios/1-fault.yaml"), "version: 1\nname: 1-fault\n");
    assert!(folder.read("scenarios/schema.json") == "mine" && !folder.path("elsewhere").exists());
    assert!(folder.write("file", "").ask("init", &["file"]).exits(4).stderr.contains("cannot write file/scenarios"));
}

#[test]
fn validate_tells_of_every_file_and_runs_none() {
    let folder = Folder::new();
    assert_eq!(folder.scenario("good", SMALL).ask("validate", &[]).exits(0).stdout, "1 valid scenario, 0 errors\n");
    folder.scenario("bad", "nodse: 1");
    let outcome = folder.ask("validate", &["--json", "scenarios", "absent.yaml"]).exits(2);
    let mut report: Value = serde_json::from_str(&outcome.stdout).unwrap();
    let absent = report["errors"].as_array_mut().unwrap().pop().unwrap();
    assert_eq!((&absent["path"], &absent["line"]), (&json!("absent.yaml"), &Value::Null));
    let error = json!({
        "path": "scenarios/bad.yaml", "line": 3, "column": 1, "text": "nodse",
        "message": "unknown key `nodse`", "help": "did you mean `nodes`?",
    });
    let good = json!({"scenario": "good", "path": "scenarios/good.yaml"});
    assert_eq!(report, json!({"version": 1, "valid": false, "scenarios": [good], "errors": [error]}));
    assert!(outcome.stderr.starts_with("error: scenarios/bad.yaml:3:1: ") && !folder.path("reports").exists());
}

#[test]
fn bash_completes_commands_and_flags() {
    let folder = Folder::new();
    folder.write("script", &folder.ask("completions", &["bash"]).exits(0).stdout);
    let complete = |words: &str| {
        let script = format!(
            r#". ./script; COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _shakedown shakedown "${{COMP_WORDS[COMP_CWORD]}}" "${{COMP_WORDS[COMP_CWORD - 1]}}"; echo "${{COMPREPLY[@]}}""#
        );
        Outcome::from(Command::new("bash").current_dir(folder.path("")).args(["-c", &script]).output().unwrap()).stdout
    };
    assert_eq!([complete("shakedown val"), complete("shakedown run --back")], ["validate\n", "--backend\n"]);
    assert!(folder.ask("completions", &["csh"]).exits(2).stderr.contains("zsh"));
}

#[test]
fn init_in_an_operator_s_repository_says_what_is_missing_and_writes_nothing() {
    let folder = Folder::new();
    let crd =
        "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, spec: {group: a.io, names: {kind: Db}}}";
    folder
        .write("chart/Chart.yaml", "name: db")
        .write("chart/templates/crd.yaml", "{{ if x }}\nkind: CustomResourceDefinition");
    assert!(
        folder.ask("init", &[]).exits(2).stderr.contains("helm template --include-crds ./chart > dist/install.yaml")
    );
    let told = folder.write("config/crd/db.yaml", crd).write("cmd/db/main.go", "").ask("init", &[]).exits(2).stderr;
    assert!(told.contains("save a Db under config/samples") && told.contains("-o bin/manager ./cmd/db"), "{told}");
    assert!(!folder.path("scenarios").exists());
}
