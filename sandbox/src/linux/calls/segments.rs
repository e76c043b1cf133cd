//! System V shared memory.

use std::os::unix::ffi::OsStrExt;

use rustix::io::Errno;
use syscalls::Sysno;

use super::{
    call::{Call, DONE, Outcome, failing, returning},
    memory::fresh_address,
};
use crate::linux::x86_64::{PAGE, SCRATCH_ADDRESS};

const PERMISSIONS: u32 = 0o777;
/// In the mode of one that goes when it is no longer attached.
const REMOVED: u32 = 0o1000;

/// `struct shmid_ds`: the key, the owner, the creator and the mode; at 12 the size; at 20 two processes and a count.
type Description = [u32; 28];

pub fn get(call: &Call) -> Outcome {
    let (key, size, flags, segments) = (call.int(0), call.arguments[1], call.int(2), &call.kernel.segments);
    let has = |wanted| flags & wanted == wanted;
    match segments.with_key(key) {
        Some(_) if has(libc::IPC_CREAT | libc::IPC_EXCL) => failing(Errno::EXIST),
        Some(segment) if size > segment.size => failing(Errno::INVAL),
        Some(segment) => returning(segment.id),
        None if key != libc::IPC_PRIVATE && !has(libc::IPC_CREAT) => failing(Errno::NOENT),
        // The machine has set no huge pages aside.
        None if has(libc::SHM_HUGETLB) => failing(Errno::NOMEM),
        None => returning(segments.create(key, size, flags as u32 & PERMISSIONS, call.process.id)?),
    }
}

pub fn attach(call: &Call) -> Outcome {
    let (segment, has) = (call.kernel.segments.get(call.int(0))?, |flag| call.int(2) & flag != 0);
    let (address, placement) = match call.arguments[1] {
        0 => (fresh_address(call, segment.size).unwrap_or(0), 0),
        wanted if wanted % PAGE != 0 && !has(libc::SHM_RND) => return failing(Errno::INVAL),
        wanted => {
            (wanted / PAGE * PAGE, if has(libc::SHM_REMAP) { libc::MAP_FIXED } else { libc::MAP_FIXED_NOREPLACE })
        }
    };
    let access = libc::PROT_READ
        | if has(libc::SHM_RDONLY) { 0 } else { libc::PROT_WRITE }
        | if has(libc::SHM_EXEC) { libc::PROT_EXEC } else { 0 };
    call.write_text(SCRATCH_ADDRESS, segment.file.path().as_os_str().as_bytes())?;
    let file = call.on_host(Sysno::open, &[SCRATCH_ADDRESS, libc::O_RDWR as u64])? as u64;
    let flags = (libc::MAP_SHARED | placement) as u64;
    let mapped = call.execute(Sysno::mmap, &[address, segment.size, access as u64, flags, file])?;
    call.on_host(Sysno::close, &[file])?;
    let address = u64::try_from(mapped).map_err(|_| if placement == 0 { Errno::NOMEM } else { Errno::INVAL })?;
    segment.last_user.set(call.process.id);
    call.process.memory.borrow().segments.borrow_mut().insert(address, segment);
    returning(address)
}

pub fn detach(call: &Call) -> Outcome {
    let address = call.arguments[0];
    let segment = call.process.memory.borrow().segments.borrow_mut().remove(&address).ok_or(Errno::INVAL)?;
    segment.last_user.set(call.process.id);
    returning(call.on_host(Sysno::munmap, &[address, segment.size])?)
}

pub fn control(call: &Call) -> Outcome {
    let (segments, address) = (&call.kernel.segments, call.arguments[2]);
    let segment = || segments.get(call.int(0));
    match call.int(1) {
        libc::IPC_RMID => segments.remove(&*segment()?),
        libc::IPC_SET => segment()?.mode.set(call.read::<Description>(address)?[5] & PERMISSIONS),
        libc::SHM_LOCK | libc::SHM_UNLOCK => drop(segment()?),
        libc::IPC_STAT => {
            let (segment, [user, group], mut words) = (segment()?, call.process.owner(), Description::default());
            let mode = segment.mode.get() | if segments.is_removed(segment.id) { REMOVED } else { 0 };
            words[..6].copy_from_slice(&[segment.key.get() as u32, user, group, user, group, mode]);
            words[12..14].copy_from_slice(bytemuck::cast_slice(&[segment.size]));
            let count = segments.attachments(&segment) as u32;
            words[20..23].copy_from_slice(&[segment.creator as u32, segment.last_user.get() as u32, count]);
            call.write(address, &words)?;
        }
        command => return call.unhandled(&format!("the command {command}")),
    }
    DONE
}
