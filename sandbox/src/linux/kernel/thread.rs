//! One thread, and the signals that it can take.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    time::Duration,
};

use super::{
    habit::Habit,
    process::{Id, Process},
    signal::{Action, Disposition, SignalInfo, SignalQueue, UNBLOCKABLE, signal_bit},
};
use crate::linux::host::Tracee;

pub struct Thread {
    /// It becomes the process's if the thread executes a program.
    pub id: Cell<Id>,
    pub process: Rc<Process>,
    pub tracee: Rc<Tracee>,
    pub signals: Rc<SignalQueue>,
    /// The host's copy is the same, unless the mask is a waiting call's own.
    mask: Cell<u64>,
    /// A signal has ended a call that had a mask of its own, and has yet to be delivered.
    pub has_temporary_mask: Cell<bool>,
    /// The futex that is cleared and woken when it ends.
    pub exit_futex: Cell<u64>,
    /// When its wait ends at the latest.
    pub deadline: Cell<Option<Duration>>,
    /// Its name and where its code and stack are, as the host last said. That is slow to ask.
    pub description: RefCell<Option<(String, String)>>,
    pub habit: Habit,
    pub is_throttled: Cell<bool>,
    pub is_gone: Cell<bool>,
}

impl Thread {
    pub fn new(id: Id, process: Rc<Process>, tracee: Rc<Tracee>, mask: u64) -> Self {
        let thread = Self {
            id: id.into(),
            process,
            tracee,
            signals: Rc::default(),
            mask: 0.into(),
            has_temporary_mask: false.into(),
            exit_futex: 0.into(),
            deadline: None.into(),
            description: None.into(),
            habit: Habit::default(),
            is_throttled: false.into(),
            is_gone: false.into(),
        };
        thread.set_mask(mask);
        thread
    }

    pub fn is_leader(&self) -> bool {
        self.id.get() == self.process.id
    }

    pub fn mask(&self) -> u64 {
        self.mask.get()
    }

    pub fn set_mask(&self, mask: u64) {
        self.mask.set(mask & !UNBLOCKABLE);
        if self.is_leader() {
            self.process.leader_mask.set(self.mask());
        }
    }

    /// The signal that it would take now. Those that it would ignore are dropped on the way.
    pub fn next_signal(&self) -> Option<i32> {
        let left_to_it = if self.is_leader() { u64::MAX } else { self.process.leader_mask.get() };
        loop {
            let ready = (self.signals.pending() | self.process.signals.pending() & left_to_it) & !self.mask();
            let number = (ready != 0).then(|| ready.trailing_zeros() as i32 + 1)?;
            if self.process.disposition(number) != Disposition::Ignore {
                return Some(number);
            }
            self.take_signal(signal_bit(number));
        }
    }

    pub fn take_signal(&self, set: u64) -> Option<SignalInfo> {
        self.signals.take(set).or_else(|| self.process.signals.take(set))
    }

    /// Whether the call that its next signal has interrupted is to be made again.
    pub fn restarts_calls(&self) -> bool {
        self.next_signal().is_none_or(|number| self.process.action(number).has(libc::SA_RESTART))
    }

    /// Follows what the host does as it delivers the signal.
    pub fn enter_handler(&self, number: i32) {
        let action = self.process.action(number);
        self.set_mask(self.mask() | action.mask | if action.has(libc::SA_NODEFER) { 0 } else { signal_bit(number) });
        if action.has(libc::SA_RESETHAND) {
            self.process.set_action(number, Action::default());
        }
    }
}
