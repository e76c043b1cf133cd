//! Futexes, on which every lock and condition of a program is built.

use rustix::io::Errno;

use super::{
    call::{Call, DONE, Failure, Outcome, failing, returning},
    time::{NANOSECONDS, read_time},
};
use crate::linux::{host::ClockKind, kernel::FutexKey};

/// A futex that is not marked private may be in memory that other processes have mapped.
fn shared_key(call: &Call, address: u64) -> Option<FutexKey> {
    let mapping = call.mappings().into_iter().find(|mapping| mapping.addresses.contains(&address))?;
    let offset = mapping.offset + (address - mapping.addresses.start);
    mapping.is_shared().then_some(FutexKey::Shared { device: mapping.device, inode: mapping.inode, offset })
}

pub fn key(call: &Call, address: u64, is_private: bool) -> FutexKey {
    let shared = if is_private { None } else { shared_key(call, address) };
    shared.unwrap_or(FutexKey::Private { space: call.process.memory.borrow().id, address })
}

pub async fn futex(call: &Call<'_>) -> Outcome {
    let ([address, _, _, time, second, _], flags, futexes) = (call.arguments, call.int(1), &call.kernel.futexes);
    let operation = flags & !(libc::FUTEX_PRIVATE_FLAG | libc::FUTEX_CLOCK_REALTIME);
    let key = |address| key(call, address, flags & libc::FUTEX_PRIVATE_FLAG != 0);
    let has_bits = matches!(operation, libc::FUTEX_WAIT_BITSET | libc::FUTEX_WAKE_BITSET);
    let bits = if has_bits { call.int(5) as u32 } else { u32::MAX };
    let [count, second_count] = [2, 3].map(|index| call.int(index).max(0) as usize);
    if address % 4 != 0 || bits == 0 {
        return failing(Errno::INVAL);
    }
    if !matches!(operation, libc::FUTEX_WAIT | libc::FUTEX_WAIT_BITSET) {
        call.thread.habit.note_work();
    }
    match operation {
        libc::FUTEX_WAIT | libc::FUTEX_WAIT_BITSET => {
            let clock = if flags & libc::FUTEX_CLOCK_REALTIME == 0 { ClockKind::Monotonic } else { ClockKind::Wall };
            let deadline = read_time(call, time, NANOSECONDS)?
                .map(|time| if has_bits { call.kernel.clock.deadline(clock, time) } else { call.deadline_after(time) });
            if call.read::<i32>(address)? != call.int(2) {
                return failing(Errno::AGAIN);
            }
            call.thread.habit.note_park();
            let waiter = futexes.enqueue(key(address), bits);
            match call.wait(deadline, || waiter.is_woken.get().then_some(())).await {
                Ok(Some(())) => DONE,
                Ok(None) => failing(Errno::TIMEDOUT),
                Err(failure) => Err(if deadline.is_some() { failure.without_restart() } else { failure }),
            }
        }
        libc::FUTEX_WAKE | libc::FUTEX_WAKE_BITSET => {
            if flags == libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG && count == 1 {
                call.note_needless_stop()?;
            }
            returning(futexes.wake(key(address), bits, count.max(1)))
        }
        libc::FUTEX_CMP_REQUEUE if call.read::<i32>(address)? != call.int(5) => failing(Errno::AGAIN),
        libc::FUTEX_REQUEUE | libc::FUTEX_CMP_REQUEUE => {
            let from = key(address);
            returning(futexes.wake(from, bits, count) + futexes.requeue(from, key(second), second_count))
        }
        libc::FUTEX_WAKE_OP => {
            let holds = change_and_compare(call, second, call.int(5))?;
            let others = if holds { futexes.wake(key(second), bits, second_count.max(1)) } else { 0 };
            returning(futexes.wake(key(address), bits, count.max(1)) + others)
        }
        _ => call.unhandled("priority inheritance"),
    }
}

fn change_and_compare(call: &Call, address: u64, code: i32) -> Result<bool, Failure> {
    let (old, operand, expected) = (call.read::<i32>(address)?, code << 8 >> 20, code << 20 >> 20);
    let operand = if code < 0 { 1 << (operand & 31) } else { operand };
    let new = [operand, old.wrapping_add(operand), old | operand, old & !operand, old ^ operand];
    let holds = [old == expected, old != expected, old < expected, old <= expected, old > expected, old >= expected];
    call.write(address, new.get(code as usize >> 28 & 7).ok_or(Errno::NOSYS)?)?;
    Ok(*holds.get(code as usize >> 24 & 15).ok_or(Errno::NOSYS)?)
}
