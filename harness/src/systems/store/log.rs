//! The store's one sequence of writes. Each disk holds some first part of it.

use std::{collections::BTreeMap, sync::Arc};

/// How many writes there have been, up to and with some write.
pub type Length = u64;

#[derive(Clone, Debug, Default)]
pub struct Log {
    pub length: Length,
    /// The writes up to here went to a store that its user has since deleted.
    pub floor: Length,
    /// Shared with the clones that were made for the checks, until the next write.
    keys: Arc<BTreeMap<Arc<str>, Versions>>,
}

#[derive(Clone, Debug, Default)]
struct Versions {
    writes: Vec<(Length, Option<u64>)>,
    fate: Fate,
}

/// Of a key's last write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Fate {
    #[default]
    Kept,
    Lost,
    Discarded,
}

impl Log {
    pub fn append(&mut self, key: &str, value: Option<u64>) {
        self.length += 1;
        let versions = Arc::make_mut(&mut self.keys).entry(key.into()).or_default();
        versions.writes.push((self.length, value));
        versions.fate = Fate::Kept;
    }

    pub fn value(&self, key: &str) -> Option<u64> {
        self.keys.get(key)?.writes.last()?.1
    }

    /// Where the key's last write is, unless it is lost.
    pub fn place_of(&self, key: &str) -> Option<Length> {
        Some(self.keys.get(key).filter(|versions| versions.fate == Fate::Kept)?.writes.last()?.0)
    }

    pub fn cut_to(&mut self, length: Length) {
        self.length = length;
        for versions in Arc::make_mut(&mut self.keys).values_mut() {
            if versions.writes.extract_if(.., |(at, _)| *at > length).count() > 0 {
                versions.fate = Fate::Lost;
            }
        }
    }

    /// What was already lost stays so.
    pub fn discard(&mut self) {
        self.floor = self.length;
        for versions in Arc::make_mut(&mut self.keys).values_mut() {
            versions.writes.clear();
            if versions.fate == Fate::Kept {
                versions.fate = Fate::Discarded;
            }
        }
    }

    pub fn was_discarded(&self, key: &str) -> bool {
        self.keys.get(key).is_some_and(|versions| versions.fate == Fate::Discarded)
    }
}
