//! No health check looks at objects, and a write made while drives were away stays short of shards.
//! Before any wipe everything is healed, and each object must have a shard to spare without that drive.

use shakedown_ports::minio::{ErasureSet, Placement};

use crate::minio::rebalance::{RebalanceGuard, Replacement, Snapshot, Stop, slot_of};

pub struct SpareShard;

impl RebalanceGuard for SpareShard {
    fn vet(&self, snapshot: &Snapshot, replacement: Replacement<'_>) -> Result<(), Stop> {
        let (own, needed) = (slot_of(replacement.pod), ErasureSet { drives: snapshot.replicas }.read_quorum());
        let is_short =
            |placement: &&Placement| placement.drives.iter().filter(|slot| Some(**slot) != own).count() <= needed;
        let short = snapshot.placements()?.iter().find(is_short);
        short.map_or(Ok(()), |placement| Err(Stop::Veto(format!("{} would have no shard to spare", placement.object))))
    }
}
