//! A model as it stood at one instant, for the checks.

use std::sync::Arc;

use kube::ResourceExt;
use shakedown_ports::NodeName;

use crate::{
    checks::{CONVERGES, NO_UNSAFE_RESTART},
    extension::{Loss, Model, Problem, Removal, Scene},
    history::{Key, Target},
    kubernetes::{claims_of, has_condition, is_terminating},
    systems::{Danger, Ground, MemberName, Shortfall},
};

#[derive(Debug)]
pub struct Snapshot<M> {
    pub model: M,
    pub scene: Arc<Scene>,
    /// A node that is lost for good.
    pub lost: Option<NodeName>,
}

impl<M> Snapshot<M> {
    /// A claim goes by the name of its pod, so that deleting both is one act.
    fn member(&self, removal: Removal<'_>) -> MemberName {
        let (Removal::Pod(name) | Removal::Claim(name) | Removal::Workload(name) | Removal::Resource(name)) = removal;
        let user = self.scene.pods.iter().find(|pod| claims_of(pod).any(|claim| Removal::Claim(claim) == removal));
        MemberName(user.map_or(name.into(), |pod| pod.name_any()))
    }
}

impl<M: Model> Ground for Snapshot<M> {
    fn weakens(&self, target: &Target) -> Option<MemberName> {
        let is_at_work = |removal: &Removal<'_>| match removal {
            Removal::Pod(name) => self.scene.process(name).is_some_and(|process| !is_terminating(&*process.pod)),
            _ => true,
        };
        target.removal().filter(is_at_work).map(|removal| self.member(removal))
    }

    fn dangers(&self, target: &Target) -> Vec<Danger> {
        let Some(removal) = target.removal() else { return Vec::new() };
        let is_scratch = |name| self.scene.disks.iter().any(|disk| !disk.is_claim && disk.name == name);
        let destroys_data =
            matches!(removal, Removal::Claim(_)) || matches!(removal, Removal::Pod(pod) if is_scratch(pod));
        let danger = |Problem { reason, message, .. }| Danger {
            reason: NO_UNSAFE_RESTART.reason(reason),
            member: self.member(removal),
            why: message,
            destroys_data,
        };
        self.model.dangers(&self.scene, removal).into_iter().map(danger).collect()
    }

    fn shortfalls(&self) -> Vec<Shortfall> {
        let shortfall = |Problem { reason, message, .. }| Shortfall { reason: CONVERGES.reason(reason), what: message };
        self.model.shortfalls(&self.scene).into_iter().map(shortfall).collect()
    }

    fn obstacle(&self) -> Option<String> {
        let homeless = self.scene.pods.iter().find(|pod| has_condition(pod, "PodScheduled", "False"));
        match (&self.lost, homeless) {
            (Some(node), _) if !self.model.survives(Loss::Node) => Some(format!("{node} is lost for good")),
            (None, Some(pod)) if !self.model.survives(Loss::Room) => Some(format!("no node takes {}", pod.name_any())),
            _ => None,
        }
    }

    fn holds(&self, key: &Key, without: Option<&Target>) -> bool {
        self.model.holds(&self.scene, &key.0, without.and_then(Target::removal))
    }

    fn has_discarded(&self, key: &Key) -> bool {
        self.model.has_discarded(&key.0)
    }

    fn is_fragile(&self) -> bool {
        self.scene.disks.iter().any(|disk| !disk.is_claim && self.model.owns(Removal::Pod(&disk.name)))
    }
}
