//! Explains an `exit` from within a scope, and makes sure that it is not taken for a success.
//!
//! The process cannot be kept alive: Rust lets only one thread ever exit, so its `main` could then never return.
#![allow(unsafe_code, reason = "calls of the C library")]

use std::{io::Write, sync::Once};

use super::Scope;

pub fn watch() {
    static WATCHING: Once = Once::new();
    // SAFETY: `explain` lasts as long as the process.
    WATCHING.call_once(|| _ = unsafe { libc::atexit(explain) });
}

/// It runs on the thread that called `exit`.
extern "C" fn explain() {
    // A forked copy of the process may end as it likes.
    let words = |scope: &Scope, _| (scope.process == std::process::id()).then(|| (scope.last_words)(scope.elapsed()));
    if let Some(words) = Scope::with_current(words) {
        // Unlike `eprintln!`, this gets past a test's capture of its output.
        _ = writeln!(std::io::stderr(), "\n{words}");
        // SAFETY: it takes no pointer.
        unsafe { libc::_exit(1) }
    }
}
