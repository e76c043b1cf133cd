//! The clocks and the randomness of one piece of work, and what it was seen to do.
#![allow(unsafe_code, reason = "the C library's functions find the scope through a pointer")]
#![cfg_attr(not(all(target_os = "linux", target_env = "gnu", not(target_feature = "crt-static"))), allow(dead_code))]

use std::{
    cell::Cell,
    ptr,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// After so many readings of one instant, the reader is taken to be waiting for the clock to move.
const PATIENT_READINGS: u64 = 100_000;
/// How far each further reading moves it, in nanoseconds.
const NUDGE: u64 = 1000;
/// Requests for random bytes draw from a stream for each length below this.
const STREAMS: usize = 128;

thread_local! {
    /// It has no destructor, so it can be read while the thread or the process ends.
    static CURRENT: Cell<Membership> = const { Cell::new(Membership { scope: ptr::null(), is_first: false }) };
}

#[derive(Clone, Copy)]
struct Membership {
    scope: *const Scope,
    /// The thread has entered the scope, and not inherited it.
    is_first: bool,
}

/// What a thread, and each that it starts, is told while it does one piece of work.
pub struct Scope {
    pub(super) process: u32,
    pub(super) last_words: Box<dyn Fn(Duration) -> String + Send + Sync>,
    seed: Option<u64>,
    draws: [AtomicU64; STREAMS],
    /// These are in nanoseconds, and zero until they are known.
    first_date: AtomicU64,
    date: AtomicU64,
    first_uptime: AtomicU64,
    nudged: AtomicU64,
    readings: AtomicU64,
    is_over: AtomicBool,
    pub(super) started_thread: AtomicBool,
    pub(super) started_process: AtomicBool,
}

impl Scope {
    /// With a `seed`, the thread that enters gets random bytes from that, and a monotonic clock that moves only with
    /// [`set_date`](Self::set_date). The threads that it starts really wait, so they keep the real ones.
    ///
    /// If any of them calls `exit`, the process prints `last_words` and ends with status 1. They are given the time
    /// since the first date.
    pub fn new(seed: Option<u64>, last_words: impl Fn(Duration) -> String + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self {
            process: std::process::id(),
            last_words: Box::new(last_words),
            seed,
            draws: std::array::from_fn(|_| AtomicU64::new(0)),
            first_date: 0.into(),
            date: 0.into(),
            first_uptime: 0.into(),
            nudged: 0.into(),
            readings: 0.into(),
            is_over: false.into(),
            started_thread: false.into(),
            started_process: false.into(),
        })
    }

    /// Does `work` in it. Threads that outlive the work go back to the real time of day.
    pub fn enter<T>(self: &Arc<Self>, work: impl FnOnce() -> T) -> T {
        super::exit::watch();
        #[cfg(all(target_os = "linux", target_env = "gnu", not(target_feature = "crt-static")))]
        super::glibc::follow_forks();
        // Hash maps keep their random keys. Seeded ones would make their order look fixed, though it would still depend on
        // how many maps the thread had made before, and so on what the process had already set up.
        _ = std::hash::RandomState::new();
        let _member = Member::of(self.clone(), true);
        work()
    }

    /// Sets the time of day, which then stands still. It is the real one until the first call.
    pub fn set_date(&self, since_epoch: Duration) {
        let date = nanoseconds(since_epoch);
        _ = self.first_date.compare_exchange(0, date, Relaxed, Relaxed);
        if self.date.swap(date, Relaxed) != date {
            self.readings.store(0, Relaxed);
        }
    }

    /// Whether the work has started a thread.
    pub fn has_started_thread(&self) -> bool {
        self.started_thread.load(Relaxed)
    }

    /// Whether it has started a subprocess.
    pub fn has_started_process(&self) -> bool {
        self.started_process.load(Relaxed)
    }

    /// `ask` is given the calling thread's scope, if it has one, and whether that thread entered it.
    pub(super) fn with_current<T>(ask: impl FnOnce(&Self, bool) -> Option<T>) -> Option<T> {
        let Membership { scope, is_first } = CURRENT.get();
        // SAFETY: the `Member` that set the pointer holds the scope, and takes the pointer back before it lets go.
        ask(unsafe { scope.as_ref() }?, is_first)
    }

    /// For a thread that the calling one is about to start.
    pub(super) fn inherit() -> Option<Arc<Self>> {
        let scope = Some(CURRENT.get().scope).filter(|scope| !scope.is_null())?;
        // SAFETY: it came from `Arc::as_ptr`, and this thread's `Member` keeps the count above zero.
        unsafe {
            Arc::increment_strong_count(scope);
            Some(Arc::from_raw(scope))
        }
    }

    pub(super) fn elapsed(&self) -> Duration {
        Duration::from_nanos(self.date.load(Relaxed).saturating_sub(self.first_date.load(Relaxed)))
    }

    pub(super) fn time_of_day(&self) -> Option<Duration> {
        let date = Some(self.date.load(Relaxed)).filter(|date| *date > 0 && !self.is_over.load(Relaxed))?;
        Some(Duration::from_nanos(date) + self.nudge())
    }

    /// The monotonic clock, which goes on from what the `real` one read at first.
    pub(super) fn uptime(&self, real: impl FnOnce() -> Duration) -> Option<Duration> {
        self.seed?;
        if self.first_uptime.load(Relaxed) == 0 {
            self.first_uptime.store(nanoseconds(real()), Relaxed);
        }
        Some(Duration::from_nanos(self.first_uptime.load(Relaxed)) + self.elapsed() + self.nudge())
    }

    /// Lets a loop end that spins until some time has passed.
    fn nudge(&self) -> Duration {
        let step = if self.readings.fetch_add(1, Relaxed) < PATIENT_READINGS { 0 } else { NUDGE };
        Duration::from_nanos(self.nudged.fetch_add(step, Relaxed))
    }

    /// A library that seeds itself once for the process does so in the first scope alone. With a stream for each length,
    /// that seldom shifts what the others get.
    pub(super) fn random_bytes(&self, length: usize) -> Option<Vec<u8>> {
        let (mut random, stream) = (ChaCha8Rng::seed_from_u64(self.seed?), length % STREAMS);
        random.set_stream(self.draws[stream].fetch_add(1, Relaxed) * STREAMS as u64 + stream as u64);
        let mut bytes = vec![0; length];
        random.fill_bytes(&mut bytes);
        Some(bytes)
    }
}

fn nanoseconds(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}

/// Keeps the calling thread in a scope. They must be dropped in the reverse order of their making.
pub(super) struct Member {
    scope: Arc<Scope>,
    outer: Membership,
}

impl Member {
    pub fn of(scope: Arc<Scope>, is_first: bool) -> Self {
        Self { outer: CURRENT.replace(Membership { scope: Arc::as_ptr(&scope), is_first }), scope }
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        if CURRENT.replace(self.outer).is_first {
            self.scope.is_over.store(true, Relaxed);
        }
    }
}
