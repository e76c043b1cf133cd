//! What the threads of a process share.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    os::unix::process::ExitStatusExt,
    path::PathBuf,
    process::ExitStatus,
    rc::Rc,
    time::Duration,
};

use super::{
    files::Descriptors,
    paths::Root,
    recent::RecentDescriptors,
    segments::Segment,
    signal::{Action, Disposition, LAST_SIGNAL, SignalInfo, SignalQueue},
    timers::{Timer, Timers},
};
use crate::linux::{
    host::{ClockKind, Tracee},
    x86_64::{HEAP_ADDRESS, MAPPINGS_ADDRESS},
};

/// A process's or thread's id, as the program knows it.
pub type Id = i32;

#[derive(Clone)]
pub struct AddressSpace {
    /// It tells private futexes apart.
    pub id: u64,
    pub auxiliary_vector: Vec<u8>,
    /// These two are used only where the host would randomise addresses.
    pub heap_end: Cell<u64>,
    pub next_mapping: Cell<u64>,
    /// How often each instruction has made a call that has a shortcut, and whether any now takes it.
    pub needless_stops: RefCell<BTreeMap<u64, u64>>,
    pub has_shortcuts: Cell<bool>,
    /// By the address at which each is attached.
    pub segments: RefCell<BTreeMap<u64, Rc<Segment>>>,
}

impl AddressSpace {
    pub fn new(id: u64, auxiliary_vector: Vec<u8>) -> Self {
        Self {
            id,
            auxiliary_vector,
            heap_end: HEAP_ADDRESS.into(),
            next_mapping: MAPPINGS_ADDRESS.into(),
            needless_stops: RefCell::default(),
            has_shortcuts: false.into(),
            segments: RefCell::default(),
        }
    }
}

/// The real, the effective and the saved id of a user, and of a group.
#[derive(Clone, Copy, Default)]
pub struct User {
    pub users: [u32; 3],
    pub groups: [u32; 3],
}

impl User {
    pub fn of((user, group): (u32, u32)) -> Self {
        Self { users: [user; 3], groups: [group; 3] }
    }

    pub fn effective(self) -> [u32; 2] {
        [self.users[1], self.groups[1]]
    }
}

/// What a parent can wait for.
#[derive(Clone, Copy)]
pub enum Change {
    Ended(ExitStatus),
    Stopped,
    Continued,
}

impl Change {
    pub fn to_status(self) -> i32 {
        match self {
            Self::Ended(status) => status.into_raw(),
            Self::Stopped => libc::W_STOPCODE(libc::SIGSTOP),
            Self::Continued => 0xffff,
        }
    }

    pub fn to_signal(self, child: Id) -> SignalInfo {
        let (code, status) = match self {
            Self::Ended(status) => {
                status.code().map_or((libc::CLD_KILLED, status.into_raw()), |code| (libc::CLD_EXITED, code))
            }
            Self::Stopped => (libc::CLD_STOPPED, libc::SIGSTOP),
            Self::Continued => (libc::CLD_CONTINUED, libc::SIGCONT),
        };
        SignalInfo { value: status as u64, ..SignalInfo::from_process(libc::SIGCHLD, code, child) }
    }
}

pub struct Process {
    pub id: Id,
    /// The process that the caller started, of which it is a descendant.
    pub task: Id,
    /// These three are of a process in a container.
    pub root: Option<Rc<Root>>,
    pub user: Cell<User>,
    pub executable: RefCell<PathBuf>,
    /// When one of its threads last computed for long, or blocked in a call other than those in which a runtime idles.
    pub last_held_up: Cell<Duration>,
    pub recent: RecentDescriptors,
    pub parent: Cell<Id>,
    pub group: Cell<Id>,
    pub session: Cell<Id>,
    /// The host reports its end last, even if it ended first.
    pub leader: RefCell<Rc<Tracee>>,
    pub memory: RefCell<Rc<AddressSpace>>,
    pub descriptors: Descriptors,
    actions: RefCell<[Action; LAST_SIGNAL as usize]>,
    pub signals: Rc<SignalQueue>,
    /// The leader takes each signal to the process that it does not block, as it mostly does on Linux.
    pub leader_mask: Cell<u64>,
    pub alarm: Rc<Timer>,
    pub timers: RefCell<BTreeMap<i32, (Rc<Timer>, ClockKind)>>,
    pub parent_death_signal: Cell<i32>,
    pub is_subreaper: Cell<bool>,
    /// A thread's name has been opened for writing.
    pub may_be_renamed: Cell<bool>,
    /// It was made by `vfork`, and has yet to execute a program or end.
    pub holds_parent: Cell<bool>,
    pub is_stopped: Cell<bool>,
    pub has_ended: Cell<bool>,
    /// Until its parent has waited for it.
    pub change: Cell<Option<Change>>,
}

impl Process {
    pub fn new(id: Id, parent: Id, leader: Rc<Tracee>, memory: Rc<AddressSpace>, timers: &Timers) -> Self {
        let signals = Rc::<SignalQueue>::default();
        Self {
            id,
            task: id,
            root: None,
            user: Cell::default(),
            last_held_up: Cell::default(),
            recent: RecentDescriptors::default(),
            executable: RefCell::default(),
            parent: parent.into(),
            group: id.into(),
            session: id.into(),
            leader: leader.into(),
            memory: memory.into(),
            descriptors: Descriptors::default(),
            actions: [Action::default(); _].into(),
            alarm: timers.create(Some((signals.clone(), SignalInfo::from_kernel(libc::SIGALRM)))),
            signals,
            leader_mask: 0.into(),
            timers: RefCell::default(),
            parent_death_signal: 0.into(),
            is_subreaper: false.into(),
            may_be_renamed: false.into(),
            holds_parent: false.into(),
            is_stopped: false.into(),
            has_ended: false.into(),
            change: None.into(),
        }
    }

    pub fn fork(&self, id: Id, leader: Rc<Tracee>, memory: Rc<AddressSpace>, timers: &Timers) -> Self {
        Self {
            task: self.task,
            root: self.root.clone(),
            user: self.user.clone(),
            executable: self.executable.clone(),
            group: self.group.clone(),
            session: self.session.clone(),
            descriptors: self.descriptors.clone(),
            actions: self.actions.clone(),
            ..Self::new(id, self.id, leader, memory, timers)
        }
    }

    /// The user and the group that it takes itself for.
    pub fn owner(&self) -> [u32; 2] {
        match self.root {
            Some(_) => self.user.get().effective(),
            None => [rustix::process::getuid().as_raw(), rustix::process::getgid().as_raw()],
        }
    }

    pub fn action(&self, number: i32) -> Action {
        self.actions.borrow()[number as usize - 1]
    }

    pub fn set_action(&self, number: i32, action: Action) {
        self.actions.borrow_mut()[number as usize - 1] = action;
    }

    pub fn disposition(&self, number: i32) -> Disposition {
        self.action(number).disposition(number)
    }

    /// Forgets what a new program does not inherit.
    pub fn note_exec(&self, memory: Rc<AddressSpace>) {
        for action in self.actions.borrow_mut().iter_mut() {
            let is_ignored = action.handler == libc::SIG_IGN as u64;
            *action = Action { handler: if is_ignored { action.handler } else { 0 }, ..Action::default() };
        }
        self.memory.replace(memory);
        self.timers.take();
        self.holds_parent.set(false);
    }

    /// Gives up all that it held, as it has ended.
    pub fn release(&self) {
        self.descriptors.retain(|_| false);
        self.memory.replace(AddressSpace::new(0, Vec::new()).into());
        self.alarm.set(None, Duration::ZERO);
        self.timers.take();
        self.holds_parent.set(false);
        self.is_stopped.set(false);
    }
}
