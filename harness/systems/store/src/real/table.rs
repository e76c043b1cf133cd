//! Records as the rows of one SQL table, which the first write makes.

use async_trait::async_trait;
use shakedown_core::{
    ledger::{Change, Found, Key, Mark},
    system::{RecordError, Records},
};
use shakedown_engine::pod_access::Socket;

use super::{ATTEMPTS, Login, Result, found};

pub const COLUMNS: &str = "(k VARCHAR(190) PRIMARY KEY, v VARCHAR(190) NOT NULL)";

pub enum SqlError {
    /// Or not its database.
    NoTable,
    Other(RecordError),
}

impl From<RecordError> for SqlError {
    fn from(error: RecordError) -> Self {
        Self::Other(error)
    }
}

impl From<SqlError> for RecordError {
    fn from(error: SqlError) -> Self {
        match error {
            SqlError::NoTable => Self::Refused("the clients' table is not there".into()),
            SqlError::Other(error) => error,
        }
    }
}

/// The first value of the first row, if there is one.
pub type Answer = std::result::Result<Option<Vec<u8>>, SqlError>;

/// One connection, in one dialect.
#[async_trait]
pub trait Sql: Send + Sized {
    /// Gives what tells the server from the others, if it takes writes.
    const PRIMARY: &str;
    /// Goes on from an `INSERT`, and ends before the value.
    const OR_UPDATE: &str;

    async fn open(login: &Login, socket: Socket) -> Result<Self>;
    fn table(&self) -> &str;
    async fn make_table(&mut self) -> Answer;
    async fn query(&mut self, statement: &str) -> Answer;
}

pub struct Table<S> {
    sql: S,
    primary: Option<Vec<u8>>,
}

/// To a primary, since a replica may lag, and a reading from it would show a loss that is none.
pub async fn connect<S: Sql>(login: Login) -> Result<Table<S>> {
    for attempt in 0..ATTEMPTS {
        let mut sql = S::open(&login, login.dial(attempt).await?).await?;
        let primary = sql.query(S::PRIMARY).await?;
        if primary.is_some() || login.dialer.is_to_one_member() {
            return Ok(Table { sql, primary });
        }
    }
    Err(login.no_primary())
}

/// Keys are the workload's own, and hold only letters, digits and hyphens.
#[async_trait]
impl<S: Sql> Records for Table<S> {
    fn server(&self) -> Option<&[u8]> {
        self.primary.as_deref()
    }

    async fn read(&mut self, key: &Key) -> Result<Found> {
        match self.sql.query(&format!("SELECT v FROM {} WHERE k = '{key}'", self.sql.table())).await {
            Err(SqlError::NoTable) => Ok(Found::Nothing),
            answer => Ok(found(answer?.as_deref())),
        }
    }

    async fn write(&mut self, key: &Key, change: Change) -> Result<()> {
        let (table, or_update) = (self.sql.table(), S::OR_UPDATE);
        let statement = match change {
            Change::Put(Mark(mark)) => format!("INSERT INTO {table} VALUES ('{key}', '{mark}') {or_update} '{mark}'"),
            Change::Delete => format!("DELETE FROM {table} WHERE k = '{key}'"),
        };
        let mut answer = self.sql.query(&statement).await;
        if matches!(answer, Err(SqlError::NoTable)) {
            self.sql.make_table().await?;
            answer = self.sql.query(&statement).await;
        }
        Ok(answer.map(drop)?)
    }
}
