//! An `inotify` instance. It hears of changes that the sandbox's own processes make, and of no reads.

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeMap, VecDeque},
    fs::Metadata,
    os::unix::fs::MetadataExt,
};

use rustix::io::Errno;

use super::{Device, READABLE, Readiness, when};

/// Linux's default.
const MOST_QUEUED: usize = 16_384;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileId(u64, u64);

impl FileId {
    pub fn inode(self) -> u64 {
        self.1
    }
}

impl From<&Metadata> for FileId {
    fn from(metadata: &Metadata) -> Self {
        Self(metadata.dev(), metadata.ino())
    }
}

#[derive(Default)]
pub struct Inotify {
    /// Each with its descriptor and mask.
    watches: RefCell<BTreeMap<FileId, (i32, u32)>>,
    last_watch: Cell<i32>,
    records: RefCell<VecDeque<Vec<u8>>>,
    arrivals: Cell<u64>,
}

impl Inotify {
    pub fn watch(&self, file: FileId, mask: u32) -> i32 {
        let mut watches = self.watches.borrow_mut();
        let (watch, wanted) = watches.entry(file).or_insert_with(|| {
            self.last_watch.update(|watch| watch + 1);
            (self.last_watch.get(), 0)
        });
        *wanted = when(mask & libc::IN_MASK_ADD != 0, *wanted) | mask;
        *watch
    }

    pub fn unwatch(&self, watch: i32) -> Result<(), Errno> {
        self.watches.borrow_mut().extract_if(.., |_, (other, _)| *other == watch).next().ok_or(Errno::INVAL)?;
        self.queue(watch, libc::IN_IGNORED, 0, &[]);
        Ok(())
    }

    /// `name` is empty if it is about the file itself, and not about one in it.
    pub fn notify(&self, file: FileId, mask: u32, cookie: u32, name: &[u8]) {
        let Some((watch, wanted)) = self.watches.borrow().get(&file).copied() else { return };
        let is_wanted = wanted & mask & libc::IN_ALL_EVENTS != 0;
        if is_wanted {
            self.queue(watch, mask, cookie, name);
        }
        if mask & libc::IN_DELETE_SELF != 0 || is_wanted && wanted & libc::IN_ONESHOT != 0 {
            _ = self.unwatch(watch);
        }
    }

    fn queue(&self, watch: i32, mask: u32, cookie: u32, name: &[u8]) {
        let mut records = self.records.borrow_mut();
        let (header, name) = match records.len() {
            ..MOST_QUEUED => ([watch as u32, mask, cookie], name),
            _ => ([u32::MAX, libc::IN_Q_OVERFLOW, 0], &[][..]),
        };
        let length = if name.is_empty() { 0 } else { (name.len() + 1).next_multiple_of(16) };
        let mut record = [bytemuck::bytes_of(&header), &(length as u32).to_ne_bytes(), name].concat();
        record.resize(16 + length, 0);
        if records.back() != Some(&record) {
            records.push_back(record);
            self.arrivals.update(|count| count + 1);
        }
    }
}

impl Device for Inotify {
    fn readiness(&self) -> Readiness {
        let events = when(!self.records.borrow().is_empty(), READABLE);
        Readiness { events, read_edge: self.arrivals.get(), write_edge: 0 }
    }

    fn read(&self, most: usize) -> Result<Vec<u8>, Errno> {
        let (mut records, mut bytes) = (self.records.borrow_mut(), Vec::new());
        while let Some(record) = records.pop_front_if(|record| bytes.len() + record.len() <= most) {
            bytes.extend(record);
        }
        match (bytes.is_empty(), records.is_empty()) {
            (true, true) => Err(Errno::AGAIN),
            (true, false) => Err(Errno::INVAL),
            _ => Ok(bytes),
        }
    }

    fn available(&self) -> Result<usize, Errno> {
        Ok(self.records.borrow().iter().map(Vec::len).sum())
    }
}
