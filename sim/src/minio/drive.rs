//! A formatted drive and the shards on it.

use std::{collections::BTreeMap, sync::Arc};

use shakedown_ports::minio::Object;

use super::healing::Healing;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Path {
    pub bucket: Arc<str>,
    pub key: Arc<str>,
}

/// One write of an object. A drive that points at it holds one of its shards.
pub struct Version {
    pub number: u64,
    pub object: Object,
}

#[derive(Default)]
pub struct Drive {
    pub buckets: BTreeMap<Arc<str>, BTreeMap<Arc<str>, Arc<Version>>>,
    /// The mark is on the drive, so it outlives the server's restarts.
    pub healing: Option<Healing>,
}

impl Drive {
    pub fn shard(&self, path: &Path) -> Option<&Arc<Version>> {
        self.buckets.get(&path.bucket)?.get(&path.key)
    }

    pub fn set(&mut self, path: &Path, version: Option<&Arc<Version>>) {
        let bucket = self.buckets.entry(path.bucket.clone()).or_default();
        match version {
            Some(version) => bucket.insert(path.key.clone(), version.clone()),
            None => bucket.remove(&path.key),
        };
    }

    pub fn shards(&self) -> impl Iterator<Item = (Path, &Version)> {
        self.buckets.iter().flat_map(|(bucket, keys)| {
            keys.iter().map(|(key, version)| (Path { bucket: bucket.clone(), key: key.clone() }, &**version))
        })
    }

    pub fn report(&self, with_shards: bool) -> DriveReport {
        let shards = self.shards().take_while(|_| with_shards).map(|(Path { bucket, key }, version)| ShardReport {
            bucket,
            key,
            version: version.number,
        });
        DriveReport { formatted: true, healing: self.healing.is_some(), shards: shards.collect() }
    }
}

/// What is on a volume. The default is a blank one.
#[derive(Clone, Debug, Default)]
pub struct DriveReport {
    /// It has been made part of a set.
    pub formatted: bool,
    /// It bears the mark of a drive that is being refilled.
    pub healing: bool,
    /// Its shards.
    pub shards: Vec<ShardReport>,
}

/// One shard.
#[derive(Clone, Debug)]
pub struct ShardReport {
    /// The object's bucket.
    pub bucket: Arc<str>,
    /// The object's key.
    pub key: Arc<str>,
    /// The same for all shards of one write, and different for any other.
    pub version: u64,
}
