//! How threads and processes come, are signalled, and go.

use std::{os::unix::process::ExitStatusExt, process::ExitStatus, rc::Rc};

use super::{AddressSpace, Change, Disposition, FIRST, INIT, Kernel, Process, SignalInfo, Thread, signal_bit};
use crate::{Event, State, TaskId};

impl Kernel {
    pub fn new_address_space(&self, auxiliary_vector: Vec<u8>) -> Rc<AddressSpace> {
        Rc::new(AddressSpace::new(self.futexes.new_space(), auxiliary_vector))
    }

    pub fn add_thread(&self, thread: Thread) -> Rc<Thread> {
        let thread = Rc::new(thread);
        self.processes.borrow_mut().insert(thread.process.id, thread.process.clone());
        self.threads.borrow_mut().insert(thread.id.get(), thread.clone());
        self.file_system.space.add_holder(&thread.tracee);
        self.new_threads.borrow_mut().push(thread.clone());
        thread
    }

    /// For one that is dead on the host, or dying.
    pub fn remove_thread(&self, thread: &Thread) {
        thread.is_gone.set(true);
        // It takes no more signals.
        thread.set_mask(u64::MAX);
        self.threads.borrow_mut().remove(&thread.id.get());
    }

    pub fn signal_first(&self, number: i32) {
        self.process(FIRST).inspect(|first| self.signal_process(first, SignalInfo::from_kernel(number)));
    }

    pub fn signal_process(&self, process: &Process, info: SignalInfo) {
        if self.is_for_queue(process, info.number, process.leader_mask.get()) {
            process.signals.push(info);
        }
    }

    pub fn signal_thread(&self, thread: &Thread, info: SignalInfo) {
        if self.is_for_queue(&thread.process, info.number, thread.mask()) {
            thread.signals.push(info);
        }
    }

    /// Does what a signal does as soon as it is sent, and says whether a thread has yet to take it.
    fn is_for_queue(&self, process: &Process, number: i32, mask: u64) -> bool {
        self.note_news();
        match number {
            _ if process.has_ended.get() => return false,
            0 => return false,
            libc::SIGKILL => {
                self.end_process(process, ExitStatus::from_raw(libc::SIGKILL));
                return false;
            }
            libc::SIGSTOP => {
                if !process.is_stopped.replace(true) {
                    self.tell_parent(process, Change::Stopped);
                }
                return false;
            }
            libc::SIGCONT if process.is_stopped.take() => self.tell_parent(process, Change::Continued),
            _ => {}
        }
        mask & signal_bit(number) != 0 || process.disposition(number) != Disposition::Ignore
    }

    fn tell_parent(&self, process: &Process, change: Change) {
        process.change.set(Some(change));
        let (parent, has_ended) = (self.process(process.parent.get()), matches!(change, Change::Ended(_)));
        let action = parent.as_ref().map(|parent| parent.action(libc::SIGCHLD));
        let is_ignored = action.is_none_or(|action| action.handler == libc::SIG_IGN as u64);
        if has_ended && (is_ignored || action.is_some_and(|action| action.has(libc::SA_NOCLDWAIT))) {
            self.processes.borrow_mut().remove(&process.id);
        }
        if let Some(parent) = parent
            && !is_ignored
            && (has_ended || action.is_some_and(|action| !action.has(libc::SA_NOCLDSTOP)))
        {
            self.signal_process(&parent, change.to_signal(process.id));
        }
    }

    /// Every end is a `SIGKILL` on the host. `status` is what the parent sees.
    pub fn end_process(&self, process: &Process, status: ExitStatus) {
        if process.has_ended.replace(true) {
            return;
        }
        let (threads, leader) = (self.threads_of(process), process.leader.borrow().clone());
        threads.iter().for_each(|thread| thread.tracee.send(libc::SIGKILL));
        for thread in &threads {
            if !Rc::ptr_eq(&thread.tracee, &leader) {
                thread.tracee.reap();
            }
            self.remove_thread(thread);
        }
        leader.reap();
        process.release();
        self.note_news();
        self.has_progressed.set(true);
        if process.id == FIRST && process.root.is_none() {
            return self.end_all(State::Ended(status));
        }
        if process.id == process.task {
            self.events.push(Event::Exited(TaskId(process.id), status));
        }
        // Its group's id on the host may soon be another's.
        if self.processes_where(|other| other.task == process.task && !other.has_ended.get()).is_empty() {
            self.groups.borrow_mut().remove(&process.task);
        }
        self.pass_children_on(process);
        self.tell_parent(process, Change::Ended(status));
    }

    fn pass_children_on(&self, process: &Process) {
        let mut ancestors =
            std::iter::successors(self.process(process.parent.get()), |ancestor| self.process(ancestor.parent.get()));
        let reaper = ancestors.find(|ancestor| ancestor.is_subreaper.get()).map_or(INIT, |reaper| reaper.id);
        for child in self.processes_where(|child| child.parent.get() == process.id) {
            child.parent.set(reaper);
            match child.change.get() {
                Some(ended @ Change::Ended(_)) => self.tell_parent(&child, ended),
                _ => self.signal_process(&child, SignalInfo::from_kernel(child.parent_death_signal.get())),
            }
        }
    }

    pub fn end_all(&self, end: State) {
        if self.end.get().is_none() {
            self.end.set(Some(end));
            for process in self.processes_where(|_| true) {
                self.end_process(&process, ExitStatus::from_raw(libc::SIGKILL));
            }
        }
    }
}
