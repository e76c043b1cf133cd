//! A system as its clients see it.

use async_trait::async_trait;

use crate::ledger::{Change, Found, Key};

/// A system as its clients see it: records under keys.
#[async_trait]
pub trait Records: Send {
    /// Reads the record under the key.
    async fn read(&mut self, key: &Key) -> Result<Found, RecordError>;
    /// Puts or deletes the record. `Ok` is an acknowledgement.
    async fn write(&mut self, key: &Key, change: Change) -> Result<(), RecordError>;

    /// What tells the real server that took the last write from the others.
    #[doc(hidden)]
    fn server(&self) -> Option<&[u8]> {
        None
    }
}

/// Why a client's connection, read or write failed.
#[derive(Debug, thiserror::Error)]
pub enum RecordError {
    /// The server said no, and did nothing.
    #[error("{0}")]
    Refused(String),
    /// The server said that it had failed, perhaps half way.
    #[error("{0}")]
    Failed(String),
    /// No server answered.
    #[error("{0}")]
    Unanswered(String),
}
