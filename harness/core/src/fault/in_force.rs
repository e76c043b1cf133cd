//! The faults that are in force. They may overlap, so each is counted.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use shakedown_ports::{
    NodeName,
    network::{End, Link},
};

use crate::state::ActiveFaults;

/// The workers, and the faults that now hold nodes, links and volumes.
#[derive(Default)]
pub struct FaultCounts {
    /// Every worker that has joined, lost or not.
    pub workers: Vec<NodeName>,
    pub lost: Holds<NodeName>,
    pub lost_for_good: BTreeSet<NodeName>,
    pub cordoned: Holds<NodeName>,
    pub unready: Holds<NodeName>,
    pub cut: Holds<Link>,
    /// By the names of the volumes.
    pub filled: Holds<String>,
    /// By how much the control plane is slowed.
    pub slowed: Holds<Duration>,
}

impl FaultCounts {
    pub fn with_workers(count: u32) -> Self {
        Self { workers: (1..=count).map(NodeName::worker).collect(), ..Self::default() }
    }

    pub fn next_worker(&self) -> NodeName {
        NodeName::worker(self.workers.len() as u32 + 1)
    }

    pub fn has_both_ends(&self, link: &Link) -> bool {
        [&link.from, &link.to].iter().all(|end| !matches!(end, End::Node(node) if self.lost.0.contains_key(node)))
    }

    /// Whether no fault cuts the link or has taken either of its ends.
    pub fn spares(&self, link: &Link) -> bool {
        !self.cut.0.contains_key(link) && self.has_both_ends(link)
    }

    /// The ends that partitions set apart: of each cut link, the end that has more cuts, or both if neither has.
    pub fn partitioned(&self) -> BTreeSet<&End> {
        let mut cuts = BTreeMap::<_, usize>::new();
        self.cut.0.keys().flat_map(|link| [&link.from, &link.to]).for_each(|end| *cuts.entry(end).or_default() += 1);
        let pairs = self.cut.0.keys().flat_map(|link| [(&link.from, &link.to), (&link.to, &link.from)]);
        pairs.filter(|(end, other)| cuts.get(end) >= cuts.get(other)).map(|(end, _)| end).collect()
    }

    pub fn active_faults(&self) -> ActiveFaults {
        ActiveFaults {
            cuts: self.cut.0.keys().cloned().collect(),
            lost_for_good: self.lost_for_good.clone(),
            is_shrunk_unasked: false,
        }
    }
}

/// How many faults hold each thing.
pub struct Holds<K>(BTreeMap<K, usize>);

impl<K> Default for Holds<K> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: Ord> Holds<K> {
    pub fn take(&mut self, key: K) {
        *self.0.entry(key).or_default() += 1;
    }

    pub fn has(&self, key: &K) -> bool {
        self.0.contains_key(key)
    }

    pub fn greatest(&self) -> Option<K>
    where
        K: Copy,
    {
        self.0.keys().next_back().copied()
    }

    /// Whether that was the last hold.
    pub fn release(&mut self, key: &K) -> bool {
        match self.0.get_mut(key) {
            Some(holds @ 2..) => {
                *holds -= 1;
                false
            }
            _ => self.0.remove(key).is_some(),
        }
    }
}
