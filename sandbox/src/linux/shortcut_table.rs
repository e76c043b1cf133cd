//! Lets a thread answer its most frequent calls itself: the wake of a futex's waiter, a look at an epoll that has nothing
//! to tell, and reads and writes of the sockets that it is busy with.
//!
//! Nothing else runs until its next stop. So what it is told stays true, and nobody loses by hearing only then what it did.

use std::cell::Cell;

const MOST_WAITERS: usize = 256;

/// The table that the machine code works from. The program can write to it, so nothing that is read back is trusted.
#[repr(C)]
pub struct Shortcuts {
    /// The flags, rax, rsi, rdi and r11.
    pub saved: [Cell<u64>; 5],
    pub allowed: Cell<u64>,
    pub quiet_epoll: Cell<u64>,
    /// A socket, of which `incoming` has all that there is to read.
    pub readable: Cell<u64>,
    pub incoming_start: Cell<u64>,
    pub incoming_end: Cell<u64>,
    /// Sockets that are sure to take all that `outgoing` can hold.
    pub writable: [Cell<u64>; Self::MOST_WRITABLE],
    pub outgoing_end: Cell<u64>,
    pub waiter_count: Cell<u64>,
    /// The address on which each waits, the oldest last. The lowest bit is set once it is woken.
    pub waiters: [Cell<u64>; MOST_WAITERS],
    pub incoming: [Cell<u8>; Self::BUFFER],
    /// For each write: its place in `writable` and its length, as two `u32`, and then its bytes.
    pub outgoing: [Cell<u8>; Self::BUFFER],
}

/// No `int` is widened to what stands for `None`.
fn word(descriptor: Option<i32>) -> u64 {
    descriptor.map_or(1 << 63, |descriptor| descriptor as u64)
}

impl Shortcuts {
    pub const BUFFER: usize = 4096;
    pub const MOST_WRITABLE: usize = 8;

    /// `waiters` has the oldest last. Gives how many calls the thread may then answer itself, which is at most `calls`.
    pub fn allow(&self, waiters: impl ExactSizeIterator<Item = u64>, calls: u64) -> u64 {
        self.allowed.set(if waiters.len() <= MOST_WAITERS { calls } else { 0 });
        self.waiter_count.set(waiters.len() as u64);
        self.waiters.iter().zip(waiters).for_each(|(place, address)| place.set(address));
        self.allowed.get()
    }

    pub fn offer_epoll(&self, quiet: Option<i32>) {
        self.quiet_epoll.set(word(quiet));
    }

    /// There are at most [`Self::BUFFER`] bytes.
    pub fn offer_to_read(&self, socket: Option<i32>, bytes: &[u8]) {
        self.readable.set(word(socket));
        self.incoming_start.set(0);
        self.incoming_end.set(bytes.len() as u64);
        self.incoming.iter().zip(bytes).for_each(|(place, byte)| place.set(*byte));
    }

    pub fn offer_to_write(&self, mut sockets: impl Iterator<Item = i32>) {
        self.writable.iter().for_each(|place| place.set(word(sockets.next())));
        self.outgoing_end.set(0);
    }

    /// Ends the offers, and gives how many of their calls are left.
    pub fn withdraw(&self) -> u64 {
        self.allowed.take()
    }

    pub fn is_woken(&self, index: usize) -> bool {
        self.waiters.get(index).is_some_and(|address| address.get() & 1 != 0)
    }

    pub fn bytes_read(&self) -> usize {
        self.incoming_start.get() as usize
    }

    /// Gives each write, in order, with its socket's place among those that were offered.
    pub fn for_each_write(&self, mut take: impl FnMut(usize, &[u8])) {
        let bytes: Vec<_> = self.outgoing.iter().take(self.outgoing_end.get() as usize).map(Cell::get).collect();
        let mut rest = &bytes[..];
        while let Some((head, tail)) = rest.split_first_chunk::<8>()
            && let [place, length] = bytemuck::cast::<_, [u32; 2]>(*head)
            && let Some((written, tail)) = tail.split_at_checked(length as usize)
        {
            take(place as usize, written);
            rest = tail;
        }
    }
}
