//! Reading and writing.

use rustix::io::Errno;
use syscalls::Sysno;

use super::{
    buffers::Buffers,
    call::{Call, Failure, Outcome, Reply, failing, returning},
    writes,
};
use crate::linux::kernel::{
    SignalInfo,
    files::{Direction, OpenFile},
};

pub async fn read(call: &Call<'_>) -> Outcome {
    let Some(file) = call.file(call.int(0)) else { return Ok(Reply::Pass) };
    let (buffers, may_wait) = (Buffers::of(call)?, call.int_of(Sysno::preadv2, 5) & libc::RWF_NOWAIT == 0);
    let outcome = call.block(&file, Direction::Read, may_wait, || file.device.read(buffers.len())).await;
    match &outcome {
        Ok(_) => call.process.recent.readable.set(Some(call.int(0))),
        Err(Failure::Errno(Errno::AGAIN)) if call.number == Sysno::read => call.note_needless_stop()?,
        Err(_) => {}
    }
    let bytes = outcome?;
    buffers.scatter(call, 0, &bytes)?;
    returning(bytes.len())
}

pub async fn write(call: &Call<'_>) -> Outcome {
    let Some(file) = call.file(call.int(0)) else { return writes::to_host(call, call.int(0)) };
    call.process.recent.note_write(call.int(0));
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
