//! One pass: the stages in their order, and then the status.

use shakedown_ports::Decision;

use super::{
    PASS_INTERVAL, Routine,
    error::{Error, Result},
    members::in_time,
    objects::{Component, is_group},
    resources::{PerconaServerMySQL as Cluster, UpdateStrategy},
};
use crate::kubernetes::is_terminating;
use crate::runtime::Next;

/// A setting for the replication stage.
pub trait ReplicationGuard: Sync {
    /// How many replicas must have received a write before an asynchronous primary acknowledges it.
    fn receipts(&self, size: usize) -> usize;
}

impl Routine {
    pub(super) async fn pass(&self) -> Next {
        // It has no finalizers, so its objects go with it through their owner references.
        let Some(cluster) = self.clusters.get(&self.name).filter(|it| !is_terminating(&**it)) else {
            return Next::WhenWoken;
        };
        let outcome = self.stages(&cluster).await;
        let (decision, next) = match outcome.and(self.write_status(&cluster).await) {
            Ok(()) => (Decision::Rest, Next::After(PASS_INTERVAL)),
            Err(error) => (Decision::Failed(error.to_string()), Next::Backoff),
        };
        self.note("pass", decision);
        next
    }

    async fn stages(&self, cluster: &Cluster) -> Result<()> {
        let is_smart = cluster.spec.update_strategy == UpdateStrategy::SmartUpdate;
        if is_smart && !Component::Haproxy.is_enabled(cluster) && !Component::Router.is_enabled(cluster) {
            return Err(Error::NoProxy);
        }
        self.recover(cluster).await?;
        self.replace_lost_pods(cluster).await?;
        self.ensure_secret(cluster).await?;
        for component in [Component::Mysql].into_iter().chain(Component::HELPERS) {
            self.ensure_service(cluster, component).await?;
        }
        self.ensure_set(cluster, Component::Mysql).await?;
        if is_smart {
            self.update(cluster).await?;
        }
        self.ensure_set(cluster, Component::Orchestrator).await?;
        self.configure_replication(cluster).await;
        self.ensure_set(cluster, Component::Haproxy).await?;
        self.ensure_set(cluster, Component::Router).await
    }

    /// Orchestrator keeps the setting, so failing to repeat it is no reason to end the pass.
    async fn configure_replication(&self, cluster: &Cluster) {
        let size = Component::Mysql.size(cluster);
        let receipts = self.guards.replication.iter().map(|(_, guard)| guard.receipts(size)).max();
        let Some(receipts) = receipts.filter(|_| size > 0 && !is_group(cluster)) else { return };
        let set = async { Ok(self.orchestrator(cluster).await?.require_receipts(receipts).await?) };
        self.note(
            "replication",
            in_time(set).await.map_or_else(|error| Decision::Failed(error.to_string()), |()| Decision::Rest),
        );
    }
}
