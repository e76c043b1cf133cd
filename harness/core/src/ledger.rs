//! What one system's clients wrote, what they were told, and what was there at the end.

use std::{collections::BTreeMap, ops::Range, sync::Arc, time::Duration};

use derive_more::Display;

use crate::moment::Moment;

/// How far a healthy replica, or a log that is synced each second, is taken to be behind.
pub(crate) const LAG: Duration = Duration::from_secs(3);

/// The name of a record.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Display)]
pub struct Key(pub Arc<str>);

/// Tells one write of a key from every other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark(pub u64);

/// What a write does to its key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Put(Mark),
    Delete,
}

/// What a client learned of its write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Acknowledged,
    /// It was certainly not carried out.
    Refused,
    /// It may have been carried out, or may yet be.
    Unknown,
}

/// One write that a client sent.
#[derive(Clone, Copy, Debug)]
pub struct Write {
    /// Tells apart the real servers that acknowledge writes. It is 0 where that is not known.
    pub server: u64,
    pub sent: Moment,
    /// When the client learned the outcome.
    pub at: Moment,
    pub change: Change,
    pub outcome: Outcome,
}

/// The answer to a read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Found {
    Record(Mark),
    Nothing,
    /// Something that no client wrote under this key.
    Garbage,
}

impl From<Change> for Found {
    fn from(change: Change) -> Self {
        match change {
            Change::Put(mark) => Self::Record(mark),
            Change::Delete => Self::Nothing,
        }
    }
}

/// The writes and final reads of one system's clients.
#[derive(Debug, Default)]
pub struct Ledger {
    /// One client owns each key, so a key's writes are in order and never overlap.
    pub writes: BTreeMap<Key, Vec<Write>>,
    /// How many of the writes were made before the run began.
    pub stored_beforehand: usize,
    /// A key that could not be read is not here.
    pub read_back: BTreeMap<Key, Found>,
    /// Why the last read that failed did so.
    pub read_error: Option<String>,
    /// Each attempt to write that failed, from its start to its end, even if no write was sent.
    pub failures: Vec<Range<Moment>>,
    /// Why the last of them failed.
    pub write_error: Option<String>,
}

impl Ledger {
    /// Whether a write that was acknowledged then was among the last before some failed.
    pub fn precedes_outage(&self, at: Moment) -> bool {
        self.failures.iter().any(|failure| at <= failure.end && failure.start <= at + LAG)
    }

    /// Whether the key's last acknowledged write, or a later one that may have been carried out, would leave that.
    pub fn allows(&self, key: &Key, found: &Found) -> bool {
        let writes = self.writes.get(key).map_or(&[][..], Vec::as_slice);
        let Some(last) = writes.iter().rposition(|write| write.outcome == Outcome::Acknowledged) else { return true };
        writes[last..].iter().any(|write| write.outcome != Outcome::Refused && Found::from(write.change) == *found)
    }

    pub fn count(&self, outcome: Outcome) -> usize {
        self.writes.values().flatten().filter(|write| write.outcome == outcome).count()
    }
}
