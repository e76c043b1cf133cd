//! Records as strings in Redis or Valkey.

use async_trait::async_trait;
use redis::{AsyncCommands, AsyncConnectionConfig, RedisConnectionInfo, RedisError, Value, aio::MultiplexedConnection};
use shakedown_core::{
    ledger::{Change, Found, Key, Mark},
    system::{RecordError, Records},
};
use shakedown_engine::model::Dialer;

use super::{Client, found, unanswered};

/// A Service may lead to the replicas too.
const ATTEMPTS: usize = 16;

struct Connection(MultiplexedConnection);

/// To a primary, since a replica may lag, and a reading from it would show a loss that is none.
pub async fn connect(
    client: &Client,
    dialer: &Dialer,
    password: Option<String>,
) -> Result<Box<dyn Records>, RecordError> {
    let login = client.user.iter().fold(RedisConnectionInfo::default(), RedisConnectionInfo::set_username);
    let login = password.iter().fold(login, RedisConnectionInfo::set_password);
    for attempt in 0..ATTEMPTS {
        let stream = dialer.dial(&client.service, client.port, attempt).await?;
        // The workload keeps the time itself.
        let config = AsyncConnectionConfig::new().set_response_timeout(None);
        let (mut connection, driver) =
            MultiplexedConnection::new_with_config(&login, stream, config).await.map_err(failure)?;
        tokio::spawn(driver);
        let role: Vec<Value> = redis::cmd("ROLE").query_async(&mut connection).await.map_err(failure)?;
        if matches!(role.first(), Some(Value::BulkString(name)) if name == b"master") {
            return Ok(Box::new(Connection(connection)));
        }
    }
    Err(RecordError::Refused(format!("the Service {} leads to no primary", client.service)))
}

fn failure(error: RedisError) -> RecordError {
    match error.code() {
        Some("READONLY" | "LOADING" | "NOREPLICAS" | "OOM" | "NOAUTH" | "MOVED") => {
            RecordError::Refused(error.to_string())
        }
        Some(_) => RecordError::Failed(error.to_string()),
        None => unanswered(error),
    }
}

#[async_trait]
impl Records for Connection {
    async fn read(&mut self, key: &Key) -> Result<Found, RecordError> {
        let value: Option<Vec<u8>> = self.0.get(&*key.0).await.map_err(failure)?;
        Ok(found(value.as_deref()))
    }

    async fn write(&mut self, key: &Key, change: Change) -> Result<(), RecordError> {
        match change {
            Change::Put(Mark(mark)) => self.0.set(&*key.0, mark).await.map_err(failure),
            Change::Delete => self.0.del(&*key.0).await.map_err(failure),
        }
    }
}
