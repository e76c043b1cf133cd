//! What the store cannot afford to lose.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;

use super::{Store, members::has_readiness_probe};
use crate::{
    extension::{Disk, Problem, Removal, Scene},
    kubernetes::{has_condition, is_terminating},
};

const QUORUM_LOST: &str = "quorum-lost";
const LAST_COPY: &str = "last-copy-destroyed";
const WIPE: &str = "wipe-without-quorum";
const RESOURCE: &str = "resource-deleted";
pub const REASONS: [&str; 4] = [QUORUM_LOST, LAST_COPY, WIPE, RESOURCE];

fn goes_with(disk: &Disk, removal: Removal<'_>) -> bool {
    removal == if disk.is_claim { Removal::Claim(&disk.name) } else { Removal::Pod(&disk.name) }
}

/// The disks that are not on their way out.
pub fn lasting<'a>(scene: &'a Scene, without: Option<Removal<'a>>) -> impl Iterator<Item = &'a Disk> {
    scene.disks.iter().filter(move |disk| !disk.is_doomed && !without.is_some_and(|removal| goes_with(disk, removal)))
}

impl Store {
    pub(super) fn danger(&self, scene: &Scene, removal: Removal<'_>) -> Option<Problem> {
        let log = &self.state.log;
        let is_whole = |disk: &Disk| log.length > log.floor && self.held_by(disk.id) == log.length;
        let takes_a_copy = lasting(scene, None).any(|disk| goes_with(disk, removal) && is_whole(disk));
        if takes_a_copy && !lasting(scene, Some(removal)).any(is_whole) {
            return Some(Problem::new(LAST_COPY, "though no other disk had every acknowledged write"));
        }
        let (reason, ordinal) = match removal {
            Removal::Resource(_) if log.length == log.floor => return None,
            Removal::Resource(_) => return Some(Problem::new(RESOURCE, "and so gave up its user's data")),
            Removal::Workload(_) if self.state.group.is_empty() => return None,
            Removal::Workload(_) => return Some(Problem::new(QUORUM_LOST, "and with it every member")),
            Removal::Claim(name) => (WIPE, self.ordinal_of_claim(name).filter(|_| takes_a_copy)?),
            Removal::Pod(name) => {
                (QUORUM_LOST, self.keys.ordinal_of_pod(name).filter(|ordinal| self.serving().contains(ordinal))?)
            }
        };
        let mut others = self.seeming_to_serve(scene);
        others.remove(&ordinal);
        // One whose claim is deleted serves on, but its copy will not last.
        for disk in scene.disks.iter().filter(|disk| reason == WIPE && disk.is_claim && disk.is_doomed) {
            self.ordinal_of_claim(&disk.name).iter().for_each(|ordinal| _ = others.remove(ordinal));
        }
        // A store that needs all its members cannot be restarted in any better way.
        let needed = self.quorum().min(self.size().saturating_sub(1));
        (ordinal < self.state.wanted && others.len() < needed).then(|| {
            let (left, size, quorum) = (others.len(), self.size(), self.quorum());
            Problem::new(reason, format!("which left {left} of {size} members serving, and the quorum is {quorum}"))
        })
    }

    /// How many take writes, are not leaving, and have a disk that will last.
    pub(super) fn fit_members(&self, scene: &Scene) -> usize {
        let members = self.state.group.iter().filter_map(|id| self.state.members.get(id));
        let staying = members.filter(|member| !is_terminating(&*member.process.pod));
        staying.filter(|member| lasting(scene, None).any(|disk| disk.id == member.process.disk)).count()
    }

    /// The ordinals of the members that take writes and are not leaving.
    fn serving(&self) -> BTreeSet<u32> {
        let members = self.state.group.iter().filter_map(|id| self.state.members.get(id));
        members.filter(|member| !is_terminating(&*member.process.pod)).map(|member| member.ordinal).collect()
    }

    /// Also those whose trouble the operator has no way to see: they are still reported ready, and it cannot ask them.
    fn seeming_to_serve(&self, scene: &Scene) -> BTreeSet<u32> {
        let can_ask = !self.keys.exec.is_empty() && !scene.is_real;
        let is_hidden = |pod: &Pod| {
            let member = scene.process(&pod.name_any()).and_then(|process| self.state.members.get(&process.id));
            let is_serving = member.is_some_and(|member| self.state.group.contains(&member.process.id));
            // With no probe, readiness says nothing of catching up, and the operator should know that.
            let is_starting = !has_readiness_probe(pod) && member.is_some_and(|member| member.busy_until.is_some());
            !can_ask && !is_serving && !is_starting && !is_terminating(pod) && has_condition(pod, "Ready", "True")
        };
        let hidden = scene.pods.iter().filter(|pod| is_hidden(pod));
        hidden.filter_map(|pod| self.keys.ordinal_of_pod(&pod.name_any())).chain(self.serving()).collect()
    }
}
