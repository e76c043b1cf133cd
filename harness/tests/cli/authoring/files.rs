//! Folders and manifests, as people have them.

use super::*;

const MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: map}\n";

#[test]
fn a_run_has_one_trace_however_its_file_was_saved() {
    let clean = "version: 1\nname: 名前\ntimings: {draw: [quick]}\nduration: 10s\nsystems: {mysql: {revision: '1.1'}}\n\
        steps: [{at: 1s, change: {mysql: {revision: '1.10'}}}]\n";
    let folder = Folder::new();
    let saved = format!("\u{feff}--- # saved on Windows\r\n{}", clean.replace('\'', "").replace('\n', "\r\n"));
    let bytes: Vec<_> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
    folder.write("clean/it.yaml", clean).write("saved/.keep", "");
    fs::write(folder.path("saved/IT.YML"), bytes).unwrap();
    let mut runs = folder.run(&["clean", "saved", "--json"]).exits(0).runs();
    for run in &mut runs {
        run.as_object_mut().unwrap().retain(|key, _| key != "path" && key != "replay");
    }
    assert_eq!(runs[0], runs[1]);
    assert_eq!(runs[1]["operatorActions"], 3, "1.10 is another revision than 1.1");
}

#[test]
fn a_name_is_used_once_in_a_folder() {
    let folder = Folder::new();
    folder.scenario("a", "").write("scenarios/deep/b.yaml", "version: 1\nname: a").scenario("c", "nodes: 0");
    let told = folder.run(&[]).exits(2).stderr;
    assert!(told.contains("scenarios/deep/b.yaml:2:7: name: a scenario in scenarios/a.yaml already has"), "{told}");
    assert!(told.contains("scenarios/c.yaml:3:8: "), "{told}");
    folder
        .write("scenarios/d.yaml", "version: 1\nname: a")
        .ask("validate", &["scenarios/a.yaml", "scenarios/d.yaml"])
        .exits(2);
    folder.ask("validate", &["scenarios/a.yaml", "scenarios/deep"]).exits(0);
}

#[test]
fn each_bad_document_of_a_file_is_reported() {
    let folder = Folder::new();
    let told = folder.scenario("a", "nodse: 1\n---\nversion: 1\nname: b\nsed: 1").run(&[]).exits(2).stderr;
    assert!(told.contains("a.yaml:3:1: ") && told.contains("a.yaml:7:1: "), "{told}");
}

#[test]
fn a_bad_manifest_is_reported_once_at_its_own_line() {
    let cases = [
        (format!("{MAP}---\n{MAP}kind: Secret"), "map.yaml:8:1: duplicate key `kind`"),
        (
            "kind: List\nitems:\n  - {apiVersion: v1, kind: Pod}".into(),
            "map.yaml:3:5: items[0]: an object needs metadata",
        ),
        (format!("{MAP}data: {}", "[".repeat(4 << 20)), "nested deeper than the limit"),
        (format!("{MAP}a: &a {:?}\nb: [{}]", [0; 1000], "*a,".repeat(100)), "aliases repeat more than"),
    ];
    for (manifest, words) in cases {
        let folder = Folder::new();
        folder.scenario("a", "manifests: [../map.yaml]").scenario("b", "steps: [{at: 1s, apply: ../map.yaml}]");
        let told = folder.write("map.yaml", &manifest).run(&[]).exits(2).stderr;
        assert!(told.contains(words) && told.matches("error: ").count() == 1, "{told}");
    }
}

#[test]
fn a_file_past_its_size_is_refused_unread() {
    let folder = Folder::new();
    folder.scenario("a", "manifests: [../big.yaml]").scenario("b", &"#".repeat(256 << 10));
    let told = folder.write("big.yaml", &"[".repeat((8 << 20) + 1)).run(&[]).exits(2).stderr;
    assert!(told.contains("a.yaml:3:13: ") && told.contains("limit of 8 MiB") && told.contains("limit of 256 KiB"));
}
