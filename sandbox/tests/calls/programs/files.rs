use std::os::unix::fs::MetadataExt;

use libc::*;

use crate::raw::{Named, child, create, get, nap, pipe, put, status_of, text};

pub const ALL: &[Named] =
    named![files_of_the_machine, names, contents, attributes, file_times, locks, watching, own_process_files, memory];

const HERE: i32 = AT_FDCWD;

fn names() {
    let mut buffer = [0_u8; 4096];
    show!(sys!(mkdir, c"a", 0o755), sys!(mkdirat, HERE, c"a/b", 0o755), sys!(mkdir, c"a", 0o755), sys!(chdir, c"a"));
    show!(text(sys!(getcwd, &mut buffer, 4096), &buffer).unwrap().ends_with("/a\0"), sys!(getcwd, &mut buffer, 2));
    show!(sys!(creat, c"c", 0o644) > 0, sys!(mknodat, HERE, c"d", S_IFREG | 0o644, 0), sys!(openat, HERE, c"none", 0));
    show!(sys!(link, c"c", c"e"), sys!(linkat, HERE, c"c", HERE, c"f", 0), sys!(symlink, c"c", c"g"));
    show!(sys!(symlinkat, c"none", HERE, c"h"), text(sys!(readlink, c"h", &mut buffer, 3), &buffer));
    show!(text(sys!(readlinkat, HERE, c"g", &mut buffer, 9), &buffer), sys!(readlink, c"c", &mut buffer, 9));
    show!(
        sys!(access, c"h", F_OK),
        sys!(faccessat, HERE, c"g", R_OK),
        sys!(faccessat2, HERE, c"h", F_OK, AT_SYMLINK_NOFOLLOW)
    );
    show!(sys!(rename, c"e", c"i"), sys!(renameat, HERE, c"f", HERE, c"j"), sys!(renameat2, HERE, c"d", HERE, c"c", 1));
    show!(sys!(unlink, c"d"), sys!(unlinkat, HERE, c"b", 0), sys!(rmdir, c"b"), sys!(statfs, c".", &mut buffer));
    let mut names: Vec<_> = std::fs::read_dir(".").unwrap().map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    show!(names, sys!(open, 1, 0));
}

fn contents() {
    let (file, piece) = (create(c"file"), [b"de".as_ptr() as usize, 2]);
    show!(put(file, "abc"), sys!(pwrite64, file, "X", 1, 0), sys!(pwritev, file, &piece, 1, 3, 0), get(file));
    show!(sys!(fallocate, file, 0, 0, 9), sys!(ftruncate, file, 7), sys!(truncate, c"file", 6), std::fs::read("file"));
    show!(
        sys!(syncfs, file),
        sys!(getrandom, &mut [0_u8; 9], 9, 0),
        get(sys!(open, c"/dev/urandom", O_RDONLY)).is_ok()
    );
}

fn attributes() {
    let (file, [reader, _], mut words) = (create(c"file"), pipe(0), [0_u32; 64]);
    let socket = sys!(socket, AF_INET, SOCK_STREAM, 0);
    show!(sys!(chmod, c"file", 0o600), sys!(fchmodat, HERE, c"file", 0o640), sys!(symlink, c"file", c"link"));
    // Older kernels lack it.
    show!([0, -38].contains(&sys!(fchmodat2, HERE, c"file", 0o640, 0)));
    show!(sys!(chown, c"file", -1, -1), sys!(lchown, c"link", -1, -1), sys!(fchownat, HERE, c"none", -1, -1, 0));
    show!(sys!(stat, c"link", &mut words), words[6], sys!(lstat, c"link", &mut words), words[6]);
    show!([file, reader.into(), socket].map(|descriptor| (sys!(fstat, descriptor, &mut words), words[6])));
    show!(sys!(newfstatat, reader, c"", &mut words, AT_EMPTY_PATH), words[6], sys!(stat, c"none", &mut words));
    show!(sys!(statx, reader, c"", AT_EMPTY_PATH, STATX_MODE, &mut words), words[7]);
    show!(sys!(setxattr, c"file", c"user.a", "1", 1, 0), sys!(lsetxattr, c"file", c"user.b", "2", 1, 0));
    show!(sys!(getxattr, c"file", c"user.a", 0, 0), sys!(lgetxattr, c"link", c"user.a", 0, 0));
    show!(sys!(removexattr, c"file", c"user.a"), sys!(lremovexattr, c"file", c"user.b"));
    show!(sys!(listxattr, c"file", 0, 0), sys!(llistxattr, c"link", 0, 0));
}

fn file_times() {
    let (file, modified) =
        (create(c"file"), || std::fs::metadata("file").map(|file| (file.mtime(), file.mtime_nsec())).unwrap());
    let created = modified();
    show!((created.0 - sys!(time, 0)).abs() < 60);
    nap(30);
    show!(put(file, "x"), modified() > created, sys!(utime, c"file", &[1_i64, 2]), modified());
    show!(
        sys!(utimes, c"file", &[1_i64, 0, 3, 4]),
        modified(),
        sys!(futimesat, HERE, c"file", &[1_i64, 0, 5, 6]),
        modified()
    );
    show!(
        sys!(utimensat, file, 0, &[1_i64, 0, 7, 8], 0),
        sys!(utimensat, file, 0, &[1, 0, 0, UTIME_OMIT], 0),
        modified()
    );
    show!(sys!(utimensat, HERE, c"file", 0, 0), modified() > created);
}

fn locks() {
    let (whole, write_lock) = (create(c"whole"), [F_WRLCK.into(), 0_i64, 0, 0]);
    let ([reader, writer], part) = (pipe(0), create(c"part"));
    show!(sys!(flock, whole, LOCK_EX), sys!(fcntl, part, F_SETLKW, &write_lock));
    let waiter = child(|| {
        let again = create(c"whole");
        show!(sys!(flock, again, LOCK_EX | LOCK_NB), put(writer, "tried"));
        show!(sys!(flock, again, LOCK_EX), sys!(fcntl, part, F_SETLKW, &write_lock), std::fs::read_to_string("part"));
        0
    });
    _ = get(reader);
    nap(20);
    sys!(flock, whole, LOCK_UN);
    nap(20);
    put(part, "before the close");
    sys!(close, part);
    show!(status_of(waiter, 0));
}

fn watching() {
    let (watcher, mut buffer) = (sys!(inotify_init1, IN_NONBLOCK), [[0_u32; 4]; 64]);
    let wanted = IN_ALL_EVENTS & !(IN_ACCESS | IN_OPEN | IN_CLOSE_NOWRITE);
    show!(sys!(inotify_init) > 0, sys!(inotify_add_watch, watcher, c".", wanted), get(watcher));
    std::fs::write("file", "text").unwrap();
    show!(sys!(inotify_add_watch, watcher, c"file", IN_DELETE_SELF), sys!(inotify_add_watch, watcher, c"none", wanted));
    show!(sys!(chmod, c"file", 0o600), sys!(rename, c"file", c"moved"), sys!(mkdir, c"folder", 0o755));
    show!(sys!(inotify_rm_watch, watcher, 1), sys!(unlink, c"moved"), sys!(inotify_rm_watch, watcher, 1));
    let length = sys!(read, watcher, &mut buffer, 1024) as usize;
    let mut rows = buffer[..length / 16].iter();
    while let Some([watch, mask, cookie, length]) = rows.next() {
        show!((watch, mask, *cookie != 0, (*length > 0).then(|| rows.next())));
    }
}

fn own_process_files() {
    let id = sys!(getpid).to_string();
    let field = |file: &str, index| std::fs::read_to_string(file).unwrap().split(' ').nth(index).unwrap().to_owned();
    show!(field("/proc/self/stat", 0) == id, field(&format!("/proc/{id}/stat"), 1), field("/proc/self/stat", 19));
    show!(std::fs::read_to_string("/proc/self/stat").unwrap().split(' ').count());
    show!(std::fs::read_link("/proc/self").unwrap().to_str() == Some(&id), std::fs::canonicalize("/proc/self/exe"));
    show!(std::fs::read_to_string("/proc/self/status").unwrap().contains(&format!("\nPid:\t{id}\n")));
    let mut words = [0_u64; 64];
    show!(sys!(uname, &mut words), words[0], sys!(sysinfo, &mut words), words[4] > words[5]);
    show!(sys!(getrusage, RUSAGE_SELF, &mut words), sys!(times, &mut words) > 0, sys!(getcpu, &mut 0, &mut 0));
}

fn memory() {
    let (access, mut resident) = (PROT_READ | PROT_WRITE, [0_u8; 2]);
    let address = sys!(mmap, 0, 8192, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    show!(sys!(mincore, address, 8192, &mut resident), resident, sys!(getrandom, address, 8, 0));
    let moved = sys!(mremap, address, 8192, 1 << 24, MREMAP_MAYMOVE);
    show!(sys!(getrandom, moved + (1 << 23), 8, 0), sys!(mmap, 0, 0, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    let end = sys!(brk, 0);
    show!(sys!(brk, end + 9000) - end, sys!(getrandom, end + 8990, 8, 0), sys!(brk, end) - end);
}

fn files_of_the_machine() {
    show!(std::fs::canonicalize("/proc/meminfo"), std::fs::symlink_metadata("/proc/meminfo").unwrap().is_file());
    show!(sys!(open, c"/proc/meminfo", O_NOFOLLOW) > 0);
}
