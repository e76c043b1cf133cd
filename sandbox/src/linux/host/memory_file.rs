//! A file that is only in the tracer's memory, and that a program can open.

use std::{
    fs::File,
    io::{self, Write},
    os::fd::AsRawFd,
    path::PathBuf,
};

use rustix::{
    fs::{MemfdFlags, SealFlags, fcntl_add_seals, ftruncate, memfd_create},
    io::Errno,
};

pub struct MemoryFile(File, PathBuf);

impl MemoryFile {
    fn new() -> Result<Self, Errno> {
        let file = memfd_create("sandbox", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?;
        let path = format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd());
        Ok(Self(file.into(), path.into()))
    }

    pub fn of_size(size: u64) -> Result<Self, Errno> {
        Self::new().and_then(|file| ftruncate(&file.0, size).map(|()| file))
    }

    /// Nothing can change it.
    pub fn with(content: &[u8]) -> io::Result<Self> {
        let mut file = Self::new()?;
        file.0.write_all(content)?;
        fcntl_add_seals(&file.0, SealFlags::WRITE | SealFlags::GROW | SealFlags::SHRINK)?;
        Ok(file)
    }

    pub fn path(&self) -> PathBuf {
        self.1.clone()
    }
}
