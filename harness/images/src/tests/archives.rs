use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink as link},
};

use serde_json::json;

use super::fixtures::*;

const OTHER: &str = "localhost:1/other:2";
const ABSENT: &str = "localhost:1/absent:3";

#[test]
fn an_image_is_unpacked_once_whatever_form_it_comes_in() {
    let (fixture, image) = (Fixture::new(), Image::marked("x"));
    let (old, oci) = (saved(&[(OTHER, &image)]), layout(&[("2", &image.manifest())], &image.blobs(), &[]));
    let first = fixture.load(NAME, &old).unwrap();
    fs::write(first.scratch.join("patched"), "kept").unwrap();
    for archive in [gzip(&old), gzip(&oci), oci] {
        assert_eq!(fixture.load(NAME, &archive).unwrap().root, first.root);
    }
    assert_eq!(tree(&first.root), ["mark=x"]);
    assert_eq!(tree(&first.scratch), ["patched=kept"]);
}

#[test]
fn of_several_images_the_named_one_is_taken() {
    let (fixture, one, two) = (Fixture::new(), Image::marked("1"), Image::marked("2"));
    let blobs = [one.blobs(), two.blobs()].concat();
    let by_tag = layout(&[("1", &one.manifest()), ("2", &two.manifest())], &blobs, &[]);
    let by_name = layout(&[(NAME, &one.manifest()), (OTHER, &two.manifest())], &blobs, &[]);
    assert_eq!(mark(fixture.load(&format!("{NAME}@{}", digest(&two.manifest())), &by_name)), "2");
    fails(fixture.load(ABSENT, &by_name), &format!("none has that name ({NAME}, {OTHER})"));
    for archive in [saved(&[(NAME, &one), (OTHER, &two)]), by_tag, by_name] {
        assert_eq!([NAME, OTHER].map(|name| mark(fixture.load(name, &archive))), ["1", "2"]);
    }
}

#[test]
fn of_several_platforms_ours_is_taken_even_if_some_were_not_saved() {
    let on = |architecture: &str| Image::marked(architecture).with("architecture", architecture);
    let (fixture, ours, arm, absent) = (Fixture::new(), on("amd64"), on("arm64"), on("s390x"));
    let index = index(&[&absent, &arm, &ours]);
    let archive = layout(&[(OTHER, &index)], &[vec![index.clone()], arm.blobs(), ours.blobs()].concat(), &[]);
    assert_eq!(mark(fixture.load(NAME, &archive)), "amd64");
    let two_images = saved(&[(NAME, &arm), (OTHER, &ours)]);
    fails(fixture.load(NAME, &two_images), "it is for linux/arm64, and only linux/amd64");
    fails(fixture.load(ABSENT, &two_images), "none has that name");
}

#[test]
fn an_image_that_docker_lists_twice_or_not_in_its_index_is_one_image() {
    let image = Image::marked("x");
    let path = |blob: &[u8]| format!("blobs/{}", digest(blob).replace(':', "/"));
    let listed = json!([{"Config": path(&image.config()), "RepoTags": null, "Layers": [path(&image.layers[0])]}]);
    for named in [&[(OTHER, &image.manifest()[..])][..], &[]] {
        let archive = layout(named, &image.blobs(), &[file("manifest.json", &listed.to_string())]);
        assert_eq!(mark(Fixture::new().load(NAME, &archive)), "x");
    }
}

#[test]
fn a_layer_may_be_a_link_within_the_archive_but_not_out_of_it() {
    let (fixture, image) = (Fixture::new(), Image::marked("x"));
    let listed = json!([{"Config": "c.json", "Layers": ["b/layer.tar"]}]).to_string();
    let config = image.config();
    let files = [file("manifest.json", &listed), file("c.json", &config), file("a/layer.tar", &image.layers[0])];
    let linked_to = |target| tar(&[&files[..], &[symlink("b/layer.tar", target)]].concat());
    let outside = fixture.write("layer.tar", &image.layers[0]).display().to_string();
    fails(fixture.load(NAME, &linked_to(&outside)), "it lacks b/layer.tar");
    assert_eq!(mark(fixture.load(NAME, &linked_to("../a/layer.tar"))), "x");
}

#[test]
fn a_compressed_archive_is_read_again_only_when_it_has_changed() {
    let mut fixture = Fixture::new();
    for version in ["1", "2"] {
        assert_eq!(mark(fixture.load(NAME, &gzip(&saved(&[(NAME, &Image::marked(version))])))), version);
    }
    fixture.cache.limits.bytes = 0;
    assert_eq!(mark(fixture.cache.get(NAME, Some(&fixture.path("archive")), &no_bars())), "2");
}

#[test]
fn a_bad_archive_is_bad_input_and_is_named() {
    let fixture = Fixture::new();
    let good = saved(&[(NAME, &Image::marked("x"))]);
    for (archive, words) in [
        (Vec::new(), "holds no image"),
        (tar(&[file("bin/sh", "")]), "not `docker export`"),
        (b"text ".repeat(200), "it is not a tar"),
        (tar(&[file("manifest.json", "{")]), "damaged (manifest.json"),
        (good[..4000].to_vec(), "cut short"),
        (gzip(&good)[..200].to_vec(), "damaged"),
    ] {
        let error = fails(fixture.load(NAME, &archive), words);
        assert!(error.is_bad_input());
        assert!(error.to_string().contains(&format!("{NAME} from {}", fixture.path("archive").display())));
    }
    for path in ["absent", "cache"] {
        assert!(fails(fixture.cache.get(NAME, Some(&fixture.path(path)), &no_bars()), "cannot be read").is_bad_input());
    }
    assert_eq!(fixture.count("work"), 0);
}

#[test]
fn the_cache_is_private_and_roots_are_canonical() {
    let fixture = Fixture::new();
    fs::create_dir(fixture.path("real")).unwrap();
    link("real", fixture.path("cache")).unwrap();
    let root = fixture.unpack(&Image::marked("x")).unwrap().root;
    assert_eq!(root, root.canonicalize().unwrap());
    assert_eq!(fs::metadata(fixture.path("real")).unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn an_image_whose_root_was_deleted_is_unpacked_again() {
    let fixture = Fixture::new();
    fs::remove_dir_all(fixture.unpack(&Image::marked("x")).unwrap().root).unwrap();
    assert_eq!(mark(fixture.unpack(&Image::marked("x"))), "x");
}

#[test]
fn a_cache_that_cannot_be_made_is_not_bad_input() {
    let fixture = Fixture::new();
    fixture.write("cache", "a file");
    assert!(!fails(fixture.unpack(&Image::marked("x")), "set SHAKEDOWN_CACHE_DIR").is_bad_input());
}
