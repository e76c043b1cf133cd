//! The clients' records, as rows of one table.

use async_trait::async_trait;
use shakedown_ports::galera::{self, Connection};

use crate::{
    history::{Change, Found, Key, Mark},
    systems::{RecordError, Records},
};

pub struct Table(pub Box<dyn Connection>);

#[async_trait]
impl Records for Table {
    async fn read(&mut self, key: &Key) -> Result<Found, RecordError> {
        let found = |value: String| value.parse().map(Mark).map_or(Found::Garbage, Found::Record);
        Ok(self.0.get(&key.0).await?.map_or(Found::Nothing, found))
    }

    async fn write(&mut self, key: &Key, change: Change) -> Result<(), RecordError> {
        let value = match change {
            Change::Put(mark) => Some(mark.0.to_string()),
            Change::Delete => None,
        };
        Ok(self.0.set(&key.0, value.as_deref()).await?)
    }
}

impl From<galera::Error> for RecordError {
    fn from(error: galera::Error) -> Self {
        match error {
            galera::Error::Network(_) => Self::Unanswered(error.to_string()),
            galera::Error::NotReady | galera::Error::VolumeFull | galera::Error::Changed => {
                Self::Refused(error.to_string())
            }
        }
    }
}
