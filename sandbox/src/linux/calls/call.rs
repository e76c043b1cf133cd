//! A system call that is being answered, and the means to answer it.

use std::{cell::Cell, io, ops::Deref, path::PathBuf, rc::Rc, task::Poll, time::Duration};

use futures::future::poll_fn;
use rustix::io::Errno;
use syscalls::Sysno;

use crate::linux::{
    host::Tracee,
    kernel::{
        Kernel, Process, Thread,
        files::{Device, Direction, OpenFile},
    },
};

/// Linux lets each sleep run over by this much, and so a loop of tiny sleeps does not take for ever.
const TIMER_SLACK: Duration = Duration::from_micros(50);
const LONG_WAIT: Duration = Duration::from_millis(10);
/// A runtime that rounds its timeout down to milliseconds would otherwise wake early, and then again, for each timer.
const LONG_SLACK: Duration = Duration::from_millis(2);

/// After so many needless stops at one instruction, it is worth changing.
const FREQUENT: u64 = 100;

pub enum Reply {
    Return(i64),
    /// The host makes the call as it stands.
    Pass,
    /// The thread's registers are as they should be, or it is gone.
    Settled,
}

pub enum Failure {
    Errno(Errno),
    /// By a signal. The call is made again if the handler asks for that.
    Interrupted,
    /// It is named to the caller.
    Unhandled(String),
    Host(io::Error),
}

impl Failure {
    /// For calls that are never made again after a handler.
    pub fn without_restart(self) -> Self {
        if matches!(self, Self::Interrupted) { Errno::INTR.into() } else { self }
    }
}

impl From<Errno> for Failure {
    fn from(error: Errno) -> Self {
        Self::Errno(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Host(error)
    }
}

pub type Outcome = Result<Reply, Failure>;

pub const DONE: Outcome = Ok(Reply::Return(0));

pub fn returning(value: impl TryInto<i64>) -> Outcome {
    Ok(Reply::Return(value.try_into().map_err(|_| Errno::OVERFLOW)?))
}

pub fn failing<T>(error: Errno) -> Result<T, Failure> {
    Err(error.into())
}

/// Splits what the host has returned.
pub fn from_host(result: i64) -> Result<i64, Failure> {
    if (-4095..0).contains(&result) { failing(Errno::from_raw_os_error(-result as i32)) } else { Ok(result) }
}

/// The program's error for one that the tracer met in its stead.
pub fn as_errno(error: io::Error) -> Errno {
    Errno::from_io_error(&error).unwrap_or(Errno::IO)
}

pub struct Call<'a> {
    pub kernel: &'a Kernel,
    pub thread: &'a Rc<Thread>,
    pub process: &'a Rc<Process>,
    pub number: Sysno,
    pub arguments: [u64; 6],
    /// It concerns the host's files or memory. Such a call draws nothing from the seed.
    pub is_on_host: Cell<bool>,
}

/// For its memory.
impl Deref for Call<'_> {
    type Target = Tracee;

    fn deref(&self) -> &Tracee {
        &self.thread.tracee
    }
}

impl<'a> Call<'a> {
    pub fn new(kernel: &'a Kernel, thread: &'a Rc<Thread>, number: Sysno, arguments: [u64; 6]) -> Self {
        Self { kernel, thread, process: &thread.process, number, arguments, is_on_host: false.into() }
    }

    /// An argument that is a C `int`.
    pub fn int(&self, index: usize) -> i32 {
        self.arguments[index] as i32
    }

    /// An argument that only this variant of the call has, and otherwise zero.
    pub fn int_of(&self, variant: Sysno, index: usize) -> i32 {
        if self.number == variant { self.int(index) } else { 0 }
    }

    pub fn unhandled<T>(&self, detail: &str) -> Result<T, Failure> {
        Err(Failure::Unhandled(format!("{} with {detail}", self.number.name())))
    }

    /// Has the thread make a call on the host.
    pub fn on_host(&self, number: Sysno, arguments: &[u64]) -> Result<i64, Failure> {
        from_host(self.execute(number, arguments)?)
    }

    pub fn as_it_is(&self) -> Result<i64, Failure> {
        self.on_host(self.number, &self.arguments)
    }

    /// The tracer's way to something under the thread's `/proc/self`.
    pub fn proc_path(&self, rest: impl std::fmt::Display) -> PathBuf {
        format!("/proc/{}/{rest}", self.id()).into()
    }

    pub fn descriptor_path(&self, descriptor: i32) -> PathBuf {
        self.proc_path(format_args!("fd/{descriptor}"))
    }

    pub fn is_open(&self, descriptor: i32) -> bool {
        self.descriptor_path(descriptor).symlink_metadata().is_ok()
    }

    /// `None` if the descriptor is the host's, or closed.
    pub fn file(&self, descriptor: i32) -> Option<Rc<OpenFile>> {
        let file = self.process.descriptors.get(descriptor);
        self.is_on_host.set(file.is_none());
        file
    }

    /// The first argument, which must be a `D`.
    pub fn device<D: Device>(&self, otherwise: Errno) -> Result<(Rc<OpenFile>, Rc<D>), Errno> {
        let found = self.file(self.int(0)).and_then(|file| file.as_device().map(|device| (file, device)));
        found.ok_or_else(|| if self.is_open(self.int(0)) { otherwise } else { Errno::BADF })
    }

    /// Gives the process a descriptor for it. `flags` are as for `open`.
    pub fn install(&self, device: Rc<dyn Device>, flags: i32) -> Result<i32, Failure> {
        let kind = libc::SOCK_DGRAM | flags & libc::O_CLOEXEC;
        let descriptor = self.on_host(Sysno::socket, &[libc::AF_UNIX as u64, kind as u64])? as i32;
        self.process.descriptors.set(descriptor, Some(OpenFile::new(device, flags)));
        Ok(descriptor)
    }

    /// For a call that a shortcut could have answered.
    pub fn note_needless_stop(&self) -> Result<(), Failure> {
        let memory = self.process.memory.borrow();
        let mut counts = memory.needless_stops.borrow_mut();
        let count = counts.entry(self.registers().instruction()).or_default();
        *count += 1;
        if *count == FREQUENT && self.divert_call()? {
            memory.has_shortcuts.set(true);
        }
        Ok(())
    }

    pub fn deadline_after(&self, timeout: Duration) -> Duration {
        self.kernel.clock.now().saturating_add(timeout)
    }

    /// As on Linux, a wait has slack: it ends with any other wake-up that comes between its deadline and this time.
    fn latest(&self, deadline: Duration) -> Duration {
        if deadline < self.deadline_after(LONG_WAIT) {
            return deadline + TIMER_SLACK;
        }
        Duration::new(deadline.as_secs(), deadline.subsec_millis() * 1_000_000).saturating_add(LONG_SLACK)
    }

    /// Tries `attempt` until it gives something or a signal comes. `None` if the deadline comes first.
    pub async fn wait<T>(
        &self,
        deadline: Option<Duration>,
        mut attempt: impl FnMut() -> Option<T>,
    ) -> Result<Option<T>, Failure> {
        self.note_effects();
        self.thread.deadline.set(deadline.map(|deadline| self.latest(deadline)));
        let mut holds_up = !self.is_how_a_runtime_idles();
        let outcome = poll_fn(|_| match attempt() {
            None if deadline.is_none_or(|deadline| deadline > self.kernel.clock.now()) => {
                if std::mem::take(&mut holds_up) {
                    self.process.last_held_up.set(self.kernel.clock.now());
                    self.kernel.has_progressed.set(true);
                }
                self.thread.next_signal().map_or(Poll::Pending, |_| Poll::Ready(Err(Failure::Interrupted)))
            }
            found => Poll::Ready(Ok(found)),
        })
        .await;
        self.thread.deadline.set(None);
        self.kernel.has_progressed.set(true);
        outcome
    }

    fn is_how_a_runtime_idles(&self) -> bool {
        use Sysno::*;
        match self.number {
            futex | epoll_wait | epoll_pwait | epoll_pwait2 => true,
            nanosleep | clock_nanosleep => self.thread.habit.is_napping(),
            _ => false,
        }
    }

    /// For what the call has done so far.
    pub fn note_effects(&self) {
        use Sysno::*;
        let only_waits = matches!(self.number, poll | ppoll | epoll_wait | epoll_pwait | nanosleep | clock_nanosleep);
        if !only_waits && !matches!(self.number, futex | sched_yield) {
            self.kernel.note_news();
        }
    }

    /// As `wait`, for an attempt that looks only at which files are ready. It is not made again until that may differ.
    pub async fn wait_for_files<T>(
        &self,
        deadline: Option<Duration>,
        mut attempt: impl FnMut() -> Option<T>,
    ) -> Result<Option<T>, Failure> {
        let (news, mut seen) = (&self.kernel.news, None);
        self.wait(deadline, || if seen.replace(news.get()) == Some(news.get()) { None } else { attempt() }).await
    }

    pub async fn sleep_until(&self, deadline: Option<Duration>) -> Result<(), Failure> {
        self.wait(deadline, || None::<()>).await.map(drop)
    }

    /// Tries `attempt` for as long as it gives `EAGAIN`, if the file and the call are ones that wait.
    pub async fn block<T>(
        &self,
        file: &OpenFile,
        direction: Direction,
        may_wait: bool,
        mut attempt: impl FnMut() -> Result<T, Errno>,
    ) -> Result<T, Failure> {
        if !(may_wait && file.is_blocking()) {
            return Ok(attempt()?);
        }
        let deadline = file.device.timeout(direction).map(|timeout| self.deadline_after(timeout));
        match self.wait(deadline, || Some(attempt()).filter(|result| !matches!(result, Err(Errno::AGAIN)))).await {
            Ok(result) => Ok(result.unwrap_or(Err(Errno::AGAIN))?),
            Err(failure) => Err(if deadline.is_some() { failure.without_restart() } else { failure }),
        }
    }

    /// Waits with the signal mask at `address`, unless that is null. Such a call is never restarted.
    pub async fn with_mask<T>(
        &self,
        address: u64,
        wait: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let (own, temporary) = (self.thread.mask(), self.read_optional(address)?);
        self.thread.set_mask(temporary.unwrap_or(own));
        let outcome = wait.await;
        match outcome {
            Err(Failure::Interrupted) => self.thread.has_temporary_mask.set(temporary.is_some()),
            _ => self.thread.set_mask(own),
        }
        outcome.map_err(Failure::without_restart)
    }
}
