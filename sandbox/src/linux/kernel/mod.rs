//! What the tracer keeps in the kernel's place.

mod events;
pub mod files;
mod futex;
mod habit;
mod lifecycle;
pub mod network;
pub mod paths;
mod process;
mod recent;
mod segments;
mod signal;
mod tasks;
mod thread;
mod timers;

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    process::Command,
    rc::Rc,
    time::Duration,
};

use events::Events;
use files::{OpenFile, Output};
use futex::Futexes;
pub use futex::{FutexKey, Waiter};
pub use habit::{LONGEST_NAP, OVERSLEEP};
use network::Network;
use paths::{FileSystem, Root};
pub use process::{AddressSpace, Change, Id, Process, User};
use rand::{Rng, RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use segments::Segments;
pub use signal::{Action, Disposition, LAST_SIGNAL, SignalInfo, UNBLOCKABLE, signal_bit};
use syscalls::Sysno;
pub use thread::Thread;
pub use timers::Timer;
use timers::Timers;

use super::host::{self, Clock, Faulting, Pinned, ProcessGroup, Watchdog};
use crate::{Config, ContainerId, Error, Machine, Mount, State};

/// It is not there, but is the parent of the first process and of orphans.
pub const INIT: Id = 1;
const FIRST: Id = 2;
/// In bytes. The program's machine is the same on every host.
pub const MEMORY: u64 = 8 << 30;

/// Counts of system calls, by which a program that polls or spins is told.
#[derive(Default)]
pub struct Activity {
    pub calls: Cell<u64>,
    pub host_calls: Cell<u64>,
    pub since_rest: Cell<u64>,
    /// How often since the last rest a thread has computed for long between two calls.
    pub computations: Cell<u64>,
}

pub struct Kernel {
    pub clock: Clock,
    /// No call is answered at or after this time, until the caller's clock has moved.
    pub horizon: Cell<Duration>,
    pub timers: Timers,
    pub futexes: Futexes,
    pub segments: Segments,
    pub network: Rc<Network>,
    pub file_system: FileSystem,
    pub host_name: String,
    /// What the program draws on. The scheduler has a stream of its own.
    pub random: Rc<RefCell<ChaCha8Rng>>,
    pub schedule: RefCell<ChaCha8Rng>,
    /// Those that have ended stay until their parents have waited for them.
    pub processes: RefCell<BTreeMap<Id, Rc<Process>>>,
    pub threads: RefCell<BTreeMap<Id, Rc<Thread>>>,
    /// For the scheduler to take.
    pub new_threads: RefCell<Vec<Rc<Thread>>>,
    last_id: Cell<Id>,
    /// Something has happened that may let another thread go on.
    pub has_progressed: Cell<bool>,
    /// It changes whenever a file may have become ready.
    pub news: Cell<u64>,
    /// So many more calls leave the running thread running.
    pub calls_until_switch: Cell<u64>,
    pub activity: Activity,
    pub call_counts: RefCell<BTreeMap<Sysno, u64>>,
    pub events: Rc<Events>,
    pub end: Cell<Option<State>>,
    pub watchdog: Watchdog,
    pub faulting: Faulting,
    containers: RefCell<BTreeMap<ContainerId, Rc<Root>>>,
    /// By the id of each one's first process.
    groups: RefCell<BTreeMap<Id, ProcessGroup>>,
    _pinned: Option<Rc<Pinned>>,
}

impl Kernel {
    pub fn start(config: Config, seed: &mut impl Rng) -> Result<Self, Error> {
        let Config { mut command, date, host_name, address, mounts, scratch, patience } = config;
        let kernel = Self::idle(Machine { date, host_name, address, scratch, patience }, mounts, seed)?;
        let process = kernel.spawn(&mut command, None)?;
        for descriptor in [libc::STDOUT_FILENO, libc::STDERR_FILENO] {
            let output = OpenFile::new(Rc::new(Output(kernel.events.clone(), None)), libc::O_WRONLY);
            process.descriptors.set(descriptor, Some(output));
        }
        Ok(kernel)
    }

    pub fn idle(machine: Machine, mounts: Vec<Mount>, seed: &mut impl Rng) -> Result<Self, Error> {
        let Machine { date, host_name, address, scratch, patience } = machine;
        let events = Rc::new(Events::default());
        Ok(Self {
            clock: Clock::new(date).map_err(|error| Error::Setup("make the clock", error))?,
            horizon: Cell::default(),
            timers: Timers::default(),
            futexes: Futexes::default(),
            segments: Segments::default(),
            network: Rc::new(Network::new(address, events.clone())),
            file_system: FileSystem::new(mounts, &scratch, date, events.clone())
                .map_err(|error| Error::Setup("read the scratch folder", error))?,
            host_name,
            random: Rc::new(ChaCha8Rng::from_rng(seed).into()),
            schedule: ChaCha8Rng::from_rng(seed).into(),
            processes: RefCell::default(),
            threads: RefCell::default(),
            new_threads: RefCell::default(),
            last_id: INIT.into(),
            has_progressed: false.into(),
            news: 0.into(),
            calls_until_switch: 0.into(),
            activity: Activity::default(),
            call_counts: RefCell::default(),
            events,
            end: None.into(),
            watchdog: Watchdog::start(patience).map_err(|error| Error::Setup("start a thread", error))?,
            faulting: Faulting,
            containers: RefCell::default(),
            groups: RefCell::default(),
            // Programs inherit this.
            _pinned: Pinned::current_thread(),
        })
    }

    /// Starts a process that is the child of none in the sandbox.
    fn spawn(&self, command: &mut Command, root: Option<Rc<Root>>) -> Result<Rc<Process>, Error> {
        let (group, tracee, is_randomised) = host::spawn(command, root.is_some()).map_err(Error::Spawn)?;
        let auxiliary_vector = host::prepare_program(&tracee, &self.clock, self.random.borrow_mut().random())
            .map_err(|error| Error::Setup("give it the clock", error))?;
        host::install_filter(&tracee, is_randomised, root.is_some())
            .map_err(|error| Error::Setup("install a seccomp filter", error))?;
        let (id, tracee, memory) = (self.new_id(), Rc::new(tracee), self.new_address_space(auxiliary_vector));
        let mut process = Process::new(id, INIT, tracee.clone(), memory, &self.timers);
        process.user.set(root.as_ref().map(|root| User::of(root.user)).unwrap_or_default());
        process.root = root;
        let process = Rc::new(process);
        self.groups.borrow_mut().insert(id, group);
        self.add_thread(Thread::new(id, process.clone(), tracee, 0));
        Ok(process)
    }

    pub fn new_id(&self) -> Id {
        self.last_id.update(|id| id + 1);
        self.last_id.get()
    }

    pub fn process(&self, id: Id) -> Option<Rc<Process>> {
        self.processes.borrow().get(&id).cloned()
    }

    pub fn thread(&self, id: Id) -> Option<Rc<Thread>> {
        self.threads.borrow().get(&id).cloned()
    }

    pub fn processes_where(&self, is_wanted: impl Fn(&Process) -> bool) -> Vec<Rc<Process>> {
        self.processes.borrow().values().filter(|process| is_wanted(process)).cloned().collect()
    }

    pub fn threads_of(&self, process: &Process) -> Vec<Rc<Thread>> {
        self.threads.borrow().values().filter(|thread| thread.process.id == process.id).cloned().collect()
    }

    pub fn note_news(&self) {
        self.news.update(|count| count + 1);
    }

    /// Every thread waits of its own accord.
    pub fn note_rest(&self) {
        let Activity { calls, host_calls, since_rest, computations } = &self.activity;
        [calls, host_calls, since_rest, computations].iter().for_each(|count| count.set(0));
        self.watchdog.note_rest();
    }
}
