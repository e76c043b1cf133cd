//! A connection to PostgreSQL.

use async_trait::async_trait;
use shakedown_core::system::RecordError;
use shakedown_engine::pod_access::Socket;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_postgres::{Client, Config, NoTls, SimpleQueryMessage, config::SslMode, error::SqlState};

use super::{
    Login, Result,
    table::{Answer, COLUMNS, Sql, SqlError},
    unanswered,
};

/// The message that asks for TLS: its length, and its code.
const SSL_REQUEST: u64 = 8 << 32 | 80_877_103;

pub struct Postgres(Client);

fn failure(error: tokio_postgres::Error) -> SqlError {
    let Some(cause) = error.as_db_error() else { return unanswered(error).into() };
    match *cause.code() {
        SqlState::UNDEFINED_TABLE => SqlError::NoTable,
        SqlState::READ_ONLY_SQL_TRANSACTION => RecordError::Refused(cause.to_string()).into(),
        _ => RecordError::Failed(cause.to_string()).into(),
    }
}

#[async_trait]
impl Sql for Postgres {
    const PRIMARY: &str = "SELECT concat(inet_server_addr(), pg_postmaster_start_time()) WHERE NOT pg_is_in_recovery()";
    const OR_UPDATE: &str = "ON CONFLICT (k) DO UPDATE SET v =";

    async fn open(login: &Login, mut socket: Socket) -> Result<Self> {
        if login.client.tls {
            socket.write_u64(SSL_REQUEST).await.map_err(unanswered)?;
            if socket.read_u8().await.map_err(unanswered)? != b'S' {
                return Err(RecordError::Refused("the server has no TLS".into()));
            }
        }
        let mut config = Config::new();
        config.user(login.user.as_deref().unwrap_or("postgres")).ssl_mode(SslMode::Disable);
        login.password.iter().for_each(|password| _ = config.password(password));
        login.client.database.iter().for_each(|database| _ = config.dbname(database));
        let (client, driver) = config.connect_raw(login.secure(socket).await?, NoTls).await.map_err(failure)?;
        tokio::spawn(driver);
        Ok(Self(client))
    }

    fn table(&self) -> &str {
        "shakedown_records"
    }

    async fn make_table(&mut self) -> Answer {
        self.query(&format!("CREATE TABLE IF NOT EXISTS {} {COLUMNS}", self.table())).await
    }

    async fn query(&mut self, statement: &str) -> Answer {
        let value = |message: &SimpleQueryMessage| match message {
            SimpleQueryMessage::Row(row) => Some(row.try_get(0).ok()??.into()),
            _ => None,
        };
        Ok(self.0.simple_query(statement).await.map_err(failure)?.iter().find_map(value))
    }
}
