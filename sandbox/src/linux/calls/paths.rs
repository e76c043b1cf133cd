//! Calls that name files. The host does the work, on the paths that the mounts lead to.

use std::{
    ffi::OsStr,
    fs::Metadata,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    io::ErrorKind,
    os::unix::{
        ffi::OsStrExt,
        fs::{FileTypeExt, MetadataExt},
    },
    path::Path,
    rc::Rc,
};

use rustix::io::Errno;
use syscalls::Sysno;

use super::{
    call::{Call, DONE, Failure, Outcome, as_errno, failing, returning},
    disks,
    locate::Arguments,
    location::Location,
    special,
};
use crate::linux::{
    host::ClockKind,
    kernel::{
        files::{HostFile, Inotify, OpenFile, PipeEnd, RandomDevice, WITHHELD_FLAGS},
        paths::{Change, as_link_target},
    },
    x86_64::{LARGE_FILE, PAGE, SCRATCH_ADDRESS},
};

pub fn note(call: &Call, change: Change, location: &Location, file: Option<Metadata>) {
    let now = call.kernel.clock.peek(ClockKind::Wall);
    file.inspect(|file| call.kernel.file_system.note(change, &location.view, file, now));
}

pub async fn open(call: &Call<'_>) -> Outcome {
    let (index, mut arguments) = (usize::from(call.number == Sysno::openat), Arguments::of(call));
    let flags =
        if call.number == Sysno::creat { libc::O_CREAT | libc::O_WRONLY | libc::O_TRUNC } else { call.int(index + 1) };
    let location = arguments.locate(index)?;
    if location.is_made_up && call.number != Sysno::creat {
        arguments.values[index + 1] &= !(libc::O_NOFOLLOW as u64);
    }
    let named = location.descriptor.and_then(|descriptor| call.process.descriptors.get(descriptor));
    if let Some(file) = named {
        return returning(call.install(file.device.clone(), flags)?);
    }
    let is_contained = call.process.root.is_some();
    let before = match location.metadata() {
        Err(error) if is_contained && error.kind() == ErrorKind::NotFound && flags & libc::O_CREAT == 0 => {
            return failing(Errno::NOENT);
        }
        found => found.ok(),
    };
    let is_opened = flags & (libc::O_PATH | libc::O_DIRECTORY | libc::O_EXCL) == 0;
    match before.as_ref().filter(|_| is_opened) {
        Some(file) if file.file_type().is_fifo() => open_fifo(call, file, flags).await,
        Some(file)
            if file.file_type().is_char_device()
                && [8, 9].map(|minor| libc::makedev(1, minor)).contains(&file.rdev()) =>
        {
            let (descriptor, device) = (arguments.execute()?, Rc::new(RandomDevice(call.kernel.random.clone())));
            call.process.descriptors.set(descriptor as i32, Some(OpenFile::new(device, flags)));
            returning(descriptor)
        }
        // An image may have one, and it would be the host's.
        Some(file) if is_contained && is_device(file.mode()) && !location.view.starts_with("/dev") => {
            failing(Errno::PERM)
        }
        _ if !is_contained && flags & (libc::O_CREAT | libc::O_TRUNC | libc::O_ACCMODE) == 0 => arguments.pass(),
        _ => {
            if is_contained && call.number != Sysno::creat {
                arguments.values[index + 1] &= !(WITHHELD_FLAGS as u64);
            }
            open_on_host(call, &arguments, &location, before, flags)
        }
    }
}

fn is_device(mode: u32) -> bool {
    matches!(mode & libc::S_IFMT, libc::S_IFBLK | libc::S_IFCHR)
}

fn open_on_host(
    call: &Call,
    arguments: &Arguments,
    location: &Location,
    before: Option<Metadata>,
    flags: i32,
) -> Outcome {
    const FORGOTTEN: i32 = libc::O_CREAT | libc::O_EXCL | libc::O_NOCTTY | libc::O_TRUNC | libc::O_CLOEXEC;
    let (space, truncates) = (&call.kernel.file_system.space, flags & libc::O_TRUNC != 0);
    match &before {
        None if flags & libc::O_CREAT != 0 => disks::require_room(call, &location.view)?,
        Some(file) if file.is_file() && (truncates || flags & libc::O_ACCMODE != libc::O_RDONLY) => {
            space.observe(Some(&location.view), file);
        }
        _ => {}
    }
    let descriptor = arguments.execute()?;
    if let Some(root) = &call.process.root {
        let flags = flags & !FORGOTTEN | if flags & libc::O_PATH == 0 { LARGE_FILE } else { 0 };
        let file = HostFile { disk: root.disk_of(&location.view), flags: flags.into() };
        call.process.descriptors.set_on_host(descriptor as i32, file);
    }
    match before {
        None => note(call, Change::Created, location, location.metadata().ok()),
        Some(file) if file.is_file() && truncates => note_truncation(call, location),
        Some(_) => {}
    }
    returning(descriptor)
}

fn note_truncation(call: &Call, location: &Location) {
    let Ok(file) = location.metadata() else { return };
    disks::of(call, &location.view).inspect(|disk| disk.note_sync(Some(file.ino())));
    call.kernel.file_system.space.observe(Some(&location.view), &file);
    note(call, Change::Written, location, Some(file));
}

pub fn truncate(call: &Call) -> Outcome {
    let mut arguments = Arguments::of(call);
    let (location, length) = (arguments.locate(0)?, (call.arguments[1] as i64).max(0) as u64);
    if let Some(file) = location.metadata().ok().filter(Metadata::is_file) {
        call.kernel.file_system.space.admit(&location.view, &file, 0, length)?;
    }
    arguments.execute()?;
    note_truncation(call, &location);
    DONE
}

async fn open_fifo(call: &Call<'_>, file: &Metadata, flags: i32) -> Outcome {
    let (pipe, access) = (call.kernel.file_system.fifo(file.into()), flags & libc::O_ACCMODE);
    let end = Rc::new(PipeEnd::open(&pipe, flags));
    let others = || {
        let pipe = pipe.lock();
        if access == libc::O_RDONLY { (pipe.writers, pipe.writers_ever) } else { (pipe.readers, pipe.readers_ever) }
    };
    let (present, ever) = others();
    if present == 0 && flags & libc::O_NONBLOCK == 0 {
        call.wait(None, || (others().1 != ever).then_some(())).await?;
    } else if present == 0 && access == libc::O_WRONLY {
        return failing(Errno::NXIO);
    }
    returning(call.install(end, flags)?)
}

/// For a call that changes nothing.
pub fn look(call: &Call, index: usize) -> Outcome {
    let mut arguments = Arguments::of(call);
    arguments.locate(index)?;
    arguments.pass()
}

pub fn change(call: &Call, index: usize, change: Change) -> Outcome {
    let mut arguments = Arguments::of(call);
    let location = arguments.locate(index)?;
    let before = location.view.symlink_metadata().ok();
    if change == Change::Created {
        let mode = call.int_of(Sysno::mknod, 1) | call.int_of(Sysno::mknodat, 2);
        if call.process.root.is_some() && is_device(mode as u32) {
            return failing(Errno::PERM);
        }
        disks::require_room(call, &location.view)?;
    }
    let result = arguments.execute()?;
    if change == Change::Removed {
        disks::of(call, &location.view).inspect(|disk| disk.note_removal(&location.view));
    }
    note(call, change, &location, before.or_else(|| location.view.symlink_metadata().ok()));
    returning(result)
}

/// The two paths of a link or a rename.
fn locate_both(call: &Call, arguments: &mut Arguments) -> Result<[Location; 2], Failure> {
    let both = match call.number {
        Sysno::link | Sysno::rename => [arguments.locate(0)?, arguments.locate_from(libc::AT_FDCWD, 1)?],
        _ => [arguments.locate(1)?, arguments.locate(3)?],
    };
    if let Some(root) = &call.process.root
        && let [Some(old), Some(new)] =
            both.each_ref().map(|end| end.guest.as_ref().filter(|_| end.descriptor.is_none()))
    {
        let [from, to] = [old, new].map(|path| root.mount_of(path.parent().unwrap_or(path)));
        if from != to {
            return failing(Errno::XDEV);
        } else if root.mount_of(old) != from || root.mount_of(new) != to {
            return failing(Errno::BUSY);
        }
    }
    Ok(both)
}

pub fn link(call: &Call) -> Outcome {
    let mut arguments = Arguments::of(call);
    let new = match call.number {
        Sysno::symlink | Sysno::symlinkat => {
            // The host follows the link, so a target under a mount must be the host's path.
            let target = call.read_text(call.arguments[0])?;
            if call.kernel.file_system.to_host(Path::new(OsStr::from_bytes(&target))).is_some() {
                arguments.locate(0)?;
            } else if call.process.root.is_some() {
                // The first slot is for the link's own path.
                arguments.values[0] = SCRATCH_ADDRESS + PAGE;
                call.write_text(arguments.values[0], &as_link_target(&target))?;
            }
            if call.number == Sysno::symlink {
                arguments.locate_from(libc::AT_FDCWD, 1)?
            } else {
                arguments.locate(2)?
            }
        }
        _ => locate_both(call, &mut arguments).map(|[_, new]| new)?,
    };
    disks::require_room(call, &new.view)?;
    arguments.execute()?;
    note(call, Change::Created, &new, new.view.symlink_metadata().ok());
    DONE
}

pub fn rename(call: &Call) -> Outcome {
    let mut arguments = Arguments::of(call);
    let [old, new] = locate_both(call, &mut arguments)?;
    let replaced = new.view.symlink_metadata().ok();
    arguments.execute()?;
    let (disk, file) = (disks::of(call, &old.view), new.view.symlink_metadata().ok());
    if call.int_of(Sysno::renameat2, 4) as u32 & libc::RENAME_EXCHANGE != 0 {
        disk.inspect(|disk| disk.note_exchange(&old.view, &new.view));
    } else {
        disk.inspect(|disk| disk.note_rename(&old.view, &new.view, replaced.as_ref().is_some_and(Metadata::is_file)));
        let is_gone = |gone: &Metadata| (gone.is_dir() || gone.nlink() == 1) && old.view != new.view;
        replaced.filter(is_gone).inspect(|gone| call.kernel.file_system.space.note_unnamed(gone));
    }
    note(call, Change::MovedFrom, &old, file.clone());
    note(call, Change::MovedTo, &new, file);
    DONE
}

/// The program's name for a path that the host has given.
fn as_seen(call: &Call, path: &Path) -> Vec<u8> {
    let own = match &call.process.root {
        Some(root) => special::to_guest(call, root, path),
        None => call.kernel.file_system.to_program(path),
    };
    own.as_deref().unwrap_or(path).as_os_str().as_bytes().into()
}

fn target_of(call: &Call, location: Location) -> Result<Vec<u8>, Errno> {
    let (link, is_contained) = (&location.view, call.process.root.is_some());
    let target = match location.link {
        _ if location.is_made_up => return Err(Errno::INVAL),
        Some(given) => return Ok(given.as_os_str().as_bytes().into()),
        None => link.read_link().map_err(as_errno)?,
    };
    // A container's own links hold its own paths.
    if is_contained && !link.starts_with("/proc") {
        return Ok(target.as_os_str().as_bytes().into());
    }
    match target.to_str().and_then(|text| text.split_once(":[")) {
        Some((kind @ ("pipe" | "socket"), _)) if is_contained => {
            let (_, inode) = call.kernel.file_system.number_of(&link.metadata().map_err(as_errno)?, 1);
            Ok(format!("{kind}:[{inode}]").into())
        }
        _ => Ok(as_seen(call, &target)),
    }
}

pub fn read_link(call: &Call) -> Outcome {
    let (index, id) = (usize::from(call.number == Sysno::readlinkat), call.process.id);
    let room = usize::try_from(call.int(index + 2)).ok().filter(|room| *room > 0).ok_or(Errno::INVAL)?;
    let target = match &call.read_text(call.arguments[index])?[..] {
        b"/proc/self" => id.to_string().into(),
        b"/proc/thread-self" => format!("{id}/task/{}", call.thread.id.get()).into(),
        text => {
            target_of(call, Location::of(call, if index == 0 { libc::AT_FDCWD } else { call.int(0) }, text, index)?)?
        }
    };
    let length = target.len().min(room);
    call.write_bytes(call.arguments[index + 1], &target[..length])?;
    returning(length)
}

pub fn working_directory(call: &Call) -> Outcome {
    call.is_on_host.set(true);
    let path = as_seen(call, &call.proc_path("cwd").read_link().map_err(as_errno)?);
    if path.len() as u64 >= call.arguments[1] {
        return failing(Errno::RANGE);
    }
    call.write_text(call.arguments[0], &path)?;
    returning(path.len() + 1)
}

/// Each batch is sorted by name, since the host's order depends on its disk.
pub fn list(call: &Call) -> Outcome {
    const NAME: usize = 19;
    call.is_on_host.set(true);
    let (length, address) = (call.as_it_is()?, call.arguments[1]);
    let batch: Vec<u8> = call.read_many(address, length as usize)?;
    let mut rest = &batch[..];
    let mut records = Vec::from_iter(std::iter::from_fn(|| {
        let size = u16::from_ne_bytes(*rest.get(16..)?.first_chunk()?);
        rest.split_off(..size.into()).filter(|record| record.len() > NAME)
    }));
    records.sort_by_key(|record| &record[NAME..]);
    let mut records: Vec<_> = records.into_iter().map(<[u8]>::to_vec).collect();
    for record in records.iter_mut().filter(|_| call.process.root.is_some()) {
        // A link may be a placeholder for a file of any type.
        if record[NAME - 1] == libc::DT_LNK {
            record[NAME - 1] = libc::DT_UNKNOWN;
        }
        // As on an overlay, it is not the inode that `stat` gives.
        let name = record[NAME..].split(|byte| *byte == 0).next();
        let inode = BuildHasherDefault::<DefaultHasher>::default().hash_one(name) >> 32 | 1;
        record[..8].copy_from_slice(&inode.to_ne_bytes());
    }
    call.write_bytes(address, &records.concat())?;
    returning(length)
}

pub fn create_watcher(call: &Call) -> Outcome {
    let watcher = Rc::new(Inotify::default());
    call.kernel.file_system.watchers.borrow_mut().push(Rc::downgrade(&watcher));
    returning(call.install(watcher, call.int_of(Sysno::inotify_init1, 0))?)
}

pub fn watch(call: &Call) -> Outcome {
    let ((_, watcher), mask) = (call.device::<Inotify>(Errno::INVAL)?, call.int(2) as u32);
    let path = Arguments::of(call).locate_from(libc::AT_FDCWD, 1)?.view;
    let file = if mask & libc::IN_DONT_FOLLOW == 0 { path.metadata() } else { path.symlink_metadata() };
    returning(watcher.watch((&file.map_err(as_errno)?).into(), mask))
}

pub fn unwatch(call: &Call) -> Outcome {
    call.device::<Inotify>(Errno::INVAL)?.1.unwatch(call.int(1))?;
    DONE
}
