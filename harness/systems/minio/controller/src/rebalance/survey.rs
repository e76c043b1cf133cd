//! What the guards need to know of the whole store. Each fact is worked out once in a plan, however many
//! candidates there are, and only if a guard gets as far as needing it.

use std::{cell::OnceCell, sync::Arc};

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use shakedown_ports::controller::{Map, Set, is_terminating, map_for, name_of, node_of};

use super::{Question, Snapshot, slot_of};
use crate::{
    nodes::takes_pods,
    objects::{is_serving, is_stranded, pvc_of},
    port::{DriveState, ErasureSet},
};

pub struct Survey<'a> {
    pub snapshot: &'a Snapshot,
    facts: Facts<'a>,
}

#[derive(Default)]
struct Facts<'a> {
    pvcs: OnceCell<Map<&'a str, &'a PersistentVolumeClaim>>,
    removable: OnceCell<Map<&'a str, bool>>,
    doomed: OnceCell<Vec<&'a Pod>>,
    half_replaced: OnceCell<Option<&'a Pod>>,
    not_serving: OnceCell<Option<&'a Pod>>,
    loads: OnceCell<Map<Option<&'a str>, usize>>,
    lightest: OnceCell<Option<usize>>,
    /// By the state of their drives.
    slots: [OnceCell<Vec<usize>>; 3],
    shards: OnceCell<Shards<'a>>,
}

pub struct Shards<'a> {
    /// How many it takes to read an object.
    pub needed: usize,
    /// The drives whose PVCs are deleted.
    pub doomed: Set<usize>,
    /// The drives that wait intact for a pod that cannot be scheduled.
    pub waiting: Set<Option<usize>>,
    /// The objects that might have none to spare without one more drive. All others would.
    pub at_risk: Vec<AtRiskObject<'a>>,
}

pub struct AtRiskObject<'a> {
    pub object: &'a str,
    pub drives: Set<usize>,
    /// How many of those are doomed.
    pub doomed: usize,
}

impl<'a> Survey<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Self {
        Self { snapshot, facts: Facts::default() }
    }

    pub fn pvc_of(&self, pod: &Pod) -> Result<Option<&'a PersistentVolumeClaim>, Question> {
        let pvcs = self.snapshot.pvcs()?;
        let by_name =
            self.facts.pvcs.get_or_init(|| pvcs.iter().map(Arc::as_ref).map(|pvc| (name_of(pvc), pvc)).collect());
        Ok(pvc_of(pod).and_then(|name| by_name.get(name).copied()))
    }

    /// Whether the pod passes the maintenance check.
    pub fn is_removable(&self, pod: &Pod) -> Result<bool, Question> {
        let answers = self.snapshot.answers.removable.iter();
        let by_name = self.facts.removable.get_or_init(|| answers.map(|(name, is)| (name.as_str(), *is)).collect());
        by_name.get(name_of(pod)).copied().ok_or_else(|| Question::Removable(name_of(pod).into()))
    }

    /// The pods whose PVCs are deleted.
    fn doomed(&self) -> Result<&[&'a Pod], Question> {
        let pvcs = self.snapshot.pvcs()?;
        Ok(self.facts.doomed.get_or_init(|| {
            let deleted: Set<_> =
                pvcs.iter().map(Arc::as_ref).filter(|pvc| is_terminating(*pvc)).map(name_of).collect();
            let is_doomed = |pod: &&Pod| !deleted.is_empty() && pvc_of(pod).is_some_and(|name| deleted.contains(name));
            self.snapshot.pods.iter().map(Arc::as_ref).filter(is_doomed).collect()
        }))
    }

    /// The first pod that has outlived the deletion of its PVC.
    pub fn half_replaced(&self) -> Result<Option<&'a Pod>, Question> {
        let doomed = self.doomed()?;
        Ok(*self.facts.half_replaced.get_or_init(|| doomed.iter().copied().find(|pod| !is_terminating(*pod))))
    }

    pub fn first_not_serving(&self) -> Option<&'a Pod> {
        *self.facts.not_serving.get_or_init(|| self.snapshot.pods.iter().map(Arc::as_ref).find(|pod| !is_serving(pod)))
    }

    /// How many of the pods are on the node.
    pub fn load(&self, node: Option<&'a str>) -> usize {
        let loads = self.facts.loads.get_or_init(|| {
            let mut loads = map_for(self.snapshot.pods.len());
            self.snapshot.pods.iter().map(Arc::as_ref).for_each(|pod| *loads.entry(node_of(pod)).or_default() += 1);
            loads
        });
        loads.get(&node).copied().unwrap_or(0)
    }

    /// The least load among the nodes that take pods.
    pub fn lightest_load(&self) -> Result<Option<usize>, Question> {
        let open = self.snapshot.nodes()?.iter().filter(|node| takes_pods(node));
        Ok(*self.facts.lightest.get_or_init(|| open.map(|node| self.load(node.metadata.name.as_deref())).min()))
    }

    /// The first drive that is in this state, other than that of `pod`.
    pub fn other_drive(&self, pod: &Pod, state: DriveState) -> Result<Option<usize>, Question> {
        let drives = self.snapshot.drives()?;
        let is_so = |slot: &usize| *drives.get(*slot).unwrap_or(&DriveState::Offline) == state;
        let slots =
            self.facts.slots[state as usize].get_or_init(|| (0..self.snapshot.replicas).filter(is_so).collect());
        Ok(slots.iter().copied().find(|slot| Some(*slot) != slot_of(pod)))
    }

    pub fn shards(&self) -> Result<&Shards<'a>, Question> {
        let (snapshot, doomed_pods) = (self.snapshot, self.doomed()?);
        let placements = snapshot.placements()?;
        Ok(self.facts.shards.get_or_init(|| {
            let needed = ErasureSet { drives: snapshot.replicas }.read_quorum();
            let doomed: Set<_> = doomed_pods.iter().copied().filter_map(slot_of).collect();
            let stranded =
                snapshot.pods.iter().map(Arc::as_ref).filter(|pod| is_stranded(pod, snapshot.now, snapshot.patience));
            let waiting =
                stranded.map(slot_of).filter(|slot| slot.is_none_or(|slot| !doomed.contains(&slot))).collect();
            let at_risk = placements.iter().filter_map(|placement| {
                let slots = || placement.drives.iter().copied();
                let doomed = if doomed.is_empty() { 0 } else { slots().filter(|slot| doomed.contains(slot)).count() };
                let is_at_risk = placement.drives.len() - doomed <= needed + 1;
                is_at_risk.then(|| AtRiskObject { object: &placement.object, drives: slots().collect(), doomed })
            });
            Shards { needed, at_risk: at_risk.collect(), doomed, waiting }
        }))
    }
}
