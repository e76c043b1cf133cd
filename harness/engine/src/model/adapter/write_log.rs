//! Follows whether real servers take their clients' writes, which no model can tell.

use std::{collections::BTreeMap, sync::Arc};

use async_trait::async_trait;
use parking_lot::Mutex;
use shakedown_core::{
    ledger::{Change, Found, Key},
    system::{RecordError, Records},
};
use tokio_util::sync::CancellationToken;

#[derive(Debug, Default)]
pub struct WriteLog {
    /// Cancelled at the first acknowledgement.
    pub has_served: CancellationToken,
    /// Why the last attempt failed, if it did.
    failure: Mutex<Option<String>>,
    /// The uid of the resource that asks for the servers now, if there is one.
    pub owner: Mutex<Option<String>>,
    /// What that was at each key's last write.
    owners: Mutex<BTreeMap<Key, Option<String>>>,
}

impl WriteLog {
    /// None counts until a write has been taken, since until then the scenario's `client` may be what is wrong.
    pub fn failure(&self) -> Option<String> {
        self.failure.lock().clone().filter(|_| self.has_served.is_cancelled())
    }

    /// Whether the key was last written to a resource that is gone.
    pub fn is_orphaned(&self, key: &Key) -> bool {
        self.owners.lock().get(key).is_some_and(|then| then.is_none() || *then != *self.owner.lock())
    }

    /// A client that gives up on `attempt` drops it.
    pub async fn note<T>(&self, attempt: impl Future<Output = Result<T, RecordError>>) -> Result<T, RecordError> {
        struct Unfinished<'a>(&'a WriteLog, Option<String>);

        impl Drop for Unfinished<'_> {
            fn drop(&mut self) {
                self.1.take().into_iter().for_each(|why| *self.0.failure.lock() = Some(why));
            }
        }

        let mut unfinished = Unfinished(self, Some("timed out".into()));
        let outcome = attempt.await;
        unfinished.1 = outcome.as_ref().err().map(ToString::to_string);
        outcome
    }
}

pub struct Logged(pub Box<dyn Records>, pub Arc<WriteLog>);

#[async_trait]
impl Records for Logged {
    fn server(&self) -> Option<&[u8]> {
        self.0.server()
    }

    async fn read(&mut self, key: &Key) -> Result<Found, RecordError> {
        self.0.read(key).await
    }

    async fn write(&mut self, key: &Key, change: Change) -> Result<(), RecordError> {
        let Self(records, log) = self;
        log.note(records.write(key, change)).await?;
        *log.failure.lock() = None;
        let owner = log.owner.lock().clone();
        log.owners.lock().insert(key.clone(), owner);
        log.has_served.cancel();
        Ok(())
    }
}
