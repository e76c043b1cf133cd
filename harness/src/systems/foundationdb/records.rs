//! The clients' records, as keys and values.

use std::sync::Arc;

use async_trait::async_trait;
use shakedown_ports::foundationdb::{Error, FoundationDb, Transaction};

use crate::{
    history::{Change, Found, Key, Mark},
    systems::{RecordError, Records},
};

pub struct Keys(pub Arc<dyn FoundationDb>);

#[async_trait]
impl Records for Keys {
    async fn read(&mut self, key: &Key) -> Result<Found, RecordError> {
        let mark_in = |value: String| value.strip_prefix(&format!("{key} "))?.parse().ok().map(Mark);
        Ok(self
            .0
            .get(&key.0)
            .await?
            .map_or(Found::Nothing, |value| mark_in(value).map_or(Found::Garbage, Found::Record)))
    }

    async fn write(&mut self, key: &Key, change: Change) -> Result<(), RecordError> {
        let value = match change {
            Change::Put(mark) => Some(format!("{key} {}", mark.0)),
            Change::Delete => None,
        };
        Ok(self.0.commit(&Transaction { expects: Vec::new(), writes: vec![(key.to_string(), value)] }).await?)
    }
}

impl From<Error> for RecordError {
    fn from(error: Error) -> Self {
        match error {
            Error::Unavailable => Self::Unanswered(error.to_string()),
            _ => Self::Refused(error.to_string()),
        }
    }
}
