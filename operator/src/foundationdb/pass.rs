//! One pass: the steps in their order.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use futures::future::join_all;
use k8s_openapi::api::core::v1::Pod;
use kube::api::{Patch, PatchParams};
use serde_json::json;
use shakedown_ports::{Decision, Timestamp, foundationdb::GroupId};

use super::{
    PASS_INTERVAL, Routine,
    bounce::{Bouncer, Outcome, plan::Snapshot},
    error::{Error, Result},
    locks::Locks,
    objects::{address_of, view_of},
    outcomes,
    report::Report,
    resource::{FoundationDbCluster, Spec, Status},
    settings::Versions,
    status::{self, PodViews},
    upkeep,
};
use crate::runtime::Next;

const TOPIC: &str = "pass";
/// How soon a pass that leaves work undone is repeated.
const RETRY_DELAY: Duration = Duration::from_secs(3);

/// What one pass works on.
pub(super) struct Pass<'a> {
    pub spec: &'a Spec,
    pub status: Status,
    pub pods: BTreeMap<GroupId, Arc<Pod>>,
    pub views: PodViews,
    pub locks: Locks<'a>,
    /// When the pods were last looked at.
    pub seen: Timestamp,
    stored: Status,
    resource_version: Option<String>,
}

impl Pass<'_> {
    pub fn versions(&self) -> Result<Versions> {
        Versions::of(self.spec, &self.status)
    }

    fn is_reconciled(&self) -> bool {
        self.status.process_groups.iter().all(|group| !group.is_marked() && group.conditions.is_empty())
    }
}

impl Routine {
    pub(super) async fn pass(&self) -> Next {
        let Some(cluster) = self.clusters.get(&self.job.name) else { return Next::WhenWoken };
        let (decision, delay) = match self.steps(&cluster).await {
            Ok(Outcome::Done) => (Decision::Rest, PASS_INTERVAL),
            Ok(Outcome::Defer) => (Decision::Rest, RETRY_DELAY),
            Ok(Outcome::Stop(delay)) => (Decision::Rest, self.guards.wait(delay).max(RETRY_DELAY)),
            Err(error) => (Decision::Failed(error.to_string()), RETRY_DELAY),
        };
        self.env.journal.note(TOPIC, decision);
        Next::After(delay)
    }

    pub(super) fn now(&self) -> Timestamp {
        (self.job.wall_clock)()
    }

    async fn steps(&self, cluster: &FoundationDbCluster) -> Result<Outcome> {
        let fetched = Report::fetch(&*self.job.database).await;
        let mut pass = self.observe(cluster).await;
        self.update_status(&mut pass, fetched.as_ref().ok())?;
        let (versions, had_work) = (pass.versions()?, !pass.is_reconciled());
        upkeep::plan::add_groups(pass.spec, &mut pass.status, &self.job.name, versions)?;
        self.store_status(&mut pass).await?;
        self.provide_pods(&pass).await?;
        self.create_database(&pass).await?;
        self.recreate_incompatible(&pass).await?;

        let report = fetched?;
        let report = report.usable()?;
        if !versions.is_downgrade() {
            self.stage(&mut pass).await?;
        }
        pass.locks.apply_deny_list().await?;
        self.spread_storage(&mut pass).await?;
        self.replace_failed(&mut pass, report).await?;
        self.store_status(&mut pass).await?;

        // The database is looked after all the same.
        if versions.is_downgrade() {
            outcomes::REFUSE_DOWNGRADE.reach();
            self.remove_retired(&mut pass).await?;
            self.store_status(&mut pass).await?;
            return Err(Error::Downgrade { running: versions.running, desired: versions.desired });
        }

        let (spec, groups) = (pass.spec, &pass.status.process_groups);
        let snapshot = Snapshot { spec, groups, versions, report, options: self.options, now: self.now() };
        let outcome =
            Bouncer { locks: &pass.locks, guards: &self.guards, journal: &*self.env.journal }.run(snapshot).await?;
        if let Outcome::Stop(_) = outcome {
            return Ok(outcome);
        }

        self.update_a_pod(&pass).await?;
        self.remove_retired(&mut pass).await?;
        // The status step runs last too, on the same report. A pass that had no work has left it none.
        if had_work || !pass.is_reconciled() {
            self.look_at_pods(&mut pass).await;
            self.update_status(&mut pass, Some(report))?;
            self.store_status(&mut pass).await?;
        }
        if !pass.is_reconciled() {
            return Ok(Outcome::Defer);
        }
        pass.locks.release().await?;
        Ok(outcome)
    }

    async fn observe<'a>(&'a self, cluster: &'a FoundationDbCluster) -> Pass<'a> {
        let (spec, status) = (&cluster.spec, cluster.status.clone().unwrap_or_default());
        let stopwatch = self.stopwatch.as_ref();
        let locks = Locks { database: &*self.job.database, spec, wall_clock: &self.job.wall_clock, stopwatch };
        let resource_version = cluster.metadata.resource_version.clone();
        let (pods, views) = Default::default();
        let mut pass =
            Pass { spec, stored: status.clone(), status, pods, views, locks, seen: self.now(), resource_version };
        self.look_at_pods(&mut pass).await;
        pass
    }

    async fn look_at_pods(&self, pass: &mut Pass<'_>) {
        let groups = pass.status.process_groups.iter();
        pass.pods = groups.filter_map(|it| Some((it.id.clone(), self.pods.get(&it.id.0)?))).collect();
        let mut looks = Vec::new();
        for (id, pod) in &pass.pods {
            looks.push(async move {
                let sidecar = match address_of(pod) {
                    Some(address) => self.job.database.inspect(address).await.ok(),
                    None => None,
                };
                (id.clone(), view_of(pod, sidecar))
            });
        }
        pass.views = join_all(looks).await.into_iter().collect();
        pass.seen = self.now();
    }

    /// Without a usable report the old conditions stay.
    fn update_status(&self, pass: &mut Pass<'_>, report: Option<&Report>) -> Result<()> {
        let in_force = match report {
            Some(report) if report.usable().is_ok() => {
                status::update(&mut pass.status, pass.spec, report, &pass.views, self.now())?;
                Some(pass.versions()?.running)
            }
            Some(report) => {
                let Versions { running, desired } = pass.versions()?;
                let on_pods = pass
                    .views
                    .values()
                    .filter_map(|pod| pod.sidecar.as_ref())
                    .flat_map(|it| it.running.iter().copied());
                let known: Vec<_> =
                    [running, desired].into_iter().chain(report.commonest_version()).chain(on_pods).collect();
                self.guards.rallying_version(&known, report)
            }
            None => None,
        };
        if let Some(version) = in_force {
            pass.status.running_version = version.to_string();
        }
        status::note_incompatible(&mut pass.status, in_force, &pass.views, self.now());
        Ok(())
    }

    /// It conflicts if the cache was stale, which ends the pass.
    async fn store_status(&self, pass: &mut Pass<'_>) -> Result<()> {
        if pass.status != pass.stored {
            let patch =
                Patch::Merge(json!({"metadata": {"resourceVersion": pass.resource_version}, "status": pass.status}));
            let stored =
                self.api::<FoundationDbCluster>().patch_status(&self.job.name, &PatchParams::default(), &patch).await?;
            (pass.stored, pass.resource_version) = (pass.status.clone(), stored.metadata.resource_version);
        }
        Ok(())
    }
}
