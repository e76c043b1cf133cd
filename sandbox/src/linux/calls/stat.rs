//! The times of files, which are virtual for those that the program has changed.

use std::time::Duration;

use syscalls::Sysno;

use super::{
    call::{Call, DONE, Outcome},
    identity,
    locate::Arguments,
    paths::note,
    time::{MICROSECONDS, NANOSECONDS, read_time, time_words},
};
use crate::linux::{
    host::ClockKind,
    kernel::paths::Change,
    x86_64::{STAT, STAT_WORDS, STATX},
};

pub fn stat(call: &Call) -> Outcome {
    let mut arguments = Arguments::of(call);
    let (descriptor, index, layout) = match call.number {
        Sysno::fstat => (Some(call.int(0)), 1, STAT),
        Sysno::newfstatat => (arguments.locate(1)?.descriptor, 2, STAT),
        Sysno::statx => (arguments.locate(1)?.descriptor, 4, STATX),
        _ => (arguments.locate(0)?.descriptor, 1, STAT),
    };
    call.is_on_host.set(true);
    arguments.execute()?;

    let address = call.arguments[index];
    let mut words: [u64; STAT_WORDS] = call.read(address)?;
    let real =
        Duration::new((words[layout.modified] as i64).max(0) as u64, words[layout.modified + 1] as u32 % 1_000_000_000);
    let time = time_words(call.kernel.file_system.time_of(words[layout.inode], real), NANOSECONDS);
    for index in [layout.modified, layout.accessed].iter().chain(layout.other_times) {
        words[*index..][..2].copy_from_slice(&time);
    }
    call.write(address, &words)?;
    if call.process.root.is_some() {
        call.write(address + layout.owner_offset, &call.process.user.get().effective())?;
    }
    if let Some(mode) = descriptor.and_then(|descriptor| call.process.descriptors.get(descriptor)?.device.mode()) {
        call.write(address + layout.mode_offset, &mode)?;
    }
    DONE
}

pub fn set_times(call: &Call) -> Outcome {
    let (index, mut arguments) =
        (usize::from(!matches!(call.number, Sysno::utime | Sysno::utimes)), Arguments::of(call));
    let (location, times) = (arguments.locate(index)?, call.arguments[index + 1]);
    let follows = call.int_of(Sysno::utimensat, 3) & libc::AT_SYMLINK_NOFOLLOW == 0;
    if location.descriptor.is_some_and(|descriptor| !identity::is_own(call, descriptor)) {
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
