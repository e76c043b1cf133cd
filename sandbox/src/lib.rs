//! Runs a tree of unmodified Linux processes one thread at a time, on a clock and a random stream that the caller gives.
//!
//! A seccomp filter stops each system call whose result could differ between two runs, and a tracer answers it. Waits,
//! signals, timers, pipes and sockets are kept in the tracer, so it always knows whether any thread can go on. When none
//! can, [`Sandbox::run`] returns, and the caller decides how much time passes.
//!
//! It needs no privilege and no namespace. It is not a security boundary: the program has the user's files and rights.
//!
//! | Module of `linux` | Job |
//! |---|---|
//! | `x86_64` | What depends on the processor |
//! | `host` | ptrace, the filter and the clock page. With `x86_64`, it has all the tracer's unsafe code |
//! | `kernel` | What the tracer keeps in the kernel's place: processes, signals, timers, files and sockets |
//! | `calls` | The system calls, a file for each family |
//! | `task` | The life of one thread, as a future |
//! | `turn` | One run of a thread, from one stop to the next |
//! | `shortcut_table`, `offer` | The calls that a thread may answer itself in one turn |
//! | `scheduler` | Who runs next, and when time moves |
//!
//! [`interpose`] does a little of the same for code that runs in the caller's own process.

// Elsewhere only the caller's half of the pipes and sockets is used.
#![cfg_attr(not(all(target_os = "linux", target_arch = "x86_64")), allow(dead_code))]

mod config;
mod container;
mod disk;
mod error;
mod event;
pub mod interpose;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod linux;
mod pipe;
mod stream;
#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
mod unsupported;

pub use config::{Config, Mount};
pub use container::{Container, ContainerId, Launch, Machine, TaskId};
pub use disk::Disk;
pub use error::Error;
pub use event::{Datagram, Event, State};
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub use linux::{Sandbox, check_support, handled_calls};
pub use stream::{Dial, Stream};
#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
pub use unsupported::{Sandbox, check_support};

/// How many bytes a sandbox's programs may add to files, unless [`Sandbox::set_file_limit`] says otherwise.
pub const FILE_LIMIT: u64 = 4 << 30;

/// How far the program's clock may run ahead of the caller's. A caller whose timers count milliseconds rounds down.
pub const LEAD: std::time::Duration = std::time::Duration::from_millis(1);
