//! The clients' records, as rows of one table.

use async_trait::async_trait;
use shakedown_ports::mysql::{self, Session};

use crate::{
    history::{Change, Found, Key, Mark},
    systems::{RecordError, Records},
};

pub struct Table(pub Box<dyn Session>);

#[async_trait]
impl Records for Table {
    async fn read(&mut self, key: &Key) -> Result<Found, RecordError> {
        Ok(self.0.get(&key.0).await?.map_or(Found::Nothing, |mark| Found::Record(Mark(mark))))
    }

    async fn write(&mut self, key: &Key, change: Change) -> Result<(), RecordError> {
        let value = match change {
            Change::Put(mark) => Some(mark.0),
            Change::Delete => None,
        };
        Ok(self.0.set(&key.0, value).await?)
    }
}

impl From<mysql::Error> for RecordError {
    fn from(error: mysql::Error) -> Self {
        match error {
            mysql::Error::Refused(_) => Self::Refused(error.to_string()),
            mysql::Error::Failed(_) => Self::Failed(error.to_string()),
            mysql::Error::Network(_) => Self::Unanswered(error.to_string()),
        }
    }
}
