//! What the caller has yet to be told.

use std::{cell::RefCell, collections::BTreeSet};

use crate::Event;

#[derive(Default)]
pub struct Events {
    queue: RefCell<Vec<Event>>,
    unhandled: RefCell<BTreeSet<String>>,
}

impl Events {
    pub fn push(&self, event: Event) {
        self.queue.borrow_mut().push(event);
    }

    pub fn tell_unhandled(&self, call: String) {
        if self.unhandled.borrow_mut().insert(call.clone()) {
            self.push(Event::Unhandled(call));
        }
    }

    pub fn take(&self) -> Vec<Event> {
        self.queue.take()
    }
}
