//! Timers of every kind. Each lasts as long as its owner holds it.

use std::{
    cell::{Cell, RefCell},
    rc::{Rc, Weak},
    time::Duration,
};

use super::signal::{SignalInfo, SignalQueue};

#[derive(Default)]
pub struct Timer {
    pub deadline: Cell<Option<Duration>>,
    pub interval: Cell<Duration>,
    /// Since its owner last looked.
    pub expirations: Cell<u64>,
    /// It never goes back.
    pub firings: Cell<u64>,
    signal: Option<(Rc<SignalQueue>, SignalInfo)>,
}

impl Timer {
    pub fn set(&self, deadline: Option<Duration>, interval: Duration) {
        self.deadline.set(deadline);
        self.interval.set(interval);
        self.expirations.set(0);
    }

    /// Zero if it is not set.
    pub fn remaining(&self, now: Duration) -> Duration {
        self.deadline.get().map_or(Duration::ZERO, |deadline| deadline.saturating_sub(now).max(Duration::from_nanos(1)))
    }

    pub fn fire(&self, now: Duration) {
        let Some(deadline) = self.deadline.get().filter(|deadline| *deadline <= now) else { return };
        let interval = self.interval.get();
        let missed = (now - deadline).as_nanos().checked_div(interval.as_nanos());
        let count = missed.unwrap_or(0).saturating_add(1).try_into().unwrap_or(u32::MAX);
        self.deadline.set(missed.map(|_| deadline.saturating_add(interval.saturating_mul(count))));
        self.expirations.update(|earlier| earlier + u64::from(count));
        self.firings.update(|earlier| earlier + 1);
        if let Some((queue, info)) = &self.signal {
            queue.push(SignalInfo { user: count - 1, ..*info });
        }
    }
}

#[derive(Default)]
pub struct Timers(RefCell<Vec<Weak<Timer>>>);

impl Timers {
    pub fn create(&self, signal: Option<(Rc<SignalQueue>, SignalInfo)>) -> Rc<Timer> {
        let timer = Rc::new(Timer { signal, ..Timer::default() });
        self.0.borrow_mut().retain(|other| other.strong_count() > 0);
        self.0.borrow_mut().push(Rc::downgrade(&timer));
        timer
    }

    /// Says whether any was due.
    pub fn fire(&self, now: Duration) -> bool {
        let is_due = self.next_deadline().is_some_and(|deadline| deadline <= now);
        if is_due {
            self.0.borrow().iter().filter_map(Weak::upgrade).for_each(|timer| timer.fire(now));
        }
        is_due
    }

    pub fn next_deadline(&self) -> Option<Duration> {
        self.0.borrow().iter().filter_map(|timer| timer.upgrade()?.deadline.get()).min()
    }
}
