//! What a sandbox starts with.

use std::{
    net::Ipv4Addr,
    path::PathBuf,
    process::Command,
    time::{Duration, SystemTime},
};

/// A program, and the machine that it is to find itself on.
#[derive(Debug)]
pub struct Config {
    /// The program, with its arguments, variables and working directory. Its standard streams are replaced.
    pub command: Command,
    /// The time of day at the start.
    pub date: SystemTime,
    /// What `uname` says.
    pub host_name: String,
    /// The machine's own address, beside loopback.
    pub address: Ipv4Addr,
    /// The first that covers a path decides where it leads. All other paths are the host's.
    pub mounts: Vec<Mount>,
    /// An existing folder in which the sandbox may keep files. All that is in it counts as made at the start.
    pub scratch: PathBuf,
    /// How much processor time the program may use without once coming to rest, before it counts as hung.
    pub patience: Duration,
}

/// A file or folder that the program sees at another path. It needs no mount namespace.
#[derive(Clone, Debug)]
pub struct Mount {
    /// The absolute path that the program uses.
    pub path: PathBuf,
    /// The absolute path on the host.
    pub source: PathBuf,
}
