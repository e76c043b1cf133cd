//! The functions that stand in for glibc's. Each has the contract of the one that it is named after.
#![allow(unsafe_code, reason = "they are called as C functions, and call C functions")]

mod clock;
mod processes;
mod random;
mod threads;
mod variables;

pub use processes::follow_forks;

/// The function of this name and type that ours hides.
macro_rules! hidden {
    ($name:literal as $type:ty) => {{
        use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

        // No lock, since a signal handler may read the clock.
        static FOUND: AtomicPtr<libc::c_void> = AtomicPtr::new(std::ptr::null_mut());
        if FOUND.load(Relaxed).is_null() {
            FOUND.store(libc::dlsym(libc::RTLD_NEXT, $name.as_ptr()), Relaxed);
        }
        let function = std::mem::transmute::<*mut libc::c_void, Option<$type>>(FOUND.load(Relaxed));
        function.unwrap_or_else(|| std::process::abort())
    }};
}
use hidden;
