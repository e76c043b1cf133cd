//! Places mappings and the heap where the host would not stop randomising addresses. Elsewhere these are not stopped.

use rustix::io::Errno;
use syscalls::Sysno;

use super::call::{Call, DONE, Outcome, Reply, returning};
use crate::linux::x86_64::{HEAP_ADDRESS, MAPPINGS_ADDRESS, PAGE, VDSO_ADDRESS};

/// Room that nothing has had before, for as long as there is any. Linux is free to ignore it after that.
pub fn fresh_address(call: &Call, size: u64) -> Option<u64> {
    let memory = call.process.memory.borrow();
    let end = memory.next_mapping.get().checked_add(size.checked_next_multiple_of(PAGE)?)?.checked_add(PAGE)?;
    (end < VDSO_ADDRESS).then(|| memory.next_mapping.replace(end))
}

pub fn map(call: &Call) -> Outcome {
    call.is_on_host.set(true);
    let (mut arguments, placed) = (call.arguments, libc::MAP_FIXED | libc::MAP_FIXED_NOREPLACE | libc::MAP_32BIT);
    if arguments[0] != 0 || call.int(3) & placed != 0 {
        return Ok(Reply::Pass);
    }
    arguments[0] = fresh_address(call, arguments[1]).unwrap_or(0);
    returning(call.on_host(Sysno::mmap, &arguments)?)
}

pub fn remap(call: &Call) -> Outcome {
    call.is_on_host.set(true);
    let [address, old_size, size, flags, ..] = call.arguments;
    let may_move = size > old_size && flags == libc::MREMAP_MAYMOVE as u64;
    let Some(target) = may_move.then(|| fresh_address(call, size)).flatten() else { return Ok(Reply::Pass) };
    returning(call.on_host(Sysno::mremap, &[address, old_size, size, flags | libc::MREMAP_FIXED as u64, target])?)
}

pub fn move_heap_end(call: &Call) -> Outcome {
    call.is_on_host.set(true);
    let (memory, wanted) = (call.process.memory.borrow(), call.arguments[0]);
    if (HEAP_ADDRESS..MAPPINGS_ADDRESS).contains(&wanted) {
        let [old, new] = [memory.heap_end.get(), wanted].map(|end| end.next_multiple_of(PAGE));
        let (access, flags) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED);
        let moved = match new.cmp(&old) {
            std::cmp::Ordering::Greater => {
                call.execute(Sysno::mmap, &[old, new - old, access as u64, flags as u64, u64::MAX])?
            }
            std::cmp::Ordering::Less => call.execute(Sysno::munmap, &[new, old - new])?,
            std::cmp::Ordering::Equal => 0,
        };
        if moved >= 0 {
            memory.heap_end.set(wanted);
        }
    }
    returning(memory.heap_end.get())
}

/// What is resident depends on the host's load, so all that is mapped is said to be.
pub fn residence(call: &Call) -> Outcome {
    call.as_it_is()?;
    let pages = usize::try_from(call.arguments[1].div_ceil(PAGE)).map_err(|_| Errno::NOMEM)?;
    call.write_bytes(call.arguments[2], &vec![1; pages])?;
    DONE
}
