//! The seccomp filter. It lists the calls that need no stop, so one that nobody thought of is stopped.

use std::io;

use seccompiler::{SeccompAction, SeccompFilter};
use syscalls::Sysno::{self, *};

use crate::linux::x86_64::FILTER_ARCH;

/// They never wait for another thread, tell no time and no host id, and change no descriptor table that matters.
#[rustfmt::skip]
const HARMLESS: &[Sysno] = &[
    mprotect, munmap, madvise, mlock, mlock2, munlock, mlockall, munlockall, membarrier, memfd_create,
    pkey_alloc, pkey_free, pkey_mprotect, get_mempolicy, set_mempolicy, mbind,
    lseek, pread64, preadv, fadvise64, readahead, fchdir, fgetxattr, flistxattr, umask, capget,
    getrlimit, setrlimit, sched_get_priority_max, sched_get_priority_min,
    arch_prctl, sigaltstack, set_robust_list,
];

/// Harmless too, but a container has users and disks of its own.
#[rustfmt::skip]
const OUTSIDE_CONTAINERS: &[Sysno] = &[
    sync, fsync, fdatasync, msync, sync_file_range, fchmod, fchown, fstatfs, fsetxattr, fremovexattr,
    getuid, geteuid, getgid, getegid, getresuid, getresgid, getgroups,
    setuid, setgid, setreuid, setregid, setresuid, setresgid, setgroups, setfsuid, setfsgid, capset,
];

/// Harmless too, unless addresses are randomised.
const PLACING_MEMORY: &[Sysno] = &[mmap, mremap, brk];

/// The program, as `struct sock_filter`s.
pub fn compile(places_memory: bool, is_container: bool) -> io::Result<Vec<u8>> {
    let allowed = HARMLESS.iter().chain(if places_memory { &[] } else { PLACING_MEMORY });
    let allowed = allowed.chain(if is_container { &[] } else { OUTSIDE_CONTAINERS });
    let rules = allowed.map(|call| (call.id().into(), Vec::new())).collect();
    let program: seccompiler::BpfProgram =
        SeccompFilter::new(rules, SeccompAction::Trace(0), SeccompAction::Allow, FILTER_ARCH)
            .and_then(TryInto::try_into)
            .map_err(io::Error::other)?;
    let encode = |step: &seccompiler::sock_filter| {
        [&step.code.to_ne_bytes()[..], &[step.jt, step.jf], &step.k.to_ne_bytes()].concat()
    };
    Ok(program.iter().flat_map(encode).collect())
}
