//! StatefulSets, Deployments, ReplicaSets and ControllerRevisions.

use k8s_openapi::{
    api::{
        apps::v1::{ControllerRevision, Deployment, ReplicaSet, StatefulSet, StatefulSetStatus},
        core::v1::PodTemplateSpec,
    },
    apimachinery::pkg::{apis::meta::v1::LabelSelector, util::intstr::IntOrString},
};
use shakedown_ports::Field;

use super::{omit_zero, pod_spec};
use crate::api::{Admission, Kind, Object, Problems, ResourceId, metadata, object::spec_and_status, selector};

/// More replicas than this would exhaust memory long before they taught anything.
pub const MOST_REPLICAS: i32 = 100_000;

pub fn default_template(template: &mut PodTemplateSpec) {
    metadata::normalise(template.metadata.get_or_insert_default());
    pod_spec::set_defaults(template.spec.get_or_insert_default());
}

/// Of a rolling update's `maxSurge` or `maxUnavailable`.
pub(super) fn is_zero(limit: &Option<IntOrString>) -> bool {
    match limit {
        Some(IntOrString::String(share)) => share == "0%",
        other => *other == Some(IntOrString::Int(0)),
    }
}

pub(super) fn validate_template(
    replicas: Option<i32>,
    selector: &LabelSelector,
    template: &PodTemplateSpec,
    pvc_templates: &[&str],
    problems: &mut Problems,
) {
    problems.not_negative("spec.replicas", replicas);
    problems.not_modelled_if(replicas > Some(MOST_REPLICAS), "more than 100,000 replicas");
    let labels = selector::template_labels(template);
    if selector.match_labels.iter().flatten().count() + selector.match_expressions.iter().flatten().count() == 0 {
        problems.invalid("spec.selector", selector, "empty selector is invalid");
    } else if !selector::selects(selector, &labels) {
        problems.invalid("spec.template.metadata.labels", &labels, "`selector` does not match template `labels`");
    }
    if let Some(spec) = &template.spec {
        pod_spec::validate(spec, "spec.template.spec", pvc_templates, problems);
        problems.one_of("spec.template.spec.restartPolicy", spec.restart_policy.as_deref(), &["Always"]);
    }
}

impl Kind for StatefulSet {
    const ID: ResourceId = ResourceId::StatefulSet;
    const HAS_GENERATION: bool = true;
    spec_and_status!();

    fn set_defaults(&mut self) {
        let spec = self.spec.given_mut();
        spec.replicas.get_or_insert(1);
        default_template(&mut spec.template);
        omit_zero!(spec: min_ready_seconds, volume_claim_templates);
        spec.service_name.get_or_insert_default();
        spec.pod_management_policy.get_or_insert_with(|| "OrderedReady".into());
        spec.revision_history_limit.get_or_insert(10);
        let strategy = spec.update_strategy.get_or_insert_default();
        if strategy.type_.is_none() {
            strategy.type_ = Some("RollingUpdate".into());
            strategy.rolling_update.get_or_insert_default();
        }
        if let Some(rolling) = &mut strategy.rolling_update {
            rolling.partition.get_or_insert(0);
            // Its feature gate is off by default, so a real server drops it too.
            rolling.max_unavailable = None;
        }
        let retention = spec.persistent_volume_claim_retention_policy.get_or_insert_default();
        retention.when_deleted.get_or_insert_with(|| "Retain".into());
        retention.when_scaled.get_or_insert_with(|| "Retain".into());
        spec.volume_claim_templates.iter_mut().flatten().for_each(Kind::set_defaults);
    }

    fn admit(&mut self, _: &mut Admission) {
        self.status = Some(StatefulSetStatus { available_replicas: Some(0), ..Default::default() });
    }

    fn validate(&self, problems: &mut Problems) {
        let Some(spec) = self.spec.given() else { return };
        let pvc_templates: Vec<_> = spec.volume_claim_templates.iter().flatten().map(Object::name).collect();
        validate_template(spec.replicas, &spec.selector, &spec.template, &pvc_templates, problems);
        problems.not_negative("spec.minReadySeconds", spec.min_ready_seconds);
        if !matches!(spec.pod_management_policy.as_deref(), Some("OrderedReady" | "Parallel")) {
            let why = "must be 'OrderedReady' or 'Parallel'";
            problems.invalid("spec.podManagementPolicy", &spec.pod_management_policy, why);
        }
        if let Some(strategy) = &spec.update_strategy {
            problems.one_of("spec.updateStrategy.type", strategy.type_.as_deref(), &["RollingUpdate", "OnDelete"]);
            let partition = strategy.rolling_update.as_ref().and_then(|rolling| rolling.partition);
            problems.not_negative("spec.updateStrategy.rollingUpdate.partition", partition);
            if strategy.type_.as_deref() == Some("OnDelete") && strategy.rolling_update.is_some() {
                let why = "only allowed for updateStrategy 'RollingUpdate'";
                problems.invalid("spec.updateStrategy.rollingUpdate", &strategy.rolling_update, why);
            }
        }
        spec.volume_claim_templates.iter().flatten().for_each(|pvc| pvc.validate(problems));
        if let Some(policy) = &spec.persistent_volume_claim_retention_policy {
            for (field, given) in [("whenDeleted", &policy.when_deleted), ("whenScaled", &policy.when_scaled)] {
                let field = format!("spec.persistentVolumeClaimRetentionPolicy.{field}");
                problems.one_of(&field, given.as_deref(), &["Retain", "Delete"]);
            }
        }
        let first = spec.ordinals.as_ref().and_then(|ordinals| ordinals.start);
        problems.not_negative("spec.ordinals.start", first);
    }

    fn validate_change(&mut self, old: &Self, problems: &mut Problems) {
        let (Some(new), Some(old)) = (self.spec.given(), old.spec.given()) else { return };
        if (&new.selector, &new.service_name, &new.pod_management_policy, &new.volume_claim_templates)
            != (&old.selector, &old.service_name, &old.pod_management_policy, &old.volume_claim_templates)
        {
            let why = "updates to statefulset spec for fields other than 'replicas', 'ordinals', 'template', 'updateStrategy', \
                       'revisionHistoryLimit', 'persistentVolumeClaimRetentionPolicy' and 'minReadySeconds' are forbidden";
            problems.forbidden("spec", why);
        }
    }
}

impl Kind for Deployment {
    const ID: ResourceId = ResourceId::Deployment;
    const HAS_GENERATION: bool = true;
    const GENERATION_COUNTS_ANNOTATIONS: bool = true;
    spec_and_status!();

    fn set_defaults(&mut self) {
        let spec = self.spec.given_mut();
        spec.replicas.get_or_insert(1);
        default_template(&mut spec.template);
        spec.revision_history_limit.get_or_insert(10);
        omit_zero!(spec: min_ready_seconds, paused);
        spec.progress_deadline_seconds.get_or_insert(600);
        let strategy = spec.strategy.get_or_insert_default();
        if strategy.type_.get_or_insert_with(|| "RollingUpdate".into()) == "RollingUpdate" {
            let rolling = strategy.rolling_update.get_or_insert_default();
            rolling.max_surge.get_or_insert_with(|| IntOrString::String("25%".into()));
            rolling.max_unavailable.get_or_insert_with(|| IntOrString::String("25%".into()));
        }
    }

    fn admit(&mut self, _: &mut Admission) {
        self.status = Some(Default::default());
    }

    fn validate(&self, problems: &mut Problems) {
        let Some(spec) = self.spec.given() else { return };
        validate_template(spec.replicas, &spec.selector, &spec.template, &[], problems);
        let strategy = spec.strategy.as_ref().and_then(|strategy| strategy.type_.as_deref());
        problems.one_of("spec.strategy.type", strategy, &["RollingUpdate", "Recreate"]);
        if let Some(rolling) = spec.strategy.as_ref().and_then(|strategy| strategy.rolling_update.as_ref()) {
            if strategy == Some("Recreate") {
                let why = "may not be specified when strategy `type` is 'Recreate'";
                problems.forbidden("spec.strategy.rollingUpdate", why);
            } else if is_zero(&rolling.max_surge) && is_zero(&rolling.max_unavailable) {
                let why = "may not be 0 when `maxSurge` is 0";
                problems.invalid("spec.strategy.rollingUpdate.maxUnavailable", &rolling.max_unavailable, why);
            }
        }
        problems.not_modelled_if(spec.paused == Some(true), "paused Deployments");
    }

    fn validate_change(&mut self, old: &Self, problems: &mut Problems) {
        let [new, old] = [&*self, old].map(|object| object.spec.given().map(|spec| &spec.selector));
        problems.immutable("spec.selector", &new, &old);
    }
}

impl Kind for ReplicaSet {
    const ID: ResourceId = ResourceId::ReplicaSet;
    const HAS_GENERATION: bool = true;
    spec_and_status!();

    fn set_defaults(&mut self) {
        let spec = self.spec.given_mut();
        spec.replicas.get_or_insert(1);
        default_template(spec.template.get_or_insert_default());
    }

    fn admit(&mut self, _: &mut Admission) {
        self.status = Some(Default::default());
    }

    fn validate(&self, problems: &mut Problems) {
        if let Some((spec, template)) = self.spec.given().and_then(|spec| Some((spec, spec.template.as_ref()?))) {
            validate_template(spec.replicas, &spec.selector, template, &[], problems);
        }
    }

    fn validate_change(&mut self, old: &Self, problems: &mut Problems) {
        let [new, old] = [&*self, old].map(|object| object.spec.given().map(|spec| &spec.selector));
        problems.immutable("spec.selector", &new, &old);
    }
}

impl Kind for ControllerRevision {
    const ID: ResourceId = ResourceId::Revision;

    fn validate_change(&mut self, old: &Self, problems: &mut Problems) {
        problems.immutable("data", &self.data, &old.data);
    }
}
