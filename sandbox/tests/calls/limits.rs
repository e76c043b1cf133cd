//! What no sandbox may take of the host.

use std::{fs, os::unix::process::ExitStatusExt};

use libc::*;

use crate::{
    containers::Pod,
    raw::{Named, create, nap},
    run::Run,
};

pub const TESTS: &[Named] = named![
    files_stop_at_the_limit_and_that_is_told_once,
    space_that_is_given_back_counts_back,
    copies_from_the_image_count,
    a_mapping_cannot_fill_holes_past_the_limit,
    the_limit_on_files_holds_outside_containers,
    the_limit_on_threads_is_told,
];

pub const PROGRAMS: &[Named] = named![filler, recycler, hole_filler, crowd];

const LIMIT: usize = 1 << 20;
const TOLD: [&str; 1] = ["it wrote more than 1 MiB of files"];

fn limited(mut pod: Pod) -> Pod {
    pod.sandbox.set_file_limit(LIMIT as u64);
    pod
}

/// Writes so many tenths of the limit.
fn add(file: i64, tenths: usize) -> i64 {
    sys!(write, file, &vec![1_u8; LIMIT * tenths / 10][..], LIMIT * tenths / 10).min(0)
}

fn filler() {
    let [one, other] = [c"one", c"other"].map(create);
    print!("{:?}", [add(one, 6), add(other, 6), sys!(fallocate, other, 0, 0, LIMIT)]);
    print!("{:?}", [sys!(sendfile, other, one, &mut 0_u64, LIMIT), sys!(lseek, one, 0, SEEK_SET), add(one, 9)]);
    // It is removed, but still open.
    println!("{:?}", [sys!(unlink, c"one"), add(other, 6), sys!(close, one), add(other, 6)]);
}

const FILLED: &str = "[0, -28, -28][-28, 0, 0][0, -28, 0, 0]\n";

fn files_stop_at_the_limit_and_that_is_told_once() {
    let mut pod = limited(Pod::of_the_host());
    assert_eq!(pod.program("filler"), FILLED);
    assert_eq!(pod.limits, TOLD);
}

fn the_limit_on_files_holds_outside_containers() {
    let mut run = Run::of("filler", 0);
    run.sandbox.set_file_limit(LIMIT as u64);
    run.finish();
    assert_eq!((&*run.output, run.events.len()), (FILLED, 1));
}

fn recycler() {
    let ways: [fn(i64) -> i64; 6] = [
        |_| sys!(unlink, c"file"),
        |file| sys!(ftruncate, file, 0),
        |_| sys!(truncate, c"file", 0),
        |_| sys!(close, sys!(creat, c"file", 0o644)),
        |_| sys!(close, create(c"empty")) + sys!(rename, c"empty", c"file"),
        |file| sys!(fallocate, file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, LIMIT),
    ];
    assert_eq!(sys!(ftruncate, create(c"sparse"), 1_u64 << 36), 0);
    for give_back in ways {
        let file = create(c"file");
        assert_eq!([add(file, 7), give_back(file), sys!(close, file)], [0; 3]);
        let other = create(c"other");
        assert_eq!([add(other, 7), sys!(close, other), sys!(unlink, c"other")], [0; 3]);
    }
}

fn space_that_is_given_back_counts_back() {
    let mut pod = limited(Pod::of_the_host());
    pod.program("recycler");
    assert!(pod.limits.is_empty());
}

fn copies_from_the_image_count() {
    let mut pod = limited(Pod::new());
    fs::write(pod.path("image/large"), vec![1; LIMIT + 1]).unwrap();
    assert!(pod.shell("echo more >> /large").contains("No space left"));
    assert_eq!(pod.limits, TOLD);
}

fn hole_filler() {
    let file = create(c"sparse");
    sys!(ftruncate, file, 16 * LIMIT);
    let start = sys!(mmap, 0, 16 * LIMIT, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) as usize;
    for step in 0..64 {
        // SAFETY: it is within the mapping, which nothing else uses.
        unsafe { std::ptr::with_exposed_provenance_mut::<u8>(start + step * LIMIT / 4).write_bytes(1, LIMIT / 4) };
        nap(1);
    }
}

fn a_mapping_cannot_fill_holes_past_the_limit() {
    let mut pod = limited(Pod::of_the_host());
    assert_eq!(pod.outcome("hole_filler").1.unwrap().signal(), Some(SIGBUS));
    assert_eq!(pod.limits, TOLD);
}

fn crowd() {
    let start = || std::thread::Builder::new().stack_size(64 << 10).spawn(std::thread::park);
    println!("{:?}", std::iter::repeat_with(start).find_map(Result::err).map(|error| error.kind()));
}

fn the_limit_on_threads_is_told() {
    let mut pod = Pod::of_the_host();
    assert_eq!(pod.program("crowd"), "Some(WouldBlock)\n");
    assert_eq!(pod.limits, ["it ran more than 1024 threads"]);
}
