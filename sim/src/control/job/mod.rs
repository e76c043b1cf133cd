//! The Job controller, and the one that removes a finished Job when its time is up.

mod outcome;
mod tally;

pub(super) use outcome::finished_at;

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::api::{
    batch::v1::{Job, JobSpec},
    core::v1::{EnvVar, EnvVarSource, ObjectFieldSelector, Pod},
};
use outcome::Outcome;
use shakedown_ports::Timestamp;
use tally::{INDEX_KEY, TRACKING_FINALIZER, Tally, index_of};

use super::{Controller, count, ownership, unless_zero};
use crate::{
    api::{
        Api, Change, Deletion, Object, Part, PodExt, Propagation, Ref, ResourceId, Result,
        kinds::{job::is_indexed, pod_spec::all_containers_mut},
    },
    engine::{Context, later},
};

const FIRST_BACK_OFF_SECONDS: i64 = 10;
const LONGEST_BACK_OFF_SECONDS: i64 = 600;

#[derive(Default)]
pub struct Jobs {
    /// By uid, the Jobs whose last pod failed: how many seconds that costs them, and when those end.
    back_offs: BTreeMap<String, (i64, Timestamp)>,
}

pub(super) fn job_of(pod: &Pod) -> Option<(Ref, &str)> {
    let owner = ownership::controller_of(pod).filter(|owner| owner.kind == "Job" && owner.api_version == "batch/v1")?;
    Some((Ref::to::<Job>(pod.key().sibling(&owner.name)), &owner.uid))
}

/// Whether the pod is held for a Job that will never count it.
fn is_abandoned(api: &Api, pod: &Pod) -> bool {
    let job = || job_of(pod).and_then(|(at, uid)| api.get::<Job>(&at.key).filter(|job| job.uid() == uid));
    pod.has_finalizer(TRACKING_FINALIZER)
        && job().is_none_or(|job| job.status.as_ref().and_then(outcome::finished_at).is_some())
}

fn release(api: &mut Api, pod: &Pod) -> Result<()> {
    api.remove_finalizer(&Ref::to::<Pod>(pod.key()), TRACKING_FINALIZER)
}

/// Deletes a pod in such a way that it is not counted later.
fn dismiss(api: &mut Api, pod: &Pod) -> Result<()> {
    release(api, pod)?;
    api.delete(&Ref::to::<Pod>(pod.key()), &Deletion::default())
}

impl Controller for Jobs {
    const NAME: &'static str = "job-controller";

    fn on_change(&mut self, change: &Change, cx: &mut Context<'_>) {
        ownership::wake::<Job>(change, ResourceId::Pod, cx);
        if let Some(job) = change.old::<Job>().filter(|_| change.new.is_none()) {
            self.back_offs.remove(job.uid());
            let pods = cx.api.store.index.dependents(job.uid()).iter().filter(|at| at.resource == ResourceId::Pod);
            cx.soon_each(pods.cloned().collect());
        } else if change.new_state().is_some_and(|pod| is_abandoned(cx.api, pod)) {
            cx.soon(change.at.clone());
        }
    }

    fn reconcile(&mut self, subject: &Ref, cx: &mut Context<'_>) -> Result<()> {
        if subject.resource == ResourceId::Pod {
            let pod = cx.api.get::<Pod>(&subject.key).filter(|pod| is_abandoned(cx.api, pod));
            return pod.map_or(Ok(()), |pod| release(cx.api, &pod));
        }
        let Some(job) = cx.api.get::<Job>(&subject.key) else { return Ok(()) };
        let Some(spec) = &job.spec else { return Ok(()) };
        let Some(finished) = job.status.as_ref().and_then(outcome::finished_at) else {
            return self.run(subject, &job, spec, cx);
        };
        match spec.ttl_seconds_after_finished.filter(|_| !job.is_terminating()).map(|ttl| later(finished, ttl)) {
            Some(expiry) if expiry > cx.now => cx.at(subject.clone(), expiry),
            Some(_) => {
                cx.api
                    .delete(subject, &Deletion { propagation: Some(Propagation::Foreground), ..Deletion::default() })?;
            }
            None => {}
        }
        Ok(())
    }
}

impl Jobs {
    fn run(&mut self, subject: &Ref, job: &Job, spec: &JobSpec, cx: &mut Context<'_>) -> Result<()> {
        let Some(selector) = &spec.selector else { return Ok(()) };
        let pods = ownership::sync_owned::<_, Pod>(cx.api, job, selector, |_| true)?;
        let (mut status, now) = (job.status.clone().unwrap_or_default(), cx.api.stamp());
        let mut tally = Tally::read(spec, &status);
        let awaits_exits = spec.pod_replacement_policy.as_deref() == Some("Failed");
        for pod in pods.iter().filter(|pod| pod.has_finalizer(TRACKING_FINALIZER)) {
            // No kubelet will report the end of a pod that has none, or that was not given time.
            let is_cut_short = !awaits_exits || pod.meta().deletion_grace_period_seconds == Some(0);
            if pod.has_finished() || (pod.is_terminating() && is_cut_short) {
                tally.add(pod);
                self.back_off(job, pod, cx.now);
                release(cx.api, pod)?;
            }
        }
        let unfinished = pods.into_iter().filter(|pod| !pod.has_finished());
        let (mut leaving, mut active): (Vec<_>, Vec<_>) = unfinished.partition(|pod| pod.is_terminating());

        let is_suspended = spec.suspend == Some(true);
        outcome::note_suspension(&mut status, is_suspended, &now);
        let outcome = Outcome::of(spec, &status, &tally, &active, cx.now);
        let parallelism = spec.parallelism.unwrap_or(1);
        let wanted = match spec.completions {
            _ if is_suspended || outcome.is_some() => 0,
            Some(completions) => completions.saturating_sub(tally.succeeded).min(parallelism),
            // One success means that the work is done, and the other pods are left to end by themselves.
            None if tally.succeeded > 0 => count(active.iter()),
            None => parallelism,
        };
        let wanted = usize::try_from(wanted).unwrap_or(0);
        active.sort_by_key(|pod| (!pod.is_ready(), pod.node().is_none(), pod.meta().creation_timestamp.clone()));
        for pod in active.split_off(wanted.min(active.len())) {
            if outcome.is_some() {
                tally.add(&pod);
            }
            dismiss(cx.api, &pod)?;
            leaving.push(pod);
        }

        let occupying: Vec<_> = active.iter().chain(leaving.iter().filter(|_| awaits_exits)).cloned().collect();
        let held_until = self.back_offs.get(job.uid()).map(|(_, until)| *until).filter(|until| *until > cx.now);
        let missing =
            if held_until.is_some() || job.is_terminating() { 0 } else { wanted.saturating_sub(occupying.len()) };
        let created = new_pods(job, spec, &tally, &occupying).take(missing).try_for_each(|pod| cx.api.create(pod));
        if let Some(due) =
            held_until.into_iter().chain(outcome::deadline(spec, &status)).filter(|due| *due > cx.now).min()
        {
            cx.at(subject.clone(), due);
        }

        status.active = unless_zero(count(0..active.len() + if created.is_ok() { missing } else { 0 }));
        status.ready = Some(count(active.iter().filter(|pod| pod.is_ready())));
        status.terminating = Some(count(leaving.iter()));
        (status.succeeded, status.failed) = (unless_zero(tally.succeeded), unless_zero(tally.failed));
        status.completed_indexes = tally.completed_indexes();
        status.uncounted_terminated_pods = Some(Default::default());
        outcome.into_iter().for_each(|outcome| outcome.announce(&mut status, &now));
        cx.api.edit(&subject.key, Part::Status, |job: &mut Job| job.status = Some(status)).and(created)
    }

    /// Each failure in a row doubles the wait before the next pod.
    fn back_off(&mut self, job: &Job, ended: &Pod, now: Timestamp) {
        let last = self.back_offs.remove(job.uid()).map_or(0, |(seconds, _)| seconds);
        if ended.phase() != "Succeeded" {
            let seconds = (last * 2).clamp(FIRST_BACK_OFF_SECONDS, LONGEST_BACK_OFF_SECONDS);
            self.back_offs.insert(job.uid().into(), (seconds, later(now, seconds)));
        }
    }
}

/// The pods that could be made next, for as long as there is work for them.
fn new_pods(job: &Job, spec: &JobSpec, tally: &Tally, occupying: &[Arc<Pod>]) -> impl Iterator<Item = Pod> {
    let is_free =
        move |index: &i32| !tally.indexes.contains(index) && !occupying.iter().any(|pod| index_of(pod) == Some(*index));
    (0..spec.completions.unwrap_or(i32::MAX)).filter(is_free).map(move |index| {
        let mut pod = ownership::pod_from(job, &spec.template);
        pod.metadata.finalizers.get_or_insert_default().push(TRACKING_FINALIZER.into());
        if is_indexed(spec) {
            give_index(&mut pod, job, index);
        }
        pod
    })
}

fn give_index(pod: &mut Pod, job: &Job, index: i32) {
    pod.metadata.generate_name = Some(format!("{}-{index}-", job.name()));
    for map in [&mut pod.metadata.labels, &mut pod.metadata.annotations] {
        map.get_or_insert_default().insert(INDEX_KEY.into(), index.to_string());
    }
    let spec = pod.spec.get_or_insert_default();
    spec.hostname = Some(format!("{}-{index}", job.name()));
    let field = ObjectFieldSelector { api_version: None, field_path: format!("metadata.labels['{INDEX_KEY}']") };
    let value_from = Some(EnvVarSource { field_ref: Some(field), ..Default::default() });
    let variable = EnvVar { name: "JOB_COMPLETION_INDEX".into(), value: None, value_from };
    for container in all_containers_mut(spec) {
        container.env.get_or_insert_default().push(variable.clone());
    }
}
