//! An end of a pipe or FIFO.

use rustix::io::Errno;

use super::{Device, FAILED, HUNG_UP, READABLE, Readiness, WRITABLE, when};
use crate::pipe::{ATOMIC_WRITE, Reader, SharedPipe, Writer};

pub const PIPE_CAPACITY: usize = 64 << 10;

pub struct PipeEnd {
    pub pipe: SharedPipe,
    reader: Option<Reader>,
    writer: Option<Writer>,
    /// A FIFO's reader hears of no hang-up before a writer has come.
    writers_before: Option<u64>,
}

impl PipeEnd {
    pub fn open(pipe: &SharedPipe, flags: i32) -> Self {
        let access = flags & libc::O_ACCMODE;
        let reader = (access != libc::O_WRONLY).then(|| Reader::new(pipe));
        let writer = (access != libc::O_RDONLY).then(|| Writer::new(pipe));
        let state = pipe.lock();
        Self { pipe: pipe.clone(), reader, writer, writers_before: (state.writers == 0).then_some(state.writers_ever) }
    }
}

impl Device for PipeEnd {
    fn readiness(&self) -> Readiness {
        let pipe = self.pipe.lock();
        let is_hung_up = pipe.writers == 0 && self.writers_before != Some(pipe.writers_ever);
        let reading = when(pipe.len() > 0, READABLE) | when(is_hung_up, HUNG_UP);
        let writing = when(pipe.room() >= ATOMIC_WRITE, WRITABLE) | when(pipe.readers == 0, FAILED);
        let events = when(self.reader.is_some(), reading) | when(self.writer.is_some(), writing);
        Readiness { events, read_edge: pipe.arrivals, write_edge: pipe.drains }
    }

    fn read(&self, most: usize) -> Result<Vec<u8>, Errno> {
        let mut pipe = self.reader.as_ref().ok_or(Errno::BADF)?.lock();
        if most > 0 && pipe.len() == 0 && pipe.writers > 0 { Err(Errno::AGAIN) } else { Ok(pipe.pop(most)) }
    }

    fn write(&self, bytes: &[u8]) -> Result<usize, Errno> {
        let mut pipe = self.writer.as_ref().ok_or(Errno::BADF)?.lock();
        let least = if bytes.len() <= ATOMIC_WRITE { bytes.len() } else { 1 };
        match () {
            () if pipe.readers == 0 => Err(Errno::PIPE),
            () if pipe.room() < least => Err(Errno::AGAIN),
            () => Ok(pipe.push(bytes)),
        }
    }

    fn available(&self) -> Result<usize, Errno> {
        Ok(self.pipe.lock().len())
    }

    fn mode(&self) -> Option<u16> {
        Some(libc::S_IFIFO as u16 | 0o600)
    }
}
