//! One reconcile: the steps in their order.

use std::time::Duration;

use futures::future::join_all;
use k8s_openapi::jiff::Timestamp;
use kube::api::{Patch, PatchParams};
use serde_json::json;
use shakedown_ports::{Decision, controller::Next};

use crate::{
    Controller, RECONCILE_INTERVAL,
    bounce::{Bouncer, Outcome},
    context::ReconcileContext,
    error::{Error, Result},
    locks::Locks,
    objects::{address_of, view_of},
    outcomes,
    report::Report,
    resource::FoundationDbCluster,
    settings::Versions,
    snapshot::Snapshot,
    status, upkeep,
};

const TOPIC: &str = "reconcile";
/// How soon a reconcile that leaves work undone is repeated.
const RETRY_DELAY: Duration = Duration::from_secs(3);

impl Controller {
    pub(super) async fn reconcile(&self) -> Next {
        let Some(cluster) = self.clusters.get(&self.config.name) else { return Next::WhenWoken };
        let (decision, delay) = match self.steps(&cluster).await {
            Ok(Outcome::Done) => (Decision::Rest, RECONCILE_INTERVAL),
            Ok(Outcome::Defer) => (Decision::Rest, RETRY_DELAY),
            Ok(Outcome::Stop(delay)) => {
                (Decision::Rest, self.guards.amend(delay, |guard, wait| guard.wait(wait)).max(RETRY_DELAY))
            }
            Err(error) => (Decision::Failed(error.to_string()), RETRY_DELAY),
        };
        self.env.journal.note(TOPIC, decision);
        Next::After(delay)
    }

    pub(super) fn now(&self) -> Timestamp {
        (self.config.wall_clock)()
    }

    async fn steps(&self, cluster: &FoundationDbCluster) -> Result<Outcome> {
        let fetched = Report::fetch(&*self.config.database).await;
        let mut cx = self.observe(cluster).await;
        self.update_status(&mut cx, fetched.as_deref().ok())?;
        let (versions, had_work) = (cx.versions()?, !cx.is_reconciled());
        upkeep::plan::add_groups(cx.spec, &mut cx.status, &self.config.name, versions)?;
        self.store_status(&mut cx).await?;
        self.provide_pods(&cx).await?;
        self.create_database(&cx).await?;
        self.recreate_incompatible(&cx).await?;

        let report = fetched?;
        let report = report.usable()?;
        if !versions.is_downgrade() {
            self.stage(&mut cx).await?;
        }
        cx.locks.apply_deny_list().await?;
        self.spread_storage(&mut cx).await?;
        self.replace_failed(&mut cx, report).await?;
        self.store_status(&mut cx).await?;

        // The database is looked after all the same.
        if versions.is_downgrade() {
            outcomes::REFUSE_DOWNGRADE.reach();
            self.remove_retired(&mut cx).await?;
            self.store_status(&mut cx).await?;
            return Err(Error::Downgrade { running: versions.running, desired: versions.desired });
        }

        let (spec, groups) = (cx.spec, &cx.status.process_groups);
        let snapshot = Snapshot { spec, groups, versions, report, options: self.options, now: self.now() };
        let outcome =
            Bouncer { locks: &cx.locks, guards: &self.guards, journal: &*self.env.journal }.run(snapshot).await?;
        if let Outcome::Stop(_) = outcome {
            return Ok(outcome);
        }

        self.update_a_pod(&cx).await?;
        self.remove_retired(&mut cx).await?;
        // The status step runs last too, on the same report. A reconcile that had no work has left it none.
        if had_work || !cx.is_reconciled() {
            self.observe_pods(&mut cx).await;
            self.update_status(&mut cx, Some(report))?;
            self.store_status(&mut cx).await?;
        }
        if !cx.is_reconciled() {
            return Ok(Outcome::Defer);
        }
        cx.locks.release().await?;
        Ok(outcome)
    }

    async fn observe<'a>(&'a self, cluster: &'a FoundationDbCluster) -> ReconcileContext<'a> {
        let (spec, status) = (&cluster.spec, cluster.status.clone().unwrap_or_default());
        let lease_timer = self.lease_timer.as_ref();
        let locks = Locks { database: &*self.config.database, spec, wall_clock: &self.config.wall_clock, lease_timer };
        let resource_version = cluster.metadata.resource_version.clone();
        let (pods, views) = Default::default();
        let mut cx = ReconcileContext {
            spec,
            stored: status.clone(),
            status,
            pods,
            views,
            locks,
            seen: self.now(),
            resource_version,
        };
        self.observe_pods(&mut cx).await;
        cx
    }

    async fn observe_pods(&self, cx: &mut ReconcileContext<'_>) {
        let groups = cx.status.process_groups.iter();
        cx.pods = groups.filter_map(|group| Some((group.id.clone(), self.pods.get(&group.id.0)?))).collect();
        let mut inspections = Vec::new();
        for (id, pod) in &cx.pods {
            inspections.push(async move {
                let sidecar = match address_of(pod) {
                    Some(address) => self.config.database.inspect(address).await.ok(),
                    None => None,
                };
                (id.clone(), view_of(pod, sidecar))
            });
        }
        cx.views = join_all(inspections).await.into_iter().collect();
        cx.seen = self.now();
    }

    /// Without a usable report the old conditions stay.
    fn update_status(&self, cx: &mut ReconcileContext<'_>, report: Option<&Report>) -> Result<()> {
        let in_force = match report {
            Some(report) if report.usable().is_ok() => {
                status::update(&mut cx.status, cx.spec, report, &cx.views, self.now())?;
                Some(cx.versions()?.running)
            }
            Some(report) => {
                let Versions { running, desired } = cx.versions()?;
                let on_pods =
                    cx.views.values().flat_map(|pod| &pod.sidecar).flat_map(|sidecar| sidecar.running.clone());
                let known: Vec<_> =
                    [running, desired].into_iter().chain(report.commonest_version()).chain(on_pods).collect();
                self.guards.first(|guard| guard.rallying_version(&known, report))
            }
            None => None,
        };
        if let Some(version) = in_force {
            cx.status.running_version = version.to_string();
        }
        status::note_incompatible(&mut cx.status, in_force, &cx.views, self.now());
        Ok(())
    }

    /// It conflicts if the cache was stale, which ends the reconcile.
    async fn store_status(&self, cx: &mut ReconcileContext<'_>) -> Result<()> {
        if cx.status != cx.stored {
            let patch =
                Patch::Merge(json!({"metadata": {"resourceVersion": cx.resource_version}, "status": cx.status}));
            let stored = self
                .api::<FoundationDbCluster>()
                .patch_status(&self.config.name, &PatchParams::default(), &patch)
                .await?;
            (cx.stored, cx.resource_version) = (cx.status.clone(), stored.metadata.resource_version);
        }
        Ok(())
    }
}
