//! No health check looks at objects, and a write made while drives were away stays short of shards.
//! Before any wipe everything is healed, and each object must have a shard to spare without that drive.
//!
//! A drive whose claim is already deleted still answers, but its shards cannot be relied on. Another drive that
//! waits intact for its pod makes up for it, or two such would each wait for the other for ever.

use std::collections::BTreeSet;

use shakedown_ports::minio::{ErasureSet, Placement};

use crate::{
    kubernetes::{is_terminating, name_of},
    minio::rebalance::{RebalanceGuard, Replacement, Snapshot, Stop, claim_of, is_stranded, slot_of},
};

pub struct SpareShard;

impl RebalanceGuard for SpareShard {
    fn vet(&self, snapshot: &Snapshot, replacement: Replacement<'_>) -> Result<(), Stop> {
        let (own, needed) = (slot_of(replacement.pod), ErasureSet { drives: snapshot.replicas }.read_quorum());
        let deleted: BTreeSet<_> = snapshot.claims()?.iter().filter(|it| is_terminating(*it)).map(name_of).collect();
        let others = snapshot.pods.iter().filter(|pod| slot_of(pod) != own);
        let (doomed, kept): (Vec<_>, Vec<_>) =
            others.partition(|pod| claim_of(pod).is_some_and(|it| deleted.contains(it)));
        let doomed: BTreeSet<_> = doomed.into_iter().filter_map(slot_of).collect();
        let waiting = kept.into_iter().filter(|pod| is_stranded(pod, snapshot.now, snapshot.patience)).count();
        let is_short = |placement: &&Placement| {
            let left = || placement.drives.iter().filter(|slot| Some(**slot) != own);
            left().count() - left().filter(|slot| doomed.contains(slot)).count().saturating_sub(waiting) <= needed
        };
        let short = snapshot.placements()?.iter().find(is_short);
        short.map_or(Ok(()), |placement| Err(Stop::Veto(format!("{} would have no shard to spare", placement.object))))
    }
}
