//! The key `client`: records in real servers, by their own protocols. A record's value is its mark, in decimal.

mod commands;
mod etcd;
mod keys;
#[cfg(feature = "sql-and-s3")]
mod mysql;
#[cfg(feature = "sql-and-s3")]
mod postgres;
mod redis;
#[cfg(feature = "sql-and-s3")]
mod s3;
#[cfg(feature = "sql-and-s3")]
mod table;

use async_trait::async_trait;
pub use keys::Client;
use keys::{Protocol, Text};
use shakedown_core::{
    history::Replication,
    ledger::{Found, Mark},
    system::{RecordError, Records},
};
use shakedown_engine::{
    model::{Dialer, RealClient},
    pod_access::Socket,
};

/// A Service may lead to the replicas too.
const ATTEMPTS: usize = 16;

type Result<T> = std::result::Result<T, RecordError>;

/// All that one connection needs.
struct Login {
    client: Client,
    dialer: Dialer,
    user: Option<String>,
    password: Option<String>,
}

#[async_trait]
impl RealClient for Client {
    /// Nothing says how a SQL server or a command's is set up, so the weaker kind is assumed.
    fn replication(&self) -> Replication {
        match self.protocol {
            Protocol::Etcd | Protocol::S3 => Replication::Quorum,
            Protocol::Redis | Protocol::Postgres | Protocol::Mysql | Protocol::Exec => Replication::Asynchronous,
        }
    }

    async fn connect(&self, dialer: Dialer) -> Result<Box<dyn Records>> {
        let (user, password) = (text(&self.user, &dialer).await?, text(&self.password, &dialer).await?);
        let login = Login { client: self.clone(), dialer, user, password };
        Ok(match self.protocol {
            Protocol::Redis => Box::new(redis::connect(login).await?),
            Protocol::Etcd => Box::new(etcd::connect(login).await?),
            #[cfg(feature = "sql-and-s3")]
            Protocol::Postgres => Box::new(table::connect::<postgres::Postgres>(login).await?),
            #[cfg(feature = "sql-and-s3")]
            Protocol::Mysql => Box::new(table::connect::<mysql::Mysql>(login).await?),
            #[cfg(feature = "sql-and-s3")]
            Protocol::S3 => Box::new(s3::connect(login).await?),
            Protocol::Exec => Box::new(commands::connect(login).await?),
            #[cfg(not(feature = "sql-and-s3"))]
            _ => return Err(RecordError::Refused(keys::NOT_BUILT.into())),
        })
    }
}

async fn text(given: &Option<Text>, dialer: &Dialer) -> Result<Option<String>> {
    Ok(match given {
        Some(Text::Plain(text)) => Some(text.clone()),
        Some(Text::InSecret { secret, key }) => Some(dialer.secret(secret, key).await?),
        None => None,
    })
}

impl Login {
    /// Through the Service, and with no TLS yet.
    async fn dial(&self, attempt: usize) -> Result<Socket> {
        self.dialer.dial(&self.client.service, self.client.port.unwrap_or_default(), attempt).await
    }

    async fn secure(&self, socket: Socket) -> Result<Socket> {
        if self.client.tls { self.dialer.secure(socket).await } else { Ok(socket) }
    }

    fn no_primary(&self) -> RecordError {
        RecordError::Refused(format!("the Service {} leads to no primary", self.client.service))
    }
}

fn found(value: Option<&[u8]>) -> Found {
    let mark = |bytes| str::from_utf8(bytes).ok()?.parse().ok();
    value.map_or(Found::Nothing, |bytes| mark(bytes).map_or(Found::Garbage, |mark| Found::Record(Mark(mark))))
}

fn unanswered(error: impl ToString) -> RecordError {
    RecordError::Unanswered(error.to_string())
}
