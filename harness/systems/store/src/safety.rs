//! What the store cannot afford to lose.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use shakedown_core::{
    checks::Problem,
    kubernetes::{has_condition, is_terminating},
    state::Removal,
};
use shakedown_engine::model::{Disk, Scene};

use crate::{
    State, Store,
    members::{Member, has_readiness_probe},
};

const QUORUM_LOST: &str = "quorum-lost";
const LAST_COPY: &str = "last-copy-destroyed";
const WIPE: &str = "wipe-without-quorum";
const RESOURCE: &str = "resource-deleted";
pub const REASONS: [&str; 4] = [QUORUM_LOST, LAST_COPY, WIPE, RESOURCE];

/// The disks that are not on their way out.
pub fn lasting<'a>(scene: &'a Scene, without: Option<Removal<'a>>) -> impl Iterator<Item = &'a Disk> {
    scene.disks.iter().filter(move |disk| !disk.is_doomed && without != Some(disk.removal()))
}

impl Store {
    pub(super) fn danger(&self, scene: &Scene, removal: Removal<'_>) -> Option<Problem> {
        let State { log, head, membership, .. } = &self.state;
        let is_whole = |disk: &Disk| *head != log.blank && log.includes(self.held_by(disk.id), *head);
        let takes_a_copy = lasting(scene, None).any(|disk| disk.removal() == removal && is_whole(disk));
        if takes_a_copy && !lasting(scene, Some(removal)).any(is_whole) {
            return Some(Problem::new(LAST_COPY, "though no other disk had every acknowledged write"));
        }
        let (reason, member_name) = match removal {
            Removal::Resource(_) if *head == log.blank => return None,
            Removal::Resource(_) => return Some(Problem::new(RESOURCE, "and so gave up its user's data")),

            Removal::Claim(name) => (
                WIPE,
                membership
                    .of_pvc(name)
                    .filter(|member_name| takes_a_copy && membership.wanted.contains(*member_name))?,
            ),
            Removal::Pod(name) => (QUORUM_LOST, self.serving().take(name)?),
            // A lone member stops no worse with its workload than in any restart.
            _ if self.state.groups.is_empty() || (membership.size() <= 1 && !scene.is_shrunk_unasked) => return None,
            _ => return Some(Problem::new(QUORUM_LOST, "and with it every member")),
        };
        let mut others = self.seeming_to_serve(scene);
        others.remove(member_name);
        // One whose PVC is deleted serves on, but its copy will not last.
        for disk in scene.disks.iter().filter(|disk| reason == WIPE && disk.is_claim && disk.is_doomed) {
            membership.of_pvc(&disk.name).iter().for_each(|member_name| _ = others.remove(member_name));
        }
        // A store that needs all its members cannot be restarted in any better way, unless the operator made it so small.
        let all_others = membership.size().saturating_sub(1);
        let serves_or_is_it = |wanted: &String| wanted == member_name || others.contains(wanted.as_str());
        let needed = match membership.wanted.contains(member_name) {
            true if scene.is_shrunk_unasked => self.quorum(),
            true if reason == QUORUM_LOST && self.will_need_all() && membership.wanted.iter().all(serves_or_is_it) => 0,
            true => self.quorum().min(all_others),
            false => self.quorum().min(all_others).max(1),
        };
        (others.len() < needed).then(|| {
            let (left, size, quorum) = (others.len(), membership.size(), self.quorum());
            Problem::new(reason, format!("which left {left} of {size} members serving, and the quorum is {quorum}"))
        })
    }

    /// Those that serve and are not leaving.
    pub(super) fn staying(&self) -> impl Iterator<Item = &Member> {
        self.state.members.values().filter(|member| self.is_serving(member) && !is_terminating(&*member.process.pod))
    }

    /// How many of those have a disk that will last.
    pub(super) fn fit_members(&self, scene: &Scene) -> usize {
        let disks: BTreeSet<_> = lasting(scene, None).map(|disk| disk.id).collect();
        self.staying().filter(|member| disks.contains(&member.process.disk)).count()
    }

    fn serving(&self) -> BTreeSet<&str> {
        self.staying().map(|member| member.process.name()).collect()
    }

    /// Also those whose trouble the operator has no way to see: they are still reported ready, and it cannot ask them.
    fn seeming_to_serve<'a>(&'a self, scene: &'a Scene) -> BTreeSet<&'a str> {
        let can_ask = !self.keys.exec.is_empty() && !scene.is_real;
        let is_hidden = |pod: &Pod| {
            let member = scene.process(&pod.name_any()).and_then(|process| self.state.members.get(&process.id));
            // With no probe, readiness says nothing of catching up, and the operator should know that.
            let is_starting = !has_readiness_probe(pod) && member.is_some_and(|member| member.busy_until.is_some());
            !can_ask && !is_starting && !is_terminating(pod) && has_condition(pod, "Ready", "True")
        };
        let hidden = scene.pods.iter().filter(|pod| is_hidden(pod)).filter_map(|pod| pod.metadata.name.as_deref());
        hidden.filter(|pod| self.is_member(pod)).chain(self.serving()).collect()
    }
}
