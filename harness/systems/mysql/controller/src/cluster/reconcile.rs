//! One reconcile: the stages in their order, and then the status.

use shakedown_ports::{
    Decision,
    controller::{Next, is_terminating},
};

use super::{
    Controller, RECONCILE_INTERVAL,
    error::{Error, Result},
    members::in_time,
    objects::{Component, is_group, is_smart, lacks_proxy},
    resources::{PerconaServerMySQL as Cluster, UpdateStrategy},
};

/// Each default leaves the reconcile as it is upstream.
pub trait ReconcileGuard: Sync {
    /// How many replicas must have received a write before an asynchronous primary acknowledges it.
    fn receipts(&self, _size: usize) -> Option<usize> {
        None
    }

    /// The update strategy to follow in place of the one that is asked for.
    fn strategy(&self, _asked: UpdateStrategy) -> Option<UpdateStrategy> {
        None
    }

    /// What follows a failed reconcile, in place of a wait that doubles.
    fn retry(&self) -> Option<Next> {
        None
    }
}

impl Controller {
    pub(super) async fn reconcile(&self) -> Next {
        // It has no finalizers, so its objects go with it through their owner references.
        let Some(cluster) = self.clusters.get(&self.name).filter(|cluster| !is_terminating(&**cluster)) else {
            return Next::WhenWoken;
        };
        let outcome = self.stages(&cluster).await;
        let written = self.write_status(&cluster, outcome.is_err()).await;
        let retry = || {
            let mut waits =
                self.guards.reconcile.iter().filter_map(|(name, guard)| guard.retry().inspect(|_| name.acted()));
            waits.next().unwrap_or(Next::Backoff)
        };
        let (decision, next) = match outcome.and(written) {
            Ok(()) => (Decision::Rest, Next::After(RECONCILE_INTERVAL)),
            Err(error) => (Decision::Failed(error.to_string()), retry()),
        };
        self.note("reconcile", decision);
        next
    }

    async fn stages(&self, cluster: &Cluster) -> Result<()> {
        if lacks_proxy(cluster) {
            return Err(Error::NoProxy);
        }
        let amended = self.with_guarded_strategy(cluster);
        let cluster = amended.as_ref().unwrap_or(cluster);
        self.recover(cluster).await?;
        self.replace_lost_pods(cluster).await?;
        self.ensure_secret(cluster).await?;
        for component in [Component::Mysql].into_iter().chain(Component::HELPERS) {
            self.ensure_service(cluster, component).await?;
        }
        self.ensure_set(cluster, Component::Mysql).await?;
        if is_smart(cluster) {
            self.update(cluster).await?;
        }
        self.ensure_set(cluster, Component::Orchestrator).await?;
        self.configure_replication(cluster).await;
        self.ensure_set(cluster, Component::Haproxy).await?;
        self.ensure_set(cluster, Component::Router).await
    }

    fn with_guarded_strategy(&self, cluster: &Cluster) -> Option<Cluster> {
        let mut guards = self.guards.reconcile.iter();
        let strategy =
            guards.find_map(|(name, guard)| guard.strategy(cluster.spec.update_strategy).inspect(|_| name.acted()))?;
        let mut amended = cluster.clone();
        amended.spec.update_strategy = strategy;
        Some(amended)
    }

    /// Orchestrator keeps the setting, so failing to repeat it is no reason to end the reconcile.
    async fn configure_replication(&self, cluster: &Cluster) {
        let size = Component::Mysql.size(cluster);
        let applies = size > 0 && !is_group(cluster) && !cluster.spec.mysql.forbid_semi_sync;
        let guards = self.guards.reconcile.iter().filter(|_| applies);
        let receipts = guards.filter_map(|(name, guard)| guard.receipts(size).inspect(|_| name.acted())).max();
        let Some(receipts) = receipts else { return };
        let set = async { Ok(self.orchestrator(cluster).await?.require_receipts(receipts).await?) };
        self.note(
            "replication",
            in_time(set).await.map_or_else(|error| Decision::Failed(error.to_string()), |()| Decision::Rest),
        );
    }
}
