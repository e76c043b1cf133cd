//! A traced thread's memory. A bad address gives the error that the kernel would.
#![allow(unsafe_code, reason = "another process's memory")]

use bytemuck::Pod;
use rustix::io::Errno;

use super::Tracee;
use crate::linux::x86_64::PAGE;

impl Tracee {
    pub fn read_into(&self, address: u64, buffer: &mut [u8]) -> Result<(), Errno> {
        let ours = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
        let theirs = libc::iovec { iov_base: address as _, iov_len: buffer.len() };
        // SAFETY: `ours` is exactly `buffer`, and the kernel checks `theirs`.
        let count = unsafe { libc::process_vm_readv(self.id(), &ours, 1, &theirs, 1, 0) };
        if count == buffer.len() as isize { Ok(()) } else { Err(Errno::FAULT) }
    }

    pub fn write_bytes(&self, address: u64, bytes: &[u8]) -> Result<(), Errno> {
        let ours = libc::iovec { iov_base: bytes.as_ptr().cast_mut().cast(), iov_len: bytes.len() };
        let theirs = libc::iovec { iov_base: address as _, iov_len: bytes.len() };
        // SAFETY: `ours` is exactly `bytes`, and is only read. The kernel checks `theirs`.
        let count = unsafe { libc::process_vm_writev(self.id(), &ours, 1, &theirs, 1, 0) };
        if count == bytes.len() as isize { Ok(()) } else { Err(Errno::FAULT) }
    }

    pub fn read<T: Pod>(&self, address: u64) -> Result<T, Errno> {
        let mut value = T::zeroed();
        self.read_into(address, bytemuck::bytes_of_mut(&mut value)).map(|()| value)
    }

    /// `None` for a null pointer.
    pub fn read_optional<T: Pod>(&self, address: u64) -> Result<Option<T>, Errno> {
        (address != 0).then(|| self.read(address)).transpose()
    }

    /// The caller bounds `count`.
    pub fn read_many<T: Pod>(&self, address: u64, count: usize) -> Result<Vec<T>, Errno> {
        let mut values = vec![T::zeroed(); count];
        self.read_into(address, bytemuck::cast_slice_mut(&mut values)).map(|()| values)
    }

    /// A C string, no longer than a path may be.
    pub fn read_text(&self, address: u64) -> Result<Vec<u8>, Errno> {
        let mut text = Vec::new();
        while text.len() < libc::PATH_MAX as usize {
            let next = address.wrapping_add(text.len() as u64);
            // The page after this one may not be mapped.
            let piece: Vec<u8> = self.read_many(next, (PAGE - next % PAGE).min(256) as usize)?;
            let end = piece.iter().position(|byte| *byte == 0);
            text.extend(&piece[..end.unwrap_or(piece.len())]);
            if end.is_some() {
                return Ok(text);
            }
        }
        Err(Errno::NAMETOOLONG)
    }

    pub fn write<T: Pod>(&self, address: u64, value: &T) -> Result<(), Errno> {
        self.write_bytes(address, bytemuck::bytes_of(value))
    }

    /// It does nothing for a null pointer.
    pub fn write_optional<T: Pod>(&self, address: u64, value: &T) -> Result<(), Errno> {
        if address == 0 { Ok(()) } else { self.write(address, value) }
    }

    pub fn write_text(&self, address: u64, text: &[u8]) -> Result<(), Errno> {
        self.write_bytes(address, &[text, &[0]].concat())
    }
}
