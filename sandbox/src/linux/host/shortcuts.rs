//! Leads a thread's calls to the shortcuts, and out of them.

use std::io;

use syscalls::Sysno;

use super::{Tracee, vdso};
use crate::linux::x86_64::{CallSite, PAGE, SHORTCUT_CODE, SHORTCUT_DECLINED, VDSO_ADDRESS};

const CODE: u64 = VDSO_ADDRESS + vdso::CODE;

impl Tracee {
    /// Whether it has stopped in the middle of one. No other thread may run then, as the table holds its registers.
    pub fn is_in_shortcut(&self) -> io::Result<bool> {
        Ok((SHORTCUT_DECLINED..SHORTCUT_CODE.end).contains(&self.fetch_registers()?.instruction().wrapping_sub(CODE)))
    }

    /// Has a shortcut that has met a bad address make its call after all, which then fails as it should.
    pub fn abandon_shortcut(&self) {
        self.set_registers(self.registers().jumping_to(CODE + SHORTCUT_DECLINED));
    }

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
        let detour = self.write_code(page, &site.detour(CODE + SHORTCUT_CODE.start));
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
