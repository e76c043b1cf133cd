//! Finds out whether a thread is in a loop that changes nothing, as when it waits for another by reading memory.
//!
//! It would stay there for ever, so it makes no difference when that is found out. It can then be stopped at a place in
//! the loop that the seed chooses, where the watchdog would stop it at one that differs between runs.

use std::{
    collections::BTreeMap,
    fs::File,
    hash::{DefaultHasher, Hasher},
    io,
    ops::ControlFlow::{self, Break, Continue},
    os::unix::fs::FileExt,
};

use super::{Stop, Tracee};
use crate::linux::x86_64::{PAGE, RegisterValues, can_be_stepped};

/// In instructions.
const LONGEST_LOOP: usize = 1_000;
/// No more writable memory than this is compared, in bytes.
const MOST_MEMORY: u64 = 16 << 30;
/// In an entry of `pagemap`: the page is in memory, or swapped out.
const IS_THERE: u64 = 3 << 62;

pub enum Finding {
    /// It now stands at the chosen place.
    Spinning,
    /// It has only gone a little further.
    Nothing,
    /// It has come to this by itself meanwhile.
    Stopped(Stop),
}

impl Tracee {
    /// `choose` gives a number below the one that it is given. `SIGTRAP` must be neither blocked nor ignored.
    pub fn look_for_spin(&self, choose: impl FnOnce(usize) -> usize) -> io::Result<Finding> {
        self.fetch_registers()?;
        // The first step clears the flags that an interrupt leaves.
        if let Break(finding) = self.advance()? {
            return Ok(finding);
        }
        let states = match self.go_round()? {
            Continue(states) => states,
            Break(finding) => return Ok(finding),
        };
        let Some(before) = self.fingerprint() else { return Ok(Finding::Nothing) };
        match self.go_round()? {
            Continue(again) if again == states && self.fingerprint() == Some(before) => {}
            Continue(_) => return Ok(Finding::Nothing),
            Break(finding) => return Ok(finding),
        }
        // Those that come once in a round are the same ones, in the same order, wherever the round began.
        let mut places = BTreeMap::new();
        for (steps, state) in states.iter().enumerate() {
            places.entry(state).and_modify(|place| *place = None).or_insert(Some(steps));
        }
        let places = Vec::from_iter(places.into_values().flatten());
        for _ in 0..places[choose(places.len())] {
            if let Break(finding) = self.advance()? {
                return Ok(finding);
            }
        }
        Ok(Finding::Spinning)
    }

    fn advance(&self) -> io::Result<ControlFlow<Finding>> {
        if !self.read(self.registers().instruction()).is_ok_and(can_be_stepped) {
            return Ok(Break(Finding::Nothing));
        }
        loop {
            match self.step()? {
                Stop::Signal(libc::SIGTRAP) => return self.fetch_registers().map(|_| Continue(())),
                Stop::Signal(libc::SIGSTOP) => {}
                stop => return Ok(Break(Finding::Stopped(stop))),
            }
        }
    }

    /// Steps until the registers are as they were. Gives them as they stood before each step.
    fn go_round(&self) -> io::Result<ControlFlow<Finding, Vec<RegisterValues>>> {
        let mut states = vec![self.registers().values()];
        while states.len() <= LONGEST_LOOP {
            if let Break(finding) = self.advance()? {
                return Ok(Break(finding));
            }
            match self.registers().values() {
                state if state == states[0] => return Ok(Continue(states)),
                state => states.push(state),
            }
        }
        Ok(Break(Finding::Nothing))
    }

    /// Of its other registers, and of each page that it can have written.
    fn fingerprint(&self) -> Option<u64> {
        let (mut hasher, mut page) = (DefaultHasher::new(), [0; PAGE as usize]);
        hasher.write(&self.vector_registers().ok()?);
        let writable = self.mappings().into_iter().filter(|mapping| mapping.access.contains('w'));
        let ranges = Vec::from_iter(writable.map(|mapping| mapping.addresses));
        if ranges.is_empty() || ranges.iter().map(|range| range.end - range.start).sum::<u64>() > MOST_MEMORY {
            return None;
        }
        let table = File::open(format!("/proc/{}/pagemap", self.id())).ok()?;
        for range in ranges {
            let mut entries = vec![0_u64; ((range.end - range.start) / PAGE) as usize];
            table.read_exact_at(bytemuck::cast_slice_mut(&mut entries), range.start / PAGE * 8).ok()?;
            for (address, _) in range.step_by(PAGE as usize).zip(entries).filter(|(_, entry)| entry & IS_THERE != 0) {
                self.read_into(address, &mut page).ok()?;
                hasher.write(&page);
            }
        }
        Some(hasher.finish())
    }
}
