use std::{fs, time::Duration};

use super::{fixtures::*, server::*};

const DOCKER: &str = r#"echo "$*" >>calls
case $1 in image) cat id ;; save) cat saved.tar ;; esac"#;

/// Returns its id.
fn build(fixture: &Fixture, version: &str) -> String {
    let image = Image::marked(version);
    fixture.write("saved.tar", saved(&[("", &image)]));
    fixture.write("id", digest(&image.config()) + "\n");
    digest(&image.config())
}

#[test]
fn docker_comes_first_and_a_rebuilt_tag_is_noticed() {
    let (fixture, registry) = (Fixture::new(), Registry::start(Auth::None));
    let name = registry.push("1", &Image::marked("pulled"));
    fixture.script("docker", DOCKER);
    assert_eq!(mark(fixture.get(&name)), "pulled");
    let ids = ["1", "2", "2", "1"].map(|version| {
        let id = build(&fixture, version);
        assert_eq!(mark(fixture.get(&name)), version);
        id
    });
    let calls = fs::read_to_string(fixture.path("calls")).unwrap();
    assert!(calls.starts_with(&format!("image inspect --format {{{{.Id}}}} {name}\n")), "{calls}");
    assert_eq!(calls.lines().filter_map(|call| call.strip_prefix("save ")).collect::<Vec<_>>(), ids[..2]);
}

#[test]
fn without_docker_a_name_stands_for_what_docker_last_had() {
    let (mut fixture, registry) = (Fixture::new(), Registry::start(Auth::None));
    let name = registry.push("1", &Image::marked("pulled"));
    fixture.script("docker", DOCKER);
    build(&fixture, "built");
    assert_eq!(mark(fixture.get(&name)), "built");
    fixture.cache.timeout = Duration::from_millis(100);
    for stopped in ["echo 'no daemon' >&2; exit 1", "echo 'not an id'", "exec sleep 600"] {
        fixture.script("docker", stopped);
        assert_eq!(mark(fixture.get(&name)), "built");
    }
}

#[test]
fn a_failed_save_gives_dockers_reason() {
    let (fixture, registry) = (Fixture::new(), Registry::start(Auth::None));
    fixture.script("docker", "case $1 in image) echo sha256:12 ;; *) echo half; echo 'no space' >&2; exit 1 ;; esac");
    assert!(!fails(fixture.get(&registry.name("1")), "`docker save` failed (no space)").is_bad_input());
    assert_eq!(fixture.count("work"), 0);
}
