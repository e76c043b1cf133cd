//! System V shared memory. Each segment is a file in the tracer's memory, so none outlasts or leaves the sandbox.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    rc::{Rc, Weak},
};

use libc::pid_t;
use rustix::io::Errno;

use super::MEMORY;
use crate::linux::host::MemoryFile;

/// Each takes one of the tracer's descriptors.
const MOST_SEGMENTS: usize = 128;

/// Each attachment holds it, and so does the list until it is removed.
pub struct Segment {
    pub id: i32,
    pub key: Cell<i32>,
    pub size: u64,
    pub file: MemoryFile,
    pub mode: Cell<u32>,
    pub creator: pid_t,
    pub last_user: Cell<pid_t>,
}

#[derive(Default)]
pub struct Segments {
    listed: RefCell<BTreeMap<i32, Rc<Segment>>>,
    /// One that is removed can be named for as long as it is attached.
    all: RefCell<BTreeMap<i32, Weak<Segment>>>,
    next_id: Cell<i32>,
}

impl Segments {
    pub fn get(&self, id: i32) -> Result<Rc<Segment>, Errno> {
        self.all.borrow().get(&id).and_then(Weak::upgrade).ok_or(Errno::INVAL)
    }

    pub fn with_key(&self, key: i32) -> Option<Rc<Segment>> {
        self.listed.borrow().values().find(|segment| key != libc::IPC_PRIVATE && segment.key.get() == key).cloned()
    }

    pub fn create(&self, key: i32, size: u64, mode: u32, creator: pid_t) -> Result<i32, Errno> {
        let mut all = self.all.borrow_mut();
        all.retain(|_, segment| segment.strong_count() > 0);
        let taken: u64 = all.values().filter_map(Weak::upgrade).map(|segment| segment.size).sum();
        match size {
            0 => return Err(Errno::INVAL),
            _ if size > MEMORY - taken => return Err(Errno::NOMEM),
            _ if all.len() >= MOST_SEGMENTS => return Err(Errno::NOSPC),
            _ => {}
        }
        let (file, id) = (MemoryFile::of_size(size)?, self.next_id.replace(self.next_id.get() + 1));
        let segment =
            Rc::new(Segment { id, key: key.into(), size, file, mode: mode.into(), creator, last_user: 0.into() });
        all.insert(id, Rc::downgrade(&segment));
        self.listed.borrow_mut().insert(id, segment);
        Ok(id)
    }

    pub fn remove(&self, segment: &Segment) {
        segment.key.set(libc::IPC_PRIVATE);
        self.listed.borrow_mut().remove(&segment.id);
    }

    pub fn is_removed(&self, id: i32) -> bool {
        !self.listed.borrow().contains_key(&id)
    }

    /// The caller holds it too, once.
    pub fn attachments(&self, segment: &Rc<Segment>) -> usize {
        Rc::strong_count(segment) - 1 - usize::from(!self.is_removed(segment.id))
    }
}
