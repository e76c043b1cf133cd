//! Tells a thread that only keeps watch from one that works.
//!
//! A runtime's monitor is woken whenever its process has anything to do. It naps, finds all idle again, and parks. That is
//! two stops for nothing, and a third of all that a Go server makes. Such a nap may therefore run over, as on a busy machine.

use std::{cell::Cell, time::Duration};

/// Nothing is timed by a sleep so short.
pub const LONGEST_NAP: Duration = Duration::from_micros(100);
/// By how much a monitor's nap runs over, and for how long none does once its process has needed watching.
pub const OVERSLEEP: Duration = Duration::from_millis(100);
/// So many rounds of a nap and a park, with nothing else between, make a monitor.
const ROUNDS: u32 = 8;

#[derive(Default)]
pub struct Habit {
    idle_rounds: Cell<u32>,
    has_napped: Cell<bool>,
}

impl Habit {
    pub fn note_work(&self) {
        self.idle_rounds.set(0);
        self.has_napped.set(false);
    }

    pub fn note_park(&self) {
        self.idle_rounds.update(|rounds| rounds.saturating_add(self.has_napped.take().into()));
    }

    /// Whether it has napped since it last parked.
    pub fn is_napping(&self) -> bool {
        self.has_napped.get()
    }

    /// Gives whether it may run over. One that follows another may not, since the thread has seen something to wait for.
    pub fn note_nap(&self) -> bool {
        !self.has_napped.replace(true) && self.idle_rounds.get() >= ROUNDS
    }
}
