//! Stops a thread that runs on and on. It goes by processor time, so a busy machine is not held against the program.

use std::{
    io,
    sync::{
        Arc,
        mpsc::{self, RecvTimeoutError},
    },
    time::Duration,
};

use parking_lot::Mutex;

use super::{HostId, Tracee, tracee::send};

const LOOK_INTERVAL: Duration = Duration::from_millis(100);
/// Once one thread has been stopped the run is not repeatable anyway, so the next need not be given as long.
const LATER_SLICE: Duration = Duration::from_millis(100);
/// `/proc` counts in these.
const TICK: Duration = Duration::from_millis(10);

#[derive(Default)]
struct Watch {
    /// Its process and its own id.
    running: Option<(HostId, HostId)>,
    /// Which thread ran at the last look, and how much time it had used.
    sample: Option<(HostId, Duration)>,
    /// Time used since the last stop of any kind, and since the program last came to rest.
    since_stop: Duration,
    since_rest: Duration,
    /// Once it has run for longer than this, the tracer is to see whether it spins.
    next_check: Duration,
    has_stopped: bool,
    has_preempted: bool,
    is_overdue: bool,
}

pub struct Watchdog {
    watch: Arc<Mutex<Watch>>,
    patience: Duration,
    _running: mpsc::Sender<()>,
}

fn time_used((process, thread): (HostId, HostId)) -> Option<Duration> {
    let stat = std::fs::read_to_string(format!("/proc/{process}/task/{thread}/stat")).ok()?;
    let ticks = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2).map(|field| field.parse::<u32>().ok());
    Some(TICK * ticks.sum::<Option<u32>>()?)
}

impl Watch {
    fn look(&mut self, patience: Duration) {
        let Some((process, thread)) = self.running else { return };
        let Some(used) = time_used((process, thread)) else { return };
        let earlier = self.sample.replace((thread, used)).filter(|(earlier, _)| *earlier == thread);
        let spent = earlier.map_or(Duration::ZERO, |(_, before)| used.saturating_sub(before));
        self.since_rest += spent;
        self.since_stop = if std::mem::take(&mut self.has_stopped) { Duration::ZERO } else { self.since_stop + spent };
        let slice = if self.has_preempted { LATER_SLICE } else { patience / 4 };
        if self.since_stop >= slice || self.since_rest >= patience {
            (self.is_overdue, self.has_preempted) = (true, true);
            send(process, thread, libc::SIGSTOP);
        } else if self.since_stop > self.next_check {
            self.next_check = 2 * self.since_stop;
            send(process, thread, libc::SIGSTOP);
        }
    }
}

impl Watchdog {
    pub fn start(patience: Duration) -> io::Result<Self> {
        let (watch, (_running, ended)) = (Arc::<Mutex<Watch>>::default(), mpsc::channel());
        let own = watch.clone();
        std::thread::Builder::new().name("sandbox watchdog".into()).spawn(move || {
            while ended.recv_timeout(LOOK_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                own.lock().look(patience);
            }
        })?;
        Ok(Self { watch, patience, _running })
    }

    /// Watches the thread during `run`. It gets a `SIGSTOP` now and then if it runs for long, and when it is overdue.
    pub fn during<T>(&self, tracee: &Tracee, run: impl FnOnce() -> T) -> T {
        let mut watch = self.watch.lock();
        (watch.running, watch.is_overdue) = (Some((tracee.process(), tracee.id())), false);
        watch.next_check = Duration::ZERO;
        drop(watch);
        let outcome = run();
        let mut watch = self.watch.lock();
        (watch.running, watch.has_stopped) = (None, true);
        outcome
    }

    /// Whether the last thread was. A `SIGSTOP` may also be left over from one that stopped by itself just in time.
    pub fn was_overdue(&self) -> bool {
        self.watch.lock().is_overdue
    }

    /// Every thread waits.
    pub fn note_rest(&self) {
        let mut watch = self.watch.lock();
        (watch.since_rest, watch.sample) = (Duration::ZERO, None);
    }

    pub fn is_out_of_patience(&self) -> bool {
        self.watch.lock().since_rest >= self.patience
    }
}
