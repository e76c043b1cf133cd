//! A container's `/proc`, its `/sys`, and the names of its descriptors under `/dev`.
//!
//! Only what is named here is there. The host is never left to follow a link, since it would do so among its own files.

use std::path::{Path, PathBuf};

use rustix::io::Errno;

use super::{
    call::{Call, Failure, as_errno, failing},
    location::{Location, parts},
    made_up,
};
use crate::linux::kernel::{
    Thread,
    files::FileId,
    paths::{Need, Root},
};

const OF_THE_MACHINE: [&str; 11] = [
    "cpuinfo",
    "filesystems",
    "loadavg",
    "meminfo",
    "mounts",
    "self",
    "stat",
    "sys",
    "thread-self",
    "uptime",
    "version",
];
const OF_A_PROCESS: [&str; 18] = [
    "auxv",
    "cgroup",
    "cmdline",
    "comm",
    "cwd",
    "environ",
    "exe",
    "fd",
    "limits",
    "maps",
    "mountinfo",
    "mounts",
    "oom_score_adj",
    "root",
    "stat",
    "statm",
    "status",
    "task",
];

pub enum Target {
    Found(Location),
    /// The path goes on from a link, as this one.
    Beyond(PathBuf),
}

pub fn locate(call: &Call, root: &Root, guest: &Path, (follows, need): (bool, Need)) -> Result<Target, Failure> {
    let (parts, own) = (parts(guest), |rest: &[&str]| of_thread(call, root, call.thread, rest, (follows, need)));
    let thread = |id: &str| id.parse().ok().and_then(|id| call.kernel.thread(id)).ok_or(Errno::NOENT);
    match parts[..] {
        ["dev", "stdin"] => own(&["fd", "0"]),
        ["dev", "stdout"] => own(&["fd", "1"]),
        ["dev", "stderr"] => own(&["fd", "2"]),
        ["dev", "fd", ..] => own(&parts[1..]),
        ["proc", _, "task", id, ..] => of_thread(call, root, &*thread(id)?, &parts[4..], (follows, need)),
        ["proc", "self" | "thread-self", ..] => own(&parts[2..]),
        ["proc", id, ..] if id.parse::<u32>().is_ok() => {
            of_thread(call, root, &*thread(id)?, &parts[2..], (follows, need))
        }
        _ if need != Need::Look => failing(Errno::ROFS),
        _ => of_machine(call, root, guest, &parts).map(Target::Found),
    }
}

fn listing(root: &Root, guest: &Path, names: impl IntoIterator<Item = String>) -> Result<Location, Failure> {
    Ok(Location::elsewhere(root.listing(guest, names).map_err(as_errno)?))
}

fn of_machine(call: &Call, root: &Root, guest: &Path, parts: &[&str]) -> Result<Location, Failure> {
    if let Some(content) = made_up::machine_file(call, parts)? {
        return Location::made_up(call, content.as_bytes());
    }
    match parts {
        ["proc"] => {
            let running = call.kernel.processes_where(|process| !process.has_ended.get());
            listing(
                root,
                guest,
                running.iter().map(|process| process.id.to_string()).chain(OF_THE_MACHINE.map(Into::into)),
            )
        }
        ["sys"] => listing(root, guest, []),
        ["sys", "devices", "system", "cpu"] => {
            listing(root, guest, ["cpu0", "online", "possible", "present"].map(Into::into))
        }
        ["proc", "sys", ..]
        | ["proc", "filesystems" | "version"]
        | ["sys", "kernel", "mm", "transparent_hugepage", _] => Ok(Location::elsewhere(guest.into())),
        _ => failing(Errno::NOENT),
    }
}

fn of_thread(
    call: &Call,
    root: &Root,
    thread: &Thread,
    parts: &[&str],
    (follows, need): (bool, Need),
) -> Result<Target, Failure> {
    let host = |parts: &[&str]| PathBuf::from(format!("/proc/{}/{}", thread.tracee.id(), parts.join("/")));
    let beyond = |start: PathBuf, rest: &[&str]| Ok(Target::Beyond(start.join(rest.join("/"))));
    let guest = || PathBuf::from(format!("/proc/{}/{}", thread.id.get(), parts.join("/")));
    let on_host = || Location { follows, ..Location::elsewhere(host(parts)) };
    Ok(Target::Found(match parts {
        ["root", rest @ ..] if follows || !rest.is_empty() => return beyond("/".into(), rest),
        ["cwd", rest @ ..] if follows || !rest.is_empty() => {
            return beyond(behind(call, root, &host(&["cwd"]))?, rest);
        }
        ["exe"] if follows => return beyond(thread.process.executable.borrow().clone(), &[]),
        ["fd", number, rest @ ..] => {
            let (descriptor, link) = (number.parse().map_err(|_| Errno::NOENT)?, host(&parts[..2]));
            let is_followed = (follows || !rest.is_empty()) && thread.process.descriptors.get(descriptor).is_none();
            if is_followed && has_name(&link) {
                return beyond(behind(call, root, &link)?, rest);
            } else if !rest.is_empty() {
                return failing(Errno::NOTDIR);
            }
            Location {
                descriptor: (follows && thread.process.id == call.process.id).then_some(descriptor),
                ..on_host()
            }
        }
        ["comm"] if need != Need::Look => {
            thread.process.may_be_renamed.set(true);
            thread.description.take();
            on_host()
        }
        ["comm" | "oom_score_adj"] => on_host(),
        _ if need != Need::Look => return failing(Errno::ACCESS),
        [] => listing(root, &guest(), OF_A_PROCESS.map(Into::into))?,
        ["task"] => {
            listing(root, &guest(), call.kernel.threads_of(&thread.process).iter().map(|any| any.id.get().to_string()))?
        }
        ["exe"] => Location { link: Some(thread.process.executable.borrow().clone()), ..on_host() },
        ["root"] => Location { link: Some("/".into()), ..on_host() },
        ["cmdline" | "cwd" | "environ" | "fd" | "limits"] => on_host(),
        _ => Location::made_up(call, &made_up::process_file(call, thread, parts)?.ok_or(Errno::NOENT)?)?,
    }))
}

/// Whether the path that a descriptor's link shows still leads to its file.
fn has_name(link: &Path) -> bool {
    let target = link.read_link().ok().filter(|target| target.is_absolute());
    let files = target.and_then(|target| target.symlink_metadata().ok()).zip(link.metadata().ok());
    files.is_some_and(|(named, open)| FileId::from(&named) == FileId::from(&open))
}

/// The container's name for a path that the host has given.
pub fn to_guest(call: &Call, root: &Root, host: &Path) -> Option<PathBuf> {
    if let ["proc", id, rest @ ..] = &parts(host)[..]
        && let Ok(id) = id.parse::<i32>()
    {
        let threads = call.kernel.threads.borrow();
        let (own, _) = threads.iter().find(|(_, thread)| thread.tracee.id() == id)?;
        return Some(format!("/proc/{own}/{}", rest.join("/")).into());
    }
    root.to_guest(host)
}

/// The container's name for what one of the host's links under `/proc` leads to.
pub fn behind(call: &Call, root: &Root, link: &Path) -> Result<PathBuf, Errno> {
    to_guest(call, root, &link.read_link().map_err(|_| Errno::BADF)?).ok_or(Errno::NOTDIR)
}
