//! A container's users. They are only numbers: on the host, all its processes are the user who runs the sandbox.

use rustix::io::Errno;
use syscalls::Sysno::*;

use super::{
    call::{Call, DONE, Outcome, Reply, as_errno, failing, returning},
    locate::Arguments,
    location::is_own,
};

/// An argument that leaves its id as it is.
const SAME: u32 = u32::MAX;

pub fn get(call: &Call) -> Outcome {
    let user = call.process.user.get();
    let ids = if matches!(call.number, getuid | geteuid | getresuid) { user.users } else { user.groups };
    match call.number {
        getuid | getgid => returning(ids[0]),
        geteuid | getegid => returning(ids[1]),
        getgroups => DONE,
        _ => ids
            .iter()
            .zip(call.arguments)
            .try_for_each(|(id, address)| call.write(address, id))
            .map_err(Into::into)
            .and(DONE),
    }
}

pub fn set(call: &Call) -> Outcome {
    let (mut user, [first, second, third, ..]) = (call.process.user.get(), call.arguments.map(|id| id as u32));
    let is_root = user.users[1] == 0;
    let ids = if matches!(call.number, setuid | setreuid | setresuid) { &mut user.users } else { &mut user.groups };
    let wanted = match call.number {
        setuid | setgid if is_root => [first; 3],
        setuid | setgid => [SAME, first, SAME],
        setreuid | setregid => [first, second, if first == SAME { SAME } else { second }],
        _ => [first, second, third],
    };
    if !is_root && wanted.iter().any(|id| *id != SAME && !ids.contains(id)) {
        return failing(Errno::PERM);
    }
    ids.iter_mut().zip(wanted).filter(|(_, new)| *new != SAME).for_each(|(id, new)| *id = new);
    call.process.user.set(user);
    DONE
}

/// Every file seems to be its reader's already.
pub fn change_owner(call: &Call) -> Outcome {
    Arguments::of(call).locate(usize::from(call.number == fchownat))?.view.symlink_metadata().map_err(as_errno)?;
    DONE
}

pub fn change_if_own(call: &Call) -> Outcome {
    call.is_on_host.set(true);
    if is_own(call, call.int(0)) { Ok(Reply::Pass) } else { DONE }
}
