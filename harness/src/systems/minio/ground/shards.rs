//! The shards on one disk.

use crate::history::Key;

/// The same for all shards of one write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u64);

/// In the order of their keys. Most are listed and never looked at, so a tree would not repay its building.
#[derive(Clone, Debug, Default)]
pub struct Shards(Vec<(Key, Version)>);

impl Shards {
    /// From shards that are already in order, one to a key.
    pub fn sorted(shards: Vec<(Key, Version)>) -> Self {
        debug_assert!(shards.is_sorted_by(|(earlier, _), (later, _)| earlier < later));
        Self(shards)
    }

    pub fn get(&self, key: &Key) -> Option<&Version> {
        self.0.binary_search_by(|(held, _)| held.cmp(key)).ok().map(|index| &self.0[index].1)
    }

    pub fn contains_key(&self, key: &Key) -> bool {
        self.get(key).is_some()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Key, &Version)> {
        self.0.iter().map(|(key, version)| (key, version))
    }

    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.0.iter().map(|(key, _)| key)
    }
}
