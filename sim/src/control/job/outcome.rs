//! How a Job ends, and the conditions that say so.

use std::sync::Arc;

use k8s_openapi::{
    api::{
        batch::v1::{JobCondition, JobSpec, JobStatus},
        core::v1::Pod,
    },
    apimachinery::pkg::apis::meta::v1::Time,
};
use shakedown_ports::Timestamp;

use super::tally::Tally;
use crate::engine::later;

#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Complete,
    TooManyFailures,
    TooLate,
}

fn holding<'a>(status: &'a JobStatus, name: &str) -> Option<&'a JobCondition> {
    status.conditions.iter().flatten().find(|condition| condition.type_ == name && condition.status == "True")
}

pub fn finished_at(status: &JobStatus) -> Option<Timestamp> {
    let condition = holding(status, "Complete").or(holding(status, "Failed"))?;
    Some(condition.last_transition_time.as_ref().map_or(Timestamp::MIN, |time| time.0))
}

pub fn deadline(spec: &JobSpec, status: &JobStatus) -> Option<Timestamp> {
    let started = status.start_time.as_ref().filter(|_| spec.suspend != Some(true))?;
    Some(later(started.0, spec.active_deadline_seconds?))
}

/// A condition that has never held is left out.
fn set_condition(status: &mut JobStatus, name: &str, holds: bool, (reason, message): (&str, &str), now: &Time) {
    if holding(status, name).is_some() == holds {
        return;
    }
    let conditions = status.conditions.get_or_insert_default();
    conditions.retain(|condition| condition.type_ != name);
    conditions.push(JobCondition {
        type_: name.into(),
        status: if holds { "True" } else { "False" }.into(),
        reason: Some(reason.into()),
        message: Some(message.into()),
        last_probe_time: Some(now.clone()),
        last_transition_time: Some(now.clone()),
    });
}

/// The clock of a Job that is resumed starts anew.
pub fn note_suspension(status: &mut JobStatus, is_suspended: bool, now: &Time) {
    if !is_suspended && (status.start_time.is_none() || holding(status, "Suspended").is_some()) {
        status.start_time = Some(now.clone());
    }
    let why = if is_suspended { ("JobSuspended", "Job suspended") } else { ("JobResumed", "Job resumed") };
    set_condition(status, "Suspended", is_suspended, why, now);
}

impl Outcome {
    /// One that has been announced stands.
    pub fn of(spec: &JobSpec, status: &JobStatus, tally: &Tally, active: &[Arc<Pod>], now: Timestamp) -> Option<Self> {
        if let Some(target) = holding(status, "FailureTarget") {
            let is_late = target.reason.as_deref() == Some(Self::TooLate.why().0);
            return Some(if is_late { Self::TooLate } else { Self::TooManyFailures });
        }
        let limit = spec.backoff_limit.unwrap_or(0);
        let restarts_count = spec.template.spec.iter().any(|pod| pod.restart_policy.as_deref() == Some("OnFailure"));
        let statuses = active.iter().filter(|_| restarts_count).flat_map(|pod| &pod.status);
        let containers =
            statuses.flat_map(|pod| [&pod.init_container_statuses, &pod.container_statuses]).flatten().flatten();
        let restarts: i64 = containers.map(|container| i64::from(container.restart_count)).sum();
        if holding(status, "SuccessCriteriaMet").is_some() {
            Some(Self::Complete)
        } else if tally.failed > limit || restarts >= limit.max(1).into() {
            Some(Self::TooManyFailures)
        } else if deadline(spec, status).is_some_and(|deadline| deadline <= now) {
            Some(Self::TooLate)
        } else {
            (active.is_empty() && tally.succeeded >= spec.completions.unwrap_or(1)).then_some(Self::Complete)
        }
    }

    fn why(self) -> (&'static str, &'static str) {
        match self {
            Self::Complete => ("CompletionsReached", "Reached expected number of succeeded pods"),
            Self::TooManyFailures => ("BackoffLimitExceeded", "Job has reached the specified backoff limit"),
            Self::TooLate => ("DeadlineExceeded", "Job was active longer than specified deadline"),
        }
    }

    /// The first condition comes at once, and the last once no pod still runs.
    pub fn announce(self, status: &mut JobStatus, now: &Time) {
        let (first, last) =
            if self == Self::Complete { ("SuccessCriteriaMet", "Complete") } else { ("FailureTarget", "Failed") };
        set_condition(status, first, true, self.why(), now);
        if status.terminating == Some(0) {
            set_condition(status, last, true, self.why(), now);
            status.completion_time = (self == Self::Complete).then(|| now.clone());
        }
    }
}
