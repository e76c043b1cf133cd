//! Moves the single server's objects into the distributed store, and its clients after them.

mod copy;
mod plan;

use std::time::Duration;

use json_patch::{PatchOperation, ReplaceOperation, jsonptr::PointerBuf};
use k8s_openapi::api::{
    apps::v1::Deployment,
    core::v1::{PersistentVolumeClaim, Pod, Service},
};
use kube::api::{DeleteParams, Patch, PatchParams};
pub use plan::{MigrationGuard, Plan, Snapshot, Step};
use shakedown_ports::{Decision, controller::name_of};
use tokio::time::{sleep, timeout};

use crate::{
    Controller,
    error::{Error, Result},
    objects::{OLD, OLD_PVC, Routing, is_serving},
};

const TOPIC: &str = "migration";
/// How long the old store's pod may take to be replaced, while clients have no store.
const RESTART_TIMEOUT: Duration = Duration::from_secs(120);

impl Controller {
    pub(super) async fn migrate(&self) -> Result<()> {
        let snapshot = Snapshot {
            healthy: self.new_store_is_healthy().await,
            service: self.api::<Service>().get_opt(OLD).await?,
            sources: self.pods_of(OLD).await?.to_vec(),
        };
        match plan::plan(&snapshot, &self.guards.migration) {
            Plan::Wait(reason) => self.note(TOPIC, Decision::Wait(reason.into())),
            Plan::Steps(steps) => {
                for step in steps {
                    self.act(TOPIC, step.to_string());
                    self.take_step(step).await?;
                }
            }
        }
        Ok(())
    }

    async fn take_step(&self, step: Step) -> Result<()> {
        match step {
            Step::DisableService => self.patch_selector(Routing::Nowhere).await?,
            Step::RestartSource => {
                timeout(RESTART_TIMEOUT, self.restart_source()).await.map_err(|_| Error::SourceStayedDown)??
            }
            Step::Copy => self.stores().await?.copy().await?,
            Step::Prune => self.stores().await?.prune().await?,
            Step::CutOver => self.patch_selector(Routing::New).await?,
            Step::DeleteDeployment => drop(self.api::<Deployment>().delete(OLD, &DeleteParams::default()).await?),
            Step::DeletePvc => {
                drop(self.api::<PersistentVolumeClaim>().delete(OLD_PVC, &DeleteParams::default()).await?)
            }
        }
        Ok(())
    }

    async fn patch_selector(&self, routing: Routing) -> Result<()> {
        let replace = ReplaceOperation {
            path: PointerBuf::from_tokens(["spec", "selector"]),
            value: serde_json::json!(routing.selector()),
        };
        let patch = Patch::<()>::Json(json_patch::Patch(vec![PatchOperation::Replace(replace)]));
        self.api::<Service>().patch(OLD, &PatchParams::default(), &patch).await?;
        Ok(())
    }

    /// Returns once the only pod is one that no client has ever been sent to.
    async fn restart_source(&self) -> Result<()> {
        let known = self.pods_of(OLD).await?;
        for pod in known.iter() {
            self.api::<Pod>().delete(name_of(&**pod), &DeleteParams::default()).await?;
        }
        let is_fresh = |pod: &Pod| is_serving(pod) && known.iter().all(|old| old.metadata.uid != pod.metadata.uid);
        while !matches!(&self.pods_of(OLD).await?[..], [pod] if is_fresh(pod)) {
            sleep(Duration::from_secs(1)).await;
        }
        Ok(())
    }
}
