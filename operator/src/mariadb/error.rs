//! What ends a phase early.

use shakedown_ports::galera;

use super::{BadSize, storage::Refusal};
use crate::kubernetes::describe;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It keeps its kind.
    #[error("{}", describe(.0))]
    Bare(kube::Error),
    /// It has lost its kind, so a pass never takes it for "not found".
    #[error("cannot {0}: {why}", why = describe(.1))]
    Wrapped(&'static str, Box<kube::Error>),
    /// The cache's bare "not found".
    #[error("there is no StatefulSet")]
    NoStatefulSet,
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Size(#[from] BadSize),
    #[error("cannot build an object: {0}")]
    Build(#[from] serde_json::Error),
    #[error("cannot bootstrap the cluster: {0}")]
    Bootstrap(#[from] galera::Error),
}

/// `doing` goes on from "cannot".
pub fn wrapped(doing: &'static str) -> impl FnOnce(kube::Error) -> Error {
    move |error| Error::Wrapped(doing, Box::new(error))
}

impl Error {
    pub fn is_bare_not_found(&self) -> bool {
        match self {
            Self::Bare(kube::Error::Api(status)) => status.code == 404,
            other => matches!(other, Self::NoStatefulSet),
        }
    }
}
