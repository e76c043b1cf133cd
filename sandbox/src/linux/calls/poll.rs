//! Waiting for any of several files.

use std::{rc::Rc, time::Duration};

use rustix::io::Errno;
use syscalls::Sysno;

use super::{
    call::{Call, DONE, Failure, Outcome, failing, returning},
    time::{MICROSECONDS, NANOSECONDS, read_time, write_time},
};
use crate::linux::kernel::files::{Epoll, FAILED, HUNG_UP, OpenFile, READABLE, WRITABLE};

const MOST_DESCRIPTORS: u64 = 1 << 20;
const INVALID: u32 = libc::POLLNVAL as u32;

enum Polled {
    Virtual(Rc<OpenFile>),
    Fixed(u32),
}

impl Polled {
    fn of(call: &Call, descriptor: i32) -> Self {
        match call.process.descriptors.get(descriptor) {
            Some(file) => Self::Virtual(file),
            None if descriptor < 0 => Self::Fixed(0),
            None if call.is_open(descriptor) => Self::Fixed(READABLE | WRITABLE),
            None => Self::Fixed(INVALID),
        }
    }

    fn events(&self) -> u32 {
        match self {
            Self::Virtual(file) => file.device.readiness().events,
            Self::Fixed(events) => *events,
        }
    }
}

fn milliseconds(timeout: i32) -> Option<Duration> {
    timeout.try_into().ok().map(Duration::from_millis)
}

/// Gives what each file has of the events wanted of it, once any has some. What is left of the timeout goes to `clock`.
async fn wait_for_any(
    call: &Call<'_>,
    files: &[(Polled, u32)],
    timeout: Option<Duration>,
    mask: u64,
    clock: Option<(u64, u32)>,
) -> Result<Vec<u32>, Failure> {
    let events = || files.iter().map(|(file, wanted)| file.events() & wanted);
    let (start, deadline) = (call.kernel.clock.now(), timeout.map(|timeout| call.deadline_after(timeout)));
    let outcome =
        call.with_mask(mask, call.wait_for_files(deadline, || events().any(|events| events != 0).then_some(()))).await;
    if let Some(((address, unit), timeout)) = clock.zip(timeout) {
        // Linux does not mind if it is read-only.
        _ = write_time(call, address, unit, timeout.saturating_sub(call.kernel.clock.now() - start));
    }
    outcome.map(|_| events().collect())
}

pub async fn poll(call: &Call<'_>) -> Outcome {
    let [address, count, time, mask, ..] = call.arguments;
    if count > MOST_DESCRIPTORS {
        return failing(Errno::INVAL);
    }
    // The descriptor, and in one word the events wanted and those found.
    let mut entries: Vec<[u32; 2]> = call.read_many(address, count as usize)?;
    let entry = |[descriptor, events]: &[u32; 2]| {
        (Polled::of(call, *descriptor as i32), events & 0xffff | FAILED | HUNG_UP | INVALID)
    };
    let files: Vec<_> = entries.iter().map(entry).collect();
    let found = match call.number {
        Sysno::poll => wait_for_any(call, &files, milliseconds(call.int(2)), 0, None).await?,
        _ => wait_for_any(call, &files, read_time(call, time, NANOSECONDS)?, mask, Some((time, NANOSECONDS))).await?,
    };
    entries.iter_mut().zip(&found).for_each(|([_, events], found)| *events = *events & 0xffff | found << 16);
    call.write_bytes(address, bytemuck::cast_slice(&entries))?;
    returning(found.iter().filter(|events| **events != 0).count())
}

pub async fn select(call: &Call<'_>) -> Outcome {
    const WANTED: [u32; 3] = [READABLE | HUNG_UP | FAILED, WRITABLE | FAILED, 0];
    let [_, read, write, except, time, mask] = call.arguments;
    let (sets, count) = ([read, write, except], u64::try_from(call.int(0)).map_err(|_| Errno::INVAL)?);
    let (count, mut places, mut files) = (count.min(MOST_DESCRIPTORS) as usize, Vec::new(), Vec::new());
    let words = count.div_ceil(64);
    for (set, address) in sets.into_iter().enumerate().filter(|(_, address)| *address != 0) {
        let bits: Vec<u64> = call.read_many(address, words)?;
        for descriptor in (0..count).filter(|descriptor| bits[descriptor / 64] >> (descriptor % 64) & 1 == 1) {
            places.push((set, descriptor));
            files.push((Polled::of(call, descriptor as i32), WANTED[set]));
        }
    }
    if files.iter().any(|(file, _)| file.events() == INVALID) {
        return failing(Errno::BADF);
    }
    let (unit, mask) = match call.number {
        Sysno::select => (MICROSECONDS, 0),
        _ => (NANOSECONDS, call.read_optional(mask)?.unwrap_or(0)),
    };
    let found = wait_for_any(call, &files, read_time(call, time, unit)?, mask, Some((time, unit))).await?;

    let (mut bits, mut ready) = ([(); 3].map(|()| vec![0_u64; words]), 0);
    for ((set, descriptor), _) in places.into_iter().zip(found).filter(|(_, events)| *events != 0) {
        bits[set][descriptor / 64] |= 1 << (descriptor % 64);
        ready += 1;
    }
    for (address, bits) in sets.into_iter().zip(bits).filter(|(address, _)| *address != 0) {
        call.write_bytes(address, bytemuck::cast_slice(&bits))?;
    }
    returning(ready)
}

pub fn create_epoll(call: &Call) -> Outcome {
    returning(call.install(Rc::new(Epoll::default()), call.int_of(Sysno::epoll_create1, 0) | libc::O_RDWR)?)
}

pub fn control_epoll(call: &Call) -> Outcome {
    let ((_, epoll), operation, descriptor) = (call.device::<Epoll>(Errno::INVAL)?, call.int(1), call.int(2));
    let file = call.file(descriptor).ok_or_else(|| if call.is_open(descriptor) { Errno::PERM } else { Errno::BADF })?;
    let event = if operation == libc::EPOLL_CTL_DEL { [0; 3] } else { call.read(call.arguments[3])? };
    epoll.control(operation, descriptor, &file, event)?;
    DONE
}

pub async fn wait_for_epoll(call: &Call<'_>) -> Outcome {
    let [_, address, _, time, mask, _] = call.arguments;
    let (_, epoll) = call.device::<Epoll>(Errno::INVAL)?;
    let most = usize::try_from(call.int(2)).ok().filter(|most| *most > 0).ok_or(Errno::INVAL)?;
    let (timeout, mask) = match call.number {
        Sysno::epoll_wait => (milliseconds(call.int(3)), 0),
        Sysno::epoll_pwait => (milliseconds(call.int(3)), mask),
        _ => (read_time(call, time, NANOSECONDS)?, mask),
    };
    let deadline = timeout.map(|timeout| call.deadline_after(timeout));
    let take = || (!epoll.is_quiet(call.kernel.news.get())).then(|| epoll.take_events(most));
    let Some(events) = call.with_mask(mask, call.wait_for_files(deadline, take)).await? else {
        if timeout == Some(Duration::ZERO) && call.number != Sysno::epoll_pwait2 {
            call.process.recent.polled.set(Some(call.int(0)));
            call.note_needless_stop()?;
        }
        return DONE;
    };
    if let Some((descriptor, _)) = events.iter().find(|(_, [events, ..])| events & READABLE != 0) {
        call.process.recent.readable.set(Some(*descriptor));
    }
    let events: Vec<_> = events.into_iter().map(|(_, event)| event).collect();
    call.write_bytes(address, bytemuck::cast_slice(&events))?;
    returning(events.len())
}
