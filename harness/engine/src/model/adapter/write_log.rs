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
    owner: Mutex<Owner>,
    /// What that was at each key's last write.
    owners: Mutex<BTreeMap<Key, Owner>>,
}

/// The resource that asks for the servers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
enum Owner {
    /// There has been none, as when its name is misspelt. Nobody has then given anything up.
    #[default]
    Unseen,
    /// By its uid.
    Present(String),
    Deleted,
}

impl WriteLog {
    /// None counts until a write has been taken, since until then the scenario's `client` may be what is wrong.
    pub fn failure(&self) -> Option<String> {
        self.failure.lock().clone().filter(|_| self.has_served.is_cancelled())
    }

    /// Whether the key was last written to a resource that is gone.
    pub fn is_orphaned(&self, key: &Key) -> bool {
        self.owners.lock().get(key).is_some_and(|then| match then {
            Owner::Unseen => false,
            Owner::Present(_) => *then != *self.owner.lock(),
            Owner::Deleted => true,
        })
    }

    pub fn note_owner(&self, uid: Option<String>) {
        let mut owner = self.owner.lock();
        if uid.is_some() || *owner != Owner::Unseen {
            *owner = uid.map_or(Owner::Deleted, Owner::Present);
        }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_resource_that_was_there_can_take_writes_with_it() {
        let log = WriteLog::default();
        let write = |key: &str, uid: Option<&str>| {
            log.note_owner(uid.map(Into::into));
            log.owners.lock().insert(Key(key.into()), log.owner.lock().clone());
        };
        let writes = [("before", None), ("first", Some("1")), ("between", None), ("second", Some("2"))];
        writes.into_iter().for_each(|(key, uid)| write(key, uid));
        assert_eq!(writes.map(|(key, _)| log.is_orphaned(&Key(key.into()))), [false, true, true, false]);
    }
}
