//! What a call means to do with a path in a container, which decides the file that the host is given.

use syscalls::Sysno::*;

use super::call::Call;
use crate::linux::kernel::paths::Need;

/// For the path in the argument at `index`: whether a link at its end is followed, and what is done there.
pub fn of(call: &Call, index: usize) -> (bool, Need) {
    let follows_by = |flags: usize| call.int(flags) & libc::AT_SYMLINK_NOFOLLOW == 0;
    match call.number {
        open | openat => {
            let has = |flags: i32| call.int(index + 1) & flags == flags;
            let changes = [libc::O_WRONLY, libc::O_RDWR, libc::O_CREAT, libc::O_TRUNC].into_iter().any(has);
            (
                !has(libc::O_NOFOLLOW) && !has(libc::O_CREAT | libc::O_EXCL),
                if changes { Need::Content } else { Need::Look },
            )
        }
        lstat | readlink | readlinkat | lgetxattr | llistxattr | lchown => (false, Need::Look),
        newfstatat | faccessat2 => (follows_by(3), Need::Look),
        statx => (follows_by(2), Need::Look),
        fchownat => (follows_by(4), Need::Look),
        link if index == 0 => (false, Need::Content),
        linkat if index == 1 => (call.int(4) & libc::AT_SYMLINK_FOLLOW != 0, Need::Content),
        mkdir | mkdirat | mknod | mknodat | symlink | symlinkat | link | linkat | bind => (false, Need::Entry),
        unlink | unlinkat | rmdir | rename | renameat | renameat2 => (false, Need::Entry),
        creat | truncate | chmod | fchmodat | setxattr | removexattr | utime | utimes | futimesat => {
            (true, Need::Content)
        }
        lsetxattr | lremovexattr => (false, Need::Content),
        fchmodat2 | utimensat => (follows_by(3), Need::Content),
        _ => (true, Need::Look),
    }
}
