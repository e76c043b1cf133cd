//! A model as it stood at one instant, for the checks.

use std::sync::Arc;

use kube::ResourceExt;
use shakedown_core::{
    checks::{CONVERGES, NO_UNSAFE_RESTART, Problem, SINGLE_PRIMARY},
    kubernetes::{has_condition, is_terminating, leaving, pvcs_of},
    ledger::Key,
    state::{CheckName, Danger, MemberName, Removal, Shortfall, Target, TrueState},
    system::Loss,
};
use shakedown_ports::NodeName;

use super::write_log::WriteLog;
use crate::model::{Hook, Model, Process, Scene};

#[derive(Debug)]
pub struct Snapshot<M> {
    pub model: M,
    pub scene: Arc<Scene>,
    /// A node that is lost for good.
    pub lost: Option<NodeName>,
    pub writes: Arc<WriteLog>,
}

impl<M: Model> Snapshot<M> {
    /// The same, if the pod's scratch space outlived its process, as the volume of a PVC does.
    fn keeping_scratch(&self, target: &Target) -> Self {
        let mut scene = Scene::clone(&self.scene);
        scene.disks.iter_mut().for_each(|disk| disk.is_claim |= target.removal() == Some(Removal::Pod(&disk.name)));
        Self { model: self.model.clone(), scene: Arc::new(scene), lost: self.lost.clone(), writes: self.writes.clone() }
    }

    /// A PVC goes by the name of its pod, so that deleting both is one act.
    fn member(&self, removal: Removal<'_>) -> MemberName {
        let name = removal.name();
        let user = self.scene.pods.iter().find(|pod| pvcs_of(pod).any(|pvc| Removal::Claim(&pvc) == removal));
        MemberName(user.map_or(name.into(), |pod| pod.name_any()))
    }
}

impl<M: Model> TrueState for Snapshot<M> {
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

    fn restart_dangers(&self, target: &Target) -> Vec<Danger> {
        self.keeping_scratch(target).dangers(target)
    }

    fn after(&self, target: &Target, in_place: bool) -> Arc<dyn TrueState> {
        let (mut model, mut scene, removal) = (self.model.clone(), Scene::clone(&self.scene), target.removal());
        let processes = scene.processes.iter_mut().map(|process| &mut process.pod);
        for pod in scene.pods.iter_mut().chain(processes).filter(|pod| removal == Some(Removal::Pod(&pod.name_any()))) {
            *pod = leaving(&**pod);
        }
        for pvc in scene.claims.iter_mut().filter(|pvc| removal == Some(Removal::Claim(&pvc.name_any()))) {
            *pvc = leaving(&**pvc);
        }
        scene.disks.iter_mut().for_each(|disk| disk.is_doomed |= !in_place && removal == Some(disk.removal()));
        model.observe(&scene);
        Arc::new(Self { model, scene: Arc::new(scene), lost: self.lost.clone(), writes: self.writes.clone() })
    }

    /// A method that is left to its default says so in the scene that it is given.
    fn can_fail(&self, check: CheckName) -> bool {
        let scene = Scene { defaulted: Arc::default(), ..Scene::clone(&self.scene) };
        let hook = match check {
            NO_UNSAFE_RESTART => {
                let pod = self.model.pods().into_iter().next().unwrap_or_default();
                self.model.dangers(&scene, Removal::Pod(&pod));
                Hook::Dangers
            }
            CONVERGES => {
                self.model.shortfalls(&scene);
                Hook::Shortfalls
            }
            SINGLE_PRIMARY if self.model.primary_labels().is_none() => {
                self.model.primaries(&scene);
                Hook::Primaries
            }
            _ => return true,
        };
        !scene.defaulted.lock().contains(&hook)
    }

    fn shortfalls(&self) -> Vec<Shortfall> {
        let shortfall = |Problem { reason, message, .. }| Shortfall { reason: CONVERGES.reason(reason), what: message };
        self.model.shortfalls(&self.scene).into_iter().map(shortfall).collect()
    }

    fn obstacle(&self) -> Option<String> {
        let unscheduled = self.scene.pods.iter().find(|pod| has_condition(pod, "PodScheduled", "False"));
        let is_full = |process: &&Process| process.is_disk_full && self.model.owns(Removal::Pod(process.name()));
        if let Some(process) = self.scene.processes.iter().find(is_full) {
            return Some(format!("the disk of {} is full for good", process.name()));
        }
        match (&self.lost, unscheduled) {
            (Some(node), _) if !self.model.survives(Loss::Node) => Some(format!("{node} is lost for good")),
            (None, Some(pod)) if !self.model.survives(Loss::Room) => Some(format!("no node takes {}", pod.name_any())),
            _ => None,
        }
    }

    fn holds(&self, key: &Key, without: Option<&Target>) -> bool {
        // What is on a real server's disks is not known, so only a reading can show a loss.
        self.model.real_client().is_some() || self.model.holds(&self.scene, &key.0, without.and_then(Target::removal))
    }

    fn has_discarded(&self, key: &Key) -> bool {
        self.model.has_discarded(&key.0) || (self.model.resource().is_some() && self.writes.is_orphaned(key))
    }

    fn is_fragile(&self) -> bool {
        self.model.is_fragile()
            || self.scene.disks.iter().any(|disk| !disk.is_claim && self.model.owns(Removal::Pod(&disk.name)))
    }
}
