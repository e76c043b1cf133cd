//! What ends a reconcile early.

use crate::port as minio;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}", shakedown_ports::controller::describe(.0))]
    Kubernetes(#[from] kube::Error),
    #[error(transparent)]
    Minio(#[from] minio::Error),
    #[error("the StatefulSet's desired-scale annotation is missing or not a number")]
    DesiredScale,
    #[error("the old store has no pod with an address")]
    NoSource,
    #[error("the old store's pod did not come back in time")]
    SourceStayedDown,
    #[error("the credentials lack {0}")]
    Credentials(&'static str),
    #[error("{0} vanished during the copy")]
    Vanished(String),
    #[error("pod {0} has no PVC")]
    NoPvc(String),
}
