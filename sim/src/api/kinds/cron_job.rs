//! CronJobs.

mod schedule;

use k8s_openapi::api::batch::v1::CronJob;
pub use schedule::Schedule;
use shakedown_ports::Field;

use super::{job, workload::default_template};
use crate::api::{Admission, Kind, Object, Problems, ResourceId, object::spec_and_status};

/// Its Jobs' names add a time to its own, and must fit in a label.
const LONGEST_NAME: usize = 52;

impl Kind for CronJob {
    const ID: ResourceId = ResourceId::CronJob;
    const HAS_GENERATION: bool = true;
    spec_and_status!();

    fn set_defaults(&mut self) {
        let spec = self.spec.given_mut();
        spec.concurrency_policy.get_or_insert_with(|| "Allow".into());
        spec.suspend.get_or_insert(false);
        spec.successful_jobs_history_limit.get_or_insert(3);
        spec.failed_jobs_history_limit.get_or_insert(1);
        spec.job_template.metadata.get_or_insert_default();
        default_template(&mut spec.job_template.spec.get_or_insert_default().template);
    }

    fn admit(&mut self, _: &mut Admission) {
        self.status = Some(Default::default());
    }

    fn validate(&self, problems: &mut Problems) {
        if self.name().len() > LONGEST_NAME {
            problems.invalid(
                "metadata.name",
                self.name(),
                format_args!("must be no more than {LONGEST_NAME} characters"),
            );
        }
        let Some(spec) = self.spec.given() else { return };
        match spec.schedule.parse::<Schedule>() {
            _ if spec.schedule.is_empty() => problems.required("spec.schedule"),
            Err(why) => problems.invalid("spec.schedule", &spec.schedule, why),
            Ok(_) => {}
        }
        problems.one_of("spec.concurrencyPolicy", spec.concurrency_policy.as_deref(), &["Allow", "Forbid", "Replace"]);
        problems.not_negative("spec.successfulJobsHistoryLimit", spec.successful_jobs_history_limit);
        problems.not_negative("spec.failedJobsHistoryLimit", spec.failed_jobs_history_limit);
        spec.job_template.spec.iter().for_each(|spec| job::validate_work(spec, "spec.jobTemplate.spec", problems));
        let is_local =
            spec.time_zone.as_deref().is_some_and(|zone| !["UTC", "Etc/UTC", "GMT", "Etc/GMT"].contains(&zone));
        problems.not_modelled_if(is_local, "a CronJob in another time zone than UTC");
    }
}
