//! The virtual clock: memory that the tracer shares with every process.
#![allow(unsafe_code, reason = "shared memory")]

use std::{
    io,
    mem::offset_of,
    os::fd::{AsRawFd, OwnedFd},
    ptr::null_mut,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::{Duration, SystemTime},
};

use rustix::fs::{MemfdFlags, ftruncate, memfd_create};

use crate::linux::shortcut_table::Shortcuts;
use crate::linux::x86_64::{CLOCK_SIZE, PROCESSOR_CLOCKS, READING_COST, SHORTCUTS_OFFSET, WALL_CLOCKS};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ClockKind {
    Monotonic,
    Wall,
    /// It counts only what reading the clock has cost.
    Processor,
}

impl ClockKind {
    pub fn of(id: i32) -> Self {
        match 1_u32.checked_shl(id as u32) {
            Some(bit) if bit & WALL_CLOCKS != 0 => Self::Wall,
            Some(bit) if bit & PROCESSOR_CLOCKS == 0 => Self::Monotonic,
            _ => Self::Processor,
        }
    }
}

/// In the order that the vDSO reads them.
#[repr(C)]
struct Page {
    monotonic: AtomicU64,
    wall_lead: AtomicU64,
    processor: AtomicU64,
    end_of_turn: AtomicU64,
    shortcuts: Shortcuts,
}

const _: () = assert!(offset_of!(Page, shortcuts) as u64 == SHORTCUTS_OFFSET && size_of::<Page>() as u64 <= CLOCK_SIZE);

pub struct Clock {
    page: *mut Page,
    file: OwnedFd,
}

fn nanoseconds(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}

impl Clock {
    /// Where the monotonic clock starts. Programs subtract from it, and take zero for unset.
    pub const START: Duration = Duration::from_secs(86_400);

    pub fn new(date: SystemTime) -> io::Result<Self> {
        let file = memfd_create("clock", MemfdFlags::CLOEXEC)?;
        ftruncate(&file, CLOCK_SIZE)?;
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: it makes a new mapping, of a file that is as long.
        let page =
            unsafe { libc::mmap(null_mut(), CLOCK_SIZE as usize, access, libc::MAP_SHARED, file.as_raw_fd(), 0) };
        if page == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let clock = Self { page: page.cast(), file };
        let date = date.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        clock.page().wall_lead.store(nanoseconds(date.saturating_sub(Self::START)), Relaxed);
        clock.advance_to(Self::START);
        Ok(clock)
    }

    fn page(&self) -> &Page {
        // SAFETY: the mapping lasts as long as `self`, is aligned, and holds only atomics and cells. No program runs while we do.
        unsafe { &*self.page }
    }

    /// It is in the same page.
    pub fn shortcuts(&self) -> &Shortcuts {
        &self.page().shortcuts
    }

    /// Where a program can open the page. It may have closed every descriptor that it inherited.
    pub fn path(&self) -> String {
        format!("/proc/{}/fd/{}", std::process::id(), self.file.as_raw_fd())
    }

    /// The monotonic time, in which all deadlines are kept.
    pub fn now(&self) -> Duration {
        Duration::from_nanos(self.page().monotonic.load(Relaxed))
    }

    /// It never goes back.
    pub fn advance_to(&self, time: Duration) {
        self.page().monotonic.fetch_max(nanoseconds(time), Relaxed);
    }

    pub fn peek(&self, kind: ClockKind) -> Duration {
        match kind {
            ClockKind::Monotonic => self.now(),
            ClockKind::Wall => self.now() + Duration::from_nanos(self.page().wall_lead.load(Relaxed)),
            ClockKind::Processor => Duration::from_nanos(self.page().processor.load(Relaxed)),
        }
    }

    /// As the vDSO reads it.
    pub fn read(&self, kind: ClockKind) -> Duration {
        self.page().monotonic.fetch_add(READING_COST, Relaxed);
        self.page().processor.fetch_add(READING_COST, Relaxed);
        self.peek(kind)
    }

    /// The vDSO yields once it has been read so many more times.
    pub fn allow_readings(&self, count: u64) {
        self.page().end_of_turn.store(self.page().processor.load(Relaxed) + count * READING_COST, Relaxed);
    }

    pub fn is_out_of_readings(&self) -> bool {
        self.page().processor.load(Relaxed) >= self.page().end_of_turn.load(Relaxed)
    }

    /// The monotonic time at which that clock will show `time`.
    pub fn deadline(&self, kind: ClockKind, time: Duration) -> Duration {
        self.now().saturating_add(time.saturating_sub(self.peek(kind)))
    }
}

impl Drop for Clock {
    fn drop(&mut self) {
        // SAFETY: it is the mapping that `new` made, and no reference to it outlives `self`.
        unsafe { libc::munmap(self.page.cast(), CLOCK_SIZE as usize) };
    }
}
