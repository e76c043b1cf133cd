//! Jobs.

use k8s_openapi::api::{
    batch::v1::{Job, JobSpec},
    core::v1::PodTemplateSpec,
};

use super::{
    pod_spec,
    workload::{MOST_REPLICAS, default_template},
};
use crate::api::{Admission, Kind, Object, Problems, ResourceId, object::spec_and_status, selector};

const UID_LABEL: &str = "batch.kubernetes.io/controller-uid";

pub fn is_indexed(spec: &JobSpec) -> bool {
    spec.completion_mode.as_deref() == Some("Indexed")
}

/// A Job that has no labels of its own bears those of its pods.
fn borrow_labels(job: &mut Job) {
    let given = || job.spec.as_ref()?.template.metadata.as_ref()?.labels.clone();
    job.metadata.labels = job.metadata.labels.take().or_else(given);
}

/// The template, less what may change until a suspended Job first starts.
fn without_placement(template: &PodTemplateSpec) -> PodTemplateSpec {
    let mut spec = template.spec.clone().unwrap_or_default();
    (spec.node_selector, spec.tolerations, spec.affinity) = (None, None, None);
    PodTemplateSpec { metadata: None, spec: Some(spec) }
}

/// What is asked of a CronJob's template too.
pub(super) fn validate_work(spec: &JobSpec, path: &str, problems: &mut Problems) {
    if let Some(pod) = &spec.template.spec {
        pod_spec::validate(pod, &format!("{path}.template.spec"), &[], problems);
        if pod.restart_policy.as_deref() == Some("Always") {
            problems.required_because(
                &format!("{path}.template.spec.restartPolicy"),
                r#"valid values: "OnFailure", "Never""#,
            );
        }
    }
    problems.not_modelled_if(spec.parallelism > Some(MOST_REPLICAS), "a parallelism above 100,000");
    problems.not_modelled_if(spec.pod_failure_policy.is_some(), "pod failure policies");
    problems.not_modelled_if(spec.success_policy.is_some(), "success policies");
    problems.not_modelled_if(spec.backoff_limit_per_index.is_some(), "back-off limits for each index");
    let is_foreign = spec.managed_by.as_ref().is_some_and(|name| name != "kubernetes.io/job-controller");
    problems.not_modelled_if(is_foreign, "Jobs that another controller manages");
}

impl Kind for Job {
    const ID: ResourceId = ResourceId::Job;
    const HAS_GENERATION: bool = true;
    spec_and_status!();

    fn set_defaults(&mut self) {
        let spec = self.spec.get_or_insert_default();
        if spec.parallelism.is_none() {
            spec.completions.get_or_insert(1);
        }
        spec.parallelism.get_or_insert(1);
        spec.backoff_limit.get_or_insert(6);
        spec.completion_mode.get_or_insert_with(|| "NonIndexed".into());
        spec.pod_replacement_policy.get_or_insert_with(|| "TerminatingOrFailed".into());
        spec.suspend.get_or_insert(false);
        spec.manual_selector.get_or_insert(false);
        default_template(&mut spec.template);
    }

    fn admit(&mut self, _: &mut Admission) {
        self.status = Some(Default::default());
        let (name, uid) = (self.name().to_owned(), self.uid().to_owned());
        if let Some(spec) = self.spec.as_mut().filter(|spec| spec.manual_selector != Some(true)) {
            let labels = spec.template.metadata.get_or_insert_default().labels.get_or_insert_default();
            let generated = [
                ("job-name", &name),
                ("batch.kubernetes.io/job-name", &name),
                ("controller-uid", &uid),
                (UID_LABEL, &uid),
            ];
            for (key, value) in generated {
                labels.entry(key.into()).or_insert_with(|| value.clone());
            }
            let selected = spec.selector.get_or_insert_default().match_labels.get_or_insert_default();
            selected.entry(UID_LABEL.into()).or_insert(uid);
        }
        borrow_labels(self);
    }

    fn validate(&self, problems: &mut Problems) {
        let Some(spec) = &self.spec else { return };
        let counts = [
            ("spec.parallelism", spec.parallelism),
            ("spec.completions", spec.completions),
            ("spec.backoffLimit", spec.backoff_limit),
            ("spec.ttlSecondsAfterFinished", spec.ttl_seconds_after_finished),
        ];
        counts.into_iter().for_each(|(field, count)| problems.not_negative(field, count));
        problems.one_of("spec.completionMode", spec.completion_mode.as_deref(), &["NonIndexed", "Indexed"]);
        let replacement = spec.pod_replacement_policy.as_deref();
        problems.one_of("spec.podReplacementPolicy", replacement, &["Failed", "TerminatingOrFailed"]);
        if is_indexed(spec) && spec.completions.is_none() {
            problems.required_because("spec.completions", "when completion mode is Indexed");
        }
        let labels = selector::template_labels(&spec.template);
        match &spec.selector {
            None => problems.required("spec.selector"),
            Some(selector) if !selector::selects(selector, &labels) => {
                let why = "`selector` does not match template `labels`";
                problems.invalid("spec.template.metadata.labels", &labels, why);
            }
            Some(selector) if spec.manual_selector != Some(true) => {
                if labels.get(UID_LABEL).is_none_or(|uid| uid != self.uid()) {
                    problems.invalid("spec.selector", selector, "`selector` not auto-generated");
                }
            }
            Some(_) => {}
        }
        validate_work(spec, "spec", problems);
    }

    fn validate_change(&mut self, old: &Self, problems: &mut Problems) {
        borrow_labels(self);
        let has_started = old.status.as_ref().is_some_and(|status| status.start_time.is_some());
        let (Some(new), Some(old)) = (&self.spec, &old.spec) else { return };
        problems.immutable("spec.selector", &new.selector, &old.selector);
        problems.immutable("spec.completionMode", &new.completion_mode, &old.completion_mode);
        if is_indexed(new) && new.completions == new.parallelism {
            problems.not_modelled_if(new.completions != old.completions, "resizing an indexed Job");
        } else {
            problems.immutable("spec.completions", &new.completions, &old.completions);
        }
        if old.suspend == Some(true) && !has_started {
            problems.immutable("spec.template", &without_placement(&new.template), &without_placement(&old.template));
        } else {
            problems.immutable("spec.template", &new.template, &old.template);
        }
    }
}
