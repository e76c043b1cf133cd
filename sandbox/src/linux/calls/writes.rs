//! Calls that change the content of a host's file. The limit on files and the file's disk hear of each before it is made.

use std::{
    fs::{File, Metadata},
    io::Read,
    ops::Range,
    os::unix::fs::MetadataExt,
};

use rustix::io::Errno;
use syscalls::Sysno::*;

use super::{
    buffers::Buffers,
    call::{Call, Failure, Outcome, Reply, failing, returning},
    disks,
};
use crate::linux::{
    host::ClockKind,
    kernel::paths::{BLOCK, Change, allocated},
};

/// Linux writes no more in one call.
const LONGEST_WRITE: u64 = 0x7fff_f000;

/// The descriptor's position and flags.
fn state_of(call: &Call, descriptor: i32) -> Option<(u64, i32)> {
    let mut start = [0; 64];
    let length = File::open(call.proc_path(format_args!("fdinfo/{descriptor}"))).ok()?.read(&mut start).ok()?;
    let mut values = str::from_utf8(&start[..length]).ok()?.split_whitespace().skip(1).step_by(2);
    Some((values.next()?.parse().ok()?, i32::from_str_radix(values.next()?, 8).ok()?))
}

/// What is left to read of a file, from the offset at `address` or else from its position.
fn rest_of(call: &Call, descriptor: i32, address: u64) -> Option<u64> {
    let file = call.descriptor_path(descriptor).metadata().ok().filter(|file| file.is_file() && file.len() > 0)?;
    let offset = call.read_optional(address).ok()?.or_else(|| Some(state_of(call, descriptor)?.0))?;
    Some(file.len().saturating_sub(offset))
}

/// The bytes of the file that the call means to write. `flags` are the descriptor's.
fn range_of(call: &Call, descriptor: i32, file: &Metadata, flags: i32) -> Result<Range<u64>, Errno> {
    let [_, second, third, fourth, fifth, _] = call.arguments;
    let copied = |from, offset, most: u64| rest_of(call, call.int(from), offset).unwrap_or(most).min(most);
    let gathered = || Buffers::many(call, second, third).map(|buffers| buffers.len() as u64);
    let (offset, count) = match call.number {
        ftruncate => return Ok(0..0),
        fallocate if call.int(1) & (libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_COLLAPSE_RANGE) != 0 => {
            return Ok(0..0);
        }
        fallocate if (third | fourth) >> 63 != 0 => return Err(Errno::INVAL),
        fallocate => return Ok(third..third + fourth),
        write => (None, third),
        writev => (None, gathered()?),
        pwrite64 => (Some(fourth), third),
        sendfile => (None, copied(1, third, fourth)),
        splice | copy_file_range => (call.read_optional(fourth)?, copied(0, second, fifth)),
        _ => (Some(fourth).filter(|offset| *offset != u64::MAX), gathered()?),
    };
    let start = match offset {
        Some(offset) if offset >> 63 != 0 => return Err(Errno::INVAL),
        _ if flags & libc::O_APPEND != 0 || call.int_of(pwritev2, 5) & libc::RWF_APPEND != 0 => file.len(),
        Some(offset) => offset,
        None => state_of(call, descriptor).ok_or(Errno::BADF)?.0,
    };
    Ok(if count == 0 { 0..0 } else { start..start.saturating_add(count.min(LONGEST_WRITE)) })
}

/// The most that writing those bytes can allocate.
fn growth(file: &Metadata, range: &Range<u64>) -> u64 {
    let filled = if allocated(file) >= file.len() { file.len().div_ceil(BLOCK) } else { 0 };
    range.end.div_ceil(BLOCK).saturating_sub(filled.max(range.start / BLOCK)).saturating_mul(BLOCK)
}

pub fn to_host(call: &Call, descriptor: i32) -> Outcome {
    call.is_on_host.set(true);
    let (path, file_system) = (call.descriptor_path(descriptor), &call.kernel.file_system);
    let Some(file) = path.metadata().ok().filter(|file| file.is_file()) else { return Ok(Reply::Pass) };
    let known = call.process.descriptors.on_host(descriptor);
    let flags = known.as_ref().map(|known| known.flags.get()).or_else(|| Some(state_of(call, descriptor)?.1));
    let Some(flags) = flags.filter(|flags| flags & libc::O_ACCMODE != libc::O_RDONLY) else { return Ok(Reply::Pass) };
    let (range, now) = (range_of(call, descriptor, &file, flags)?, call.kernel.clock.peek(ClockKind::Wall));
    let disk = known.and_then(|known| disks::at(call, known.disk));
    if disk.is_some_and(|disk| disk.is_full() && range.end > file.len()) {
        return failing(Errno::NOSPC);
    }
    let length =
        if call.number == ftruncate { (call.arguments[1] as i64).max(0) as u64 } else { range.end.max(file.len()) };
    file_system.space.admit(&path, &file, growth(&file, &range), length)?;

    let resizes = matches!(call.number, ftruncate | fallocate);
    let syncs = flags & libc::O_DSYNC != 0 || call.int_of(pwritev2, 5) & (libc::RWF_DSYNC | libc::RWF_SYNC) != 0;
    match disk {
        Some(disk) if resizes || syncs => disk.note_lasting(&file, (!resizes).then_some(range), now),
        // A file that cannot be read back is not lost.
        Some(disk) if file.nlink() > 0 && !range.is_empty() => _ = disk.note_write(&path, &file, range, now),
        _ => {}
    }
    file_system.note(Change::Written, &path, &file, now);
    if resizes { returning(resize(call, &path)?) } else { Ok(Reply::Pass) }
}

/// It may give space back.
fn resize(call: &Call, path: &std::path::Path) -> Result<i64, Failure> {
    let outcome = call.as_it_is();
    _ = path.metadata().map(|file| call.kernel.file_system.space.observe(Some(path), &file));
    outcome
}
