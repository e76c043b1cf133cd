//! The copy itself, over S3.

use std::collections::BTreeSet;

use crate::{
    Controller,
    error::{Error, Result},
    objects::{OLD, address_of},
    port::Connection,
};

pub struct Stores {
    old: Box<dyn Connection>,
    new: Box<dyn Connection>,
}

impl Controller {
    /// The source is the old store's first pod, whatever its state.
    pub(super) async fn stores(&self) -> Result<Stores> {
        let source = self.pods_of(OLD).await?.first().and_then(|pod| address_of(pod)).ok_or(Error::NoSource)?;
        let credentials = self.credentials().await?;
        Ok(Stores {
            old: self.minio.connect(&source, Some(&credentials)).await?,
            new: self.log_in_to_new_store(&credentials).await?,
        })
    }
}

impl Stores {
    /// Overwrites without looking, and neither deletes nor verifies.
    pub async fn copy(mut self) -> Result<()> {
        for bucket in self.old.list_buckets().await? {
            self.new.ensure_bucket(&bucket).await?;
            for key in self.old.list_keys(&bucket).await? {
                let object =
                    self.old.get(&bucket, &key).await?.ok_or_else(|| Error::Vanished(format!("{bucket}/{key}")))?;
                self.new.put(&bucket, &key, object).await?;
            }
        }
        Ok(())
    }

    /// Deletes from the new store's copy of each bucket the keys that the old one lacks.
    pub async fn prune(mut self) -> Result<()> {
        for bucket in self.old.list_buckets().await? {
            let wanted: BTreeSet<_> = self.old.list_keys(&bucket).await?.into_iter().collect();
            for key in self.new.list_keys(&bucket).await?.iter().filter(|key| !wanted.contains(*key)) {
                self.new.delete(&bucket, key).await?;
            }
        }
        Ok(())
    }
}
