//! The sandbox's dealings with the real kernel.

mod affinity;
mod clock;
mod faulting;
mod filter;
mod load;
mod mappings;
mod memory;
mod memory_file;
mod shortcuts;
mod spawn;
mod spin;
mod tracee;
mod vdso;
mod watchdog;

pub use affinity::Pinned;
pub use clock::{Clock, ClockKind};
pub use faulting::Faulting;
pub use load::{install_filter, prepare_program};
pub use mappings::Mapping;
pub use memory_file::MemoryFile;
pub use spawn::{ProcessGroup, spawn};
pub use spin::Finding;
pub use tracee::{RawSignalInfo, Stop, Tracee};
pub use watchdog::Watchdog;

/// A thread's or process's id on the host. The program never sees one.
pub type HostId = libc::pid_t;

/// Turns the C library's -1 into its error.
fn checked<T: PartialEq + From<i8>>(result: T) -> std::io::Result<T> {
    if result == T::from(-1) { Err(std::io::Error::last_os_error()) } else { Ok(result) }
}
