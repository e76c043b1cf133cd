//! The store's running processes: who is starting, and who is catching up from whom.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use k8s_openapi::api::core::v1::{ConfigMap, Pod};
use kube::ResourceExt;
use shakedown_core::kubernetes::{has_condition, is_terminating};
use shakedown_engine::model::{DiskId, Process, Scene};

use crate::{State, Store, log::Position};

#[derive(Clone, Debug)]
pub struct Member {
    pub process: Process,
    /// It is starting, or catching up.
    pub busy_until: Option<Duration>,
    pub config: Option<Arc<ConfigMap>>,
    /// The labels or the Service that make a primary picked it, when it last heard from the API server.
    pub is_picked: bool,
    /// Since when it has not.
    pub cut_since: Option<Duration>,
}

impl Member {
    pub fn is_fit(&self) -> bool {
        self.busy_until.is_none() && !self.process.is_disk_full
    }
}

pub fn has_readiness_probe(pod: &Pod) -> bool {
    pod.spec.iter().flat_map(|spec| &spec.containers).any(|container| container.readiness_probe.is_some())
}

impl Store {
    pub(super) fn config<'a>(&self, scene: &'a Scene) -> Option<&'a Arc<ConfigMap>> {
        scene.config_maps.iter().find(|map| map.metadata.name == self.keys.config_map)
    }

    /// Its user has deleted it, or has not yet asked for it.
    pub(super) fn is_unwanted(&self) -> bool {
        self.keys.resource.is_some() && self.state.owner.is_none()
    }

    pub(super) fn held_by(&self, disk: DiskId) -> Position {
        self.state.held.get(&disk).copied().unwrap_or(self.state.log.blank)
    }

    pub(super) fn follow(&mut self, scene: &Scene) -> Option<Duration> {
        let owner = scene.resource.as_ref().filter(|resource| !is_terminating(*resource)).and_then(ResourceExt::uid);
        if owner != self.state.owner {
            let mut log = std::mem::take(&mut self.state.log);
            log.discard(self.state.head);
            self.state = State { owner, head: log.blank, log, ..State::default() };
        }
        (self.state.now, self.state.open_members) = (scene.now, OnceLock::new());
        self.update_membership(scene);
        self.update_members(scene);
        let disks = scene.disks.iter().map(|disk| disk.id).chain(scene.processes.iter().map(|process| process.disk));
        let held: Vec<_> = disks.map(|disk| self.held_by(disk)).collect();
        if !held.iter().any(|held| self.state.log.includes(*held, self.state.head)) {
            self.state.head = held.into_iter().max_by_key(|held| held.length).unwrap_or(self.state.log.blank);
        }
        // Who catches up depends on who leads, and one that has caught up may complete a quorum.
        self.elect(scene);
        self.catch_up(scene);
        self.elect(scene);
        self.choose_service(scene);
        let State { members, groups, membership, .. } = &self.state;
        let of_members = members.values().flat_map(|member| [member.busy_until, self.fenced_at(member)]).flatten();
        let waits = of_members.chain(groups.iter().map(|group| group.serves_from)).chain(membership.next_change());
        waits.filter(|due| *due > scene.now).min()
    }

    fn update_members(&mut self, scene: &Scene) {
        let is_of_a_live_set = |pod: &Pod| {
            let mut owners = pod.owner_references().iter().filter(|owner| owner.kind == "StatefulSet");
            let mut sets = scene.stateful_sets.iter().filter(|set| !self.is_former(scene, &***set));
            owners.next().is_none_or(|owner| sets.any(|set| set.metadata.uid.as_ref() == Some(&owner.uid)))
        };
        let member = |process: &Process| {
            let known = self.state.members.get(&process.id);
            let is_new = || {
                self.is_member(process.name())
                    && !self.is_former(scene, &*process.pod)
                    && is_of_a_live_set(&process.pod)
            };
            let (busy_until, config) = match known {
                Some(known) => (known.busy_until, known.config.clone()),
                None if is_new() => (Some(scene.now + self.keys.catch_up()), self.config(scene).cloned()),
                None => return None,
            };
            let cut_since =
                (!scene.reaches_api(process)).then(|| known.and_then(|known| known.cut_since).unwrap_or(scene.now));
            // A process that restarts on a node that is cut off reads what its kubelet last heard.
            let earlier = || self.state.members.values().find(|old| old.process.pod.uid() == process.pod.uid());
            let is_picked = match cut_since.and_then(|_| earlier()) {
                Some(earlier) => earlier.is_picked,
                None => self.picks_as_primary(scene, &process.pod),
            };
            Some((process.id, Member { process: process.clone(), busy_until, config, is_picked, cut_since }))
        };
        self.state.members = scene.processes.iter().filter_map(member).collect();
    }

    fn catch_up(&mut self, scene: &Scene) {
        let is_done = |member: &&Member| {
            let pod = &member.process.pod;
            // A real probe knows nothing of the model, and the operator can go only by the probe.
            match member.busy_until {
                Some(_) if (scene.is_real || self.keys.client.is_some()) && has_readiness_probe(pod) => {
                    has_condition(pod, "Ready", "True")
                }
                due => due.is_some_and(|due| due <= scene.now),
            }
        };
        let done: Vec<_> = self.state.members.values().filter(is_done).map(|member| member.process.id).collect();
        done.iter().for_each(|id| _ = self.state.members.entry(*id).and_modify(|member| member.busy_until = None));
        let fit = || self.state.members.values().filter(|member| member.is_fit());
        let at_work =
            self.state.groups.iter().flat_map(|group| &group.members).filter_map(|id| self.state.members.get(id));
        let up_to_date = fit().filter(|member| self.held_by(member.process.disk) == self.state.head);
        let sources: Vec<_> = at_work.chain(fit().filter(|member| self.is_chosen(member))).chain(up_to_date).collect();
        let lack = |member: &Member| {
            let source = sources.iter().find(|source| scene.are_in_touch(&source.process, &member.process))?;
            let wanted = self.held_by(source.process.disk);
            (wanted != self.held_by(member.process.disk)).then_some((member.process.id, member.process.disk, wanted))
        };
        let followers = fit().filter(|member| self.group_of(member.process.id).is_none() && !self.is_chosen(member));
        for (id, disk, wanted) in followers.filter_map(lack).collect::<Vec<_>>() {
            if done.contains(&id) {
                self.state.held.insert(disk, wanted);
            } else {
                self.state
                    .members
                    .entry(id)
                    .and_modify(|member| member.busy_until = Some(scene.now + self.keys.catch_up()));
            }
        }
    }
}
