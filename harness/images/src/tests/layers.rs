use std::{
    fs,
    os::unix::fs::{MetadataExt, PermissionsExt},
    thread,
};

use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use tar::EntryType;

use super::fixtures::*;

fn laid(layers: &[&[Item]]) -> Vec<String> {
    tree(&Fixture::new().unpack(&Image::of(layers)).unwrap().root)
}

#[test]
fn a_layer_is_plain_or_gzip_or_zstd_in_any_number_of_frames() {
    let zstd = |bytes: &[u8]| compress_to_vec(bytes, CompressionLevel::Fastest);
    let skippable = vec![0x50, 0x2a, 0x4d, 0x18, 2, 0, 0, 0, 7, 7];
    let mut image = Image::of(&[&[file("a", "1")], &[file("b", "2")], &[file("c", "3")], &[]]);
    let (b, c) = (image.layers[1].split_at(700), image.layers[2].split_at(700));
    let b = [gzip(b.0), gzip(b.1)].concat();
    let c = [skippable.clone(), zstd(c.0), skippable.clone(), zstd(c.1), skippable].concat();
    (image.layers[1], image.layers[2]) = (b, c);
    assert_eq!(tree(&Fixture::new().unpack(&image).unwrap().root), ["a=1", "b=2", "c=3"]);
}

#[test]
fn a_layer_may_lack_its_padding_or_be_empty() {
    let unpadded = tar(&[file("mark", "x")])[..512 * 3 + 1].to_vec();
    assert_eq!(mark(Fixture::new().unpack(&Image::of_tars(vec![unpadded, Vec::new()]))), "x");
}

#[test]
fn a_whiteout_hides_only_what_lower_layers_made() {
    let lower = [file("a", "1"), file("b/c", "1"), file("d", "1"), file("kept", "1")];
    let upper = [file(".wh.a", ""), file(".wh.b", ""), file("d", "2"), file(".wh.d", ""), file(".wh.none", "")];
    assert_eq!(laid(&[&lower, &upper]), ["d=2", "kept=1"]);
}

#[test]
fn an_opaque_folder_keeps_its_own_layers_files_wherever_the_marker_comes() {
    let lower = [file("d/old", "1"), file("d/sub/old", "1"), file("kept", "1")];
    let upper = [file("d/sub/early", "2"), file("d/.wh..wh..opq", ""), file("d/late", "2")];
    assert_eq!(laid(&[&lower, &upper]), ["d/late=2", "d/sub/early=2", "kept=1"]);
}

#[test]
fn files_folders_and_symlinks_replace_each_other() {
    let lower =
        [file("a/x", "1"), file("b", "1"), file("c", "1"), symlink("d", "f"), file("e/x", "1"), file("f/x", "1")];
    let upper = [file("a", "2"), folder("b"), file("c/x", "2"), folder("d"), symlink("e", "/f"), folder("f")];
    assert_eq!(laid(&[&lower, &upper]), ["a=2", "b/", "c/x=2", "d/", "e -> /f", "f/x=1"]);
}

#[test]
fn hard_links_share_a_file_until_a_layer_replaces_one() {
    let lower = [file("a", "1"), hard_link("b", "a"), symlink("s", "/a"), hard_link("t", "s")];
    let upper = [hard_link("c", "/b"), file("a", "2"), hard_link("a", "a")];
    let fixture = Fixture::new();
    let root = fixture.unpack(&Image::of(&[&lower, &upper])).unwrap().root;
    assert_eq!(tree(&root), ["a=2", "b=1", "c=1", "s -> /a", "t -> /a"]);
    assert_eq!(fs::metadata(root.join("c")).unwrap().nlink(), 2);
}

#[test]
fn devices_and_fifos_are_left_out() {
    let upper = [item(EntryType::Char, "a", ""), item(EntryType::Fifo, "b", ""), hard_link("c", "b"), file("d", "2")];
    assert_eq!(laid(&[&[file("a", "1")], &upper]), ["d=2"]);
}

#[test]
fn a_write_through_a_symlink_lands_inside_the_root() {
    let lower = [symlink("lib", "/usr/lib"), symlink("a/up", "../../.."), symlink("odd", "none/../lib")];
    let upper = [file("lib/x", "1"), file("a/up/y", "2"), file("odd/z", "3"), file("../../w", "4"), file("/v", "5")];
    let links = ["a/up -> ../../..", "lib -> /usr/lib", "odd -> none/../lib"];
    assert_eq!(laid(&[&lower, &upper]), [&links[..], &["usr/lib/x=1", "usr/lib/z=3", "v=5", "w=4", "y=2"]].concat());
}

#[test]
fn no_layer_changes_or_takes_a_file_outside() {
    let fixture = Fixture::new();
    fs::create_dir(fixture.path("outside")).unwrap();
    let secret = fixture.write("outside/secret", "mine");
    let modes = || [fixture.path("outside"), secret.clone()].map(|path| fs::metadata(path).unwrap().mode());
    let before = modes();
    let absolute = fixture.path("outside").display().to_string();
    // The second is how far the test's folder is from a root that is being unpacked.
    for outside in [&absolute, "../../../../../outside"] {
        let secret = format!("{outside}/secret");
        let links = [symlink("out", outside), symlink("secret", &secret)];
        for entry in [
            file(&secret, "theirs"),
            file("out/secret", "theirs"),
            file("out/new/file", "theirs"),
            file("secret", "theirs"),
            file("out/.wh.secret", ""),
            file("out/.wh..wh..opq", ""),
            file(".wh.out", ""),
            folder("out").mode(0o777),
            folder("out/secret"),
            symlink("out/secret", "x"),
            hard_link("copy", "secret"),
        ] {
            let root = fixture.unpack(&Image::of(&[&links, &[entry]])).unwrap().root;
            assert!(!tree(&root).concat().contains("mine"));
        }
        for target in [&secret, "out/secret"] {
            fails(fixture.unpack(&Image::of(&[&links, &[hard_link("copy", target)]])), "not a file in the image");
        }
    }
    assert_eq!(tree(&fixture.path("outside")), ["secret=mine"]);
    assert_eq!(modes(), before);
}

#[test]
fn a_bad_layer_is_bad_input_and_leaves_nothing() {
    let fixture = Fixture::new();
    let (deep, long, endless) = ("a/".repeat(200), "a".repeat(300), "a".repeat(2 << 20));
    for (layer, words) in [
        (&[file(".wh...", "")][..], "names no file"),
        (&[file("a/.wh.", "")], "names no file"),
        (&[symlink("a", "b"), symlink("b", "a"), file("a/x", "")], "too many levels of symlinks"),
        (&[folder(&deep)], "too many levels of folders"),
        (&[file(&long, "")], "too long"),
        (&[file("a\0b", "")], "damaged"),
        (&[file(&endless, "")], "headers are too long"),
        (&[folder("a"), hard_link("b", "a")], "not a file"),
        (&[hard_link("b", "..")], "not a file"),
        (&[symlink("a", "")], "no target"),
    ] {
        assert!(fails(fixture.unpack(&Image::of(&[layer])), words).is_bad_input());
    }
    assert_eq!((fixture.count("unpacked"), fixture.count("work")), (0, 0));
}

#[test]
fn other_files_cannot_pass_for_an_image() {
    let (fixture, real) = (Fixture::new(), Image::marked("real"));
    fails(fixture.unpack(&Image { layers: Image::marked("fake").layers, ..real.clone() }), "does not match its digest");
    fails(fixture.unpack(&Image { layers: Vec::new(), ..real.clone() }), "it has 0 layers");
    assert_eq!(mark(fixture.unpack(&real)), "real");
}

#[test]
fn the_limits_hold_for_all_layers_together() {
    let mut fixture = Fixture::new();
    (fixture.cache.limits.bytes, fixture.cache.limits.entries) = (100 << 10, 5);
    let big = "x".repeat(60 << 10);
    assert_eq!(mark(fixture.unpack(&Image::marked(&big))), big);
    fails(fixture.unpack(&Image::of(&[&[file("a", &big)], &[file("b", &big)]])), "limit of 100.00 KiB");
    fails(fixture.unpack(&Image::of(&[&[file("a/b/c", "")], &[file("d/e/f", "")]])), "limit of 5 files");
    fails(fixture.load(NAME, &gzip(&vec![0; 200 << 10])), "limit of 100.00 KiB");
}

#[test]
fn an_owner_who_is_not_root_can_use_and_remove_every_file() {
    let unprivileged = || {
        // On Linux a uid belongs to a thread.
        #[cfg(target_os = "linux")]
        if rustix::process::geteuid().is_root() {
            rustix::thread::set_thread_uid(rustix::process::Uid::from_raw(65534)).unwrap();
        }
        let lower = [
            folder("shut").mode(0),
            file("shut/shadow", "1").mode(0),
            folder("gone").mode(0o555),
            file("gone/x", "1"),
            file("su", "1").mode(0o6011),
            folder("tmp").mode(0o3777),
        ];
        let fixture = Fixture::new();
        let root = fixture.unpack(&Image::of(&[&lower, &[file("shut/new", "2"), file(".wh.gone", "")]])).unwrap().root;
        assert_eq!(tree(&root), ["shut/new=2", "shut/shadow=1", "su=1", "tmp/"]);
        let mode = |path| fs::metadata(root.join(path)).unwrap().permissions().mode() & 0o7777;
        assert_eq!(["shut", "shut/shadow", "su", "tmp"].map(mode), [0o700, 0o400, 0o511, 0o1777]);
        assert_ne!(fs::metadata(&root).unwrap().uid(), 0);
        fs::remove_dir_all(fixture.path("cache")).unwrap();
    };
    thread::spawn(unprivileged).join().unwrap();
}
