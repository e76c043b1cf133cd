//! The key `client`: records in real servers, by their own protocols. A record's value is its mark, in decimal.

mod etcd;
mod redis;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use shakedown_core::{
    ledger::{Found, Mark},
    system::{RecordError, Records},
};
use shakedown_engine::model::{Dialer, RealClient};

/// How clients reach the real servers.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with protocol, service and port")]
pub struct Client {
    protocol: Protocol,
    /// The Service that they go through.
    service: String,
    /// Its port.
    port: u16,
    /// Whom they log in as.
    user: Option<String>,
    password: Option<SecretKey>,
}

/// What the servers speak.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Protocol {
    /// That of Redis and Valkey, with one primary.
    Redis,
    /// Version 3, through its JSON gateway.
    Etcd,
}

/// A key of a Secret in the store's namespace.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with secret and key")]
struct SecretKey {
    /// The Secret's name.
    secret: String,
    /// The key.
    key: String,
}

#[async_trait]
impl RealClient for Client {
    async fn connect(&self, dialer: &Dialer) -> Result<Box<dyn Records>, RecordError> {
        let password = match &self.password {
            Some(SecretKey { secret, key }) => Some(dialer.secret(secret, key).await?),
            None => None,
        };
        match self.protocol {
            Protocol::Redis => redis::connect(self, dialer, password).await,
            Protocol::Etcd => etcd::connect(self, dialer, password).await,
        }
    }
}

fn found(value: Option<&[u8]>) -> Found {
    let mark = |bytes| str::from_utf8(bytes).ok()?.parse().ok();
    value.map_or(Found::Nothing, |bytes| mark(bytes).map_or(Found::Garbage, |mark| Found::Record(Mark(mark))))
}

fn unanswered(error: impl ToString) -> RecordError {
    RecordError::Unanswered(error.to_string())
}
