//! Where the paths in a call lead.

use std::{
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use rustix::io::Errno;

use super::{
    call::{Call, Failure, Outcome, Reply, returning},
    made_up,
};
use crate::linux::x86_64::{PAGE, SCRATCH_ADDRESS};

pub struct Location {
    /// The path that the host must be given, if it is not the program's own.
    pub rewritten: Option<PathBuf>,
    /// The tracer's way to the same file.
    pub view: PathBuf,
    /// It is this descriptor's entry under `/proc/self/fd` or `/dev`.
    pub descriptor: Option<i32>,
}

/// The parts of an absolute path, as far as they are text.
fn parts(path: &Path) -> Vec<&str> {
    path.iter().skip(1).map(|part| part.to_str().unwrap_or_default()).collect()
}

impl Location {
    /// `folder` is the descriptor from which a relative path starts.
    pub fn of(call: &Call, folder: i32, path: &[u8]) -> Result<Self, Failure> {
        call.is_on_host.set(true);
        let path = Path::new(OsStr::from_bytes(path));
        if path.is_relative() {
            let base = if folder == libc::AT_FDCWD { call.proc_path("cwd") } else { call.descriptor_path(folder) };
            let view = if path.as_os_str().is_empty() { base } else { base.join(path) };
            return Ok(Self { rewritten: None, view, descriptor: None });
        }
        let elsewhere = |path: PathBuf| Self { view: path.clone(), rewritten: Some(path), descriptor: None };
        if let Some(source) = call.kernel.file_system.to_host(path) {
            return Ok(elsewhere(source));
        }
        let parts = parts(path);
        if let Some(content) = made_up::machine_file(call, &parts)? {
            return Ok(elsewhere(call.kernel.file_system.make_up(content.as_bytes())?));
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
            _ => return Ok(Self { rewritten: None, view: path.into(), descriptor: None }),
        };
        if let Some(content) = made_up::process_file(call, &thread, rest)? {
            return Ok(elsewhere(call.kernel.file_system.make_up(&content)?));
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
        let mut location = Location::of(self.call, folder, &path)?;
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
