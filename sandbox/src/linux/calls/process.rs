//! Waiting for children, process groups, and a process's settings.

use std::rc::Rc;

use rustix::io::Errno;
use syscalls::Sysno;

use super::call::{Call, DONE, Outcome, Reply, failing, returning};
use crate::linux::kernel::{Change, Id, LAST_SIGNAL, Process};

enum Children {
    All,
    One(Id),
    Group(Id),
}

pub async fn wait_for_child(call: &Call<'_>) -> Outcome {
    let (is_wait4, own_group) = (call.number == Sysno::wait4, call.process.group.get());
    let (children, options, address, usage) = if is_wait4 {
        let children = match call.int(0) {
            -1 => Children::All,
            0 => Children::Group(own_group),
            group @ ..0 => Children::Group(group.saturating_neg()),
            id => Children::One(id),
        };
        (children, call.int(2) | libc::WEXITED, call.arguments[1], call.arguments[3])
    } else {
        let children = match (call.int(0) as libc::idtype_t, call.int(1)) {
            (libc::P_ALL, _) => Children::All,
            (libc::P_PID, id) => Children::One(id),
            (libc::P_PGID, group) => Children::Group(if group == 0 { own_group } else { group }),
            _ => return failing(Errno::INVAL),
        };
        (children, call.int(3), call.arguments[2], call.arguments[4])
    };
    let is_meant = |process: &Process| {
        process.parent.get() == call.process.id
            && match children {
                Children::All => true,
                Children::One(id) => process.id == id,
                Children::Group(group) => process.group.get() == group,
            }
    };
    let is_wanted = |change: &Change| match change {
        Change::Ended(_) => options & libc::WEXITED != 0,
        Change::Stopped => options & libc::WSTOPPED != 0,
        Change::Continued => options & libc::WCONTINUED != 0,
    };
    let look = || match call.kernel.processes_where(is_meant) {
        none if none.is_empty() => Some(Err(Errno::CHILD)),
        some => {
            some.into_iter().find_map(|child| child.change.get().filter(is_wanted).map(|change| Ok((child, change))))
        }
    };
    let deadline = (options & libc::WNOHANG != 0).then(|| call.kernel.clock.now());
    let Some((child, change)) = call.wait(deadline, look).await?.transpose()? else {
        call.write_optional(if is_wait4 { 0 } else { address }, &[0_i32; 8])?;
        return DONE;
    };

    if options & libc::WNOWAIT == 0 && matches!(child.change.take(), Some(Change::Ended(_))) {
        call.kernel.processes.borrow_mut().remove(&child.id);
    }
    call.write_optional(usage, &[0_u64; 18])?;
    if is_wait4 {
        call.write_optional(address, &change.to_status())?;
        return returning(child.id);
    }
    call.write_optional(address, &change.to_signal(child.id).to_raw())?;
    DONE
}

pub fn set_exit_futex(call: &Call) -> Outcome {
    call.thread.exit_futex.set(call.arguments[0]);
    returning(call.thread.id.get())
}

fn named(call: &Call, id: Id) -> Result<Rc<Process>, Errno> {
    if id == 0 { Ok(call.process.clone()) } else { call.kernel.process(id).ok_or(Errno::SRCH) }
}

pub fn get_group(call: &Call) -> Outcome {
    let process = named(call, if call.number == Sysno::getpgrp { 0 } else { call.int(0) })?;
    returning(if call.number == Sysno::getsid { process.session.get() } else { process.group.get() })
}

pub fn set_group(call: &Call) -> Outcome {
    let process = named(call, call.int(0))?;
    let group = if call.int(1) == 0 { process.id } else { call.int(1) };
    let members = call.kernel.processes_where(|other| other.group.get() == group && other.session == process.session);
    if process.session.get() == process.id || group != process.id && members.is_empty() {
        return failing(Errno::PERM);
    }
    process.group.set(group);
    DONE
}

pub fn new_session(call: &Call) -> Outcome {
    let process = call.process;
    if process.group.get() == process.id {
        return failing(Errno::PERM);
    }
    process.group.set(process.id);
    process.session.set(process.id);
    returning(process.id)
}

pub fn control(call: &Call) -> Outcome {
    const PR_SET_SYSCALL_USER_DISPATCH: i32 = 59;
    const PR_GET_AUXV: i32 = 0x4155_5856;
    let (process, argument) = (call.process, call.arguments[1]);
    match call.int(0) {
        libc::PR_SET_PDEATHSIG if argument > LAST_SIGNAL as u64 => return failing(Errno::INVAL),
        libc::PR_SET_PDEATHSIG => process.parent_death_signal.set(argument as i32),
        libc::PR_GET_PDEATHSIG => call.write(argument, &process.parent_death_signal.get())?,
        libc::PR_SET_CHILD_SUBREAPER => process.is_subreaper.set(argument != 0),
        libc::PR_GET_CHILD_SUBREAPER => call.write(argument, &i32::from(process.is_subreaper.get()))?,
        // The first would shut the tracer out of its memory, and the second names a host's process.
        libc::PR_SET_DUMPABLE | libc::PR_SET_PTRACER => {}
        // As on older kernels. It would give away the real vDSO.
        PR_GET_AUXV => return failing(Errno::INVAL),
        option @ (libc::PR_SET_TSC | libc::PR_SET_SECCOMP | PR_SET_SYSCALL_USER_DISPATCH) => {
            return call.unhandled(&format!("the option {option}"));
        }
        _ => {
            call.thread.description.take();
            return Ok(Reply::Pass);
        }
    }
    DONE
}

/// For a call whose first argument is a thread, and that the host can answer.
pub fn with_host_id(call: &Call) -> Outcome {
    if call.int(0) == 0 {
        return Ok(Reply::Pass);
    }
    let mut arguments = call.arguments;
    arguments[0] = call.kernel.thread(call.int(0)).ok_or(Errno::SRCH)?.tracee.id() as u64;
    returning(call.on_host(call.number, &arguments)?)
}
