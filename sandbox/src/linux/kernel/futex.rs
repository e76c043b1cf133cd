//! Who waits on which futex.

use std::{
    cell::{Cell, RefCell},
    rc::{Rc, Weak},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FutexKey {
    Private { space: u64, address: u64 },
    Shared { device: u64, inode: u64, offset: u64 },
}

/// To drop it is to leave the queue.
pub struct Waiter {
    key: Cell<FutexKey>,
    bits: u32,
    pub is_woken: Cell<bool>,
}

#[derive(Default)]
pub struct Futexes {
    /// The oldest first.
    waiters: RefCell<Vec<Weak<Waiter>>>,
    last_space: Cell<u64>,
}

impl Futexes {
    pub fn new_space(&self) -> u64 {
        self.last_space.update(|space| space + 1);
        self.last_space.get()
    }

    pub fn enqueue(&self, key: FutexKey, bits: u32) -> Rc<Waiter> {
        let (waiter, mut waiters) =
            (Rc::new(Waiter { key: key.into(), bits, is_woken: false.into() }), self.waiters.borrow_mut());
        waiters.retain(|other| other.strong_count() > 0);
        waiters.push(Rc::downgrade(&waiter));
        waiter
    }

    /// Gives how many it woke.
    pub fn wake(&self, key: FutexKey, bits: u32, most: usize) -> usize {
        self.for_each(key, bits, most, |waiter| waiter.is_woken.set(true))
    }

    /// Those that wait in this address space, the oldest last, each with its address.
    pub fn waiters_in(&self, wanted: u64) -> Vec<(u64, Rc<Waiter>)> {
        let waiters = self.waiters.borrow();
        let mut list = Vec::with_capacity(waiters.len());
        list.extend(waiters.iter().rev().filter_map(Weak::upgrade).filter_map(|waiter| match waiter.key.get() {
            FutexKey::Private { space, address } if space == wanted && !waiter.is_woken.get() => {
                Some((address, waiter))
            }
            _ => None,
        }));
        list
    }

    /// Gives how many it moved.
    pub fn requeue(&self, from: FutexKey, to: FutexKey, most: usize) -> usize {
        self.for_each(from, u32::MAX, most, |waiter| waiter.key.set(to))
    }

    fn for_each(&self, key: FutexKey, bits: u32, most: usize, change: impl Fn(&Waiter)) -> usize {
        let is_chosen =
            |waiter: &Rc<Waiter>| waiter.key.get() == key && waiter.bits & bits != 0 && !waiter.is_woken.get();
        let waiters = self.waiters.borrow();
        waiters.iter().filter_map(Weak::upgrade).filter(is_chosen).take(most).inspect(|waiter| change(waiter)).count()
    }
}
