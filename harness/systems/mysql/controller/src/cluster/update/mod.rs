//! The ordered update: observes, answers the planner's questions, and restarts at most one pod.

pub mod plan;
mod snapshot;
#[cfg(test)]
mod tests;

use std::{sync::Arc, time::Duration};

use futures::FutureExt;
use k8s_openapi::api::{apps::v1::StatefulSet, core::v1::Pod};
use kube::{
    ResourceExt,
    api::{DeleteParams, ListParams, Preconditions},
};
pub use plan::{Action, UpdateGuard};
use rand::{RngExt, seq::SliceRandom};
use shakedown_ports::{Decision, controller::name_of};
pub use snapshot::{Question, Snapshot, Stop};

use super::{
    Controller,
    error::{Error, Result},
    members::in_time,
    objects::{Component, has_labels, host_of, is_group},
    resources::{PerconaServerMySQL as Cluster, PerconaServerMySQLBackup as Backup},
};
use crate::port::MemberState;

const TOPIC: &str = "update";
const POLLS_AFTER_DELETE: u32 = 10;
const POLL_INTERVAL: Duration = Duration::from_secs(3);

impl Controller {
    pub(super) async fn update(&self, cluster: &Cluster) -> Result<()> {
        if cluster.spec.pause {
            return Ok(());
        }
        let name = Component::Mysql.name(cluster);
        let set = self.sets.get(&name).ok_or(Error::NotFound { kind: "StatefulSet", name })?;
        // No reconcile waits for this cache, so one that has never filled has to be read past.
        let backups = match self.backups.filled().now_or_never() {
            Some(()) => Some(self.backups.list()),
            None => self.list_backups().await,
        };
        let mut snapshot = self.snapshot(cluster, set, self.pods.list(), backups);
        loop {
            snapshot.now = self.env.clock.now();
            let decision = match plan::plan(&snapshot, &self.guards.update) {
                Ok(Action::Restart(pod)) => return self.restart(&snapshot, pod).await,
                Ok(Action::HandOver(pod)) => return self.hand_over(cluster, pod).await,
                Err(Stop::Ask(question)) => {
                    self.answer(question, &mut snapshot).await?;
                    continue;
                }
                Err(Stop::Wait(why)) => Decision::Wait(why),
                Err(Stop::Rest) => Decision::Rest,
            };
            self.note(TOPIC, decision);
            return Ok(());
        }
    }

    fn snapshot(
        &self,
        cluster: &Cluster,
        set: Arc<StatefulSet>,
        mut pods: Vec<Arc<Pod>>,
        backups: Option<Vec<Arc<Backup>>>,
    ) -> Snapshot {
        pods.retain(|pod| has_labels(pod, set.labels()));
        let (cluster, now) = (cluster.clone(), self.env.clock.now());
        Snapshot { cluster, set, pods, backups, now, read_live: None, primary: None, answers: None }
    }

    async fn answer(&self, question: Question, snapshot: &mut Snapshot) -> Result<()> {
        match question {
            Question::Live => {
                let (began, all) = (self.env.clock.now(), ListParams::default());
                let set = Arc::new(self.api::<StatefulSet>().get(name_of(&*snapshot.set)).await?);
                let listed = self.reader.list(&self.api::<Pod>(), &all).await?;
                let members = listed.iter().filter(|pod| has_labels(pod, set.labels()));
                let mut pods: Vec<_> = members.cloned().collect();
                // In no order, as from the cache, so that no plan can come to rely on one.
                pods.shuffle(&mut self.env.seed.stream(&began.to_string()));
                let backups = self.list_backups().await;
                *snapshot = Snapshot { read_live: Some(began), ..self.snapshot(&snapshot.cluster, set, pods, backups) };
            }
            Question::Primary => {
                let host = self.primary_host(&snapshot.cluster).await?;
                let ordinal = plan::ordinal_of(&host).ok_or(Error::NoOrdinal(host))?;
                let name = Component::Mysql.pod_name(&snapshot.cluster, ordinal);
                let live = snapshot.pods.iter().find(|pod| snapshot.read_live.is_some() && name_of(&***pod) == name);
                snapshot.primary = Some(live.cloned().map_or_else(|| self.cached_pod(name), Ok)?);
            }
            Question::Members => snapshot.answers = Some(self.ask_all(&snapshot.cluster, &snapshot.pods).await),
        }
        Ok(())
    }

    async fn list_backups(&self) -> Option<Vec<Arc<Backup>>> {
        match self.api::<Backup>().list(&ListParams::default()).await {
            Ok(backups) => Some(backups.into_iter().map(Arc::new).collect()),
            Err(kube::Error::Api(status)) if status.code == 404 => Some(Vec::new()),
            Err(_) => None,
        }
    }

    /// One pod is asked, and believed.
    async fn primary_host(&self, cluster: &Cluster) -> Result<String> {
        if !is_group(cluster) {
            let source = in_time(async { Ok(self.orchestrator(cluster).await?.primary().await?) }).await?;
            return Ok(if source.hostname.is_empty() { host_of(cluster, &source.alias) } else { source.hostname });
        }
        let pod = self.cached_pod(Component::Mysql.pod_name(cluster, 0))?;
        let mut view = self.status_of(cluster, &pod).await?.view.into_iter();
        let primary = view.find(|member| member.primary && member.state == MemberState::Online);
        primary.map(|member| member.host).ok_or_else(|| Error::NoPrimary(pod.name_any()))
    }

    async fn hand_over(&self, cluster: &Cluster, pod: &Pod) -> Result<()> {
        self.note(TOPIC, Decision::Act(format!("make {} the primary", name_of(pod))));
        let host = host_of(cluster, name_of(pod));
        in_time(async {
            if is_group(cluster) {
                Ok(self.log_in(cluster, pod).await?.set_primary(&host).await?)
            } else {
                Ok(self.orchestrator(cluster).await?.begin_takeover(&host).await?)
            }
        })
        .await
    }

    /// Waits for the disruption to show, not for the pod to be back.
    async fn restart(&self, snapshot: &Snapshot, pod: &Pod) -> Result<()> {
        self.note(TOPIC, Decision::Act(format!("restart {}", name_of(pod))));
        // What was read live vouches for this very pod, and not for a successor.
        let preconditions = snapshot.read_live.map(|_| Preconditions { uid: pod.uid(), resource_version: None });
        self.api::<Pod>().delete(name_of(pod), &DeleteParams { preconditions, ..DeleteParams::default() }).await?;
        let mut jitter = self.env.seed.stream(&pod.uid().unwrap_or_default());
        for poll in 0..POLLS_AFTER_DELETE {
            if poll > 0 {
                tokio::time::sleep(POLL_INTERVAL.mul_f64(jitter.random_range(1.0..1.1))).await;
            }
            let counts = self.sets.get(name_of(&*snapshot.set)).and_then(|set| set.status.clone());
            if counts.is_some_and(|counts| counts.ready_replicas.unwrap_or(0) != counts.replicas) {
                return Ok(());
            }
        }
        Err(Error::RestartUnseen(pod.name_any()))
    }
}
