//! How much an image may take, so that a bad one fills neither the disk nor the memory.

use std::{
    cell::Cell,
    io::{self, Read, Seek, SeekFrom, Write},
};

use crate::error::{ContentError, Failure, damaged};

/// For what is read whole: a manifest, a configuration, a list of accounts.
pub const MAX_DOCUMENT: u64 = 16 << 20;
/// For what comes before one entry of a tar: its long name and its attributes.
pub const MAX_HEADERS: u64 = 1 << 20;

/// For all the layers of an image together.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub bytes: u64,
    pub entries: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { bytes: 16 << 30, entries: 1_000_000 }
    }
}

/// What has been used of the limits.
pub struct Tally {
    limits: Limits,
    bytes: u64,
    entries: u64,
}

impl Tally {
    pub fn new(limits: Limits) -> Self {
        Self { limits, bytes: 0, entries: 0 }
    }

    pub fn add_entry(&mut self) -> Result<(), ContentError> {
        self.entries += 1;
        if self.entries > self.limits.entries { Err(ContentError::TooManyEntries(self.limits.entries)) } else { Ok(()) }
    }

    pub fn add_bytes(&mut self, count: u64) -> Result<(), ContentError> {
        self.bytes = self.bytes.saturating_add(count);
        if self.bytes > self.limits.bytes { Err(ContentError::TooLarge(self.limits.bytes)) } else { Ok(()) }
    }

    /// Unlike `io::copy`, it tells a bad source from a full disk.
    pub fn copy(&mut self, from: &mut impl Read, to: &mut impl Write) -> Result<(), Failure> {
        let mut buffer = [0; 32 << 10];
        loop {
            let count = from.read(&mut buffer).map_err(damaged)?;
            if count == 0 {
                return Ok(());
            }
            self.add_bytes(count as u64)?;
            to.write_all(&buffer[..count])?;
        }
    }
}

/// Fails once more than `allowance` is read. The `tar` crate holds a long name in memory however long it is.
pub struct HeaderGuard<'a, R> {
    pub source: R,
    pub allowance: &'a Cell<u64>,
}

impl<R: Read> Read for HeaderGuard<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        let left = self.allowance.get().checked_sub(count as u64);
        self.allowance.set(left.ok_or_else(|| io::Error::other("an entry's headers are too long"))?);
        Ok(count)
    }
}

impl<R: Seek> Seek for HeaderGuard<'_, R> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.source.seek(position)
    }
}
