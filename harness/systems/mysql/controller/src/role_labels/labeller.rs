//! A labeller: a queue with one report in it, and the worker that writes labels from that report.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use k8s_openapi::api::core::v1::Pod;
use kube::api::{ListParams, Patch, PatchParams};
use parking_lot::Mutex;
use serde_json::json;
use shakedown_ports::{Decision, controller::name_of};
use tokio::{sync::Notify, time::timeout};

use super::{
    Agent, ROLE_LABEL, outcomes,
    plan::{self, Relabel, Role},
};
use crate::port::{self as mysql, Report};

const TOPIC: &str = "labels";
/// Doubling from here keeps retries far below the queue's limit of ten a second after a burst of 100.
const FIRST_BACKOFF: Duration = Duration::from_millis(5);
const LONGEST_BACKOFF: Duration = Duration::from_secs(1000);

pub trait SyncGuard: Sync {
    /// Whether to list the pods from the API server instead of the cache. A claim to be primary is then made only
    /// of the pod as it was listed.
    fn wants_live_pods(&self) -> bool {
        false
    }

    /// Whether to fetch a report instead of using the stored one.
    fn wants_fresh_report(&self) -> bool {
        false
    }

    /// Why the agent of `local` should write nothing from this report.
    fn veto(&self, _local: &str, _report: &Report) -> Option<&'static str> {
        None
    }
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("{}", shakedown_ports::controller::describe(.0))]
    Kubernetes(#[from] kube::Error),
    #[error(transparent)]
    Mysql(#[from] mysql::Error),
    #[error("there is no pod {0}")]
    NoPod(String),
}

#[derive(Default)]
pub struct Queue {
    report: Mutex<Option<Report>>,
    submitted: Notify,
    is_cancelled: AtomicBool,
    cancellation: Notify,
}

impl Queue {
    /// Replaces the stored report. Submissions during a sync are merged into one more.
    pub fn submit(&self, report: Report) {
        *self.report.lock() = Some(report);
        self.submitted.notify_one();
    }

    pub fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
        self.cancellation.notify_waiters();
    }

    pub async fn cancelled(&self) {
        let cancellation = self.cancellation.notified();
        if !self.is_cancelled.load(Ordering::Relaxed) {
            cancellation.await;
        }
    }
}

impl Agent {
    /// Cancelling interrupts no sync, and one that is already queued still runs.
    pub(super) async fn label(&self, queue: &Queue) {
        tokio::select! {
            biased;
            () = queue.cancelled() => return,
            () = async { if self.uses_cache() { self.pods.filled().await } } => {}
        }
        let mut backoff = None;
        loop {
            tokio::select! {
                biased;
                _ = timeout(backoff.unwrap_or(Duration::MAX), queue.submitted.notified()) => {}
                () = queue.cancelled() => return,
            }
            let Some(report) = queue.report.lock().clone() else { continue };
            backoff = self.sync(report).await.err().map(|error| {
                outcomes::RETRY.reach();
                self.note(TOPIC, Decision::Failed(error.to_string()));
                backoff.map_or(FIRST_BACKOFF, |last: Duration| (last * 2).min(LONGEST_BACKOFF))
            });
        }
    }

    /// Whether the guards let a report be stored, or labels be written from it.
    pub(super) fn admits(&self, report: &Report) -> bool {
        let Some((name, why)) = self.guards.veto(&self.settings.pod, report) else { return true };
        name.acted();
        self.note(TOPIC, Decision::Wait(format!("{why} ({name})")));
        false
    }

    /// The first error ends it, and earlier writes stay.
    async fn sync(&self, mut report: Report) -> Result<(), Error> {
        let local = &self.settings.pod;
        for half in [plan::claim_primacy, plan::label_the_rest] {
            // Listing can hang for as long as a partition lasts, so the report is fetched after it.
            let listed = self.list_pods().await;
            if self.guards.sync.iter().any(|(_, guard)| guard.wants_fresh_report()) {
                report = self.own_report().await?;
            }
            if !self.admits(&report) {
                return Ok(());
            }
            let pods = match listed {
                Ok(pods) => pods,
                Err(error) => {
                    self.label_blindly(&report).await;
                    return Err(error.into());
                }
            };
            for relabel in half(local, &report, &pods) {
                let Some(pod) = pods.iter().find(|pod| name_of(&***pod) == relabel.pod) else {
                    return Err(Error::NoPod(relabel.pod));
                };
                // A claim that a partition holds up must not land after the next primary has taken this pod's role.
                let is_fenced = !self.uses_cache() && relabel.role == Some(Role::Primary);
                self.write(&relabel, pod.metadata.resource_version.as_deref().filter(|_| is_fenced)).await?;
            }
        }
        self.note(TOPIC, Decision::Rest);
        Ok(())
    }

    /// For want of a list, gives every other member the role that it should have. Some have no pod to patch.
    async fn label_blindly(&self, report: &Report) {
        for relabel in plan::demote_all(&self.settings.pod, self.settings.members, report) {
            if let Err(error) = self.write(&relabel, None).await {
                tracing::debug!(%error, "a label is left to the next sync");
            }
        }
    }

    pub(super) fn uses_cache(&self) -> bool {
        !self.guards.sync.iter().any(|(_, guard)| guard.wants_live_pods())
    }

    async fn list_pods(&self) -> kube::Result<Vec<Arc<Pod>>> {
        let Some((name, _)) = self.guards.sync.iter().find(|(_, guard)| guard.wants_live_pods()) else {
            return Ok(self.pods.list());
        };
        name.acted();
        Ok(self.reader.list(&self.api(), &ListParams::default().labels(&self.selector())).await?.to_vec())
    }

    /// With no `version`, the last writer wins.
    async fn write(&self, relabel: &Relabel, version: Option<&str>) -> kube::Result<()> {
        let outcome = match relabel.role {
            Some(Role::Primary) => outcomes::LABEL_PRIMARY,
            Some(Role::Secondary) => outcomes::LABEL_SECONDARY,
            None => outcomes::UNLABEL,
        };
        outcome.reach();
        self.note(TOPIC, Decision::Act(relabel.to_string()));
        let mut patch = json!({"metadata": {"labels": {ROLE_LABEL: relabel.role.map(Role::label)}}});
        if let Some(version) = version {
            patch["metadata"]["resourceVersion"] = version.into();
        }
        self.api().patch(&relabel.pod, &PatchParams::default(), &Patch::Strategic(patch)).await.map(drop)
    }
}
