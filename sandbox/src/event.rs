//! What a sandbox tells its caller.

use std::{net::SocketAddr, process::ExitStatus, time::Duration};

use crate::{Dial, TaskId};

/// Where a call of `run` has left the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// No thread can go on before this time, counted from the start, unless the caller gives it something.
    Waiting(Option<Duration>),
    /// The first process has ended, and with it all the others.
    Ended(ExitStatus),
    /// It kept running and never came to rest. It has been killed.
    Hung,
}

/// Something that the program did.
#[derive(Debug)]
pub enum Event {
    /// It wrote to its standard output or error.
    Output(Vec<u8>),
    /// A task wrote to its standard output, or with `true` to its standard error.
    Printed(TaskId, bool, Vec<u8>),
    /// A task's first process has ended.
    Exited(TaskId, ExitStatus),
    /// It is opening a TCP connection to another machine.
    Dial(Dial),
    /// It dialled a port of its own machine on which nothing listens.
    Refused(SocketAddr),
    /// It sent this over UDP to another machine.
    Datagram(Datagram),
    /// It made a system call that the sandbox does not handle, and got `ENOSYS`. Each is told once.
    Unhandled(String),
    /// A thread made no system call for so long that it was stopped by the wall clock, to let the others run. Another
    /// run would stop it elsewhere.
    Preempted,
    /// A call failed at a limit of the sandbox's that a real machine need not have. It is a phrase such as "it wrote
    /// more than 4 GiB of files". Each is told once.
    OverLimit(String),
}

/// A UDP packet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Datagram {
    /// Its sender.
    pub from: SocketAddr,
    /// Its receiver.
    pub to: SocketAddr,
    /// What it holds.
    pub payload: Vec<u8>,
}
