//! `eventfd`, `timerfd` and `signalfd`.

use std::{cell::Cell, rc::Rc};

use rustix::io::Errno;

use super::{Device, READABLE, Readiness, WRITABLE, when};
use crate::linux::{
    host::ClockKind,
    kernel::{
        signal::{SignalInfo, SignalQueue},
        timers::Timer,
    },
};

/// Gives `take`'s count as a read does.
fn read_count(most: usize, take: impl FnOnce() -> u64) -> Result<Vec<u8>, Errno> {
    match (most >= 8).then(take) {
        None => Err(Errno::INVAL),
        Some(0) => Err(Errno::AGAIN),
        Some(count) => Ok(count.to_ne_bytes().into()),
    }
}

#[derive(Default)]
pub struct EventFile {
    pub count: Cell<u64>,
    pub is_semaphore: bool,
    pub writes: Cell<u64>,
    pub reads: Cell<u64>,
}

impl Device for EventFile {
    fn readiness(&self) -> Readiness {
        let events = when(self.count.get() > 0, READABLE) | when(self.count.get() < u64::MAX - 1, WRITABLE);
        Readiness { events, read_edge: self.writes.get(), write_edge: self.reads.get() }
    }

    fn read(&self, most: usize) -> Result<Vec<u8>, Errno> {
        read_count(most, || {
            let taken = self.count.get().min(if self.is_semaphore { 1 } else { u64::MAX });
            self.count.update(|count| count - taken);
            self.reads.update(|reads| reads + taken.min(1));
            taken
        })
    }

    fn write(&self, bytes: &[u8]) -> Result<usize, Errno> {
        let added = bytes.first_chunk().map(|word| u64::from_ne_bytes(*word)).filter(|added| *added < u64::MAX);
        let sum = self.count.get().checked_add(added.ok_or(Errno::INVAL)?).filter(|sum| *sum < u64::MAX);
        self.count.set(sum.ok_or(Errno::AGAIN)?);
        self.writes.update(|writes| writes + 1);
        Ok(8)
    }
}

pub struct TimerFile {
    pub timer: Rc<Timer>,
    pub clock: ClockKind,
}

impl Device for TimerFile {
    fn readiness(&self) -> Readiness {
        let events = when(self.timer.expirations.get() > 0, READABLE);
        Readiness { events, read_edge: self.timer.firings.get(), write_edge: 0 }
    }

    fn read(&self, most: usize) -> Result<Vec<u8>, Errno> {
        read_count(most, || self.timer.expirations.take())
    }
}

pub struct SignalFile {
    pub set: Cell<u64>,
    /// Those of the thread that made it, and of its process.
    pub queues: [Rc<SignalQueue>; 2],
}

/// `struct signalfd_siginfo`.
fn signal_record(info: SignalInfo) -> [u8; 128] {
    let (mut words, [low, high]) = ([0_u32; 32], bytemuck::cast::<u64, [u32; 2]>(info.value));
    (words[0], words[2]) = (info.number as u32, info.code as u32);
    let sender = if info.code == libc::SI_TIMER { [6, 8] } else { [3, 4] };
    (words[sender[0]], words[sender[1]]) = (info.sender as u32, info.user);
    if info.number == libc::SIGCHLD && info.code > 0 {
        words[10] = low;
    } else {
        words[11..14].copy_from_slice(&[low, low, high]);
    }
    bytemuck::cast(words)
}

impl Device for SignalFile {
    fn readiness(&self) -> Readiness {
        let events = when(self.queues.iter().any(|queue| queue.pending() & self.set.get() != 0), READABLE);
        Readiness { events, read_edge: self.queues.iter().map(|queue| queue.arrivals.get()).sum(), write_edge: 0 }
    }

    fn read(&self, most: usize) -> Result<Vec<u8>, Errno> {
        let signals = std::iter::from_fn(|| self.queues.iter().find_map(|queue| queue.take(self.set.get())));
        let records: Vec<u8> = signals.take(most / 128).flat_map(signal_record).collect();
        match (records.len(), most) {
            (_, ..128) => Err(Errno::INVAL),
            (0, _) => Err(Errno::AGAIN),
            _ => Ok(records),
        }
    }
}
