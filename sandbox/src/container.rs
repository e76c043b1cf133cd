//! A machine that runs several programs, each among the files of a container.

use std::{
    collections::BTreeMap,
    net::Ipv4Addr,
    path::PathBuf,
    time::{Duration, SystemTime},
};

use crate::{Disk, Mount};

/// What the containers of one sandbox share. The fields are those of a [`Config`](crate::Config).
#[derive(Debug)]
#[allow(missing_docs, reason = "`Config` has them")]
pub struct Machine {
    pub date: SystemTime,
    pub host_name: String,
    pub address: Ipv4Addr,
    pub scratch: PathBuf,
    pub patience: Duration,
}

/// The files that some programs see, and no others.
#[derive(Debug)]
pub struct Container {
    /// The folder that is their root. It is never written to.
    pub image: PathBuf,
    /// An empty folder, which takes what they change.
    pub changes: PathBuf,
    /// Where copies of the image's programs may be kept, for as long as the image stays the same.
    pub cache: PathBuf,
    /// Each covers what is at its path. Of two, the one with the longer path is on top.
    pub mounts: Vec<Mount>,
    /// The paths of the mounts that they cannot change, with `/` for all that is in no mount.
    pub read_only: Vec<PathBuf>,
    /// Those that the mounts lead to.
    pub disks: Vec<Disk>,
    /// The user and the group that they take themselves for. Every file seems to be theirs.
    pub user: (u32, u32),
}

/// A program to start.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    /// The first is looked for on the variables' `PATH`, unless it has a slash.
    pub words: Vec<String>,
    /// It has no others.
    pub variables: BTreeMap<String, String>,
    /// Its working directory, which is made if it is not there.
    pub folder: PathBuf,
    /// All of its standard input.
    pub input: Vec<u8>,
}

/// Tells a container from the others of its sandbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ContainerId(pub(crate) u64);

/// A program that was launched, with its descendants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TaskId(pub(crate) i32);
