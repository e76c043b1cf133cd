//! Replaces at most one pod a reconcile, with its PVC: one that cannot be scheduled, or one on a crowded
//! node. Its drive is lost, and MinIO refills the successor's.

mod plan;
mod snapshot;
mod survey;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::api::{DeleteParams, ListParams};
pub use plan::{Cause, Plan, Replacement, plan};
pub(crate) use plan::{RebalanceGuard, Stop};
use shakedown_ports::{Decision, controller::name_of};
pub(crate) use snapshot::slot_of;
pub use snapshot::{Answers, Question, Snapshot};
pub(crate) use survey::{AtRiskObject, Survey};

use crate::{
    Controller, PATIENCE,
    error::{Error, Result},
    objects::{NEW, address_of, pvc_of},
    port::HealthCheck,
};

const TOPIC: &str = "rebalance";

impl Controller {
    pub(super) async fn rebalance(&self) -> Result<()> {
        let Ok(Some(scale)) = self.read_scale().await else { return Ok(()) };
        let Ok(replicas @ 1..) = usize::try_from(scale.current) else { return Ok(()) };
        if !self.new_store_is_healthy().await {
            self.note(TOPIC, Decision::Wait("the new store is not healthy".into()));
            return Ok(());
        }
        let mut snapshot = self.observe(replicas).await?;
        loop {
            match plan(&snapshot, &self.guards.rebalance) {
                Plan::Ask(question) => self.answer(question, &mut snapshot).await?,
                Plan::Replace(replacement) => return self.replace(&replacement, &snapshot).await,
                Plan::Wait(reason) => break self.note(TOPIC, Decision::Wait(reason)),
                Plan::Rest => break self.note(TOPIC, Decision::Rest),
            }
        }
        Ok(())
    }

    async fn observe(&self, replicas: usize) -> Result<Snapshot> {
        let now = self.env.clock.now();
        let pods = self.pods_of(NEW).await?;
        let order = self.env.seed.child(&now.to_string());
        Ok(Snapshot {
            now,
            patience: self.timings.controller_wait(PATIENCE),
            replicas,
            pods,
            order,
            answers: Answers::default(),
        })
    }

    async fn answer(&self, question: Question, snapshot: &mut Snapshot) -> Result<()> {
        let answers = &mut snapshot.answers;
        match question {
            Question::Nodes => answers.nodes = Some(self.nodes().await?),
            Question::Pvcs => answers.pvcs = Some(self.reader.list(&self.api(), &ListParams::default()).await?),
            Question::Removable(name) => {
                let removable = match snapshot
                    .pods
                    .iter()
                    .map(Arc::as_ref)
                    .find(|pod| name_of(*pod) == name)
                    .and_then(address_of)
                {
                    Some(address) => self.passes_check(&address, HealthCheck::Maintenance).await,
                    None => false,
                };
                answers.removable.insert(name, removable);
            }
            Question::Drives => {
                answers.drives = Some(self.log_in_to_new_store(&self.credentials().await?).await?.drives().await?)
            }
            Question::Placements => {
                let placements = self.log_in_to_new_store(&self.credentials().await?).await?.heal().await?;
                // Healing takes long enough for everything else that is known to have gone stale.
                *snapshot = self.observe(snapshot.replicas).await?;
                snapshot.answers.placements = Some(placements);
            }
        }
        Ok(())
    }

    /// The PVC goes first, so that the successor gets a new one. Nothing is waited for.
    async fn replace(&self, replacement: &Replacement<'_>, snapshot: &Snapshot) -> Result<()> {
        if self.is_outdated(snapshot) {
            return Ok(());
        }
        let pod = name_of(replacement.pod);
        self.act(TOPIC, format!("replace {pod} and its drive: {}", replacement.cause));
        if replacement.cause != Cause::Unfinished {
            let pvc = pvc_of(replacement.pod).ok_or_else(|| Error::NoPvc(pod.into()))?;
            self.api::<PersistentVolumeClaim>().delete(pvc, &DeleteParams::default()).await?;
        }
        if !self.is_outdated(snapshot) {
            self.api::<Pod>().delete(pod, &DeleteParams::default()).await?;
        }
        Ok(())
    }

    fn is_outdated(&self, snapshot: &Snapshot) -> bool {
        let age = self.env.clock.since(snapshot.now);
        let mut guards = self.guards.rebalance.iter();
        let Some((name, _)) = guards.find(|(_, guard)| guard.shelf_life().is_some_and(|life| age > life)) else {
            return false;
        };
        name.acted();
        self.note(TOPIC, Decision::Wait(format!("what was seen is already old ({name})")));
        true
    }
}
