//! The buffers that a call reads into or writes from.

use rustix::io::Errno;
use syscalls::Sysno;

use super::call::Call;

/// No pipe or socket holds more, so no more is copied at once.
const CHUNK: usize = 256 << 10;
const MOST_BUFFERS: u64 = 1024;

/// The addresses and lengths of a program's buffers.
pub struct Buffers(Vec<[u64; 2]>);

impl Buffers {
    pub fn one(address: u64, length: u64) -> Self {
        Self(vec![[address, length]])
    }

    pub fn many(call: &Call, address: u64, count: u64) -> Result<Self, Errno> {
        if count > MOST_BUFFERS { Err(Errno::INVAL) } else { call.read_many(address, count as usize).map(Self) }
    }

    pub fn of(call: &Call) -> Result<Self, Errno> {
        let [_, address, size, ..] = call.arguments;
        let is_plain = matches!(call.number, Sysno::read | Sysno::write);
        if is_plain { Ok(Self::one(address, size)) } else { Self::many(call, address, size) }
    }

    pub fn len(&self) -> usize {
        self.0.iter().fold(0, |sum, [_, length]| sum.saturating_add(*length as usize))
    }

    /// The places of `count` bytes, from `skipped` on.
    fn pieces(&self, mut skipped: usize, mut count: usize) -> impl Iterator<Item = (u64, usize)> {
        let piece = move |[address, length]: &[u64; 2]| {
            let start = skipped.min(*length as usize);
            let size = count.min(*length as usize - start);
            (skipped, count) = (skipped - start, count - size);
            (size > 0).then_some((address.wrapping_add(start as u64), size))
        };
        self.0.iter().filter_map(piece)
    }

    pub fn gather(&self, call: &Call, skipped: usize) -> Result<Vec<u8>, Errno> {
        let mut bytes = Vec::new();
        for (address, size) in self.pieces(skipped, CHUNK) {
            let start = bytes.len();
            bytes.resize(start + size, 0);
            call.read_into(address, &mut bytes[start..])?;
        }
        Ok(bytes)
    }

    pub fn scatter(&self, call: &Call, skipped: usize, mut bytes: &[u8]) -> Result<(), Errno> {
        self.pieces(skipped, bytes.len())
            .try_for_each(|(address, size)| call.write_bytes(address, bytes.split_off(..size).unwrap_or_default()))
    }
}
