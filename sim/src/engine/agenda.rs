//! What each actor is due to look at, and when.

use std::collections::BTreeMap;

use shakedown_ports::Timestamp;

use crate::api::Ref;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Task {
    /// The actor's place in the world's list.
    pub actor: usize,
    pub subject: Ref,
}

/// A due time, and the order of booking among equal times.
type Slot = (Timestamp, u64);

/// A task is booked once, at its earliest time. Actors work from the state that they find, and
/// book again whatever they still wait for.
#[derive(Default)]
pub struct Agenda {
    queue: BTreeMap<Slot, Task>,
    booked: BTreeMap<Task, Slot>,
    bookings: u64,
}

impl Agenda {
    pub fn book(&mut self, task: Task, due: Timestamp) {
        match self.booked.get(&task) {
            Some((earlier, _)) if *earlier <= due => return,
            Some(slot) => drop(self.queue.remove(slot)),
            None => {}
        }
        self.bookings += 1;
        self.booked.insert(task.clone(), (due, self.bookings));
        self.queue.insert((due, self.bookings), task);
    }

    pub fn next_due(&self) -> Option<Timestamp> {
        self.queue.first_key_value().map(|((due, _), _)| *due)
    }

    pub fn take_due(&mut self, now: Timestamp) -> Option<Task> {
        let task = self.queue.first_entry().filter(|first| first.key().0 <= now)?.remove();
        self.booked.remove(&task);
        Some(task)
    }
}
