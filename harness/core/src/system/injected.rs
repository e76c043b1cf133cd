//! What comes of injecting a fault.

use futures::future::{BoxFuture, try_join_all};

use crate::error::{self, Error};

/// A fault that has been injected. Its futures do nothing until they are awaited.
pub struct Injected<'a> {
    pub description: String,
    /// Waits to see that it took hold, and tells how that is known.
    pub confirmation: BoxFuture<'a, Result<String, FaultError>>,
    /// Ends it.
    pub healing: BoxFuture<'a, error::Result<()>>,
    /// It is over already, whatever [`Fault::lasts`](crate::fault::Fault::lasts) says.
    pub is_instant: bool,
}

impl<'a> Injected<'a> {
    pub fn new(
        description: String,
        confirmation: impl Future<Output = Result<String, FaultError>> + Send + 'a,
    ) -> Self {
        Self {
            description,
            confirmation: Box::pin(confirmation),
            healing: Box::pin(async { Ok(()) }),
            is_instant: false,
        }
    }

    /// The same fault, in several places at once.
    pub fn all(mut parts: Vec<Self>) -> Self {
        if let Some(only) = (parts.len() == 1).then(|| parts.pop()).flatten() {
            return only;
        }
        let description = parts.iter().map(|part| &*part.description).collect::<Vec<_>>().join(", ");
        let (confirmations, healings): (Vec<_>, Vec<_>) =
            parts.into_iter().map(|part| (part.confirmation, part.healing)).unzip();
        Self::new(description, async { Ok(try_join_all(confirmations).await?.join("; ")) })
            .healed_by(async { try_join_all(healings).await.map(drop) })
    }

    pub fn healed_by(self, healing: impl Future<Output = error::Result<()>> + Send + 'a) -> Self {
        Self { healing: Box::pin(healing), ..self }
    }
}

/// Why a fault did not take hold.
#[derive(Debug, thiserror::Error)]
pub enum FaultError {
    /// It had no target, or was not seen to work. The run goes on, but cannot pass.
    #[error("{0}")]
    NoEffect(String),
    #[error(transparent)]
    Harness(#[from] Error),
}

impl From<kube::Error> for FaultError {
    fn from(error: kube::Error) -> Self {
        Self::Harness(error.into())
    }
}
