//! Tells a container's disks of its writes and its syncs, and fails what they have no room for.

use std::{
    fs::{self, Metadata},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use rustix::io::Errno;
use syscalls::Sysno::{self, *};

use super::{
    call::{Call, DONE, Failure, Outcome, as_errno, failing},
    locate::Arguments,
};
use crate::{Disk, linux::host::ClockKind};

/// What every file system says that it has, in blocks and in files, whatever the host has.
const BLOCK: u64 = 4096;
const BLOCKS: u64 = 25 << 20;

pub fn of<'a>(call: &'a Call, host: &Path) -> Option<&'a Disk> {
    call.process.root.as_ref()?.disk_of(host)
}

fn of_descriptor<'a>(call: &'a Call, descriptor: i32) -> Option<(&'a Disk, PathBuf)> {
    call.process.root.as_ref().filter(|root| !root.disks.is_empty())?;
    let path = call.descriptor_path(descriptor).read_link().ok()?;
    Some((of(call, &path)?, path))
}

/// Before a file or a folder is made there.
pub fn require_room(call: &Call, host: &Path) -> Result<(), Failure> {
    let is_full = of(call, host).is_some_and(Disk::is_full) && host.symlink_metadata().is_err();
    if is_full { failing(Errno::NOSPC) } else { Ok(()) }
}

/// The descriptor's position and flags.
fn state_of(call: &Call, descriptor: i32) -> Option<(u64, i32)> {
    let text = fs::read_to_string(call.proc_path(format_args!("fdinfo/{descriptor}"))).ok()?;
    let mut values = text.split_whitespace().skip(1).step_by(2);
    Some((values.next()?.parse().ok()?, i32::from_str_radix(values.next()?, 8).ok()?))
}

/// Before the call writes to the file. `count` gives how much it means to.
pub fn note_write(call: &Call, descriptor: i32, file: &Metadata, count: impl Fn() -> u64) -> Result<(), Failure> {
    let Some((disk, path)) = of_descriptor(call, descriptor) else { return Ok(()) };
    let (position, flags) = state_of(call, descriptor).ok_or(Errno::BADF)?;
    let [_, _, second, offset, ..] = call.arguments;
    let range = match call.number {
        ftruncate => 0..0,
        fallocate => second..second.saturating_add(offset),
        _ if flags & libc::O_APPEND != 0 => file.len()..file.len().saturating_add(count()),
        pwrite64 | pwritev | pwritev2 if offset != u64::MAX => offset..offset.saturating_add(count()),
        _ => position..position.saturating_add(count()),
    };
    if disk.is_full() && range.end > file.len() {
        return failing(Errno::NOSPC);
    }
    if matches!(call.number, ftruncate | fallocate) || flags & libc::O_DSYNC != 0 {
        disk.note_sync(Some(file));
    } else if file.nlink() > 0 {
        // A file that cannot be read back is not lost.
        _ = disk.note_write(&path, file, range, call.kernel.clock.peek(ClockKind::Wall));
    }
    Ok(())
}

/// The host's own disk need not wait for it.
pub fn sync(call: &Call) -> Outcome {
    call.is_on_host.set(true);
    if matches!(call.number, Sysno::sync | syncfs) {
        call.process.root.iter().flat_map(|root| &root.disks).for_each(|disk| disk.note_sync(None));
    } else if call.process.descriptors.get(call.int(0)).is_some() {
        return failing(Errno::INVAL);
    } else {
        let file = call.descriptor_path(call.int(0)).metadata().map_err(|_| Errno::BADF)?;
        call.process.root.iter().flat_map(|root| &root.disks).for_each(|disk| disk.note_sync(Some(&file)));
    }
    DONE
}

pub fn summary(call: &Call) -> Outcome {
    let host = match call.number {
        statfs => Arguments::of(call).locate(0)?.view,
        _ => call.descriptor_path(call.int(0)).read_link().map_err(|_| Errno::BADF)?,
    };
    if call.number == statfs {
        host.metadata().map_err(as_errno)?;
    }
    let free = if of(call, &host).is_some_and(Disk::is_full) { 0 } else { BLOCKS / 10 * 9 };
    let kind = if host.starts_with("/proc") { libc::PROC_SUPER_MAGIC } else { libc::EXT4_SUPER_MAGIC };
    // Then come its id, the longest name, and the size of a fragment.
    let words: [u64; 15] =
        [kind as u64, BLOCK, BLOCKS, free, free, BLOCKS, BLOCKS / 10 * 9, 0, 255, BLOCK, 0, 0, 0, 0, 0];
    call.write(call.arguments[1], &words)?;
    DONE
}
