//! What can go wrong with Docker and kind, and what to do about it.

use std::{env, io, path::PathBuf};

use semver::Version;
use shakedown_core::{backend::Image, error::Error};

#[derive(Debug, thiserror::Error)]
pub enum KindError {
    #[error("`{program}` is not on the PATH: {advice}")]
    NotInstalled { program: &'static str, advice: &'static str },
    #[error("Docker is installed, but its engine does not answer: start it, or set DOCKER_HOST. Docker says: {0}")]
    NoEngine(String),
    #[error(
        "kind {found} is too old: install {oldest} or later (https://kind.sigs.k8s.io/docs/user/quick-start/), or use --backend sim"
    )]
    OldKind { found: Version, oldest: Version },
    #[error(
        "the inotify limits are too low for a cluster of {nodes} nodes: {lacks}. Run `sudo sysctl {settings}` where Docker's engine runs, and put the same in /etc/sysctl.d to keep it"
    )]
    Inotify { nodes: u32, lacks: String, settings: String },
    #[error("cannot make the image for {name}: {cause}. Or name an image with {flag}")]
    NoPackage { name: &'static str, flag: String, cause: PackageError },
    #[error(
        "the image {image} is not in Docker and could not be pulled: load it, or name another with {flag}. Docker says: {cause}"
    )]
    NoImage { image: Image, flag: String, cause: String },
    #[error("the image {image} will not do: {why}. Name another with {flag}")]
    WrongImage { image: Image, flag: String, why: String },
    #[error("a kind cluster can have at most {most} workers here, and the scenario needs {wanted}")]
    TooManyNodes { wanted: u32, most: u32 },
    #[error("`{command}` failed: {cause}")]
    Command { command: String, cause: String },
    #[error("cannot make sense of what Docker said about {what}: {output:?}")]
    Unreadable { what: String, output: String },
    #[error(
        "the operator's pods call Shakedown at {address}, this machine's address in the cluster's Docker network, but {cause}: Docker's engine must run on this machine as root, and no firewall may keep its containers out"
    )]
    NoWayBack { address: String, cause: String },
    #[error("cannot use the cluster's kubeconfig: {0}")]
    Kubeconfig(String),
    #[error("cannot put Shakedown's own program into the pods, which takes a Linux executable: {0}")]
    NoProgram(io::Error),
    #[error("cannot write the cluster's files: {0}")]
    Files(#[from] io::Error),
    #[error("could not remove the cluster ({cause}); do so with: {command}")]
    LeftBehind { command: String, cause: Box<KindError> },
}

#[derive(Debug, thiserror::Error)]
pub enum PackageError {
    #[error("its package is for {0}, and this machine is {own}", own = env::consts::ARCH)]
    Architecture(&'static str),
    #[error("there is no folder to keep its package in: set SHAKEDOWN_CACHE_DIR")]
    NoCache,
    #[error("{url} could not be downloaded ({cause}). If you can fetch it another way, save it as {}", path.display())]
    Download { url: &'static str, path: PathBuf, cause: Box<KindError> },
    #[error("what came from {url} has the SHA-256 {found}, and should have {wanted}")]
    Checksum { url: &'static str, found: String, wanted: &'static str },
    #[error("cannot write to {} ({cause}): set SHAKEDOWN_CACHE_DIR to another folder", folder.display())]
    Cache { folder: PathBuf, cause: io::Error },
    #[error("cannot unpack its package: {0}")]
    Unpack(io::Error),
}

impl From<KindError> for Error {
    fn from(error: KindError) -> Self {
        let is_lasting = matches!(error, KindError::NotInstalled { .. } | KindError::NoEngine(_));
        Self::Environment { cause: error.into(), is_lasting }
    }
}
