//! An erasure set as one server sees it, and the requests that it answers.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use shakedown_ports::minio::{DriveState, Error, HealthCheck, Object, Placement, Result};

use super::{
    Model,
    drive::{Drive, Path, Version},
    server::Server,
};
use crate::engine::{Machines, ProcessId, VolumeName};

pub struct Set<'a> {
    pub server: &'a mut Server,
    /// For each slot, the volume of its server, if that runs and can be reached.
    pub reached: Vec<Option<VolumeName>>,
    /// Those of them that take no new shards.
    full: Vec<VolumeName>,
    pub drives: &'a mut BTreeMap<VolumeName, Drive>,
    versions_written: &'a mut u64,
}

impl Model {
    /// The set as the server `id` sees it.
    pub(super) fn set_of(&mut self, id: ProcessId, machines: &Machines) -> Option<Set<'_>> {
        let own = self.servers.get(&id)?;
        let mut reached = vec![None; own.erasure.drives];
        // Of two processes with one name, peers find the newer, which comes later here.
        for peer in self.servers.values().filter(|peer| peer.set_name == own.set_name) {
            reached[peer.slot] = machines.cuts().allow_nodes(&own.node, &peer.node).then(|| peer.volume.clone());
        }
        reached[own.slot] = Some(own.volume.clone());
        Some(Set {
            server: self.servers.get_mut(&id)?,
            full: reached.iter().flatten().filter(|volume| machines.is_full(volume)).cloned().collect(),
            reached,
            drives: &mut self.drives,
            versions_written: &mut self.versions_written,
        })
    }
}

pub fn refusal(status: u16, code: &str) -> Error {
    Error::Server { status, code: code.into() }
}

impl Set<'_> {
    /// The drives that are reachable and formatted, with their slots.
    pub fn online(&self) -> impl Iterator<Item = (usize, &Drive)> {
        self.reached.iter().enumerate().filter_map(|(slot, volume)| Some((slot, self.drives.get(volume.as_ref()?)?)))
    }

    fn each_online(&mut self, mut change: impl FnMut(&mut Drive)) {
        for volume in self.reached.iter().flatten() {
            self.drives.get_mut(volume).into_iter().for_each(&mut change);
        }
    }

    /// Stores or removes a shard on each online drive. A full one can only remove. Gives how many did.
    fn spread(&mut self, path: &Path, version: Option<&Arc<Version>>) -> usize {
        let able = self.reached.iter().flatten().filter(|volume| version.is_none() || !self.full.contains(volume));
        able.filter_map(|volume| self.drives.get_mut(volume).map(|drive| drive.set(path, version))).count()
    }

    pub fn can_read(&self) -> bool {
        self.online().count() >= self.server.erasure.read_quorum()
    }

    pub fn can_write(&self) -> bool {
        self.online().count() >= self.server.erasure.write_quorum()
    }

    pub fn health(&self, check: HealthCheck) -> u16 {
        if !self.server.serving {
            return 503;
        }
        if check == HealthCheck::Cluster {
            return if self.can_write() { 200 } else { 503 };
        }
        let (rule, own) = (self.server.rule, self.server.slot);
        let left = self.online().filter(|(slot, _)| *slot != own || !rule.discounts_own_drive).count();
        let minded = |slot| if slot == own { rule.minds_own_healing } else { rule.minds_other_healing };
        let healing = self.online().any(|(slot, drive)| drive.healing.is_some() && minded(slot));
        if left >= self.server.erasure.write_quorum() && !healing { 200 } else { 412 }
    }

    pub fn drive_states(&self) -> Vec<DriveState> {
        let mut states = vec![DriveState::Offline; self.reached.len()];
        for (slot, drive) in self.online() {
            states[slot] = if drive.healing.is_some() { DriveState::Healing } else { DriveState::Online };
        }
        states
    }

    pub fn buckets(&self) -> Result<BTreeSet<Arc<str>>> {
        let names = self.online().flat_map(|(_, drive)| drive.buckets.keys().cloned());
        if self.can_read() { Ok(names.collect()) } else { Err(refusal(503, "SlowDownRead")) }
    }

    fn require_bucket(&self, bucket: &str) -> Result<()> {
        if self.buckets()?.contains(bucket) { Ok(()) } else { Err(refusal(404, "NoSuchBucket")) }
    }

    pub fn create_bucket(&mut self, bucket: &Arc<str>) {
        self.each_online(|drive| {
            drive.buckets.entry(bucket.clone()).or_default();
        });
    }

    /// Every path of which an online drive has a shard.
    pub fn paths(&self) -> BTreeSet<Path> {
        self.online().flat_map(|(_, drive)| drive.shards()).map(|(path, _)| path).collect()
    }

    fn holders(&self, path: &Path, version: &Version) -> impl Iterator<Item = usize> {
        self.online()
            .filter(move |(_, drive)| drive.shard(path).is_some_and(|shard| shard.number == version.number))
            .map(|(slot, _)| slot)
    }

    /// The version that most online drives hold, the newest among equals.
    fn leading(&self, path: &Path) -> Option<Arc<Version>> {
        self.online()
            .filter_map(|(_, drive)| drive.shard(path))
            .max_by_key(|version| (self.holders(path, version).count(), version.number))
            .cloned()
    }

    pub fn readable(&self, path: &Path) -> Option<Arc<Version>> {
        self.leading(path).filter(|version| self.holders(path, version).count() >= self.server.erasure.read_quorum())
    }

    fn absent_from(&self, path: &Path) -> usize {
        self.online().filter(|(_, drive)| drive.shard(path).is_none()).count()
    }

    pub fn keys(&self, bucket: &str) -> Result<Vec<String>> {
        self.require_bucket(bucket)?;
        Ok(self
            .paths()
            .iter()
            .filter(|path| &*path.bucket == bucket && self.readable(path).is_some())
            .map(|path| path.key.to_string())
            .collect())
    }

    pub fn get(&self, path: &Path) -> Result<Option<Object>> {
        self.require_bucket(&path.bucket)?;
        match self.readable(path) {
            Some(version) => Ok(Some(version.object.clone())),
            None if self.absent_from(path) >= self.server.erasure.read_quorum() => Ok(None),
            None => Err(refusal(503, "SlowDownRead")),
        }
    }

    /// Stores or deletes an object on the online drives. True if that missed some.
    pub fn write(&mut self, path: &Path, object: Option<Object>) -> Result<bool> {
        self.require_bucket(&path.bucket)?;
        let full = self.full.iter().filter(|volume| self.drives.contains_key(*volume)).count();
        if object.is_some() && self.online().count() - full < self.server.erasure.write_quorum() {
            return Err(refusal(507, "XMinioStorageFull"));
        }
        *self.versions_written += 1;
        let version = object.map(|object| Arc::new(Version { number: *self.versions_written, object }));
        Ok(self.spread(path, version.as_ref()) < self.reached.len())
    }

    /// Rebuilds the object's missing shards, or clears away what is left of one that too many drives
    /// lack for it ever to be read. False if it can do neither.
    pub fn heal(&mut self, path: &Path) -> bool {
        let version = self.readable(path);
        let settled = version.is_some() || self.absent_from(path) > self.server.erasure.parity();
        if settled {
            self.spread(path, version.as_ref());
        }
        settled
    }

    pub fn heal_all(&mut self) -> Result<Vec<Placement>> {
        self.buckets()?.iter().for_each(|bucket| self.create_bucket(bucket));
        let paths = self.paths();
        let place = |path: Path| {
            self.heal(&path);
            let version = self.leading(&path)?;
            Some(Placement {
                object: format!("{}/{}", path.bucket, path.key),
                drives: self.holders(&path, &version).collect(),
            })
        };
        Ok(paths.into_iter().filter_map(place).collect())
    }
}
