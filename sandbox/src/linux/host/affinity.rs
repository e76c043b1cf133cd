//! Keeps a tracer and its program on one processor. They only ever take turns, and waking another processor for each
//! turn costs several times as much as the turn.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    rc::{Rc, Weak},
};

use parking_lot::Mutex;
use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};

/// How many tracers each processor has.
static TRACERS: Mutex<BTreeMap<usize, usize>> = Mutex::new(BTreeMap::new());

thread_local! {
    static PINNED: RefCell<Weak<Pinned>> = const { RefCell::new(Weak::new()) };
}

/// The thread is free again when this is dropped.
pub struct Pinned {
    processor: usize,
    allowed: CpuSet,
}

impl Pinned {
    /// `None` if the system forbids it, which only costs speed.
    pub fn current_thread() -> Option<Rc<Self>> {
        PINNED.with_borrow(Weak::upgrade).or_else(|| {
            let (allowed, current, mut tracers) = (sched_getaffinity(None).ok()?, sched_getcpu(), TRACERS.lock());
            // Among equals, the kernel's choice is the one that other programs use least.
            let processor = (0..CpuSet::MAX_CPU)
                .filter(|processor| allowed.is_set(*processor))
                .min_by_key(|processor| (tracers.get(processor).copied().unwrap_or(0), *processor != current))?;
            let mut one = CpuSet::new();
            one.set(processor);
            sched_setaffinity(None, &one).ok()?;
            *tracers.entry(processor).or_default() += 1;
            let pinned = Rc::new(Self { processor, allowed });
            PINNED.set(Rc::downgrade(&pinned));
            Some(pinned)
        })
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        TRACERS.lock().entry(self.processor).and_modify(|count| *count -= 1);
        _ = sched_setaffinity(None, &self.allowed);
    }
}
