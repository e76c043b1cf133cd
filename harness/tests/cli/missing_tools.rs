//! `--backend kind` on machines that lack something. The programs here are stand-ins, on a PATH of their own.

use std::os::unix::fs::symlink;

use super::*;

/// Each program is the shell under its name, so its first argument is the script that it runs.
fn complaint(programs: &[&str], scripts: &[(&str, &str)], keys: &str) -> String {
    let folder = Folder::new();
    folder.scenario("it", keys).write("bin/.keep", "").write("tmp/.keep", "");
    programs.iter().for_each(|program| symlink("/bin/sh", folder.path("bin").join(program)).unwrap());
    scripts.iter().for_each(|(subcommand, script)| _ = folder.write(subcommand, script));
    let mut command = folder.command(&["--backend=kind", "--json"]);
    command.env("PATH", folder.path("bin")).env("TMPDIR", folder.path("tmp"));
    command.env("SHAKEDOWN_CACHE_DIR", folder.path("cache"));
    let outcome = Outcome::from(command.output().unwrap()).exits(4);
    assert!(outcome.runs().is_empty());
    assert_eq!(fs::read_dir(folder.path("tmp")).unwrap().count(), 1, "it left files behind");
    outcome.stderr
}

#[test]
fn a_missing_program_is_named_with_where_to_get_it() {
    assert!(complaint(&[], &[], SMALL).contains("`docker` is not on the PATH: install Docker"));
    assert!(complaint(&["docker"], &[("version", "")], SMALL).contains("`kind` is not on the PATH: install kind"));
}

#[test]
fn an_engine_that_does_not_answer_is_told_apart() {
    let complaint = complaint(&["docker", "kind"], &[("version", "echo no daemon >&2; exit 1")], SMALL);
    assert!(complaint.contains("engine does not answer") && complaint.contains("no daemon"), "{complaint}");
}

#[test]
fn an_old_kind_is_refused_with_the_version_that_would_do() {
    let complaint = complaint(&["docker", "kind"], &[("version", "echo kind v0.26.0 go1.23.4 linux/amd64")], SMALL);
    assert!(complaint.contains("kind 0.26.0 is too old: install 0.27.0 or later"), "{complaint}");
}

#[test]
fn low_inotify_limits_are_refused_with_the_command_that_raises_them() {
    let run = "case $* in *inotify*) echo 128; echo 65536 ;; *) echo RELEASE.2025-01-20T14-49-07Z ;; esac";
    let scripts = [("version", ""), ("image", ""), ("run", run), ("ps", ""), ("images", ""), ("network", "")];
    let complaint = complaint(&["docker", "kind"], &scripts, "nodes: 6\nsystems: {minio: {}}");
    assert!(complaint.contains("7 nodes: fs.inotify.max_user_instances is 128"), "{complaint}");
    assert!(complaint.contains("`sudo sysctl fs.inotify.max_user_instances=512`"), "{complaint}");
}

const ONLY_NODE_IMAGE: (&str, &str) = ("image", "case $3 in kindest*) ;; *) exit 1 ;; esac");

#[test]
fn a_missing_image_is_named_with_the_flag_that_replaces_it() {
    for (inspect, flag) in [(("image", "exit 1"), "--node-image IMAGE"), (ONLY_NODE_IMAGE, "--image mariadb=IMAGE")] {
        let scripts = [("version", ""), inspect, ("pull", "exit 1")];
        let complaint = complaint(&["docker", "kind"], &scripts, "systems: {mariadb: {}}");
        assert!(complaint.contains("could not be pulled") && complaint.contains(flag), "{complaint}");
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_package_that_cannot_be_downloaded_is_named_with_where_to_put_it() {
    let complaint = complaint(&["docker", "kind"], &[("version", ""), ONLY_NODE_IMAGE], SMALL);
    for part in ["`curl` is not on the PATH", "cache/minio-server-2025.01.20", "--image minio=IMAGE"] {
        assert!(complaint.contains(part), "{complaint}");
    }
}

#[test]
fn an_image_of_a_release_that_behaves_otherwise_is_refused() {
    let banner = "echo minio version RELEASE.2025-01-20T14-49-07Z";
    let scripts = [("version", ""), ("image", ""), ("run", banner), ("ps", ""), ("images", ""), ("network", "")];
    let complaint = complaint(&["docker", "kind"], &scripts, "systems: {minio: {release: 2023-06-02}}");
    assert!(complaint.contains("holds MinIO 2025-01-20, whose maintenance check differs"), "{complaint}");
}
