//! One traced thread. It is stopped except during a call of these methods.
#![allow(unsafe_code, reason = "ptrace")]

use std::{
    cell::{Cell, RefCell},
    io,
    os::unix::process::ExitStatusExt,
    process::ExitStatus,
};

use syscalls::Sysno;

use super::{HostId, checked};
use crate::linux::x86_64::{Registers, SYSCALL_INSTRUCTION, VECTOR_REGISTERS};

const OPTIONS: libc::c_int = libc::PTRACE_O_EXITKILL
    | libc::PTRACE_O_TRACESECCOMP
    | libc::PTRACE_O_TRACESYSGOOD
    | libc::PTRACE_O_TRACECLONE
    | libc::PTRACE_O_TRACEFORK
    | libc::PTRACE_O_TRACEVFORK
    | libc::PTRACE_O_TRACEEXEC;

/// `siginfo_t`.
pub type RawSignalInfo = [i32; 32];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The filter has stopped a system call.
    Call,
    /// It is entering or leaving a call, and we asked to see that.
    Boundary,
    /// It is in a `clone` that has made this thread.
    Cloned(HostId),
    /// It is in an `exec` that has succeeded.
    Executed,
    /// It is about to get this signal.
    Signal(i32),
    Gone(ExitStatus),
}

#[derive(Clone, Copy)]
enum Position {
    /// At the entry of a call, which has yet to be made.
    Entry,
    /// Just past the instruction of a call.
    Exit,
    /// At a program's first instruction, which is replaced by that of a call.
    Start,
}

pub struct Tracee {
    id: Cell<HostId>,
    process: HostId,
    group: HostId,
    /// As the program must find them. They are written when it goes on, if `is_changed`.
    registers: Cell<Registers>,
    is_changed: Cell<bool>,
    /// As the host has them, if that is known.
    fetched: Cell<Option<Registers>>,
    position: Cell<Position>,
    is_reaped: Cell<bool>,
    has_made_threads: Cell<bool>,
    /// New threads whose first stop came while we waited for this one.
    seen_stopped: RefCell<Vec<HostId>>,
}

/// Only this thread's children are looked at, so that sandboxes on other threads keep theirs.
pub(super) fn wait(whom: HostId, flags: libc::c_int) -> io::Result<(HostId, libc::c_int)> {
    let mut status = 0;
    loop {
        // SAFETY: `status` outlives the call.
        match checked(unsafe { libc::waitpid(whom, &mut status, flags | libc::__WALL | libc::__WNOTHREAD) }) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            outcome => return outcome.map(|id| (id, status)),
        }
    }
}

fn unexpected(stop: Stop) -> io::Error {
    io::Error::other(format!("a thread came to {stop:?} in the middle of a system call"))
}

impl Tracee {
    fn new(id: HostId, process: HostId, group: HostId) -> Self {
        Self {
            id: id.into(),
            process,
            group,
            registers: Cell::default(),
            is_changed: false.into(),
            fetched: None.into(),
            position: Position::Exit.into(),
            is_reaped: false.into(),
            has_made_threads: false.into(),
            seen_stopped: RefCell::default(),
        }
    }

    /// A child that has asked to be traced, and has called `exec`.
    pub(super) fn first(id: HostId) -> io::Result<Self> {
        let tracee = Self::new(id, id, id);
        match tracee.next_stop(false)? {
            Stop::Signal(libc::SIGTRAP) => tracee.request(libc::PTRACE_SETOPTIONS, 0, OPTIONS as u64)?,
            other => return Err(unexpected(other)),
        }
        tracee.fetch_registers()?;
        Ok(tracee)
    }

    /// The thread that this one's `clone` has made.
    pub fn child(&self, id: HostId, is_thread: bool) -> io::Result<Self> {
        if !self.seen_stopped.take().contains(&id) {
            wait(id, 0)?;
        }
        self.has_made_threads.update(|has| has | is_thread);
        let child = Self::new(id, if is_thread { self.process } else { id }, self.group);
        child.fetch_registers()?;
        Ok(child)
    }

    pub fn id(&self) -> HostId {
        self.id.get()
    }

    pub fn process(&self) -> HostId {
        self.process
    }

    /// Its id may then be another's.
    pub fn is_reaped(&self) -> bool {
        self.is_reaped.get()
    }

    /// For a request that reads and writes none of our memory.
    fn request(&self, request: libc::c_uint, address: u64, data: u64) -> io::Result<()> {
        // SAFETY: callers pass only requests whose address and data are numbers, or addresses in the tracee.
        checked(unsafe { libc::ptrace(request as _, self.id(), address, data) }).map(drop)
    }

    /// For a request that reads or fills one `T`, which is all integers or points to what outlives the call.
    fn exchange<T: Copy>(&self, request: libc::c_uint, address: u64, mut value: T) -> io::Result<T> {
        // SAFETY: callers pass the type that the request takes, and `value` outlives the call.
        checked(unsafe { libc::ptrace(request as _, self.id(), address, &raw mut value) }).map(|_| value)
    }

    pub fn registers(&self) -> Registers {
        self.registers.get()
    }

    pub fn set_registers(&self, registers: Registers) {
        self.registers.set(registers);
        self.is_changed.set(true);
    }

    pub fn fetch_registers(&self) -> io::Result<Registers> {
        self.registers.set(self.exchange(libc::PTRACE_GETREGS, 0, Registers::default())?);
        self.is_changed.set(false);
        self.fetched.set(Some(self.registers()));
        Ok(self.registers())
    }

    pub(super) fn vector_registers(&self) -> io::Result<Vec<u8>> {
        let (kind, most) = VECTOR_REGISTERS;
        let mut bytes = vec![0_u8; most];
        let room = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: most };
        self.exchange(libc::PTRACE_GETREGSET, kind, room).map(|_| bytes)
    }

    fn go(&self, request: libc::c_uint, signal: i32) -> io::Result<()> {
        let fetched = self.fetched.take();
        if self.is_changed.take() {
            let mut registers = self.registers();
            let size = fetched.map_or(size_of::<Registers>(), |fetched| registers.changed_size(&fetched));
            let part = libc::iovec { iov_base: (&raw mut registers).cast(), iov_len: size };
            self.exchange(libc::PTRACE_SETREGSET, libc::NT_PRSTATUS as u64, part)?;
        }
        self.request(request, 0, signal as u64)
    }

    /// Linux tells of a leader's death, or of an `exec`, only once the other threads are reaped. So it then waits for the
    /// whole group, which has Linux look at every thread that is traced.
    fn next_stop(&self, may_execute: bool) -> io::Result<Stop> {
        let is_alone = self.id() == self.process && !self.has_made_threads.get();
        let whom = if is_alone || self.id() != self.process && !may_execute { self.id() } else { -self.group };
        loop {
            let (id, status) = wait(whom, 0)?;
            let event = status >> 16;
            if event == libc::PTRACE_EVENT_EXEC {
                // Whichever thread it was, it now has the leader's id.
                self.id.set(id);
                return Ok(Stop::Executed);
            } else if id != self.id() {
                self.seen_stopped.borrow_mut().extend(libc::WIFSTOPPED(status).then_some(id));
            } else if !libc::WIFSTOPPED(status) {
                self.is_reaped.set(true);
                return Ok(Stop::Gone(ExitStatus::from_raw(status)));
            } else {
                return Ok(match (event, libc::WSTOPSIG(status)) {
                    (libc::PTRACE_EVENT_SECCOMP, _) => Stop::Call,
                    (0, signal) if signal == libc::SIGTRAP | 0x80 => Stop::Boundary,
                    (0, signal) => Stop::Signal(signal),
                    _ => Stop::Cloned(self.exchange(libc::PTRACE_GETEVENTMSG, 0, 0_u64)? as HostId),
                });
            }
        }
    }

    /// Lets it run to its next stop. `signal`, unless zero, is the one that it was about to get.
    pub fn resume(&self, signal: i32) -> io::Result<Stop> {
        self.proceed(libc::PTRACE_CONT, signal)
    }

    /// As `resume`, but after one instruction it is about to get `SIGTRAP`.
    pub(super) fn step(&self) -> io::Result<Stop> {
        self.proceed(libc::PTRACE_SINGLESTEP, 0)
    }

    fn proceed(&self, request: libc::c_uint, signal: i32) -> io::Result<Stop> {
        self.go(request, signal)?;
        let stop = self.next_stop(false)?;
        if stop == Stop::Call {
            self.position.set(Position::Entry);
            self.fetch_registers()?;
        }
        Ok(stop)
    }

    /// Lets it make a call that ends it, without waiting for that.
    pub fn release(&self) -> io::Result<()> {
        self.go(libc::PTRACE_CONT, 0)
    }

    /// Has it begin another call than its own, and run until that returns or brings an event.
    pub fn begin(&self, call: Sysno, arguments: &[u64]) -> io::Result<Stop> {
        let (own, mut all) = (self.registers(), [0; 6]);
        all[..arguments.len()].copy_from_slice(arguments);
        let changed = own.with_call(call, all);
        let (registers, boundaries) = match self.position.get() {
            Position::Entry => (changed, 1),
            Position::Exit => (changed.repeating(), 2),
            Position::Start => (changed.calling_at(own.instruction()), 2),
        };
        self.set_registers(registers);
        let stop = self.run_through(boundaries);
        self.registers.set(own);
        stop
    }

    /// Lets the call that it is in return.
    pub fn finish(&self) -> io::Result<()> {
        match self.run_through(1)? {
            Stop::Boundary => Ok(()),
            other => Err(unexpected(other)),
        }
    }

    fn run_through(&self, mut boundaries: u8) -> io::Result<Stop> {
        if matches!(self.position.get(), Position::Entry) {
            self.position.set(Position::Exit);
        }
        loop {
            self.go(libc::PTRACE_SYSCALL, 0)?;
            match self.next_stop(true)? {
                Stop::Boundary if boundaries > 1 => boundaries -= 1,
                Stop::Call | Stop::Signal(libc::SIGSTOP) => {}
                stop => return Ok(stop),
            }
        }
    }

    /// What the call that has just returned gave. The thread's own registers are then put back.
    pub fn take_result(&self) -> io::Result<i64> {
        let result = self.exchange(libc::PTRACE_GETREGS, 0, Registers::default())?.result();
        self.is_changed.set(true);
        Ok(result)
    }

    /// Has it make a call that neither waits nor brings an event.
    pub fn execute(&self, call: Sysno, arguments: &[u64]) -> io::Result<i64> {
        match self.begin(call, arguments)? {
            Stop::Boundary => self.take_result(),
            other => Err(unexpected(other)),
        }
    }

    /// Lets `work` execute calls in a program that has yet to run an instruction.
    pub(super) fn at_start(&self, work: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        let address = self.registers().instruction();
        let code = self.read::<[u8; 8]>(address)?;
        let mut call = code;
        call[..SYSCALL_INSTRUCTION.len()].copy_from_slice(&SYSCALL_INSTRUCTION);
        self.request(libc::PTRACE_POKETEXT, address, u64::from_ne_bytes(call))?;
        self.position.set(Position::Start);
        work()?;
        self.position.set(Position::Exit);
        self.request(libc::PTRACE_POKETEXT, address, u64::from_ne_bytes(code))
    }

    /// It fills the last word with zeros.
    pub(super) fn write_code(&self, address: u64, code: &[u8]) -> io::Result<()> {
        code.chunks(8).zip((address..).step_by(8)).try_for_each(|(bytes, address)| {
            let mut word = [0; 8];
            word[..bytes.len()].copy_from_slice(bytes);
            self.request(libc::PTRACE_POKETEXT, address, u64::from_ne_bytes(word))
        })
    }

    pub fn signal_mask(&self) -> io::Result<u64> {
        self.exchange(libc::PTRACE_GETSIGMASK, 8, 0)
    }

    pub fn signal_info(&self) -> io::Result<RawSignalInfo> {
        self.exchange(libc::PTRACE_GETSIGINFO, 0, [0; 32])
    }

    pub fn set_signal_info(&self, info: RawSignalInfo) -> io::Result<()> {
        self.exchange(libc::PTRACE_SETSIGINFO, 0, info).map(drop)
    }

    /// Queues a real signal. Once the thread is reaped its id may be another's, so nothing is sent.
    pub fn send(&self, signal: i32) {
        if !self.is_reaped.get() {
            send(self.process, self.id(), signal);
        }
    }

    /// Waits until it is gone. A leader must be the last of its process.
    pub fn reap(&self) {
        while !self.is_reaped.get() {
            self.is_reaped.set(wait(self.id(), 0).map_or(true, |(_, status)| !libc::WIFSTOPPED(status)));
        }
    }
}

pub(super) fn send(process: HostId, thread: HostId, signal: i32) {
    // SAFETY: it takes no pointer.
    unsafe { libc::syscall(libc::SYS_tgkill, process, thread, signal) };
}
