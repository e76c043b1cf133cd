//! Who is in the store, who is catching up, and who takes writes.

use std::{cmp::Reverse, sync::Arc, time::Duration};

use k8s_openapi::api::{apps::v1::StatefulSet, core::v1::ConfigMap};
use kube::ResourceExt;
use shakedown_ports::Field;

use super::{State, Store, log::Length};
use crate::{
    extension::{DiskId, Process, ProcessId, Scene},
    kubernetes::{has_condition, is_terminating},
};

const ELECTION: Duration = Duration::from_secs(5);

#[derive(Clone, Debug)]
pub struct Member {
    pub process: Process,
    pub ordinal: u32,
    /// It is starting, or catching up.
    pub busy_until: Option<Duration>,
    pub config: Option<Arc<ConfigMap>>,
}

pub fn has_readiness_probe(pod: &k8s_openapi::api::core::v1::Pod) -> bool {
    pod.spec.iter().flat_map(|spec| &spec.containers).any(|container| container.readiness_probe.is_some())
}

impl Store {
    pub(super) fn set<'a>(&self, scene: &'a Scene) -> Option<&'a StatefulSet> {
        scene
            .stateful_sets
            .iter()
            .map(|set| &**set)
            .find(|set| set.metadata.name.as_ref() == Some(&self.keys.stateful_set))
    }

    pub(super) fn config<'a>(&self, scene: &'a Scene) -> Option<&'a Arc<ConfigMap>> {
        scene.config_maps.iter().find(|map| map.metadata.name == self.keys.config_map)
    }

    /// Its user has deleted it, or has not yet asked for it.
    pub(super) fn is_unwanted(&self) -> bool {
        self.keys.resource.is_some() && self.state.owner.is_none()
    }

    pub(super) fn held_by(&self, disk: DiskId) -> Length {
        self.state.held.get(&disk).copied().unwrap_or(self.state.log.floor)
    }

    pub(super) fn quorum(&self) -> usize {
        self.keys.quorum.map_or(self.size() / 2 + 1, |quorum| quorum.get().into())
    }

    pub(super) fn size(&self) -> usize {
        if self.state.voters.is_empty() { self.state.wanted as usize } else { self.state.voters.len() }
    }

    fn is_in_step(&self, member: &Member) -> bool {
        member.busy_until.is_none() && self.held_by(member.process.disk) == self.state.log.length
    }

    pub(super) fn follow(&mut self, scene: &Scene) -> Option<Duration> {
        let owner = scene.resource.as_ref().filter(|it| !is_terminating(*it)).and_then(ResourceExt::uid);
        if owner != self.state.owner {
            let mut log = std::mem::take(&mut self.state.log);
            log.discard();
            self.state = State { owner, log, ..State::default() };
        }
        self.call_the_roll(scene);
        let disks = scene.disks.iter().map(|disk| disk.id).chain(scene.processes.iter().map(|process| process.disk));
        let longest = disks.map(|disk| self.held_by(disk)).max().unwrap_or(self.state.log.floor);
        if longest < self.state.log.length {
            self.state.log.cut_to(longest);
            self.state.held.retain(|_, held| *held <= longest);
        }
        self.catch_up(scene);
        self.elect(scene);
        let waits = self.state.members.values().filter_map(|member| member.busy_until).chain(self.state.electing);
        waits.filter(|due| *due > scene.now).min()
    }

    fn call_the_roll(&mut self, scene: &Scene) {
        let set = self.set(scene);
        // What is left of a deleted store is no part of its successor.
        let is_former = |set: &StatefulSet| {
            let kind = scene.resource.as_ref().and_then(|it| it.types.as_ref()).map(|it| &it.kind);
            set.owner_references().iter().any(|it| Some(&it.kind) == kind && Some(&it.uid) != self.state.owner.as_ref())
        };
        let is_closed = self.is_unwanted() || set.is_some_and(is_former);
        let belongs = |process: &Process| {
            let uid = set.and_then(|set| set.metadata.uid.as_ref());
            self.state.members.contains_key(&process.id)
                || process.pod.owner_references().iter().all(|owner| Some(&owner.uid) == uid)
        };
        let member = |process: &Process| {
            let (ordinal, process) = (self.keys.ordinal_of_pod(process.name())?, process.clone());
            let (busy_until, config) = match self.state.members.get(&process.id) {
                Some(known) => (known.busy_until, known.config.clone()),
                None => (Some(scene.now + self.keys.catch_up.0), self.config(scene).cloned()),
            };
            Some((process.id, Member { process, ordinal, busy_until, config }))
        };
        let members = scene.processes.iter().filter(|it| !is_closed && belongs(it)).filter_map(member).collect();
        let wanted = set.filter(|_| !is_closed).map(|set| set.spec.given().and_then(|it| it.replicas).unwrap_or(1));
        let state = &mut self.state;
        if let Some(spec) = set.and_then(|set| set.spec.given()) {
            state.templates = spec.volume_claim_templates.iter().flatten().map(ResourceExt::name_any).collect();
        }
        (state.members, state.wanted) = (members, wanted.map_or(state.wanted, i32::unsigned_abs));
        state.voters.retain(|voter| *voter < state.wanted || state.members.values().any(|it| it.ordinal == *voter));
    }

    fn catch_up(&mut self, scene: &Scene) {
        let is_done = |member: &Member| {
            let pod = &member.process.pod;
            // A real probe knows nothing of the model, and the operator can go only by the probe.
            match member.busy_until {
                Some(_) if scene.is_real && has_readiness_probe(pod) => has_condition(pod, "Ready", "True"),
                due => due.is_some_and(|due| due <= scene.now),
            }
        };
        let done: Vec<_> = self.state.members.values().filter(|it| is_done(it)).map(|it| it.process.id).collect();
        self.state.members.values_mut().filter(|it| done.contains(&it.process.id)).for_each(|it| it.busy_until = None);
        let has_source = |member: &&Member| {
            let mut sources = self.state.members.values().filter(|source| self.is_in_step(source));
            sources.any(|source| scene.are_in_touch(&source.process, &member.process))
        };
        let behind = self.state.members.values().filter(|it| it.busy_until.is_none() && !self.is_in_step(it));
        for (id, disk) in behind.filter(has_source).map(|it| (it.process.id, it.process.disk)).collect::<Vec<_>>() {
            if done.contains(&id) {
                self.state.held.insert(disk, self.state.log.length);
            } else {
                self.state.members.entry(id).and_modify(|it| it.busy_until = Some(scene.now + self.keys.catch_up.0));
            }
        }
    }

    /// The leader stays while it has a quorum.
    fn elect(&mut self, scene: &Scene) {
        let fit: Vec<_> = self.state.members.values().filter(|member| self.is_in_step(member)).collect();
        let group_of = |leader: &&Member| {
            let others = fit.iter().filter(|it| it.process.id != leader.process.id);
            let others = others.filter(|it| scene.are_in_touch(&leader.process, &it.process));
            [leader].into_iter().chain(others).map(|member| (member.ordinal, member.process.id)).collect::<Vec<_>>()
        };
        let former = self.state.group.first().copied();
        let groups = fit.iter().map(group_of).filter(|group| group.len() >= self.quorum());
        let group = groups.max_by_key(|it| (Some(it[0].1) == former, it.len(), Reverse(it[0].0))).unwrap_or_default();
        let (ordinals, group): (Vec<u32>, Vec<ProcessId>) = group.into_iter().unzip();
        let state = &mut self.state;
        if !group.is_empty() && state.voters.is_empty() {
            state.voters.extend(0..state.wanted);
        }
        state.voters.extend(ordinals);
        if self.keys.primary && group.first().is_some_and(|leader| Some(*leader) != former) {
            state.electing = Some(scene.now + ELECTION);
        }
        (state.group, state.electing) = (group, state.electing.filter(|until| *until > scene.now));
    }
}
