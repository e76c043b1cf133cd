//! One client. It writes only its own keys, and never writes over anything that could be evidence.

use std::{pin::pin, sync::Arc, time::Duration};

use rand::RngExt;
use shakedown_core::{
    error::{Error, Result},
    ledger::{Change, Found, Key, Ledger, Mark, Outcome, Write},
    moment::Moment,
    state::SystemName,
    system::{RecordError, Records, System},
};
use shakedown_ports::Random;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_util::sync::CancellationToken;
use xxhash_rust::xxh3::xxh3_64;

use super::{CALL_TIMEOUT, in_time};

const ATTEMPTS_TO_STORE: u32 = 30;

pub struct Client {
    system: Arc<dyn System>,
    number: u32,
    random: Random,
    connection: Option<Box<dyn Records>>,
    marks_used: u64,
    /// The keys that it may change again, with what they should hold.
    open: Vec<(Key, Mark)>,
    /// Its writes and failures.
    pub ledger: Ledger,
    /// When it began its present attempt to write.
    began: Moment,
}

impl Client {
    pub fn new(system: Arc<dyn System>, number: u32, random: Random) -> Self {
        let (connection, marks_used, open, ledger, began) = Default::default();
        Self { system, number, random, connection, marks_used, open, ledger, began }
    }

    /// Stores the records that are there before the run. Half of them are never touched again.
    pub async fn store(&mut self, system: &SystemName, numbers: impl Iterator<Item = u32>) -> Result<()> {
        for number in numbers {
            let (key, mark) = (Key(format!("stored-{number}").into()), self.next_mark());
            let (started, mut attempts) = (Instant::now(), 1);
            while self.send(&key, Change::Put(mark)).await != Some(Outcome::Acknowledged) {
                attempts += 1;
                if attempts > ATTEMPTS_TO_STORE {
                    let waited = Duration::from_secs(started.elapsed().as_secs());
                    return Err(Error::gave_up(format!("{system} to store its first records"), waited));
                }
                sleep(Duration::from_secs(1)).await;
            }
            if attempts == 1 && self.random.random_bool(0.5) {
                self.open.push((key, mark));
            }
        }
        Ok(())
    }

    pub async fn write_until(&mut self, stop: &CancellationToken, writes_per_second: f64) {
        let (mut due, mut stopped) = (Instant::now(), pin!(stop.cancelled()));
        loop {
            // At a rate of zero, or next to it, no write is ever due.
            let gap = Duration::try_from_secs_f64(self.random.random_range(0.5..1.5) / writes_per_second).ok();
            let Some(next) = gap.filter(|gap| gap.as_secs() < u32::MAX.into()).map(|gap| due + gap) else { return };
            due = next.max(Instant::now());
            tokio::select! {
                biased;
                () = &mut stopped => return,
                () = sleep_until(due) => {}
            }
            self.began = Moment::now();
            if self.number % 2 == 1 {
                self.connection = None;
            }
            match self.random.random_range(0..100) {
                roll if roll < 45 || self.open.is_empty() => self.create().await,
                roll if roll < 85 => {
                    let mark = self.next_mark();
                    self.change(Change::Put(mark)).await;
                }
                _ => self.change(Change::Delete).await,
            }
        }
    }

    async fn create(&mut self) {
        let mark = self.next_mark();
        let key = Key(format!("client{}-{}", self.number, mark.0).into());
        if self.send(&key, Change::Put(mark)).await == Some(Outcome::Acknowledged) {
            self.open.push((key, mark));
        }
    }

    /// A key is left alone for good once it looks wrong, once its state is unknown, and after every
    /// other overwrite. The final reading then judges it.
    async fn change(&mut self, change: Change) {
        let (key, held) = self.open.swap_remove(self.random.random_range(0..self.open.len()));
        let Some(records) = self.connected().await else { return self.open.push((key, held)) };
        match in_time(records.read(&key)).await {
            Ok(found) if found == Found::Record(held) => {}
            Ok(found) => return tracing::debug!(%key, ?held, ?found, "a client leaves a key that looks wrong"),
            Err(error) => {
                self.note(&error);
                return self.open.push((key, held));
            }
        }
        match (self.send(&key, change).await, change) {
            (Some(Outcome::Acknowledged), Change::Put(mark)) if self.random.random_bool(0.5) => {
                self.open.push((key, mark))
            }
            (Some(Outcome::Refused) | None, _) => self.open.push((key, held)),
            _ => {}
        }
    }

    /// `None` if there was no connection to send it on.
    async fn send(&mut self, key: &Key, change: Change) -> Option<Outcome> {
        self.connected().await?;
        let (mut records, sent, own_key) = (self.connection.take()?, Moment::now(), key.clone());
        let mut writing = Box::pin(async move { records.write(&own_key, change).await.map(|()| records) });
        let answer = timeout(CALL_TIMEOUT, &mut writing).await.unwrap_or_else(|_| {
            // It stops waiting but does not hang up. MinIO undoes an overwrite whose client has gone by
            // deleting the object, and that loss would be nobody's finding about an operator.
            tokio::spawn(writing);
            Err(RecordError::Unanswered("timed out".into()))
        });
        let server = answer.as_ref().ok().and_then(|records| records.server()).map_or(0, xxh3_64);
        let outcome = match answer.map(|records| self.connection = Some(records)).inspect_err(|error| self.note(error))
        {
            Ok(()) => Outcome::Acknowledged,
            Err(RecordError::Refused(_)) => Outcome::Refused,
            Err(RecordError::Failed(_) | RecordError::Unanswered(_)) => Outcome::Unknown,
        };
        self.ledger.writes.entry(key.clone()).or_default().push(Write {
            server,
            sent,
            at: Moment::now(),
            change,
            outcome,
        });
        Some(outcome)
    }

    async fn connected(&mut self) -> Option<&mut Box<dyn Records>> {
        if self.connection.is_none() {
            self.connection = in_time(self.system.connect()).await.inspect_err(|error| self.note(error)).ok();
        }
        self.connection.as_mut()
    }

    fn note(&mut self, error: &RecordError) {
        tracing::debug!(client = self.number, %error);
        self.ledger.failures.push(self.began..Moment::now());
        (self.connection, self.ledger.write_error) = (None, Some(error.to_string()));
    }

    fn next_mark(&mut self) -> Mark {
        self.marks_used += 1;
        Mark(self.marks_used)
    }
}
