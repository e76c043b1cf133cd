//! What ends a phase early.

use shakedown_ports::controller::describe;

use crate::{
    port as galera,
    size::{BadSize, Size},
};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It keeps its kind.
    #[error("{}", describe(.0))]
    Bare(kube::Error),
    /// It has lost its kind, so a reconcile never takes it for "not found".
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("the StatefulSet has no PVC template for its data")]
    NoTemplate,
    #[error("the resource gives no size")]
    NoDesiredSize,
    #[error("storage cannot shrink from {from} to {to}")]
    Shrink { from: Size, to: Size },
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
