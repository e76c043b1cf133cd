//! Lets a thread answer two frequent calls itself: the wake of a futex's waiter, and a read of an emptied socket.
//!
//! Nothing else runs until its next stop. So what it is told stays true, and a waiter loses nothing by hearing only then.

use std::{
    io,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use syscalls::Sysno;

use super::{Tracee, vdso};
use crate::linux::x86_64::{CallSite, PAGE, SHORTCUT_CODE_OFFSET, VDSO_ADDRESS};

const MOST_WAITERS: usize = 256;

/// In the order that the machine code reads them.
#[repr(C)]
pub struct Shortcuts {
    _scratch: [AtomicU64; 2],
    allowed: AtomicU64,
    empty_socket: AtomicU64,
    length: AtomicU64,
    /// The address on which each waits, the oldest last. The lowest bit is set once it is woken.
    waiters: [AtomicU64; MOST_WAITERS],
}

impl Shortcuts {
    /// `addresses` has the oldest last. Gives how many calls the thread may then answer itself, which is at most `calls`.
    pub fn offer(&self, addresses: impl ExactSizeIterator<Item = u64>, empty_socket: Option<i32>, calls: u64) -> u64 {
        let calls = if addresses.len() <= MOST_WAITERS { calls } else { 0 };
        self.allowed.store(calls, Relaxed);
        // No `int` is widened to that.
        self.empty_socket.store(empty_socket.map_or(1 << 63, |descriptor| descriptor as u64), Relaxed);
        self.length.store(addresses.len() as u64, Relaxed);
        self.waiters.iter().zip(addresses).for_each(|(place, address)| place.store(address, Relaxed));
        calls
    }

    /// Ends the offer, and gives how many of its calls are left.
    pub fn withdraw(&self) -> u64 {
        let left = self.allowed.load(Relaxed);
        self.allowed.store(0, Relaxed);
        left
    }

    pub fn is_woken(&self, index: usize) -> bool {
        self.waiters.get(index).is_some_and(|address| address.load(Relaxed) & 1 != 0)
    }
}

impl Tracee {
    /// Has the instruction of the call that it is in try the shortcuts from now on. Says whether that could be done.
    pub fn divert_call(&self) -> io::Result<bool> {
        let call = self.registers().repeating().instruction();
        let start = call - 8;
        let Some(site) = self.read(start).ok().and_then(|code| CallSite::new(call, code)) else { return Ok(false) };
        // Code that the program has made, it may also move.
        let holder = self.mappings().into_iter().find(|mapping| mapping.addresses.contains(&start));
        if !holder.is_some_and(|mapping| mapping.access == "r-xp" && mapping.inode != 0) {
            return Ok(false);
        }
        let Some(page) = self.map_below(call)? else { return Ok(false) };
        let Some(code) = site.with_jump(page) else { return Ok(false) };
        // A host may forbid it.
        let detour = self.write_code(page, &site.detour(VDSO_ADDRESS + vdso::CODE + SHORTCUT_CODE_OFFSET));
        Ok(detour.and_then(|()| self.write_code(start, &code)).is_ok())
    }

    /// A page for code, which a jump from `address` can reach.
    fn map_below(&self, address: u64) -> io::Result<Option<u64>> {
        let (access, flags) =
            (libc::PROT_READ | libc::PROT_EXEC, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED_NOREPLACE);
        let places = (20..=30).rev().filter_map(|shift| (address / PAGE * PAGE).checked_sub(1 << shift));
        for place in places.filter(|place| *place >= 1 << 20) {
            if self.execute(Sysno::mmap, &[place, PAGE, access as u64, flags as u64, u64::MAX])? == place as i64 {
                return Ok(Some(place));
            }
        }
        Ok(None)
    }
}
