//! Calls that name files. The host does the work, on the paths that the mounts lead to.

use std::{
    ffi::OsStr,
    fs::Metadata,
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
    locate::{Arguments, Location},
};
use crate::linux::{
    host::ClockKind,
    kernel::{
        files::{Inotify, OpenFile, PipeEnd, RandomDevice},
        paths::Change,
    },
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
    let named = location.descriptor.and_then(|descriptor| call.process.descriptors.get(descriptor));
    if let Some(file) = named {
        return returning(call.install(file.device.clone(), flags)?);
    }
    let before = location.view.metadata().ok();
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
        _ if flags & (libc::O_CREAT | libc::O_TRUNC) == 0 => arguments.pass(),
        _ => {
            disks::require_room(call, &location.view)?;
            let descriptor = arguments.execute()?;
            match before {
                None => note(call, Change::Created, &location, location.view.metadata().ok()),
                Some(file) if file.is_file() && flags & libc::O_TRUNC != 0 => {
                    disks::of(call, &location.view).inspect(|disk| disk.note_sync(Some(&file)));
                    note(call, Change::Written, &location, Some(file))
                }
                Some(_) => {}
            }
            returning(descriptor)
        }
    }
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
        disks::require_room(call, &location.view)?;
    }
    let result = arguments.execute()?;
    if matches!(change, Change::Removed | Change::Written) {
        disks::of(call, &location.view).inspect(|disk| disk.note_removal(&location.view));
    }
    note(call, change, &location, before.or_else(|| location.view.symlink_metadata().ok()));
    returning(result)
}

/// The two paths of a link or a rename.
fn locate_both(call: &Call, arguments: &mut Arguments) -> Result<[Location; 2], Failure> {
    match call.number {
        Sysno::link | Sysno::rename => Ok([arguments.locate(0)?, arguments.locate_from(libc::AT_FDCWD, 1)?]),
        _ => Ok([arguments.locate(1)?, arguments.locate(3)?]),
    }
}

pub fn link(call: &Call) -> Outcome {
    let mut arguments = Arguments::of(call);
    let new = match call.number {
        Sysno::symlink | Sysno::symlinkat => {
            // The host follows the link, so a target under a mount must be the host's path.
            let target = call.read_text(call.arguments[0])?;
            if call.kernel.file_system.to_host(Path::new(OsStr::from_bytes(&target))).is_some() {
                arguments.locate(0)?;
            }
            if call.number == Sysno::symlink {
                arguments.locate_from(libc::AT_FDCWD, 1)?
            } else {
                arguments.locate(2)?
            }
        }
        _ => locate_both(call, &mut arguments).map(|[_, new]| new)?,
    };
    arguments.execute()?;
    note(call, Change::Created, &new, new.view.symlink_metadata().ok());
    DONE
}

pub fn rename(call: &Call) -> Outcome {
    let mut arguments = Arguments::of(call);
    let [old, new] = locate_both(call, &mut arguments)?;
    let replaces = new.view.is_file();
    arguments.execute()?;
    disks::of(call, &old.view).inspect(|disk| disk.note_rename(&old.view, &new.view, replaces));
    let file = new.view.symlink_metadata().ok();
    note(call, Change::MovedFrom, &old, file.clone());
    note(call, Change::MovedTo, &new, file);
    DONE
}

/// The program's name for a path that the host has given.
fn as_seen(call: &Call, path: &Path) -> Vec<u8> {
    let own = match &call.process.root {
        Some(root) => root.to_guest(path),
        None => call.kernel.file_system.to_program(path),
    };
    own.as_deref().unwrap_or(path).as_os_str().as_bytes().into()
}

pub fn read_link(call: &Call) -> Outcome {
    let (index, id) = (usize::from(call.number == Sysno::readlinkat), call.process.id);
    let room = usize::try_from(call.int(index + 2)).ok().filter(|room| *room > 0).ok_or(Errno::INVAL)?;
    let target = match &call.read_text(call.arguments[index])?[..] {
        b"/proc/self" => id.to_string().into(),
        b"/proc/thread-self" => format!("{id}/task/{}", call.thread.id.get()).into(),
        b"/proc/self/exe" if call.process.root.is_some() => {
            call.process.executable.borrow().as_os_str().as_bytes().into()
        }
        _ => {
            let link = Arguments::of(call).locate(index)?.view;
            let target = link.read_link().map_err(as_errno)?;
            // A container's own links hold its own paths.
            let is_own = call.process.root.is_some() && !link.starts_with("/proc");
            if is_own { target.as_os_str().as_bytes().into() } else { as_seen(call, &target) }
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
    // A link may be a placeholder for a file of any type.
    for record in records.iter_mut().filter(|record| call.process.root.is_some() && record[NAME - 1] == libc::DT_LNK) {
        record[NAME - 1] = libc::DT_UNKNOWN;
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
