//! The descriptors that a process is likely to use next, for which it is offered shortcuts.

use std::{
    cell::{Cell, RefCell},
    collections::VecDeque,
};

use crate::linux::shortcut_table::Shortcuts;

#[derive(Default)]
pub struct RecentDescriptors {
    /// The epoll that it last looked at in vain, without waiting.
    pub polled: Cell<Option<i32>>,
    /// What it last read from, or was told that it can.
    pub readable: Cell<Option<i32>>,
    /// The latest first.
    pub written: RefCell<VecDeque<i32>>,
}

impl RecentDescriptors {
    pub fn note_write(&self, descriptor: i32) {
        let mut written = self.written.borrow_mut();
        written.retain(|other| *other != descriptor);
        written.push_front(descriptor);
        written.truncate(Shortcuts::MOST_WRITABLE);
    }
}
