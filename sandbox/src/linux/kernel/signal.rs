//! Signals, and what a process has asked to be done about them. A set of them is a `u64`, as in the kernel.

use std::cell::{Cell, RefCell};

use crate::linux::host::RawSignalInfo;

pub const LAST_SIGNAL: i32 = 64;
/// From here on, each that is sent is delivered. Lower ones merge while they are pending.
const FIRST_QUEUED: i32 = 32;
pub const UNBLOCKABLE: u64 = signal_bit(libc::SIGKILL) | signal_bit(libc::SIGSTOP);

pub const fn signal_bit(number: i32) -> u64 {
    1 << (number - 1)
}

#[derive(Clone, Copy, Debug, Default)]
pub struct SignalInfo {
    pub number: i32,
    pub code: i32,
    /// A process's id, or a timer's.
    pub sender: i32,
    /// The sender's user, or how many expirations a timer's signal stands for beyond the first.
    pub user: u32,
    /// A child's status, or what was queued with it.
    pub value: u64,
}

impl SignalInfo {
    pub fn from_kernel(number: i32) -> Self {
        Self { number, code: libc::SI_KERNEL, ..Self::default() }
    }

    pub fn from_process(number: i32, code: i32, sender: i32) -> Self {
        Self { number, code, sender, user: rustix::process::getuid().as_raw(), value: 0 }
    }

    pub fn from_raw([number, _, code, _, sender, user, low, high, ..]: RawSignalInfo) -> Self {
        Self { number, code, sender, user: user as u32, value: bytemuck::cast([low, high]) }
    }

    pub fn to_raw(self) -> RawSignalInfo {
        let (mut raw, [low, high]) = ([0; 32], bytemuck::cast(self.value));
        raw[..8].copy_from_slice(&[self.number, 0, self.code, 0, self.sender, self.user as i32, low, high]);
        raw
    }
}

#[derive(Default)]
pub struct SignalQueue {
    pending: RefCell<Vec<SignalInfo>>,
    pub arrivals: Cell<u64>,
}

impl SignalQueue {
    pub fn push(&self, info: SignalInfo) {
        let mut pending = self.pending.borrow_mut();
        let is_same_timer = |other: &&mut SignalInfo| other.code == libc::SI_TIMER && other.sender == info.sender;
        if info.code == libc::SI_TIMER
            && let Some(earlier) = pending.iter_mut().find(is_same_timer)
        {
            earlier.user = earlier.user.saturating_add(info.user).saturating_add(1);
        } else if info.number >= FIRST_QUEUED || pending.iter().all(|other| other.number != info.number) {
            pending.push(info);
            self.arrivals.update(|count| count + 1);
        }
    }

    pub fn pending(&self) -> u64 {
        self.pending.borrow().iter().fold(0, |set, info| set | signal_bit(info.number))
    }

    /// The oldest of the lowest.
    pub fn take(&self, set: u64) -> Option<SignalInfo> {
        let lowest = (self.pending() & set).trailing_zeros() as i32 + 1;
        let mut pending = self.pending.borrow_mut();
        pending.iter().position(|info| info.number == lowest).map(|index| pending.remove(index))
    }

    pub fn discard(&self, set: u64) {
        self.pending.borrow_mut().retain(|info| signal_bit(info.number) & set == 0);
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Disposition {
    Ignore,
    Handle,
    Terminate,
}

#[derive(Clone, Copy, Default)]
pub struct Action {
    pub handler: u64,
    pub flags: u64,
    pub mask: u64,
}

impl Action {
    pub fn has(self, flag: i32) -> bool {
        self.flags as i32 & flag != 0
    }

    pub fn disposition(self, number: i32) -> Disposition {
        use libc::{SIGCHLD, SIGCONT, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH};
        match (self.handler as usize, number) {
            // The last three stop nobody where there is no terminal.
            (libc::SIG_DFL, SIGCHLD | SIGCONT | SIGURG | SIGWINCH | SIGTSTP | SIGTTIN | SIGTTOU) => Disposition::Ignore,
            (libc::SIG_DFL, _) => Disposition::Terminate,
            (libc::SIG_IGN, _) => Disposition::Ignore,
            _ => Disposition::Handle,
        }
    }
}
