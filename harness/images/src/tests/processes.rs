//! What takes a process of its own: its environment, and its death. Each test runs itself again as the child.

use std::{
    env, fs,
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use serde_json::json;

use super::{fixtures::*, server::*};
use crate::ImageCache;

const WANTED: &str = "SHAKEDOWN_TEST_IMAGE";

/// In the child, gets the image as a user would and prints what came of it.
fn has_run_as_child() -> bool {
    let Ok(name) = env::var(WANTED) else { return false };
    match ImageCache::of_user().unwrap().get(&name, None, &no_bars()) {
        Ok(unpacked) => println!("root: {}", unpacked.root.display()),
        Err(error) => println!("{error} {error:?}"),
    }
    true
}

/// Its `PATH` and its home are the fixture's folder.
fn child(fixture: &Fixture, name: &str) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap(), "--nocapture"]).env_clear().env(WANTED, name);
    command.env("HOME", fixture.path("")).env("PATH", fixture.path(""));
    command.envs(["SSL_CERT_FILE", "SSL_CERT_DIR"].into_iter().filter_map(|key| Some((key, env::var_os(key)?))));
    command
}

#[track_caller]
fn prints(command: &mut Command, words: &str) -> String {
    let printed = String::from_utf8(command.output().unwrap().stdout).unwrap();
    assert!(printed.contains(words), "{printed}");
    printed
}

#[test]
fn the_users_cache_and_credential_helper_are_found_and_no_proxy_gets_loopback() {
    if has_run_as_child() {
        return;
    }
    let (fixture, registry, proxy) = (Fixture::new(), Registry::start(Auth::Basic), Registry::start(Auth::None));
    let mut child = child(&fixture, &registry.push("1", &Image::marked("x")));
    child.env("HTTP_PROXY", format!("http://{}", proxy.address));
    fs::create_dir(fixture.path(".docker")).unwrap();
    fixture.write(".docker/config.json", json!({"credsStore": "vault"}).to_string());
    prints(&mut child, "the credential helper that");

    let answer = format!("read server; echo '{}'", json!({"Username": "me", "Secret": PASSWORD}));
    fixture.script("docker-credential-vault", &format!("{answer}; exit 1"));
    assert!(!prints(&mut child, "docker-credential-vault gave none").contains(PASSWORD));
    fixture.script("docker-credential-vault", &answer);
    prints(&mut child, "/.cache/shakedown/images/unpacked/");

    fixture.write("config.json", json!({"credHelpers": {registry.address.to_string(): "vault"}}).to_string());
    fs::remove_dir_all(fixture.path(".docker")).unwrap();
    child.env("DOCKER_CONFIG", fixture.path(""));
    prints(child.env("XDG_CACHE_HOME", fixture.path("xdg")), "/xdg/shakedown/images/unpacked/");
    prints(child.env("SHAKEDOWN_CACHE_DIR", fixture.path("own")), "/own/images/unpacked/");
    assert_eq!(proxy.state().requests.len(), 0);
}

#[test]
fn the_next_call_removes_a_dead_processs_work_and_spares_a_live_ones() {
    if has_run_as_child() {
        return;
    }
    let (fixture, registry, image) = (Fixture::new(), Registry::start(Auth::None), Image::marked("x"));
    let name = registry.push("1", &image);
    registry.state().faults.insert(digest(&image.layers[0]), Fault::Stall);
    fs::create_dir(fixture.path("images")).unwrap();
    std::os::unix::fs::symlink("images", fixture.path("cache")).unwrap();
    let mut child = child(&fixture, &name);
    let mut child = child.env("SHAKEDOWN_CACHE_DIR", fixture.path("")).stdout(Stdio::null()).spawn().unwrap();
    while registry.state().stalled.is_empty() {
        assert_eq!(child.try_wait().unwrap(), None);
        thread::park_timeout(Duration::from_millis(10));
    }
    let unfinished = fixture.count("work");
    assert_eq!(mark(fixture.unpack(&Image::marked("other"))), "other");
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!((unfinished, fixture.count("work")), (4, 4));
    assert_eq!(mark(fixture.unpack(&Image::marked("other"))), "other");
    assert_eq!((fixture.count("work"), fixture.count("unpacked")), (0, 1));
    assert_eq!(mark(fixture.get(&name)), "x");
}
