//! Gives code that runs in this very process its own variables, clocks and randomness, and leaves other threads theirs.
//!
//! The executable defines some functions of the C library itself, and the linker prefers those. Each passes its call on
//! unless the calling thread is marked. A new thread inherits its parent's marks.
//!
//! That needs Linux and a dynamically linked glibc. Elsewhere [`is_supported`] is false, and only an exit is noticed.

mod exit;
#[cfg(all(target_os = "linux", target_env = "gnu", not(target_feature = "crt-static")))]
mod glibc;
mod scope;

use std::{
    cell::Cell,
    ffi::CStr,
    sync::{LazyLock, OnceLock},
    thread,
};

pub use scope::Scope;

/// Each is `NAME=VALUE`, or a bare `NAME` for one that is unset.
pub type Variables = &'static [&'static CStr];

thread_local! {
    static VARIABLES: Cell<Variables> = const { Cell::new(&[]) };
    static HAS_COARSE_CLOCKS: Cell<bool> = const { Cell::new(false) };
}

/// From now on this thread's real clocks move only every few milliseconds. They are then much quicker to read, and need
/// no cycle counter, which a tracer has made to fault. A runtime reads them twice in each turn, though its time is paused.
pub fn use_coarse_clocks() {
    HAS_COARSE_CLOCKS.set(is_supported());
}

pub(crate) fn has_coarse_clocks() -> bool {
    HAS_COARSE_CLOCKS.get()
}

/// It is called in a thread that is about to start another, or a process, which would inherit its faults.
pub(crate) static STOP_FAULTING: OnceLock<fn()> = OnceLock::new();

fn stop_faulting() {
    STOP_FAULTING.get().iter().for_each(|stop| stop());
}

/// Does `work` with these variables in place of the process's own. Threads that it starts keep them for good, and its
/// subprocesses get them unless they are given other values. [`std::env::vars`] still lists the process's own.
pub fn with_variables<T>(variables: Variables, work: impl FnOnce() -> T) -> T {
    struct Restore(Variables);

    impl Drop for Restore {
        fn drop(&mut self) {
            VARIABLES.set(self.0);
        }
    }

    #[cfg(all(target_os = "linux", target_env = "gnu", not(target_feature = "crt-static")))]
    glibc::follow_forks();
    let _outer = Restore(VARIABLES.replace(variables));
    work()
}

/// Whether the marks have any effect. It is tried, since it depends on how the executable was linked.
pub fn is_supported() -> bool {
    static IS_SUPPORTED: LazyLock<bool> = LazyLock::new(|| {
        let look = || thread::Builder::new().spawn(|| std::env::var_os("SHAKEDOWN_INTERPOSED").is_some());
        with_variables(&[c"SHAKEDOWN_INTERPOSED=1"], look).is_ok_and(|thread| thread.join().unwrap_or(false))
    });
    *IS_SUPPORTED
}
