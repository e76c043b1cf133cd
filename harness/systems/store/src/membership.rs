//! Which pods and PVCs are the store's, and how many members it has. A member goes by its pod's name.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use k8s_openapi::api::{apps::v1::StatefulSet, core::v1::Pod};
use kube::ResourceExt;
use shakedown_core::kubernetes::{first_ordinal, has_labels, is_terminating, pvcs_of};
use shakedown_engine::model::Scene;
use shakedown_ports::{Field, controller::name_of};

use crate::{Store, keys::Keys};

/// How long a member that no StatefulSet keeps counts towards the quorum once its pod has gone.
const KEPT_FOR: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, Default)]
pub struct Membership {
    /// Its StatefulSets by name, as they are or last were.
    pub sets: BTreeMap<String, Set>,
    /// Every pod that has been seen to be its own.
    pub known: BTreeSet<String>,
    /// The pod that last mounted each PVC.
    users: BTreeMap<String, String>,
    /// Those that should have a pod.
    pub wanted: BTreeSet<String>,
    /// Those that count towards a majority, each with since when it has been absent and unwanted. There are none until
    /// the store first serves.
    voters: BTreeMap<String, Option<Duration>>,
}

#[derive(Clone, Debug)]
pub struct Set {
    first_ordinal: u32,
    replicas: u32,
    /// The names of its PVC templates.
    templates: Vec<String>,
}

pub fn ordinal_in(set: &str, pod: &str) -> Option<u32> {
    pod.strip_prefix(set)?.strip_prefix('-')?.parse().ok()
}

impl Keys {
    pub(super) fn is_its_set(&self, set: &StatefulSet) -> bool {
        let template = || set.spec.given()?.template.metadata.as_ref()?.labels.as_ref();
        match self.labels() {
            Some(wanted) => template().is_some_and(|own| wanted.iter().all(|(key, value)| own.get(key) == Some(value))),
            None => set.metadata.name == self.stateful_set,
        }
    }

    /// A backup's Job often has the members' labels.
    fn picks(&self, pod: &Pod) -> bool {
        match (self.labels(), &self.stateful_set) {
            (Some(labels), _) => has_labels(pod, labels) && !shakedown_ports::is_of_a_job(pod),
            (None, set) => set.as_ref().is_some_and(|set| ordinal_in(set, name_of(pod)).is_some()),
        }
    }
}

impl Membership {
    /// The StatefulSet that has, or had, a pod of this name.
    pub fn set_of(&self, pod: &str) -> Option<(&str, u32)> {
        self.sets.keys().find_map(|set| Some((set.as_str(), ordinal_in(set, pod)?)))
    }

    /// A StatefulSet names a PVC after its template and its pod.
    pub fn of_pvc<'a>(&'a self, pvc: &'a str) -> Option<&'a str> {
        let mut named =
            self.sets.iter().flat_map(|(name, set)| set.templates.iter().map(move |template| (name, template)));
        let by_name = named.find_map(|(set, template)| {
            pvc.strip_prefix(template)?.strip_prefix('-').filter(|pod| ordinal_in(set, pod).is_some())
        });
        by_name.or_else(|| self.users.get(pvc).map(String::as_str))
    }

    pub fn size(&self) -> usize {
        if self.voters.is_empty() { self.wanted.len() } else { self.voters.len() }
    }

    /// Whether each member that counts and is not wanted is a StatefulSet's. A bare pod that goes may be meant to return.
    pub fn loses_only_by_scale(&self) -> bool {
        self.voters.keys().all(|voter| self.wanted.contains(voter) || self.set_of(voter).is_some())
    }

    pub fn has_served(&self) -> bool {
        !self.voters.is_empty()
    }

    /// These serve. One with a new name takes the place of one that has gone.
    pub fn admit(&mut self, serving: Vec<&str>) {
        if !serving.is_empty() && self.voters.is_empty() {
            self.voters.extend(self.wanted.iter().map(|member_name| (member_name.clone(), None)));
        }
        for member_name in serving {
            if let Some(absent_since) = self.voters.get_mut(member_name) {
                *absent_since = None;
            } else {
                self.voters.insert(member_name.into(), None);
                let empty =
                    self.voters.iter().find(|(_, since)| since.is_some()).map(|(member_name, _)| member_name.clone());
                empty.iter().for_each(|member_name| _ = self.voters.remove(member_name));
            }
        }
    }

    /// When the next absent member stops counting.
    pub fn next_change(&self) -> Option<Duration> {
        self.voters.values().flatten().min().map(|since| *since + KEPT_FOR)
    }
}

impl Store {
    pub(super) fn sets<'a>(&self, scene: &'a Scene) -> impl Iterator<Item = &'a StatefulSet> {
        scene.stateful_sets.iter().map(|set| &**set).filter(|set| self.keys.is_its_set(set))
    }

    pub(super) fn is_member(&self, pod: &str) -> bool {
        let is_of_its_set = self.keys.stateful_set.as_ref().is_some_and(|set| ordinal_in(set, pod).is_some());
        is_of_its_set || self.state.membership.known.contains(pod)
    }

    /// Whether it is left from a store that was deleted, and so no part of its successor.
    pub(super) fn is_former(&self, scene: &Scene, object: &impl ResourceExt) -> bool {
        let kind = scene.resource.as_ref().and_then(|resource| resource.types.as_ref()).map(|types| &types.kind);
        let is_another = |uid| Some(uid) != self.state.owner.as_ref();
        self.is_unwanted()
            || object.owner_references().iter().any(|owner| Some(&owner.kind) == kind && is_another(&owner.uid))
    }

    pub(super) fn update_membership(&mut self, scene: &Scene) {
        let sets: Vec<_> = self.sets(scene).map(|set| (set, self.is_former(scene, set))).collect();
        let pods =
            scene.pods.iter().map(|pod| &**pod).filter(|pod| self.keys.picks(pod) || self.is_member(name_of(*pod)));
        let pods: Vec<_> = pods.map(|pod| (pod, self.is_former(scene, pod))).collect();
        let (is_by_label, membership) = (self.keys.pods.is_some(), &mut self.state.membership);
        for (set, is_former) in &sets {
            let spec = set.spec.given();
            let templates = spec.iter().flat_map(|spec| spec.volume_claim_templates.iter().flatten());
            let replicas = if *is_former { 0 } else { spec.and_then(|spec| spec.replicas).unwrap_or(1).unsigned_abs() };
            membership.sets.insert(
                set.name_any(),
                Set {
                    first_ordinal: first_ordinal(set),
                    replicas,
                    templates: templates.map(ResourceExt::name_any).collect(),
                },
            );
        }
        // Of several StatefulSets, one may be done away with. Its members leave as their pods go.
        if is_by_label && !sets.is_empty() {
            let is_idle = |name: &str| {
                pods.iter().all(|(pod, _)| ordinal_in(name, name_of(*pod)).is_none() || is_terminating(*pod))
            };
            let gone =
                membership.sets.iter_mut().filter(|(name, _)| sets.iter().all(|(set, _)| set.name_any() != **name));
            gone.filter(|(name, _)| is_idle(name)).for_each(|(_, set)| set.replicas = 0);
        }
        membership.wanted = membership
            .sets
            .iter()
            .flat_map(|(name, set)| (0..set.replicas).map(move |rank| format!("{name}-{}", set.first_ordinal + rank)))
            .collect();
        for (pod, is_former) in &pods {
            let name = name_of(*pod);
            if let Some(pvc) =
                pvcs_of(pod).next().filter(|pvc| membership.users.get(&**pvc).is_none_or(|user| user != name))
            {
                membership.users.insert(pvc.into(), name.into());
            }
            if !is_former && !is_terminating(*pod) && membership.set_of(name).is_none() {
                membership.wanted.insert(name.into());
            }
            if !membership.known.contains(name) {
                membership.known.insert(name.into());
            }
        }
        let mut voters = std::mem::take(&mut membership.voters);
        voters.retain(|member_name, empty_since| {
            let is_filled = membership.wanted.contains(member_name) || scene.process(member_name).is_some();
            *empty_since = if is_filled { None } else { empty_since.or(Some(scene.now)) };
            empty_since.is_none_or(|since| membership.set_of(member_name).is_none() && scene.now < since + KEPT_FOR)
        });
        membership.voters = voters;
    }
}
