use std::{net::TcpListener, thread, time::Duration};

use serde_json::json;

use super::{fixtures::*, server::*};

fn log_in(fixture: &Fixture, registry: &Registry, login: &str) {
    fixture.write("config.json", json!({"auths": {registry.address.to_string(): {"auth": login}}}).to_string());
}

#[test]
fn a_tag_stays_pinned_and_needs_no_registry_again() {
    let (fixture, registry) = (Fixture::new(), Registry::start(Auth::None));
    let mut image = Image::of(&[&[file("mark", "0")], &[], &[], &[], &[file("mark", "1")]]);
    image.layers[0] = gzip(&image.layers[0]);
    let name = registry.push("1", &image);
    assert_eq!(mark(fixture.get(&name)), "1");
    registry.push("1", &Image::marked("2"));
    registry.state().requests.clear();
    assert_eq!(mark(fixture.get(&name)), "1");
    assert_eq!((registry.state().requests.len(), fixture.count("work")), (0, 0));
}

#[test]
fn many_threads_and_names_download_an_image_once() {
    let (fixture, registry, image) = (Fixture::new(), Registry::start(Auth::None), Image::marked("x"));
    let names = [registry.push("1", &image), registry.push("2", &image)];
    thread::scope(|scope| {
        for name in names.iter().cycle().take(8) {
            scope.spawn(|| assert_eq!(mark(fixture.get(name)), "x"));
        }
    });
    assert_eq!((registry.requests_for(&image.layers[0]), fixture.count("unpacked"), fixture.count("work")), (1, 1, 0));
}

#[test]
fn an_archive_does_not_pin_a_name() {
    let (fixture, registry) = (Fixture::new(), Registry::start(Auth::None));
    let name = registry.push("1", &Image::marked("pulled"));
    assert_eq!(mark(fixture.load(&name, &gzip(&saved(&[(&name, &Image::marked("saved"))])))), "saved");
    assert_eq!(mark(fixture.get(&name)), "pulled");
}

#[test]
fn our_platform_is_taken_from_an_index() {
    let (fixture, registry) = (Fixture::new(), Registry::start(Auth::None));
    let (ours, arm) = (Image::marked("ours"), Image::marked("arm").with("architecture", "arm64"));
    let (newer, attestation) = (Image::marked("v3").with("variant", "v3"), Image::marked("").with("os", "unknown"));
    registry.push("ours", &ours);
    assert_eq!(mark(fixture.get(&registry.tag("all", index(&[&attestation, &arm, &newer, &ours])))), "ours");
    for name in [registry.push("arm", &arm), registry.tag("others", index(&[&arm, &attestation]))] {
        assert!(fails(fixture.get(&name), "it is for linux/arm64, and").is_bad_input());
    }
    assert_eq!(registry.requests_for(&arm.layers[0]), 0);
}

#[test]
fn a_login_is_used_for_basic_and_token_auth_and_never_shown() {
    for auth in [Auth::Basic, Auth::Token("pass")] {
        let (fixture, registry) = (Fixture::new(), Registry::start(auth));
        let name = registry.push("1", &Image::marked("x"));
        assert!(!fails(fixture.get(&name), "refused access with no login: ").is_bad_input());
        fixture.write("config.json", "{");
        fails(fixture.get(&name), "config.json cannot be read");
        log_in(&fixture, &registry, "bWU6d3Jvbmc=");
        let refused = fails(fixture.get(&name), "refused access with the login from");
        log_in(&fixture, &registry, LOGIN);
        registry.state().faults.insert("1".into(), Fault::Status(500));
        let failed = fails(fixture.get(&name), "HTTP status 500");
        let absent = fails(fixture.get(&registry.name("2")), "no such image");
        let shown = format!("{refused:?} {failed:?} {absent:?}");
        assert!(!["Basic", "Bearer", PASSWORD].iter().any(|secret| shown.contains(secret)), "{shown}");
        assert_eq!(mark(fixture.get(&name)), "x");
    }
}

#[test]
fn a_token_that_fits_in_no_header_is_an_error() {
    let (fixture, registry) = (Fixture::new(), Registry::start(Auth::Token("a\nb")));
    log_in(&fixture, &registry, LOGIN);
    fails(fixture.get(&registry.name("1")), "its token is malformed");
}

#[test]
fn whatever_does_not_match_its_digest_is_refused() {
    let (fixture, registry) = (Fixture::new(), Registry::start(Auth::None));
    let (image, other) = (Image::marked("x"), Image::marked("y"));
    let name = format!("{}/team/app@{}", registry.address, digest(&image.manifest()));
    let too_long = (image.layers[0].clone(), vec![0; 1 << 16]);
    for (real, fake) in image.blobs().into_iter().zip(other.blobs()).chain([too_long]) {
        registry.push("1", &image);
        registry.state().contents.insert(digest(&real), fake);
        assert!(!fails(fixture.get(&name), "does not match its digest").is_bad_input());
    }
    assert_eq!((fixture.count("unpacked"), fixture.count("work")), (0, 0));
    registry.push("1", &image);
    assert_eq!(mark(fixture.get(&name)), "x");
}

#[test]
fn a_broken_download_starts_again() {
    let (fixture, registry, image) = (Fixture::new(), Registry::start(Auth::None), Image::marked("x"));
    registry.state().faults.insert(digest(&image.layers[0]), Fault::Break);
    assert_eq!(mark(fixture.get(&registry.push("1", &image))), "x");
    assert_eq!(registry.requests_for(&image.layers[0]), 2);
}

#[test]
fn an_image_over_the_limit_is_not_downloaded() {
    let (mut fixture, registry, image) = (Fixture::new(), Registry::start(Auth::None), Image::marked("x"));
    fixture.cache.limits.bytes = 100;
    fails(fixture.get(&registry.push("1", &image)), "limit of 100 B");
    assert_eq!(registry.requests_for(&image.layers[0]), 0);
}

#[test]
fn a_missing_image_is_bad_input_and_a_failing_registry_is_not() {
    let (fixture, registry) = (Fixture::new(), Registry::start(Auth::None));
    let name = registry.name("1");
    assert!(fails(fixture.get(&name), &format!("{name} from {}: it has no such", registry.address)).is_bad_input());
    registry.state().faults.insert("1".into(), Fault::Status(429));
    assert!(!fails(fixture.get(&name), "too many requests").is_bad_input());
    assert!(!fails(fixture.get(&registry.tag("1", b"<html>".into())), "no manifest").is_bad_input());
}

#[test]
fn a_silent_registry_is_given_up_on() {
    let (mut fixture, silent) = (Fixture::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    fixture.cache.timeout = Duration::from_millis(100);
    let name = format!("{}/app", silent.local_addr().unwrap());
    assert!(!fails(fixture.get(&name), "cannot be reached (it timed out)").is_bad_input());
}

#[test]
fn a_bad_name_is_bad_input_and_its_password_is_not_shown() {
    let fixture = Fixture::new();
    for name in ["", "--help", "localhost:1/App", "localhost:1/../x", "localhost:1/x@sha256:12"] {
        assert!(fails(fixture.get(name), "is not the name of an image").is_bad_input());
    }
    fails(fixture.get("me:hunter2@localhost:1/app"), "\"***@localhost:1/app\" is not");
}
