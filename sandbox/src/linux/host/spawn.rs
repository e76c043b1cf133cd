//! Starts the first process, traced.
#![allow(unsafe_code, reason = "code that runs between fork and exec")]

use std::{
    io,
    os::unix::process::CommandExt,
    process::{Command, Stdio},
    ptr::null,
};

use super::{Faulting, HostId, Tracee, checked, tracee::wait};
use crate::{interpose, linux::x86_64::fault_on_cycle_counter};

/// For each process of a container: the bytes of memory that it may write to, and its descriptors.
const MOST_DATA: u64 = 8 << 30;
const MOST_FILES: u64 = 16_384;

/// Every process of a sandbox is the tracer's child and stays in this group, whatever it believes. All are killed when
/// this is dropped.
pub struct ProcessGroup(HostId);

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        while let Ok((changed, _)) = wait(-self.0, libc::WNOHANG) {
            // The group has a member that we have not reaped, so its id can be nobody else's.
            if changed == 0 {
                // SAFETY: it takes no pointer.
                unsafe { libc::kill(-self.0, libc::SIGKILL) };
                while wait(-self.0, 0).is_ok() {}
            }
        }
    }
}

/// Gives the process as it stands before its first instruction, and whether its addresses are randomised.
pub fn spawn(command: &mut Command, is_container: bool) -> io::Result<(ProcessGroup, Tracee, bool)> {
    // Nothing goes through the pipes. They are there so that the descriptors are of the kind that a container has.
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // SAFETY: `prepare` makes only system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(move || prepare(is_container)) };
    // Or the child would undo its own setting as it executes the program.
    Faulting::restore_counter();
    // Its variables are the caller's to choose, even where they are the same as this process's.
    let id = interpose::with_variables(&[], || command.spawn())?.id() as HostId;
    let group = ProcessGroup(id);
    let tracee = Tracee::first(id)?;
    let persona = std::fs::read_to_string(format!("/proc/{id}/personality"))?;
    let is_randomised = i32::from_str_radix(persona.trim(), 16).is_ok_and(|bits| bits & libc::ADDR_NO_RANDOMIZE == 0);
    Ok((group, tracee, is_randomised))
}

/// Sheds what the process would inherit from whoever started the tracer.
fn prepare(is_container: bool) -> io::Result<()> {
    let (default_action, no_signals, no_core) = ([0_u64; 4], 0_u64, libc::rlimit { rlim_cur: 0, rlim_max: 0 });
    // SAFETY: each pointer is null, or to a local of the size that the call reads.
    unsafe {
        checked(libc::setsid())?;
        // Until the tracer has set its own option to the same effect.
        checked(libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL))?;
        for signal in 1..=64 {
            libc::syscall(libc::SYS_rt_sigaction, signal, &default_action, null::<u8>(), 8);
        }
        libc::syscall(libc::SYS_rt_sigprocmask, libc::SIG_SETMASK, &no_signals, null::<u8>(), 8);
        libc::setrlimit(libc::RLIMIT_CORE, &no_core);
        if is_container {
            libc::umask(0o022);
            libc::setrlimit(libc::RLIMIT_DATA, &libc::rlimit { rlim_cur: MOST_DATA, rlim_max: MOST_DATA });
            let mut files = no_core;
            libc::getrlimit(libc::RLIMIT_NOFILE, &mut files);
            let most = files.rlim_max.min(MOST_FILES);
            libc::setrlimit(libc::RLIMIT_NOFILE, &libc::rlimit { rlim_cur: most, rlim_max: most });
        }
        if libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) != 0 {
            (3..1024).for_each(|descriptor| _ = libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC));
        }
        // Docker's default profile refuses this.
        libc::personality(libc::ADDR_NO_RANDOMIZE as _);
        checked(libc::ptrace(libc::PTRACE_TRACEME, 0, 0, 0))?;
    }
    checked(fault_on_cycle_counter(true)).map(drop)
}
