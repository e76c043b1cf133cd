//! A formatted drive and the shards on it.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use shakedown_ports::minio::Object;

use super::{
    healing::Healing,
    names::{Names, Path},
};
use crate::engine::VolumeName;

/// One write of an object. A drive that points at it holds one of its shards.
pub struct Version {
    pub number: u64,
    pub object: Object,
}

#[derive(Default)]
pub struct Drive {
    pub buckets: BTreeSet<Arc<str>>,
    /// By path.
    shards: Vec<Option<Arc<Version>>>,
    /// The mark is on the drive, so it outlives the server's restarts.
    pub healing: Option<Healing>,
}

impl Drive {
    pub fn shard(&self, path: Path) -> Option<&Arc<Version>> {
        self.shards.get(path.0)?.as_ref()
    }

    pub fn set(&mut self, names: &Names, path: Path, version: Option<&Arc<Version>>) {
        if !self.buckets.contains(names.bucket(path)) {
            self.buckets.insert(names.bucket(path).clone());
        }
        if self.shards.len() <= path.0 {
            self.shards.resize(path.0 + 1, None);
        }
        self.shards[path.0] = version.cloned();
    }

    pub fn report(&self, names: &Names, with_shards: bool) -> DriveReport {
        let shard = |path| {
            let version = self.shard(path)?.number;
            Some(ShardReport { bucket: names.bucket(path).clone(), key: names.key(path).clone(), version })
        };
        let shards = if with_shards { names.paths().filter_map(shard).collect() } else { Vec::new() };
        DriveReport { formatted: true, healing: self.healing.is_some(), shards }
    }
}

/// A volume that some server has mounted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bay(usize);

/// What is on every volume.
#[derive(Default)]
pub struct Drives {
    bays: BTreeMap<VolumeName, Bay>,
    /// By bay. A blank volume has no drive.
    formatted: Vec<Option<Drive>>,
}

impl Drives {
    pub fn mount(&mut self, volume: &VolumeName) -> Bay {
        *self.bays.entry(volume.clone()).or_insert_with(|| {
            self.formatted.push(None);
            Bay(self.formatted.len() - 1)
        })
    }

    pub fn on(&self, volume: &VolumeName) -> Option<&Drive> {
        self.get(*self.bays.get(volume)?)
    }

    pub fn get(&self, bay: Bay) -> Option<&Drive> {
        self.formatted[bay.0].as_ref()
    }

    pub fn get_mut(&mut self, bay: Bay) -> Option<&mut Drive> {
        self.formatted[bay.0].as_mut()
    }

    pub fn format(&mut self, bay: Bay, healing: Option<Healing>) {
        self.formatted[bay.0] = Some(Drive { healing, ..Drive::default() });
    }

    pub fn erase(&mut self, volume: &VolumeName) {
        if let Some(bay) = self.bays.get(volume) {
            self.formatted[bay.0] = None;
        }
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
