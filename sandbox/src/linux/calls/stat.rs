//! What is told of a file. Its times are virtual if the program has changed it, and in a container so are its numbers.

use std::{os::unix::fs::MetadataExt, time::Duration};

use rustix::io::Errno;
use syscalls::Sysno;

use super::{
    call::{Call, DONE, Outcome, as_errno, failing},
    locate::Arguments,
    location::{Location, is_own},
    paths::note,
    time::{MICROSECONDS, NANOSECONDS, read_time, time_words},
};
use crate::linux::{
    host::ClockKind,
    kernel::paths::Change,
    x86_64::{STAT, STAT_WORDS, STATX, Status},
};

pub fn stat(call: &Call) -> Outcome {
    let mut arguments = Arguments::of(call);
    let (location, index, layout) = match call.number {
        Sysno::fstat => (None, 1, STAT),
        Sysno::newfstatat => (Some(arguments.locate(1)?), 2, STAT),
        Sysno::statx => (Some(arguments.locate(1)?), 4, STATX),
        _ => (Some(arguments.locate(0)?), 1, STAT),
    };
    let descriptor = location.as_ref().map_or(Some(call.int(0)), |location| location.descriptor);
    let (mut number, no_follow) = (call.number, libc::AT_SYMLINK_NOFOLLOW as u64);
    match call.number {
        _ if !location.is_some_and(|location| location.is_made_up) => {}
        Sysno::newfstatat => arguments.values[3] &= !no_follow,
        Sysno::statx => arguments.values[2] &= !no_follow,
        _ => number = Sysno::stat,
    }
    call.is_on_host.set(true);
    call.on_host(number, &arguments.values)?;

    let address = call.arguments[index];
    let mut words: [u64; STAT_WORDS] = call.read(address)?;
    let real =
        Duration::new((words[layout.modified] as i64).max(0) as u64, words[layout.modified + 1] as u32 % 1_000_000_000);
    let time = time_words(call.kernel.file_system.time_of(words[layout.inode], real), NANOSECONDS);
    for index in [layout.modified, layout.accessed].iter().chain(layout.other_times) {
        words[*index..][..2].copy_from_slice(&time);
    }
    call.write(address, &words)?;
    if let Some(mode) = descriptor.and_then(|descriptor| call.process.descriptors.get(descriptor)?.device.mode()) {
        call.write(address + layout.mode_offset, &mode)?;
    }
    DONE
}

/// The tracer has followed the path already, so it asks the host itself.
pub fn in_container(call: &Call) -> Outcome {
    let (folder, index, flags, result) = match call.number {
        Sysno::fstat => (call.int(0), None, libc::AT_EMPTY_PATH, 1),
        Sysno::newfstatat => (call.int(0), Some(1), call.int(3), 2),
        Sysno::statx => (call.int(0), Some(1), call.int(2), 4),
        _ => (libc::AT_FDCWD, Some(0), 0, 1),
    };
    let path = index.map(|index| call.arguments[index]).filter(|path| *path != 0 || flags & libc::AT_EMPTY_PATH == 0);
    let path = path.map(|address| call.read_text(address)).transpose()?.unwrap_or_default();
    if path.is_empty() && flags & libc::AT_EMPTY_PATH == 0 {
        return failing(Errno::NOENT);
    }
    let location = Location::of(call, folder, &path, index.unwrap_or(0))?;
    let is_descriptor = path.is_empty() && (folder != libc::AT_FDCWD || index.is_none());
    let file = match location.metadata() {
        _ if is_descriptor && folder < 0 => return failing(Errno::BADF),
        found => found.map_err(|error| if is_descriptor { Errno::BADF } else { as_errno(error) })?,
    };
    let (descriptors, file_system) = (&call.process.descriptors, &call.kernel.file_system);
    let descriptor = if is_descriptor { Some(folder) } else { location.descriptor };
    let disk = match descriptor {
        Some(descriptor) => descriptors.on_host(descriptor).and_then(|file| file.disk),
        None if path.is_empty() => {
            location.view.read_link().ok().and_then(|host| call.process.root.as_ref()?.disk_of(&host))
        }
        None => call.process.root.as_ref().and_then(|root| root.disk_of(&location.view)),
    };
    // The root is the first device, and each disk is another.
    let (device, inode) = file_system.number_of(&file, disk.map_or(1, |index| index as u32 + 2));
    let real = Duration::new(file.mtime().max(0) as u64, file.mtime_nsec() as u32);
    let status = Status {
        device,
        inode,
        links: file.nlink() as u32,
        mode: descriptor
            .and_then(|descriptor| descriptors.get(descriptor)?.device.mode())
            .unwrap_or(file.mode() as u16),
        owner: call.process.owner(),
        special: file.rdev(),
        size: file.len(),
        // Beyond these are the host's own records, which depend on where it has put the file.
        blocks: file.blocks().min(file.len().div_ceil(4096) * 8),
        time: time_words(file_system.time_of(file.ino(), real), NANOSECONDS),
    };
    match call.number {
        Sysno::statx => call.write(call.arguments[result], &status.to_statx())?,
        _ => call.write(call.arguments[result], &status.to_stat())?,
    }
    DONE
}

pub fn set_times(call: &Call) -> Outcome {
    let (index, mut arguments) =
        (usize::from(!matches!(call.number, Sysno::utime | Sysno::utimes)), Arguments::of(call));
    let (location, times) = (arguments.locate(index)?, call.arguments[index + 1]);
    let follows = call.int_of(Sysno::utimensat, 3) & libc::AT_SYMLINK_NOFOLLOW == 0;
    if location.descriptor.is_some_and(|descriptor| !is_own(call, descriptor)) {
        return DONE;
    }
    arguments.execute()?;

    // The time of access comes first, and is not kept.
    let now = Some(call.kernel.clock.peek(ClockKind::Wall));
    let modified = match call.number {
        _ if times == 0 => now,
        Sysno::utime => Some(Duration::from_secs(call.read::<i64>(times + 8)?.max(0) as u64)),
        Sysno::utimensat if call.read::<i64>(times + 24)? == libc::UTIME_NOW => now,
        Sysno::utimensat => read_time(call, times + 16, NANOSECONDS).ok().flatten(),
        _ => read_time(call, times + 16, MICROSECONDS).ok().flatten(),
    };
    let file = if follows { location.view.metadata() } else { location.view.symlink_metadata() }.ok();
    if let Some((file, time)) = file.as_ref().zip(modified) {
        call.kernel.file_system.set_time(file, time);
    }
    note(call, Change::Attributes, &location, file);
    DONE
}
