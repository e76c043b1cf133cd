//! Reading and writing.

use rustix::io::Errno;
use syscalls::Sysno;

use super::{
    call::{Call, Failure, Outcome, Reply, failing, returning},
    writes,
};
use crate::linux::kernel::{
    SignalInfo,
    files::{Direction, OpenFile},
};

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

    fn of(call: &Call) -> Result<Self, Errno> {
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

    fn gather(&self, call: &Call, skipped: usize) -> Result<Vec<u8>, Errno> {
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

pub async fn read(call: &Call<'_>) -> Outcome {
    let Some(file) = call.file(call.int(0)) else { return Ok(Reply::Pass) };
    let (buffers, may_wait) = (Buffers::of(call)?, call.int_of(Sysno::preadv2, 5) & libc::RWF_NOWAIT == 0);
    let outcome = call.block(&file, Direction::Read, may_wait, || file.device.read(buffers.len())).await;
    match &outcome {
        Ok(_) => call.thread.last_read.set(Some(call.int(0))),
        Err(Failure::Errno(Errno::AGAIN)) if call.number == Sysno::read => call.note_needless_stop()?,
        Err(_) => {}
    }
    let bytes = outcome?;
    buffers.scatter(call, 0, &bytes)?;
    returning(bytes.len())
}

pub async fn write(call: &Call<'_>) -> Outcome {
    let Some(file) = call.file(call.int(0)) else { return writes::to_host(call, call.int(0)) };
    returning(send(call, &file, &Buffers::of(call)?, 0, |bytes| file.device.write(bytes)).await?)
}

/// Writes all of it, if the call may wait. `flags` are as for `sendmsg`.
pub async fn send(
    call: &Call<'_>,
    file: &OpenFile,
    buffers: &Buffers,
    flags: i32,
    write: impl Fn(&[u8]) -> Result<usize, Errno>,
) -> Result<usize, Failure> {
    let mut done = 0;
    loop {
        let bytes = buffers.gather(call, done)?;
        match call.block(file, Direction::Write, flags & libc::MSG_DONTWAIT == 0, || write(&bytes)).await {
            Ok(count) if done + count < buffers.len() => done += count,
            Ok(count) => return Ok(done + count),
            Err(_) if done > 0 => return Ok(done),
            Err(failure) => {
                if matches!(failure, Failure::Errno(Errno::PIPE)) && flags & libc::MSG_NOSIGNAL == 0 {
                    let signal = SignalInfo::from_process(libc::SIGPIPE, libc::SI_USER, call.process.id);
                    call.kernel.signal_thread(call.thread, signal);
                }
                return Err(failure);
            }
        }
    }
}

/// With the tracer's files it fails as it does with a file that cannot do it, and programs then read and write.
pub fn copy(call: &Call) -> Outcome {
    let (from, to) = match call.number {
        Sysno::sendfile => (call.int(1), call.int(0)),
        Sysno::tee => (call.int(0), call.int(1)),
        _ => (call.int(0), call.int(2)),
    };
    if call.file(from).or_else(|| call.file(to)).is_some() { failing(Errno::INVAL) } else { writes::to_host(call, to) }
}
