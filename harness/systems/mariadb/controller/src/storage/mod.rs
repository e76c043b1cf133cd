//! The Storage phase: grows the PVCs, then replaces the StatefulSet without removing its pods.

pub mod plan;

#[cfg(test)]
mod tests;

use std::time::Duration;

use k8s_openapi::api::{apps::v1::StatefulSet, core::v1::PersistentVolumeClaim};
use kube::api::{DeleteParams, Patch, PatchParams};
use serde_json::json;
use shakedown_ports::Decision;

use crate::{
    Controller, NAME,
    conditions::{ConditionUpdate, Marker},
    error::{Error, Result, wrapped},
    phase::{Flow, Phase},
    resize::{Plan, Progress, Snapshot, Step},
    resource::MariaDb,
};

const POLL: Duration = Duration::from_secs(1);

impl Controller {
    pub(super) async fn resize_storage(&self, resource: &mut MariaDb) -> Result<Flow> {
        match plan::plan(&self.snapshot(resource)?, &self.guards) {
            Plan::Rest => Ok(Flow::Continue),
            Plan::NoStatefulSet => Err(Error::NoStatefulSet),
            Plan::Refuse(refusal) => Err(refusal.into()),
            Plan::Resize(steps) => {
                for step in steps {
                    self.take(step, resource).await?;
                }
                self.await_resize(resource).await
            }
        }
    }

    fn snapshot(&self, resource: &MariaDb) -> Result<Snapshot> {
        Ok(Snapshot::of(resource, self.sets.get(NAME).as_deref(), &self.pvcs.list())?)
    }

    async fn take(&self, step: Step, resource: &mut MariaDb) -> Result<()> {
        match step {
            Step::Mark(marker) => self.publish(resource, ConditionUpdate::Resize(marker)).await,
            Step::GrowPvc { name, to } => {
                let patch = Patch::Merge(json!({"spec": {"resources": {"requests": {"storage": to.to_string()}}}}));
                let grown = self.api::<PersistentVolumeClaim>().patch(&name, &PatchParams::default(), &patch).await;
                grown.map(drop).map_err(wrapped("grow a PVC"))
            }
            Step::OrphanSet => {
                self.note(Phase::Storage.topic(), Decision::Act("replace the StatefulSet, and keep its pods".into()));
                let deleted = self.api::<StatefulSet>().delete(NAME, &DeleteParams::orphan()).await;
                deleted.map(drop).map_err(wrapped("delete the StatefulSet"))
            }
            Step::EnsureSet => self.ensure_stateful_set(resource).await,
        }
    }

    async fn await_resize(&self, resource: &mut MariaDb) -> Result<Flow> {
        match plan::progress(self.snapshot(resource)?, &self.guards) {
            Progress::NoStatefulSet => Err(Error::NoStatefulSet),
            Progress::Wait(wait) => {
                self.note(Phase::Storage.topic(), Decision::Wait(wait.to_string()));
                Ok(Flow::Requeue(POLL))
            }
            Progress::Done => {
                self.note(Phase::Storage.topic(), Decision::Act("mark the resize as done".into()));
                self.publish(resource, ConditionUpdate::Resize(Marker::Done)).await.map(|()| Flow::Continue)
            }
        }
    }
}
