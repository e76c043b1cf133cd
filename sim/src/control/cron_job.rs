//! The CronJob controller. Of the times that it has missed, it runs only the last.

use std::sync::Arc;

use k8s_openapi::{
    api::batch::v1::{CronJob, CronJobSpec, Job},
    apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time},
    jiff::SignedDuration,
};
use shakedown_ports::{Field, Timestamp};

use super::{Controller, job::finished_at, ownership, reference_to};
use crate::{
    api::{Api, Change, Deletion, Object, OrBug, Propagation, Ref, ResourceId, Result, kinds::cron_job::Schedule},
    engine::Context,
};

pub struct CronJobs;

impl Controller for CronJobs {
    const NAME: &'static str = "cronjob-controller";

    fn on_change(&mut self, change: &Change, cx: &mut Context<'_>) {
        ownership::wake::<CronJob>(change, ResourceId::Job, cx);
    }

    fn reconcile(&mut self, subject: &Ref, cx: &mut Context<'_>) -> Result<()> {
        let Some(cron) = cx.api.get::<CronJob>(&subject.key).filter(|cron| !cron.is_terminating()) else {
            return Ok(());
        };
        let Some(spec) = cron.spec.given() else { return Ok(()) };
        let is_own = |job: &Arc<Job>| ownership::controller_of(&**job).is_some_and(|owner| owner.uid == cron.uid());
        let mut jobs: Vec<_> = cx.api.within(cron.namespace()).filter(is_own).collect();
        jobs.sort_by_key(|job| job.meta().creation_timestamp.clone());
        let completed_at = |job: &Arc<Job>| job.status.as_ref()?.completion_time.clone();
        let (finished, mut active): (Vec<_>, Vec<_>) =
            jobs.into_iter().partition(|job| job.status.as_ref().and_then(finished_at).is_some());
        let mut status = cron.status.clone().unwrap_or_default();
        // A Job that someone else made in its name is not one of its runs.
        active.retain(|job| status.active.iter().flatten().any(|own| own.uid == job.metadata.uid));
        status.last_successful_time = finished.iter().filter_map(completed_at).max().max(status.last_successful_time);
        for (has_succeeded, limit) in
            [(true, spec.successful_jobs_history_limit), (false, spec.failed_jobs_history_limit)]
        {
            let alike = finished.iter().rev().filter(|job| completed_at(job).is_some() == has_succeeded);
            alike.skip(limit.unwrap_or(0).unsigned_abs() as usize).try_for_each(|job| delete(cx.api, job))?;
        }

        let last = status.last_schedule_time.as_ref().or(cron.meta().creation_timestamp.as_ref());
        let (due, next) = times(spec, last.or_bug("a stored object has a creation time").0, cx.now);
        let policy = spec.concurrency_policy.as_deref();
        if let Some(due) = due.filter(|_| policy != Some("Forbid") || active.is_empty()) {
            let job = new_job(&cron, spec, due);
            let key = job.key();
            if cx.api.get::<Job>(&key).is_none() {
                if policy == Some("Replace") {
                    active.drain(..).try_for_each(|job| delete(cx.api, &job))?;
                }
                cx.api.create(job)?;
            }
            active.retain(|job| job.key() != key);
            active.extend(cx.api.get::<Job>(&key).filter(|job| job.status.as_ref().and_then(finished_at).is_none()));
            status.last_schedule_time = Some(Time(due));
        }
        next.into_iter().for_each(|next| cx.at(subject.clone(), next));
        status.active =
            Some(active.iter().map(|job| reference_to(&**job)).collect()).filter(|all: &Vec<_>| !all.is_empty());
        cx.api.edit_status(&subject.key, |shown: &mut CronJob| shown.status = Some(status))
    }
}

/// The last time since `last` that can still be run, and the first that is yet to come.
fn times(spec: &CronJobSpec, last: Timestamp, now: Timestamp) -> (Option<Timestamp>, Option<Timestamp>) {
    let schedule: Schedule = spec.schedule.parse().ok().or_bug("a stored schedule can be read");
    let (mut due, mut next) = (None, schedule.next(last).filter(|_| spec.suspend != Some(true)));
    while let Some(time) = next.filter(|time| *time <= now) {
        (due, next) = (Some(time), schedule.next(time));
    }
    let deadline = spec.starting_deadline_seconds.map_or(SignedDuration::MAX, SignedDuration::from_secs);
    (due.filter(|due| now.duration_since(*due) <= deadline), next)
}

fn new_job(cron: &CronJob, spec: &CronJobSpec, due: Timestamp) -> Job {
    let ObjectMeta { labels, mut annotations, .. } = spec.job_template.metadata.clone().unwrap_or_default();
    annotations
        .get_or_insert_default()
        .insert("batch.kubernetes.io/cronjob-scheduled-timestamp".into(), due.to_string());
    let metadata = ObjectMeta {
        name: Some(format!("{}-{}", cron.name(), due.as_second() / 60)),
        namespace: Some(cron.namespace().into()),
        owner_references: Some(vec![ownership::controller_reference(cron)]),
        labels,
        annotations,
        ..Default::default()
    };
    Job { metadata, spec: spec.job_template.spec.clone(), status: None }
}

fn delete(api: &mut Api, job: &Job) -> Result<()> {
    let with_pods = Deletion { propagation: Some(Propagation::Background), ..Deletion::default() };
    api.delete(&Ref::to::<Job>(job.key()), &with_pods)
}
