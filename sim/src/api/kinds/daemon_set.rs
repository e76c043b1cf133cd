//! DaemonSets.

use k8s_openapi::{api::apps::v1::DaemonSet, apimachinery::pkg::util::intstr::IntOrString};
use shakedown_ports::Field;

use super::{
    omit_zero,
    workload::{default_template, is_zero, validate_template},
};
use crate::api::{Admission, Kind, Object, Problems, ResourceId, object::spec_and_status};

/// Counts the changes to its template.
pub const TEMPLATE_GENERATION: &str = "deprecated.daemonset.template.generation";

impl Kind for DaemonSet {
    const ID: ResourceId = ResourceId::DaemonSet;
    const HAS_GENERATION: bool = true;
    spec_and_status!();

    fn set_defaults(&mut self) {
        let spec = self.spec.given_mut();
        default_template(&mut spec.template);
        omit_zero!(spec: min_ready_seconds);
        spec.revision_history_limit.get_or_insert(10);
        let strategy = spec.update_strategy.get_or_insert_default();
        if strategy.type_.get_or_insert_with(|| "RollingUpdate".into()) == "RollingUpdate" {
            let rolling = strategy.rolling_update.get_or_insert_default();
            rolling.max_surge.get_or_insert(IntOrString::Int(0));
            rolling.max_unavailable.get_or_insert(IntOrString::Int(1));
        }
    }

    fn admit(&mut self, _: &mut Admission) {
        self.status = Some(Default::default());
        self.metadata.annotations.get_or_insert_default().insert(TEMPLATE_GENERATION.into(), "1".into());
    }

    fn validate(&self, problems: &mut Problems) {
        let Some(spec) = self.spec.given() else { return };
        validate_template(None, &spec.selector, &spec.template, &[], problems);
        problems.not_negative("spec.minReadySeconds", spec.min_ready_seconds);
        let Some(strategy) = &spec.update_strategy else { return };
        problems.one_of("spec.updateStrategy", strategy.type_.as_deref(), &["RollingUpdate", "OnDelete"]);
        if let Some(rolling) =
            strategy.rolling_update.as_ref().filter(|_| strategy.type_.as_deref() != Some("OnDelete"))
        {
            problems.not_modelled_if(!is_zero(&rolling.max_surge), "a DaemonSet's maxSurge");
            if is_zero(&rolling.max_surge) && is_zero(&rolling.max_unavailable) {
                let field = "spec.updateStrategy.rollingUpdate.maxUnavailable";
                problems.required_because(field, "cannot be 0 when maxSurge is 0");
            }
        }
    }

    fn validate_change(&mut self, old: &Self, problems: &mut Problems) {
        let [template, former] = [&*self, old].map(|object| object.spec.given().map(|spec| &spec.template));
        let known = old.annotation(TEMPLATE_GENERATION).and_then(|text| text.parse().ok()).unwrap_or(1);
        let generation = (known + u64::from(template != former)).to_string();
        self.metadata.annotations.get_or_insert_default().insert(TEMPLATE_GENERATION.into(), generation);
        let [new, old] = [&*self, old].map(|object| object.spec.given().map(|spec| &spec.selector));
        problems.immutable("spec.selector", &new, &old);
    }
}
