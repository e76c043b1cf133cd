//! The sandbox itself.

mod calls;
mod host;
mod kernel;
mod offer;
mod scheduler;
mod shortcut_table;
mod task;
mod turn;
mod x86_64;

use std::{
    collections::BTreeMap,
    net::{IpAddr, Ipv4Addr},
    process::Command,
    task::{Context, Poll},
    time::{Duration, SystemTime},
};

use kernel::Kernel;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use scheduler::Scheduler;

use crate::{Config, Container, ContainerId, Datagram, Error, Event, Launch, Machine, State, Stream, TaskId};

/// Says why no sandbox can be had here, if so. It starts one, in which no instruction of the program runs.
pub fn check_support() -> Result<(), Error> {
    let config = Config {
        command: Command::new("/bin/sh"),
        date: SystemTime::UNIX_EPOCH,
        host_name: String::new(),
        address: Ipv4Addr::LOCALHOST,
        mounts: Vec::new(),
        scratch: "/proc/self".into(),
        patience: Duration::MAX,
    };
    Sandbox::start(config, &mut ChaCha8Rng::seed_from_u64(0)).map(drop)
}

/// The system calls that the tracer answers, or looks at and passes on.
pub fn handled_calls() -> impl Iterator<Item = &'static str> {
    syscalls::Sysno::iter().filter(|call| calls::handler(*call).is_some()).map(|call| call.name())
}

/// A program and all its descendants. They run only during [`Self::run`], and are killed when this is dropped or its
/// thread ends, however that ends.
///
/// Until then the thread is kept on one processor, which it shares with the program.
pub struct Sandbox(Scheduler);

impl Sandbox {
    /// Loads the program, and holds it before its first instruction. `random` decides all that is left to chance.
    pub fn start(config: Config, random: &mut impl Rng) -> Result<Self, Error> {
        Kernel::start(config, random).map(Scheduler::new).map(Self)
    }

    /// One in which nothing runs until it is [launched](Self::launch), and which never ends by itself.
    pub fn idle(machine: Machine, random: &mut impl Rng) -> Result<Self, Error> {
        Kernel::idle(machine, Vec::new(), random).map(Scheduler::new).map(Self)
    }

    /// In place of [`FILE_LIMIT`](crate::FILE_LIMIT). Past it calls fail with `ENOSPC`, and [`Event::OverLimit`] says so.
    pub fn set_file_limit(&mut self, bytes: u64) {
        self.0.kernel.file_system.space.limit.set(bytes);
    }

    /// Nothing runs in it yet.
    pub fn add_container(&mut self, container: Container) -> Result<ContainerId, Error> {
        self.0.kernel.add_container(container).map_err(|error| Error::Setup("make the container's folders", error))
    }

    /// Kills all that runs in it.
    pub fn remove_container(&mut self, container: ContainerId) {
        self.0.kernel.remove_container(container);
    }

    /// In bytes, what its processes hold that no file backs, and that Linux could therefore not take back.
    pub fn memory_of(&self, container: ContainerId) -> u64 {
        self.0.kernel.memory_of(container)
    }

    /// Loads the program, which begins at the next [`Self::run`].
    pub fn launch(&mut self, container: ContainerId, launch: &Launch) -> Result<TaskId, Error> {
        self.0.kernel.launch(container, launch)
    }

    /// Signals the task's first process. As with that of a container, nothing happens unless it has asked for the signal.
    pub fn stop(&mut self, task: TaskId, signal: i32) {
        self.0.kernel.signal_as_first(task, signal);
    }

    /// Kills the task's first process.
    pub fn kill(&mut self, task: TaskId) {
        self.0.kernel.kill_task(task);
    }

    /// Sets the clock to `now`, counted from the start, and runs threads until all wait for a later time.
    pub fn run(&mut self, now: Duration) -> Result<State, Error> {
        self.0.kernel.network.notifier.clear();
        let state = self.0.run(now);
        self.0.kernel.faulting.pause();
        state
    }

    /// What the program has done since the last call, in order.
    pub fn take_events(&mut self) -> Vec<Event> {
        self.0.kernel.events.take()
    }

    /// Is ready if a [`Dial`](crate::Dial) or a [`Stream`] has had news for the program since it ran.
    pub fn poll_input(&self, context: &mut Context<'_>) -> Poll<()> {
        self.0.kernel.network.notifier.poll(context)
    }

    /// Hands a packet to the socket that it is for, if there is one.
    pub fn deliver(&mut self, datagram: Datagram) {
        self.0.kernel.network.deliver(datagram);
    }

    /// Opens a connection to a port of the machine's own address. `None` if nothing listens there.
    pub fn connect(&mut self, from: IpAddr, port: u16) -> Option<Stream> {
        self.0.kernel.network.connect(from, port)
    }

    /// Sends `SIGTERM` to the first process.
    pub fn terminate(&mut self) {
        self.0.kernel.signal_first(libc::SIGTERM);
    }

    /// How often each system call has stopped the program.
    pub fn call_counts(&self) -> BTreeMap<&'static str, u64> {
        self.0.kernel.call_counts.borrow().iter().map(|(call, count)| (call.name(), *count)).collect()
    }
}
