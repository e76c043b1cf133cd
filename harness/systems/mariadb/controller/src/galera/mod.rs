//! The Galera phase: bootstraps a cluster that has no primary component, and replaces stranded members.
//! Neither is the controller under test, so both are careful under every policy.

mod census;
mod health;
mod recovery;
mod replacement;
mod survey;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, net::SocketAddr, sync::Arc, time::Duration};

use futures::future::join_all;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::{
    ResourceExt,
    api::{DeleteParams, ListParams, Patch, PatchParams, Preconditions},
};
use recovery::Recovery;
use replacement::{Replacement, Victim};
use serde_json::json;
use shakedown_ports::{
    Decision,
    controller::is_terminating,
    network::{Address, NetworkError},
};
use tokio::time::timeout;

use crate::{
    Controller, HEALTH_INTERVAL, NAME,
    conditions::ConditionUpdate,
    error::{Result, wrapped},
    objects::{member_selector, span_of},
    outcomes,
    phase::{Flow, Phase},
    port::{self as galera, Connection, PORT, Status},
    resource::MariaDb,
};

const CALL_TIMEOUT: Duration = Duration::from_secs(3);

/// What the members that answered said, by their pods' names.
type Reports = BTreeMap<String, Status>;

async fn in_time<T>(call: impl Future<Output = galera::Result<T>>) -> galera::Result<T> {
    timeout(CALL_TIMEOUT, call).await.unwrap_or(Err(NetworkError::TimedOut.into()))
}

impl Controller {
    /// What leads to a bootstrap or a deletion is read from the API server, never from a cache.
    pub(super) async fn reconcile_cluster(&self, resource: &mut MariaDb) -> Result<Flow> {
        let (replicas, has_outage) = (resource.spec.replicas, resource.conditions().has_outage());
        let counts = self
            .sets
            .get(NAME)
            .and_then(|set| set.status.as_ref().map(|status| (status.replicas, status.ready_replicas)));
        // A StatefulSet that was made anew does not adopt a terminating pod, so its counts can hide one.
        let is_any_going = self.pvcs.list().iter().any(|pvc| is_terminating(&**pvc))
            || self.pods.list().iter().any(|pod| is_terminating(&**pod));
        if !has_outage && !is_any_going && counts == Some((replicas.into(), Some(replicas.into()))) {
            return Ok(Flow::Continue);
        }
        let pods = self.live_pods().await?;
        let reports = self.ask(pods.iter().map(Arc::as_ref)).await;
        if has_outage {
            self.recover(resource, &pods, &reports).await?;
        }
        match replacement::plan(&self.survey(replicas, &pods, &reports).await?) {
            Replacement::Rest => {}
            Replacement::Wait(why) => {
                outcomes::REPLACEMENT_WAITS.reach();
                self.note("replacement", Decision::Wait(why.to_string()));
            }
            Replacement::Delete(victim) => self.delete(&victim).await?,
        }
        Ok(Flow::Requeue(HEALTH_INTERVAL))
    }

    async fn live_pods(&self) -> Result<Arc<Vec<Arc<Pod>>>> {
        let members = ListParams::default().labels(&member_selector());
        self.reader.list(&self.api(), &members).await.map_err(wrapped("list the pods"))
    }

    async fn recover(&self, resource: &mut MariaDb, pods: &[Arc<Pod>], reports: &Reports) -> Result<()> {
        let topic = Phase::Galera.topic();
        let running = span_of(pods.iter().map(Arc::as_ref).filter(|pod| !is_terminating(*pod)));
        let members = self.members_needed(resource, pods, reports).max(running);
        match recovery::plan(reports, members, resource.last_bootstrap()) {
            Recovery::Over => self.publish(resource, ConditionUpdate::Recovered).await?,
            Recovery::Wait(why) => {
                outcomes::RECOVERY_WAITS.reach();
                self.note(topic, Decision::Wait(why.to_string()));
            }
            Recovery::Bootstrap { member, seen } => {
                outcomes::BOOTSTRAP.reach();
                self.note(topic, Decision::Act(format!("bootstrap the cluster from {member}")));
                let record = recovery::record(reports, member);
                let patch = Patch::Merge(json!({"status": {"lastBootstrap": record}}));
                let recorded = self.api().patch_status(NAME, &PatchParams::default(), &patch).await;
                *resource = recorded.map_err(wrapped("record the bootstrap"))?;
                for pod in pods.iter().map(Arc::as_ref).filter(|pod| pod.name_any() == member) {
                    in_time(async { self.connect(pod).await?.bootstrap(seen).await }).await?;
                }
            }
        }
        Ok(())
    }

    async fn delete(&self, victim: &Victim) -> Result<()> {
        outcomes::REPLACE.reach();
        self.note("replacement", Decision::Act(victim.to_string()));
        let (Victim::StuckPod(object)
        | Victim::PinnedPvc(object)
        | Victim::BlockingPvc(object)
        | Victim::PodOfDeletedPvc(object)) = victim;
        let that_one = Preconditions { uid: Some(object.uid.clone()), resource_version: None };
        let (name, params) = (&object.name, DeleteParams::default().preconditions(that_one));
        match victim {
            Victim::StuckPod(_) => self.api::<Pod>().delete(name, &params.grace_period(0)).await.map(drop),
            Victim::PodOfDeletedPvc(_) => self.api::<Pod>().delete(name, &params).await.map(drop),
            Victim::PinnedPvc(_) | Victim::BlockingPvc(_) => {
                self.api::<PersistentVolumeClaim>().delete(name, &params).await.map(drop)
            }
        }
        .map_err(wrapped("replace a member"))
    }

    async fn connect(&self, pod: &Pod) -> galera::Result<Box<dyn Connection>> {
        let ip = pod.status.as_ref().and_then(|status| status.pod_ip.as_ref()?.parse().ok());
        self.galera.connect(&Address::Pod(SocketAddr::new(ip.ok_or(NetworkError::Refused)?, PORT))).await
    }

    async fn ask(&self, pods: impl Iterator<Item = &Pod>) -> Reports {
        let answers = pods.map(|pod| async move {
            Some((pod.name_any(), in_time(async { self.connect(pod).await?.status().await }).await.ok()?))
        });
        join_all(answers).await.into_iter().flatten().collect()
    }
}
