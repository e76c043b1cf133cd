//! What a process has mapped, as the host lists it.

use std::ops::Range;

use super::Tracee;

pub struct Mapping {
    pub addresses: Range<u64>,
    /// Such as `rw-s`.
    pub access: String,
    pub offset: u64,
    pub device: u64,
    pub inode: u64,
    pub name: String,
}

impl Mapping {
    fn parse(line: &str) -> Option<Self> {
        let (hex, mut fields) = (|text: &str| u64::from_str_radix(text, 16).ok(), line.splitn(6, ' '));
        let ((start, end), access, offset) = (fields.next()?.split_once('-')?, fields.next()?, fields.next()?);
        let (major, minor) = fields.next()?.split_once(':')?;
        Some(Self {
            addresses: hex(start)?..hex(end)?,
            access: access.into(),
            offset: hex(offset)?,
            device: libc::makedev(hex(major)? as u32, hex(minor)? as u32),
            inode: fields.next()?.parse().ok()?,
            name: fields.next().unwrap_or_default().trim_start().into(),
        })
    }

    pub fn is_shared(&self) -> bool {
        self.access.ends_with('s')
    }
}

impl Tracee {
    pub fn mappings(&self) -> Vec<Mapping> {
        let text = std::fs::read(format!("/proc/{}/maps", self.id())).unwrap_or_default();
        String::from_utf8_lossy(&text).lines().filter_map(Mapping::parse).collect()
    }
}
