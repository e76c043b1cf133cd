//! The folders behind the simulator's volumes.

use std::{
    collections::BTreeMap,
    fs, io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use shakedown_ports::NodeName;
use shakedown_sandbox::{Disk, FILE_LIMIT};
use shakedown_sim::{RunningPod, Simulator};
use walkdir::WalkDir;

use crate::sim::containers::Containers;

struct Volume {
    disk: Disk,
    generation: Option<u64>,
    /// Its memory holds what has not been synced.
    writer: Option<NodeName>,
}

pub struct Disks {
    folder: PathBuf,
    /// It is told where they are.
    containers: Arc<Containers>,
    /// How many there have been.
    count: usize,
    by_name: BTreeMap<String, Volume>,
}

impl Disks {
    pub fn new(folder: PathBuf, containers: Arc<Containers>) -> Self {
        Self { folder, containers, count: 0, by_name: BTreeMap::new() }
    }

    /// Those of the pod's claims, in order. One that is new is blank.
    pub fn of(&mut self, simulator: &Simulator, place: &RunningPod) -> io::Result<Vec<Disk>> {
        let mut disks = Vec::new();
        for name in &place.volumes {
            let disk = match self.by_name.remove(name) {
                Some(known) => known.disk,
                None => self.blank()?,
            };
            disk.set_full(simulator.is_full(name));
            disks.push(disk.clone());
            let (generation, writer) = (simulator.disk_generation(name), Some(place.node.clone()));
            self.containers.disks.lock().insert(name.clone(), (generation, disk.folder().into()));
            self.by_name.insert(name.clone(), Volume { disk, generation, writer });
        }
        Ok(disks)
    }

    fn blank(&mut self) -> io::Result<Disk> {
        self.count += 1;
        let folder = self.folder.join(self.count.to_string());
        fs::create_dir_all(&folder).map(|()| Disk::new(&folder))
    }

    /// Does to them what has happened in the simulator.
    pub fn follow(&mut self, simulator: &Simulator) -> io::Result<()> {
        for (_, erased) in
            self.by_name.extract_if(.., |name, volume| simulator.disk_generation(name) != volume.generation)
        {
            // What cannot be removed now goes with the run's folder.
            _ = fs::remove_dir_all(erased.disk.folder());
        }
        for (name, volume) in &mut self.by_name {
            volume.disk.set_full(simulator.is_full(name));
            if volume.writer.take_if(|node| !simulator.is_powered(node)).is_some() {
                volume.disk.lose_power(simulator.clock().now().into())?;
            }
        }
        Ok(())
    }
}

/// How much a pod may add to the run's files, in whole MiB. So pods that start again and again cannot fill the user's disk.
pub fn room_beside(folder: &Path) -> u64 {
    let files = WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    let taken: u64 = files.filter_map(|file| Some(file.metadata().ok()?.blocks() * 512)).sum();
    FILE_LIMIT.saturating_sub(taken >> 20 << 20)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_run_has_written_is_taken_from_a_new_pod_s_room() {
        let folder = tempfile::tempdir().unwrap();
        assert_eq!(room_beside(folder.path()), FILE_LIMIT);
        let mut bytes = vec![0; 3 << 20];
        fastrand::Rng::with_seed(0).fill(&mut bytes);
        fs::write(folder.path().join("data"), bytes).unwrap();
        assert_eq!(room_beside(folder.path()), FILE_LIMIT - (3 << 20));
    }
}
