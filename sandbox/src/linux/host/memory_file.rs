//! A file that is only in the tracer's memory, and that a program can open.

use std::{
    fs::File,
    io::{self, Write},
    os::fd::AsRawFd,
    path::PathBuf,
};

use rustix::{
    fs::{MemfdFlags, ftruncate, memfd_create},
    io::Errno,
};

pub struct MemoryFile(File);

impl MemoryFile {
    fn new() -> Result<Self, Errno> {
        Ok(Self(memfd_create("sandbox", MemfdFlags::CLOEXEC)?.into()))
    }

    pub fn of_size(size: u64) -> Result<Self, Errno> {
        Self::new().and_then(|file| ftruncate(&file.0, size).map(|()| file))
    }

    pub fn with(content: &[u8]) -> io::Result<Self> {
        let mut file = Self::new()?;
        file.0.write_all(content).map(|()| file)
    }

    pub fn path(&self) -> PathBuf {
        format!("/proc/{}/fd/{}", std::process::id(), self.0.as_raw_fd()).into()
    }
}
