//! What can go wrong with Docker and kind, and what to do about it.

use std::io;

use semver::Version;

use super::{Image, package::PackageError};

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
    #[error("cannot use the cluster's kubeconfig: {0}")]
    Kubeconfig(String),
    #[error("cannot put Shakedown's own program into the pods, which takes a Linux executable: {0}")]
    NoProgram(io::Error),
    #[error("cannot write the cluster's files: {0}")]
    Files(#[from] io::Error),
    #[error("could not remove the cluster ({cause}); do so with: {command}")]
    LeftBehind { command: String, cause: Box<KindError> },
}
