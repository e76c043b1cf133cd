//! What databases count on in a container.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    sync::atomic::{AtomicBool, Ordering::SeqCst},
};

use libc::*;

use crate::{
    containers::Pod,
    raw::{Named, create, later, nap, now, put},
};

pub const TESTS: &[Named] = named![
    a_segment_is_neither_the_hosts_nor_another_sandboxs,
    each_way_to_sync_outlasts_a_power_cut,
    files_have_the_same_numbers_in_each_run_and_keep_their_times,
    asynchronous_io_is_declined,
    a_spin_that_reads_the_clock_lets_others_run,
];

pub const PROGRAMS: &[Named] = named![segment_user, syncer, file_numbers, file_time, asynchronous, clock_spinner];

const KEY: i32 = 0x5ead_0b0e;

fn segment_user() {
    let get = |size: i32, flags: i32| sys!(shmget, KEY, size, flags | 0o600);
    println!("{:?}", [get(8, 0), get(8, IPC_CREAT | IPC_EXCL), get(9, 0)]);
}

fn a_segment_is_neither_the_hosts_nor_another_sandboxs() {
    let mut pods = [Pod::of_the_host(), Pod::of_the_host()];
    pods.iter_mut().for_each(|pod| assert_eq!(pod.program("segment_user"), "[-2, 0, -22]\n"));
    assert_eq!(pods[0].program("segment_user"), "[0, -17, -22]\n");
    assert_eq!(sys!(shmget, KEY, 0, 0), -i64::from(ENOENT));
}

fn syncer() {
    for (name, flags) in [(c"dsync", O_DSYNC), (c"sync", O_SYNC), (c"direct", O_DIRECT)] {
        let file = sys!(dup, sys!(open, name, O_CREAT | O_WRONLY | flags, 0o644));
        assert_eq!(sys!(fcntl, file, F_GETFL) as i32 & (O_SYNC | O_DIRECT), flags);
        put(file, "x");
    }
    let buffers = ["x".as_ptr() as usize, 1];
    sys!(pwritev2, create(c"flagged"), &buffers, 1, 0, 0, RWF_DSYNC);
    let [ranged, mapped, gathered, copied] = [c"ranged", c"mapped", c"gathered", c"copied"].map(create);
    [ranged, mapped, gathered, copied].into_iter().for_each(|file| _ = put(file, "x"));
    assert_eq!(sys!(sync_file_range, ranged, 0, 0, 7), 0);
    assert_eq!(sys!(msync, sys!(mmap, 0, 1, PROT_WRITE, MAP_SHARED, mapped, 0), 1, MS_SYNC), 0);
    [gathered, copied].into_iter().for_each(|file| _ = sys!(fdatasync, file));
    sys!(pwritev, gathered, &["y".as_ptr() as usize, 1], 1, 0, 0);
    assert_eq!(sys!(copy_file_range, gathered, &mut 0_u64, copied, &mut 0_u64, 1_u64 << 40, 0), 1);
}

fn each_way_to_sync_outlasts_a_power_cut() {
    let mut pod = Pod::of_the_host();
    pod.program("syncer");
    pod.cut_power();
    let read = |name| fs::read_to_string(pod.disk.folder().join(name)).unwrap();
    assert_eq!(["dsync", "sync", "flagged", "mapped", "gathered", "copied"].map(read), ["x"; 6]);
    assert_eq!(["direct", "ranged"].map(read), [""; 2]);
}

fn file_numbers() {
    nap(5_000);
    for name in ["/file", "file", "file"] {
        _ = fs::remove_file(name);
        let open = fs::File::create(name).unwrap().metadata().unwrap();
        assert_eq!(open.ino(), fs::metadata(name).unwrap().ino());
        println!("{} {}", open.dev(), open.ino());
    }
    nap(5_000);
}

fn file_time() {
    println!("{}", fs::metadata("file").unwrap().mtime() as u64 - crate::run::DATE);
}

fn files_have_the_same_numbers_in_each_run_and_keep_their_times() {
    let mut pod = Pod::of_the_host();
    let printed = pod.program("file_numbers");
    assert_eq!(printed, Pod::of_the_host().program("file_numbers"));
    assert_eq!(Vec::from_iter(printed.lines().map(|line| &line[..1])), ["1", "2", "2"]);
    pod.cut_power();
    assert_eq!(pod.program("file_time"), "5\n");
}

fn asynchronous() {
    println!("{:?}", [sys!(io_uring_setup, 1, 0), sys!(io_setup, 1, &mut 0_u64)]);
}

fn asynchronous_io_is_declined() {
    assert_eq!(Pod::of_the_host().program("asynchronous"), "[-38, -38]\n");
}

fn clock_spinner() {
    static IS_DONE: AtomicBool = AtomicBool::new(false);
    later(|| IS_DONE.store(true, SeqCst));
    println!("{}", std::iter::repeat_with(now).take_while(|_| !IS_DONE.load(SeqCst)).count());
}

fn a_spin_that_reads_the_clock_lets_others_run() {
    assert_eq!(Pod::of_the_host().program("clock_spinner"), Pod::of_the_host().program("clock_spinner"));
}
