//! Containers whose files and settings are an image's.

use std::process::Command;

use serde_json::json;

use super::{containers::status, *};

fn tar_of(files: impl IntoIterator<Item = (String, Vec<u8>)>) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (path, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        header.set_mode(0o755);
        archive.append_data(&mut header, path, &content[..]).unwrap();
    }
    archive.into_inner().unwrap()
}

/// As `docker save` writes it, with this machine's bash and nothing else.
fn image_with(script: &str) -> Vec<u8> {
    let libraries = String::from_utf8(Command::new("ldd").arg("/bin/bash").output().unwrap().stdout).unwrap();
    let programs = libraries.split_whitespace().filter(|word| word.starts_with('/')).chain(["/bin/bash"]);
    let own = [("entry", format!("#!/bin/bash\n{script}")), ("etc/passwd", "db:x:70:71::/home/db:/bin/bash\n".into())];
    let programs = programs.map(|path| (path[1..].into(), fs::read(path).unwrap()));
    let layer = tar_of(programs.chain(own.map(|(path, text)| (path.into(), text.into()))));
    let digest = ring::digest::digest(&ring::digest::SHA256, &layer);
    let digest: String = digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
    let config = json!({
        "os": "linux", "architecture": "amd64", "rootfs": {"type": "layers", "diff_ids": [format!("sha256:{digest}")]},
        "config": {"Entrypoint": ["/entry"], "Cmd": ["usual"], "Env": ["A=image", "B=image"], "User": "db", "WorkingDir": "/work"},
    });
    let manifest = json!([{"Config": "config.json", "RepoTags": ["db:1"], "Layers": ["layer.tar"]}]);
    let files = [
        ("layer.tar", layer),
        ("config.json", config.to_string().into()),
        ("manifest.json", manifest.to_string().into()),
    ];
    tar_of(files.map(|(path, content)| (path.into(), content)))
}

fn run(folder: &Folder, container: &str, keys: &str) -> Outcome {
    let pod = format!(
        "{{apiVersion: v1, kind: Pod, metadata: {{name: db-0}},
          spec: {{restartPolicy: Never, containers: [{{name: db, image: 'db:1', {container}}}]}}}}"
    );
    let usual = "containers: [{image: 'db:*', from: db.tar}]\nduration: 20s\nsettle: 10s\ntimings: quick";
    let mut command =
        folder.scenario("own", &format!("{usual}\nmanifests: [{pod}]\n{keys}")).shakedown("run", &["scenarios"]);
    command.env("SHAKEDOWN_CACHE_DIR", folder.path("cache")).output().unwrap().into()
}

#[test]
fn a_container_has_its_image_s_settings_under_its_pod_s_and_none_of_the_user_s_files() {
    let folder = Folder::new();
    let script = format!("[ -e {} ] || echo $1 $A $B $UID $GROUPS $HOME $PWD; exit 1", folder.path("db.tar").display());
    fs::write(folder.path("db.tar"), image_with(&script)).unwrap();
    let cases = [
        ("", "usual image image 70 71 /home/db /work"),
        (
            "args: [own], env: [{name: B, value: pod}], workingDir: /, securityContext: {runAsUser: 5}",
            "own image pod 5 0 / /",
        ),
        ("command: [/entry]", "image image 70 71 /home/db /work"),
    ];
    for (container, printed) in cases {
        run(&folder, container, &status("c.state.terminated.exitCode == 1")).exits(0);
        assert!(folder.full_report().contains(&format!("exits with 1: {printed}\n")), "{}", folder.full_report());
    }
}

#[test]
fn a_program_that_the_image_lacks_fails_its_container_and_a_bad_archive_is_refused() {
    let folder = Folder::new();
    fs::write(folder.path("db.tar"), image_with("")).unwrap();
    run(&folder, "command: [/missing]", &status("c.state.terminated.exitCode == 128")).exits(0);
    let refusal = run(folder.write("db.tar", "no archive"), "", &status("true")).exits(2);
    assert!((refusal.stdout + &refusal.stderr).contains("cannot take the image db:1 from db.tar"));
}
