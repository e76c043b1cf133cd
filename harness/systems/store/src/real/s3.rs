//! Records as the objects of one bucket, which the first write makes.

use async_trait::async_trait;
use shakedown_core::{
    ledger::{Change, Found, Key, Mark},
    system::{RecordError, Records},
};
use shakedown_s3::{Connection, Error, has_code};

use super::{Login, Result, found, unanswered};

const NO_BUCKET: &str = "NoSuchBucket";

pub struct Bucket {
    connection: Connection,
    name: String,
}

pub async fn connect(login: Login) -> Result<Bucket> {
    let (socket, keys) =
        (login.secure(login.dial(0).await?).await?, login.user.as_deref().zip(login.password.as_deref()));
    let connection = Connection::over(socket, keys, login.dialer.clock()).await.map_err(failure)?;
    Ok(Bucket { connection, name: login.client.bucket.unwrap_or("shakedown".into()) })
}

fn failure(error: Error) -> RecordError {
    match error {
        Error::Server { status: 400..500, .. } | Error::Request(_) => RecordError::Refused(error.to_string()),
        Error::Server { .. } => RecordError::Failed(error.to_string()),
        Error::Network(_) => unanswered(error),
    }
}

impl Bucket {
    async fn send(&mut self, key: &Key, change: Change) -> shakedown_s3::Result<()> {
        match change {
            Change::Put(Mark(mark)) => {
                self.connection.put(&self.name, &key.0, |head| head, mark.to_string().into()).await
            }
            Change::Delete => self.connection.delete(&self.name, &key.0).await,
        }
    }
}

#[async_trait]
impl Records for Bucket {
    async fn read(&mut self, key: &Key) -> Result<Found> {
        match self.connection.get(&self.name, &key.0).await {
            outcome if has_code(&outcome, NO_BUCKET) => Ok(Found::Nothing),
            outcome => Ok(found(outcome.map_err(failure)?.as_ref().map(|object| &object.body()[..]))),
        }
    }

    async fn write(&mut self, key: &Key, change: Change) -> Result<()> {
        let mut outcome = self.send(key, change).await;
        if has_code(&outcome, NO_BUCKET) {
            self.connection.ensure_bucket(&self.name).await.map_err(failure)?;
            outcome = self.send(key, change).await;
        }
        outcome.map_err(failure)
    }
}
