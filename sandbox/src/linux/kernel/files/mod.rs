//! Open files that the tracer keeps: all on which a thread could wait.
//!
//! The process holds a real descriptor for each, an unconnected socket, so that the host deals out the numbers and
//! remembers close-on-exec. A descriptor that is not in the table is the host's, and never makes a thread wait.

mod epoll;
mod inotify;
mod notification;
mod pipe;
mod simple;

use std::{
    any::Any,
    cell::{Cell, RefCell},
    collections::BTreeMap,
    rc::Rc,
    time::Duration,
};

pub use epoll::Epoll;
pub use inotify::{FileId, Inotify};
pub use notification::{EventFile, SignalFile, TimerFile};
pub use pipe::{PIPE_CAPACITY, PipeEnd};
use rustix::io::Errno;
pub use simple::{Output, RandomDevice};

pub const READABLE: u32 = (libc::EPOLLIN | libc::EPOLLRDNORM) as u32;
pub const WRITABLE: u32 = (libc::EPOLLOUT | libc::EPOLLWRNORM) as u32;
pub const FAILED: u32 = libc::EPOLLERR as u32;
pub const HUNG_UP: u32 = libc::EPOLLHUP as u32;
pub const PEER_DONE: u32 = libc::EPOLLRDHUP as u32;

#[derive(Clone, Copy, Default)]
pub struct Readiness {
    /// As `poll` and `epoll` both give them.
    pub events: u32,
    /// These change whenever Linux would wake a reader, and a writer. Edge-triggered `epoll` goes by them.
    pub read_edge: u64,
    pub write_edge: u64,
}

/// `events` if `condition` holds.
pub fn when(condition: bool, events: u32) -> u32 {
    if condition { events } else { 0 }
}

#[derive(Clone, Copy)]
pub enum Direction {
    Read,
    Write,
}

/// No method waits. `EAGAIN` says that the caller would have to.
pub trait Device: Any {
    fn readiness(&self) -> Readiness;

    fn read(&self, _most: usize) -> Result<Vec<u8>, Errno> {
        Err(Errno::INVAL)
    }

    fn write(&self, _bytes: &[u8]) -> Result<usize, Errno> {
        Err(Errno::INVAL)
    }

    /// How much there is to read.
    fn available(&self) -> Result<usize, Errno> {
        Err(Errno::NOTTY)
    }

    /// How long a call on it may wait.
    fn timeout(&self, _: Direction) -> Option<Duration> {
        None
    }

    /// What `stat` gives, unless the real descriptor's is right.
    fn mode(&self) -> Option<u16> {
        Some(0o600)
    }
}

/// What duplicated descriptors share.
pub struct OpenFile {
    pub device: Rc<dyn Device>,
    /// The access mode, and `O_NONBLOCK`.
    pub flags: Cell<i32>,
}

impl OpenFile {
    pub fn new(device: Rc<dyn Device>, flags: i32) -> Rc<Self> {
        Rc::new(Self { device, flags: (flags & (libc::O_ACCMODE | libc::O_NONBLOCK)).into() })
    }

    pub fn is_blocking(&self) -> bool {
        self.flags.get() & libc::O_NONBLOCK == 0
    }

    pub fn set_blocking(&self, is_blocking: bool) {
        self.flags.update(|flags| if is_blocking { flags & !libc::O_NONBLOCK } else { flags | libc::O_NONBLOCK });
    }

    pub fn as_device<D: Device>(&self) -> Option<Rc<D>> {
        (self.device.clone() as Rc<dyn Any>).downcast().ok()
    }
}

/// The host is not told of these, as they would have it wait for its own disk.
pub const WITHHELD_FLAGS: i32 = libc::O_SYNC | libc::O_DSYNC | libc::O_DIRECT;

/// What the tracer remembers of a host's file that a container has opened.
pub struct HostFile {
    /// Its index among the container's disks.
    pub disk: Option<usize>,
    pub flags: Cell<i32>,
}

#[derive(Clone)]
enum Entry {
    Virtual(Rc<OpenFile>),
    Host(Rc<HostFile>),
}

#[derive(Clone, Default)]
pub struct Descriptors(RefCell<BTreeMap<i32, Entry>>);

impl Descriptors {
    pub fn get(&self, descriptor: i32) -> Option<Rc<OpenFile>> {
        if let Some(Entry::Virtual(file)) = self.0.borrow().get(&descriptor) { Some(file.clone()) } else { None }
    }

    pub fn on_host(&self, descriptor: i32) -> Option<Rc<HostFile>> {
        if let Some(Entry::Host(file)) = self.0.borrow().get(&descriptor) { Some(file.clone()) } else { None }
    }

    /// `None` makes it the host's, or closed.
    pub fn set(&self, descriptor: i32, file: Option<Rc<OpenFile>>) {
        self.put(descriptor, file.map(Entry::Virtual));
    }

    pub fn set_on_host(&self, descriptor: i32, file: HostFile) {
        self.put(descriptor, Some(Entry::Host(file.into())));
    }

    pub fn copy(&self, from: i32, to: i32) {
        let entry = self.0.borrow().get(&from).cloned();
        self.put(to, entry);
    }

    fn put(&self, descriptor: i32, entry: Option<Entry>) {
        match entry {
            Some(entry) => self.0.borrow_mut().insert(descriptor, entry),
            None => self.0.borrow_mut().remove(&descriptor),
        };
    }

    pub fn retain(&self, is_kept: impl Fn(i32) -> bool) {
        self.0.borrow_mut().retain(|descriptor, _| is_kept(*descriptor));
    }
}
