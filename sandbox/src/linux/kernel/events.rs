//! What the caller has yet to be told.

use std::{cell::RefCell, collections::BTreeSet};

use crate::Event;

#[derive(Default)]
pub struct Events {
    queue: RefCell<Vec<Event>>,
    told: RefCell<BTreeSet<String>>,
}

impl Events {
    pub fn push(&self, event: Event) {
        self.queue.borrow_mut().push(event);
    }

    pub fn tell_unhandled(&self, call: String) {
        self.tell_once(call, Event::Unhandled);
    }

    pub fn tell_over_limit(&self, what: String) {
        self.tell_once(what, Event::OverLimit);
    }

    fn tell_once(&self, text: String, event: fn(String) -> Event) {
        if self.told.borrow_mut().insert(text.clone()) {
            self.push(event(text));
        }
    }

    pub fn take(&self) -> Vec<Event> {
        self.queue.take()
    }
}
