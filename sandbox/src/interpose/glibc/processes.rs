//! The ways to start a subprocess, each of which hands on the calling thread's variables.

use std::{
    cell::Cell,
    ffi::CStr,
    sync::{Once, atomic::Ordering::Relaxed},
};

use libc::{FILE, c_char, c_int, c_void, pid_t};

use super::{
    hidden,
    variables::{self, List},
};
use crate::interpose::{Scope, stop_faulting};

type Spawn = unsafe extern "C" fn(*mut pid_t, *const c_char, *const c_void, *const c_void, List, List) -> c_int;

thread_local! {
    /// In a forked child, the variables that it was born with. Rust replaces them before it calls `execvp`.
    static INHERITED: Cell<Option<List>> = const { Cell::new(None) };
}

pub fn follow_forks() {
    extern "C" fn in_parent() {
        note_start();
    }

    extern "C" fn in_child() {
        INHERITED.set(Some(variables::of_the_process()));
    }

    static FOLLOWING: Once = Once::new();
    // SAFETY: neither handler locks or allocates.
    FOLLOWING.call_once(|| _ = unsafe { libc::pthread_atfork(None, Some(in_parent), Some(in_child)) });
}

fn note_start() {
    stop_faulting();
    Scope::with_current(|scope, _| Some(scope.started_process.swap(true, Relaxed)));
}

/// # Safety
/// `given` must be valid.
unsafe fn start_with(given: List, start: impl FnOnce(List) -> c_int) -> c_int {
    note_start();
    // SAFETY: the other list is the process's.
    unsafe { variables::for_subprocess(given, INHERITED.get().unwrap_or_else(variables::of_the_process), start) }
}

macro_rules! spawn {
    ($name:ident, $symbol:literal) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(
            id: *mut pid_t,
            program: *const c_char,
            actions: *const c_void,
            attributes: *const c_void,
            arguments: List,
            given: List,
        ) -> c_int {
            // SAFETY: the type is the function's own, and the caller vouches for the arguments.
            unsafe {
                start_with(given, |list| hidden!($symbol as Spawn)(id, program, actions, attributes, arguments, list))
            }
        }
    };
}
spawn!(posix_spawn, c"posix_spawn");
spawn!(posix_spawnp, c"posix_spawnp");

// These three run after a fork, where it is not safe to look a symbol up.

#[unsafe(no_mangle)]
unsafe extern "C" fn execve(path: *const c_char, arguments: List, given: List) -> c_int {
    // SAFETY: the caller vouches for the arguments.
    unsafe { start_with(given, |list| libc::syscall(libc::SYS_execve, path, arguments, list) as _) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn execv(path: *const c_char, arguments: List) -> c_int {
    // SAFETY: the caller vouches for the arguments.
    unsafe { execve(path, arguments, variables::of_the_process()) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn execvp(program: *const c_char, arguments: List) -> c_int {
    // SAFETY: the caller vouches for the arguments.
    unsafe { start_with(variables::of_the_process(), |list| libc::execvpe(program, arguments.cast(), list.cast())) }
}

/// # Safety
/// `command` must be null, or a C string.
unsafe fn in_shell<T>(command: *const c_char, start: impl FnOnce(*const c_char) -> T) -> T {
    if command.is_null() {
        return start(command);
    }
    note_start();
    // SAFETY: as above.
    let command = [variables::for_shell().as_bytes(), unsafe { CStr::from_ptr(command) }.to_bytes_with_nul()].concat();
    start(command.as_ptr().cast())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn system(command: *const c_char) -> c_int {
    type System = unsafe extern "C" fn(*const c_char) -> c_int;
    // SAFETY: the type is the function's own, and the caller vouches for the argument.
    unsafe { in_shell(command, |command| hidden!(c"system" as System)(command)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn popen(command: *const c_char, mode: *const c_char) -> *mut FILE {
    type Open = unsafe extern "C" fn(*const c_char, *const c_char) -> *mut FILE;
    // SAFETY: the type is the function's own, and the caller vouches for the arguments.
    unsafe { in_shell(command, |command| hidden!(c"popen" as Open)(command, mode)) }
}
