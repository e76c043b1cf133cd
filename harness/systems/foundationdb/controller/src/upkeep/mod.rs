//! What the bounce relies on from the rest of its operator. It is the same under every policy, apart from
//! where a guard is asked.

pub mod plan;
mod spread;

use std::{sync::Arc, time::Duration};

use k8s_openapi::api::core::v1::Pod;
use kube::api::{DeleteParams, ListParams};
use shakedown_ports::{
    Decision, Outcome,
    controller::{is_terminating, name_of},
};
use tokio::time::{Instant, sleep};

use crate::{
    Controller,
    bounce::gate,
    context::ReconcileContext,
    error::Result,
    objects::address_of,
    outcomes,
    port::GroupId,
    report::Report,
    resource::{ConditionType, FoundationDbCluster, Group, STORAGE, has_disk},
    status::{note_staging, sidecar_of},
};

const TOPIC: &str = "upkeep";
/// A process that a kill has just restarted is on another version than the last report, but not for this long.
const INCOMPATIBLE_FOR: Duration = Duration::from_secs(10);
/// The lock is kept for this long after a deletion, until other operators can see the pod's absence.
const EXIT_TIME: Duration = Duration::from_secs(5);
/// A pod is not deleted on a report older than this.
const REPORT_SHELF_LIFE: Duration = Duration::from_secs(2);

impl Controller {
    fn act(&self, outcome: Outcome, what: String) {
        outcome.reach();
        self.env.journal.note(TOPIC, Decision::Act(what));
    }

    pub(super) async fn provide_pods(&self, cx: &ReconcileContext<'_>) -> Result<()> {
        let versions = cx.versions()?;
        self.publish(&cx.spec.monitor_conf(versions.desired)).await?;
        let lacks_a_pod = |group: &&Group| !group.is_retired() && !cx.pods.contains_key(&group.id);
        if !cx.status.process_groups.iter().any(|group| lacks_a_pod(&group)) {
            return Ok(());
        }
        // The cached status may list a group that has since been removed, whose pod would belong to no one.
        let current = self.reader.get(&self.api::<FoundationDbCluster>(), &self.config.name).await?;
        for group in current.status.iter().flat_map(|status| &status.process_groups).filter(lacks_a_pod) {
            self.create_pod(cx, group, versions.for_pods()).await?;
        }
        Ok(())
    }

    pub(super) async fn create_database(&self, cx: &ReconcileContext<'_>) -> Result<()> {
        let mut groups: Vec<_> = cx.status.process_groups.iter().collect();
        let is_up = |group: &&Group| sidecar_of(&cx.views, group).is_some_and(|sidecar| !sidecar.running.is_empty());
        if cx.status.configured || cx.spec.joins_existing || !groups.iter().all(is_up) {
            return Ok(());
        }
        groups.retain(|group| has_disk(&group.class));
        groups.sort_by_key(|group| group.class != STORAGE);
        let places = groups
            .iter()
            .filter_map(|group| Some((&group.id, cx.pods.get(&group.id)?.spec.as_ref()?.node_name.as_deref()?)));
        if let Some(coordinators) = plan::spread(places, cx.spec.redundancy().coordinators()) {
            self.config.database.create(cx.spec.redundancy(), &coordinators).await?;
        }
        Ok(())
    }

    pub(super) async fn recreate_incompatible(&self, cx: &ReconcileContext<'_>) -> Result<()> {
        for group in &cx.status.process_groups {
            let is_stranded = group.has_had(ConditionType::IncompatibleVersion, INCOMPATIBLE_FOR, cx.seen);
            let Some(pod) =
                cx.pods.get(&group.id).filter(|pod| is_stranded && pod.metadata.deletion_timestamp.is_none())
            else {
                continue;
            };
            self.act(
                outcomes::RECREATE_INCOMPATIBLE,
                format!("recreate {}: it cannot talk to {}", group.id, cx.status.running_version),
            );
            self.delete_pod(pod, DeleteParams::default()).await?;
        }
        Ok(())
    }

    pub(super) async fn stage(&self, cx: &mut ReconcileContext<'_>) -> Result<()> {
        let (versions, groups) = (cx.versions()?, &mut cx.status.process_groups);
        if let Some((guard, withdrawal)) = self.guards.withdrawal(versions, groups).filter(|_| cx.spec.uses_locks())
            && cx.locks.withdraw(groups, withdrawal.keep).await?
        {
            guard.acted();
        }
        let conf = cx.spec.monitor_conf(versions.desired);
        for group in groups {
            let is_behind = sidecar_of(&cx.views, group).is_some_and(|sidecar| sidecar.staged != conf);
            if let Some(address) = cx.pods.get(&group.id).and_then(|pod| address_of(pod)).filter(|_| is_behind) {
                let sidecar = self.config.database.stage(address).await.ok();
                note_staging(group, cx.spec, versions, sidecar.as_ref(), self.now());
            }
        }
        Ok(())
    }

    /// Marks groups that have long been missing, and takes their work off them.
    pub(super) async fn replace_failed(&self, cx: &mut ReconcileContext<'_>, report: &Report) -> Result<()> {
        let (now, groups) = (self.now(), &mut cx.status.process_groups);
        for group in groups.iter_mut().filter(|group| !group.is_marked()) {
            if group.has_had(ConditionType::MissingProcesses, cx.spec.replace_after(), now) {
                self.act(outcomes::REPLACE_MISSING, format!("replace {}: it has long been missing", group.id));
                group.removal_timestamp = Some(now.to_string());
            }
        }
        let coordinators = plan::coordinators(cx.spec, groups, report, now);
        let is_leaving = |group: &Group| group.is_marked() && !group.is_excluded();
        if (coordinators.is_none() && !groups.iter().any(is_leaving)) || !cx.locks.take().await? {
            return Ok(());
        }
        let changes = async {
            if let Some(coordinators) = coordinators {
                let names: Vec<_> = coordinators.iter().map(ToString::to_string).collect();
                self.act(outcomes::MOVE_COORDINATORS, format!("make {} the coordinators", names.join(", ")));
                self.config.database.change_coordinators(&coordinators).await?;
            }
            for group in groups.iter_mut() {
                if is_leaving(group) && self.config.database.exclude(&group.id).await? {
                    group.exclude(now);
                }
            }
            Ok(())
        };
        let outcome = changes.await;
        cx.locks.release_or_log().await;
        outcome
    }

    /// Recreates one pod that differs from its desired spec.
    pub(super) async fn update_a_pod(&self, cx: &ReconcileContext<'_>) -> Result<()> {
        let (groups, asked) = (&cx.status.process_groups, Instant::now());
        if !groups.iter().any(|group| !group.is_marked() && group.has(ConditionType::IncorrectPodSpec))
            || !cx.locks.take().await?
        {
            return Ok(());
        }
        let update = async {
            let (watcher, mut leaving) = (self.guards.leaving_watcher().filter(|_| cx.spec.uses_locks()), Vec::new());
            if watcher.is_some() {
                let pods = self.reader.list(&self.api::<Pod>(), &ListParams::default()).await?;
                leaving.extend(
                    pods.iter()
                        .map(Arc::as_ref)
                        .filter(|pod| is_terminating(*pod))
                        .map(|pod| GroupId(name_of(pod).into())),
                );
            }
            let report = Report::fetch(&*self.config.database).await?;
            let mut at_work = report.processes().filter_map(|process| process.locality.instance_id.as_ref());
            if let Some(guard) = watcher.filter(|_| at_work.any(|id| leaving.contains(id))) {
                guard.acted();
                return Ok(());
            }
            let is_sound = gate::is_steady(&report, 1).is_ok() && asked.elapsed() <= REPORT_SHELF_LIFE;
            let next = plan::pod_to_update(cx.spec, groups, &cx.views, &report).filter(|_| is_sound);
            if let Some((id, pod)) = next.and_then(|id| cx.pods.get_key_value(id)) {
                self.act(outcomes::UPDATE_POD, format!("recreate {id}: its pod is outdated"));
                let outcome = self.delete_pod(pod, DeleteParams::default()).await;
                sleep(EXIT_TIME).await;
                return outcome;
            }
            Ok(())
        };
        let outcome = update.await;
        cx.locks.release_or_log().await;
        outcome
    }

    /// Their nodes may never answer again, so their pods get no grace. A group stays until it has a
    /// successor, whose number keeps its own from being used again.
    pub(super) async fn remove_retired(&self, cx: &mut ReconcileContext<'_>) -> Result<()> {
        let mut gone = Vec::new();
        for group in cx.status.process_groups.iter().filter(|group| group.is_retired()) {
            // The cache may not have heard of the pod yet, and nothing would remove one whose group is gone.
            let pod = match cx.pods.get(&group.id) {
                Some(pod) => Some(pod.clone()),
                None => self.api::<Pod>().get_opt(&group.id.0).await?.map(Arc::new),
            };
            match pod {
                Some(pod) => {
                    self.act(outcomes::REMOVE_RETIRED, format!("remove {}: it is excluded", group.id));
                    self.delete_pod(&pod, DeleteParams::default().grace_period(0)).await?;
                }
                None if group.has(ConditionType::ResourcesTerminating) => {
                    if has_disk(&group.class) {
                        self.delete_pvc(&group.id).await?;
                    }
                    gone.push(group.id.clone());
                }
                None => {}
            }
        }
        cx.status.process_groups.retain(|group| !gone.contains(&group.id));
        Ok(())
    }
}
