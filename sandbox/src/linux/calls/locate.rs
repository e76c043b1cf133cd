//! Where the paths in a call lead.

use std::{
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use rustix::io::Errno;
use syscalls::Sysno;

use super::{
    call::{Call, Failure, Outcome, Reply, failing, returning},
    intent,
    location::{Location, is_own, parts},
    made_up,
    special::{self, Target},
};
use crate::linux::{
    kernel::paths::{Need, Root},
    x86_64::{PAGE, SCRATCH_ADDRESS},
};

/// How often a path may go through `/proc` and out again.
const MOST_DETOURS: u32 = 40;

fn changes_by_descriptor(call: &Call) -> bool {
    let flags = call.int_of(Sysno::linkat, 4) | call.int_of(Sysno::fchmodat2, 3);
    flags & libc::AT_EMPTY_PATH != 0
}

impl Location {
    /// `folder` is the descriptor from which a relative path starts, and `index` that of the path among the arguments.
    pub fn of(call: &Call, folder: i32, path: &[u8], index: usize) -> Result<Self, Failure> {
        call.is_on_host.set(true);
        let base = || if folder == libc::AT_FDCWD { call.proc_path("cwd") } else { call.descriptor_path(folder) };
        let (is_folder, path) = (path.ends_with(b"/") || path.ends_with(b"/."), Path::new(OsStr::from_bytes(path)));
        match &call.process.root {
            // These would change the image through a descriptor.
            Some(root) if path.as_os_str().is_empty() && changes_by_descriptor(call) && !is_own(call, folder) => {
                Self::in_container(call, root, special::behind(call, root, &base())?, (false, Need::Content))
            }
            _ if path.as_os_str().is_empty() => Ok(Self::as_it_is(base())),
            Some(root) => {
                let (follows, need) = intent::of(call, index);
                let start = if path.is_relative() { special::behind(call, root, &base())? } else { PathBuf::new() };
                let intent = (follows || (is_folder && need != Need::Entry), need);
                let found = Self::in_container(call, root, start.join(path), intent)?;
                if is_folder && found.metadata().is_ok_and(|file| !file.is_dir()) {
                    failing(Errno::NOTDIR)
                } else {
                    Ok(found)
                }
            }
            None if path.is_relative() => Ok(Self::as_it_is(base().join(path))),
            None => Self::from_the_top(call, path),
        }
    }

    fn in_container(call: &Call, root: &Root, mut path: PathBuf, intent: (bool, Need)) -> Result<Self, Failure> {
        for _ in 0..MOST_DETOURS {
            if let Some(exists) = (intent.1 != Need::Look).then(|| root.is_read_only(&path, intent.0)).flatten() {
                let is_taken = exists && matches!(call.number, Sysno::mkdir | Sysno::mkdirat);
                return failing(if is_taken { Errno::EXIST } else { Errno::ROFS });
            }
            let (guest, host) = root.resolve(&path, intent.0, intent.1)?;
            let target = match host {
                Some(host) => Target::Found(Self { follows: false, ..Self::elsewhere(host) }),
                None => special::locate(call, root, &guest, intent)?,
            };
            match target {
                Target::Found(found) => return Ok(Self { guest: Some(guest), ..found }),
                Target::Beyond(next) => path = next,
            }
        }
        failing(Errno::LOOP)
    }

    fn from_the_top(call: &Call, path: &Path) -> Result<Self, Failure> {
        let elsewhere = Self::elsewhere;
        if let Some(source) = call.kernel.file_system.to_host(path) {
            return Ok(elsewhere(source));
        }
        let parts = parts(path);
        if let Some(content) = made_up::machine_file(call, &parts)? {
            return Self::made_up(call, content.as_bytes());
        }
        let thread = |id: &str| id.parse().ok().and_then(|id| call.kernel.thread(id)).ok_or(Errno::NOENT);
        let (thread, rest) = match parts[..] {
            ["dev", "stdin"] => (call.thread.clone(), &["fd", "0"][..]),
            ["dev", "stdout"] => (call.thread.clone(), &["fd", "1"][..]),
            ["dev", "stderr"] => (call.thread.clone(), &["fd", "2"][..]),
            ["dev", "fd", ..] => (call.thread.clone(), &parts[1..]),
            ["proc", _, "task", id, ..] => (thread(id)?, &parts[4..]),
            ["proc", "self" | "thread-self", ..] => (call.thread.clone(), &parts[2..]),
            ["proc", id, ..] if id.parse::<u32>().is_ok() => (thread(id)?, &parts[2..]),
            _ => return Ok(Self::as_it_is(path.into())),
        };
        if let Some(content) = made_up::process_file(call, &thread, rest)? {
            return Self::made_up(call, &content);
        }
        let is_own = thread.process.id == call.process.id;
        let descriptor = if let ["fd", number] = rest { number.parse().ok().filter(|_| is_own) } else { None };
        let host_path = PathBuf::from(format!("/proc/{}/{}", thread.tracee.id(), rest.join("/")));
        Ok(Self { descriptor, ..elsewhere(host_path) })
    }

    /// Puts the host's path, if it differs, into the program's memory. A call has two slots.
    pub fn place(&self, call: &Call, slot: u64) -> Result<Option<u64>, Errno> {
        let Some(path) = self.rewritten.as_ref().map(|path| path.as_os_str().as_bytes()) else { return Ok(None) };
        if path.len() >= PAGE as usize {
            return Err(Errno::NAMETOOLONG);
        }
        call.write_text(SCRATCH_ADDRESS + slot * PAGE, path).map(|()| Some(SCRATCH_ADDRESS + slot * PAGE))
    }
}

/// A call's arguments, on their way to the host.
pub struct Arguments<'a> {
    call: &'a Call<'a>,
    pub values: [u64; 6],
    slots: u64,
}

impl<'a> Arguments<'a> {
    pub fn of(call: &'a Call<'a>) -> Self {
        Self { call, values: call.arguments, slots: 0 }
    }

    /// For the path at `index`. Unless that is the first, the argument before it is its folder.
    pub fn locate(&mut self, index: usize) -> Result<Location, Failure> {
        self.locate_from(index.checked_sub(1).map_or(libc::AT_FDCWD, |folder| self.call.int(folder)), index)
    }

    pub fn locate_from(&mut self, folder: i32, index: usize) -> Result<Location, Failure> {
        // Some calls take a null path to mean the descriptor itself.
        let path = if self.values[index] == 0 { Vec::new() } else { self.call.read_text(self.values[index])? };
        let mut location = Location::of(self.call, folder, &path, index)?;
        if let Some(address) = location.place(self.call, self.slots)? {
            (self.values[index], self.slots) = (address, self.slots + 1);
        }
        if path.is_empty() {
            location.descriptor = Some(folder);
        }
        Ok(location)
    }

    pub fn execute(&self) -> Result<i64, Failure> {
        self.call.on_host(self.call.number, &self.values)
    }

    /// For a call whose result the tracer need not see.
    pub fn pass(&self) -> Outcome {
        if self.slots == 0 { Ok(Reply::Pass) } else { returning(self.execute()?) }
    }
}
