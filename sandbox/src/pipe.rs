//! Bytes on their way in one direction: a pipe, or half of a connection.

use std::{collections::VecDeque, sync::Arc, task::Waker, time::Duration};

use parking_lot::{Mutex, MutexGuard};

/// A write to a pipe of at most this much is never split.
pub const ATOMIC_WRITE: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Breakage {
    Reset,
    TimedOut,
}

#[derive(Debug, Default)]
pub struct Pipe {
    bytes: VecDeque<u8>,
    capacity: usize,
    /// The length of each message, where boundaries are kept.
    messages: Option<VecDeque<usize>>,
    pub readers: usize,
    pub writers: usize,
    /// A FIFO's opener waits for these to change, since the other end may be closed again before it looks.
    pub readers_ever: u64,
    pub writers_ever: u64,
    /// How the connection broke, until the reader is told.
    pub breakage: Option<Breakage>,
    /// How long the writer's keep-alive probes may go unanswered, if it sends any.
    pub keep_alive: Option<Duration>,
    /// These count what would wake an edge-triggered reader, and writer.
    pub arrivals: u64,
    pub drains: u64,
    /// Those of an end that is outside the sandbox.
    pub read_waker: Option<Waker>,
    pub write_waker: Option<Waker>,
}

pub type SharedPipe = Arc<Mutex<Pipe>>;

impl Pipe {
    pub fn shared(capacity: usize, keeps_boundaries: bool) -> SharedPipe {
        Arc::new(Mutex::new(Self { capacity, messages: keeps_boundaries.then(VecDeque::new), ..Self::default() }))
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    pub fn room(&self) -> usize {
        self.capacity.saturating_sub(self.bytes.len())
    }

    /// Gives how much it took. A message is taken whole or not at all.
    pub fn push(&mut self, bytes: &[u8]) -> usize {
        let room = self.room();
        let count = if self.messages.is_some() && room > 0 { bytes.len() } else { bytes.len().min(room) };
        if count > 0 {
            self.bytes.extend(&bytes[..count]);
            self.messages.iter_mut().for_each(|lengths| lengths.push_back(count));
            self.wake_reader();
        }
        count
    }

    pub fn peek(&self, most: usize) -> Vec<u8> {
        let count = self.next_message().unwrap_or(self.len()).min(most);
        let (front, back) = self.bytes.as_slices();
        let in_front = count.min(front.len());
        [&front[..in_front], &back[..count - in_front]].concat()
    }

    /// What does not fit of a message is lost.
    pub fn pop(&mut self, most: usize) -> Vec<u8> {
        let (bytes, was_full) = (self.peek(most), self.room() < ATOMIC_WRITE);
        let gone = self.messages.as_mut().and_then(VecDeque::pop_front).unwrap_or(bytes.len());
        self.bytes.drain(..gone);
        if was_full {
            self.wake_writer();
        }
        bytes
    }

    pub fn next_message(&self) -> Option<usize> {
        self.messages.as_ref()?.front().copied()
    }

    pub fn wake_reader(&mut self) {
        self.arrivals += 1;
        self.read_waker.take().into_iter().for_each(Waker::wake);
    }

    fn wake_writer(&mut self) {
        self.drains += 1;
        self.write_waker.take().into_iter().for_each(Waker::wake);
    }
}

/// Once all are dropped, writes fail.
#[derive(Debug)]
pub struct Reader(SharedPipe);

/// Once all are dropped, reads come to an end.
#[derive(Debug)]
pub struct Writer(SharedPipe);

impl Reader {
    pub fn new(pipe: &SharedPipe) -> Self {
        let mut state = pipe.lock();
        state.readers += 1;
        state.readers_ever += 1;
        Self(pipe.clone())
    }

    pub fn lock(&self) -> MutexGuard<'_, Pipe> {
        self.0.lock()
    }
}

impl Writer {
    pub fn new(pipe: &SharedPipe) -> Self {
        let mut state = pipe.lock();
        state.writers += 1;
        state.writers_ever += 1;
        Self(pipe.clone())
    }

    pub fn lock(&self) -> MutexGuard<'_, Pipe> {
        self.0.lock()
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        let mut pipe = self.lock();
        pipe.readers -= 1;
        pipe.wake_writer();
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        let mut pipe = self.lock();
        pipe.writers -= 1;
        pipe.wake_reader();
    }
}
