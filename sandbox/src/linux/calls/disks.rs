//! Tells a container's disks of its syncs, and fails what they have no room for.

use std::{os::unix::fs::MetadataExt, path::Path};

use rustix::io::Errno;
use syscalls::Sysno::{self, *};

use super::{
    call::{Call, DONE, Failure, Outcome, as_errno, failing},
    locate::Arguments,
};
use crate::{Disk, linux::kernel::paths::BLOCK};

/// What every file system says that it has, in blocks and in files, whatever the host has.
const BLOCKS: u64 = 25 << 20;

pub fn of<'a>(call: &'a Call, host: &Path) -> Option<&'a Disk> {
    at(call, call.process.root.as_ref()?.disk_of(host))
}

pub fn at<'a>(call: &'a Call, index: Option<usize>) -> Option<&'a Disk> {
    call.process.root.as_ref()?.disks.get(index?)
}

/// Before a file or a folder is made there.
pub fn require_room(call: &Call, host: &Path) -> Result<(), Failure> {
    match host.symlink_metadata() {
        Ok(_) => Ok(()),
        Err(_) if of(call, host).is_some_and(Disk::is_full) => failing(Errno::NOSPC),
        Err(_) => Ok(call.kernel.file_system.space.require(BLOCK)?),
    }
}

fn note_sync(call: &Call, inode: Option<u64>) {
    call.process.root.iter().flat_map(|root| &root.disks).for_each(|disk| disk.note_sync(inode));
}

/// The host's own disk need not wait for it.
pub fn sync(call: &Call) -> Outcome {
    call.is_on_host.set(true);
    if matches!(call.number, Sysno::sync | syncfs) {
        note_sync(call, None);
    } else if call.process.descriptors.get(call.int(0)).is_some() {
        return failing(Errno::INVAL);
    } else {
        let file = call.descriptor_path(call.int(0)).metadata().map_err(|_| Errno::BADF)?;
        note_sync(call, Some(file.ino()));
    }
    DONE
}

pub fn sync_mapping(call: &Call) -> Outcome {
    call.is_on_host.set(true);
    let [start, length, flags, ..] = call.arguments;
    // The host checks the rest, and does not wait.
    call.on_host(msync, &[start, length, flags & !(libc::MS_SYNC as u64)])?;
    if call.int(2) & libc::MS_SYNC != 0 {
        let mappings = call.mappings().into_iter().filter(|mapping| mapping.is_shared());
        mappings
            .filter(|mapping| mapping.addresses.start < start.saturating_add(length) && start < mapping.addresses.end)
            .for_each(|mapping| note_sync(call, Some(mapping.inode)));
    }
    DONE
}

/// `sync_file_range` promises nothing about a power cut.
pub fn start_writing(call: &Call) -> Outcome {
    match call.file(call.int(0)) {
        Some(_) => failing(Errno::SPIPE),
        None if call.is_open(call.int(0)) => DONE,
        None => failing(Errno::BADF),
    }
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
