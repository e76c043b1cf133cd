//! Pods, and the questions that every controller asks of one.

use k8s_openapi::{
    api::core::v1::{Pod, PodCondition, PodSpec, PodStatus, Probe, Taint, Toleration},
    apimachinery::pkg::apis::meta::v1::Time,
};

use super::{NOT_READY_TAINT, UNREACHABLE_TAINT};
use crate::api::{Admission, Kind, Problems, ResourceId, object::spec_and_status, quantity::thousandths};

pub trait PodExt {
    fn node(&self) -> Option<&str>;
    fn phase(&self) -> &str;
    fn condition(&self, name: &str) -> Option<&PodCondition>;
    /// Sets a condition, moving its transition time only if its status changes.
    fn set_condition(&mut self, name: &str, holds: bool, why: Option<(&str, &str)>, now: &Time);
    fn claims(&self) -> impl Iterator<Item = &str>;
    fn tolerations_of(&self, taint: &Taint) -> impl Iterator<Item = &Toleration>;

    fn is_ready(&self) -> bool {
        self.condition("Ready").is_some_and(|ready| ready.status == "True")
    }
    fn has_finished(&self) -> bool {
        matches!(self.phase(), "Succeeded" | "Failed")
    }
}

impl PodExt for Pod {
    fn node(&self) -> Option<&str> {
        self.spec.as_ref()?.node_name.as_deref()
    }

    fn phase(&self) -> &str {
        self.status.as_ref().and_then(|status| status.phase.as_deref()).unwrap_or_default()
    }

    fn condition(&self, name: &str) -> Option<&PodCondition> {
        self.status.as_ref()?.conditions.as_ref()?.iter().find(|condition| condition.type_ == name)
    }

    fn set_condition(&mut self, name: &str, holds: bool, why: Option<(&str, &str)>, now: &Time) {
        let status = if holds { "True" } else { "False" };
        let unchanged = self.condition(name).filter(|old| old.status == status);
        let condition = PodCondition {
            type_: name.into(),
            status: status.into(),
            reason: why.map(|(reason, _)| reason.into()),
            message: why.map(|(_, message)| message.into()),
            last_transition_time: unchanged.map_or(Some(now.clone()), |old| old.last_transition_time.clone()),
            ..Default::default()
        };
        let conditions = self.status.get_or_insert_default().conditions.get_or_insert_default();
        match conditions.iter_mut().find(|old| old.type_ == name) {
            Some(old) => *old = condition,
            None => conditions.push(condition),
        }
    }

    fn claims(&self) -> impl Iterator<Item = &str> {
        let volumes = self.spec.iter().flat_map(|spec| spec.volumes.iter().flatten());
        volumes.filter_map(|volume| Some(volume.persistent_volume_claim.as_ref()?.claim_name.as_str()))
    }

    fn tolerations_of(&self, taint: &Taint) -> impl Iterator<Item = &Toleration> {
        let text = |value: &Option<String>| value.clone().unwrap_or_default();
        self.spec.iter().flat_map(|spec| spec.tolerations.iter().flatten()).filter(move |toleration| {
            toleration.effect.as_ref().is_none_or(|effect| effect.is_empty() || *effect == taint.effect)
                && toleration.key.as_ref().is_none_or(|key| key.is_empty() || *key == taint.key)
                && (toleration.operator.as_deref() == Some("Exists") || text(&toleration.value) == text(&taint.value))
        })
    }
}

impl Kind for Pod {
    const ID: ResourceId = ResourceId::Pod;
    const HAS_GENERATION: bool = true;
    const SELECTABLE: &'static [&'static str] = &[
        "spec.nodeName",
        "spec.restartPolicy",
        "spec.schedulerName",
        "spec.serviceAccountName",
        "status.phase",
        "status.podIP",
    ];
    spec_and_status!();

    fn set_defaults(&mut self) {
        default_spec(self.spec.get_or_insert_default());
    }

    fn admit(&mut self, admission: &mut Admission) {
        self.status = Some(PodStatus { phase: Some("Pending".into()), ..Default::default() });
        for key in [NOT_READY_TAINT, UNREACHABLE_TAINT] {
            let taint = Taint { key: key.into(), effect: "NoExecute".into(), ..Default::default() };
            if self.tolerations_of(&taint).next().is_none() {
                self.spec.get_or_insert_default().tolerations.get_or_insert_default().push(Toleration {
                    key: Some(taint.key),
                    effect: Some(taint.effect),
                    operator: Some("Exists".into()),
                    toleration_seconds: admission.timings.default_toleration().as_secs().try_into().ok(),
                    value: None,
                });
            }
        }
    }

    fn validate(&self, problems: &mut Problems) {
        self.spec.iter().for_each(|spec| validate_spec(spec, "spec", problems));
    }

    fn validate_change(&mut self, old: &Self, problems: &mut Problems) {
        let (Some(new), Some(old)) = (&self.spec, &old.spec) else { return };
        let timeless = |toleration: &Toleration| Toleration { toleration_seconds: None, ..toleration.clone() };
        let kept: Vec<_> = new.tolerations.iter().flatten().map(timeless).collect();
        if !old.tolerations.iter().flatten().all(|toleration| kept.contains(&timeless(toleration))) {
            problems.forbidden("spec.tolerations", "an existing toleration may change only its tolerationSeconds");
        }
        let mut allowed = old.clone();
        allowed.tolerations.clone_from(&new.tolerations);
        for (container, changed) in allowed.containers.iter_mut().zip(&new.containers) {
            problems.not_modelled_if(container.image != changed.image, "changing the image of an existing pod");
            container.image.clone_from(&changed.image);
        }
        if allowed != *new {
            problems
                .forbidden("spec", "pod updates may not change fields other than images, deadlines and tolerations");
        }
    }

    fn field(&self, path: &str) -> Option<&str> {
        let (spec, status) = (self.spec.as_ref()?, self.status.as_ref()?);
        match path {
            "spec.nodeName" => spec.node_name.as_deref(),
            "spec.restartPolicy" => spec.restart_policy.as_deref(),
            "spec.schedulerName" => spec.scheduler_name.as_deref(),
            "spec.serviceAccountName" => spec.service_account_name.as_deref().or(Some("default")),
            "status.phase" => status.phase.as_deref(),
            _ => status.pod_ip.as_deref(),
        }
    }

    /// A pod that runs nowhere has nothing to wait for.
    fn grace(&self, asked: Option<i64>) -> i64 {
        if self.node().is_none() || self.has_finished() {
            return 0;
        }
        let own = self
            .metadata
            .deletion_grace_period_seconds
            .or(self.spec.as_ref().and_then(|spec| spec.termination_grace_period_seconds));
        asked.or(own).map_or(0, |seconds| if seconds < 0 { 1 } else { seconds })
    }
}

pub(super) fn default_spec(spec: &mut PodSpec) {
    spec.node_name.take_if(|name| name.is_empty());
    spec.restart_policy.get_or_insert_with(|| "Always".into());
    spec.dns_policy.get_or_insert_with(|| "ClusterFirst".into());
    spec.scheduler_name.get_or_insert_with(|| "default-scheduler".into());
    spec.termination_grace_period_seconds.get_or_insert(30);
    for container in &mut spec.containers {
        let last_part = container.image.as_deref().and_then(|image| image.rsplit('/').next()).unwrap_or_default();
        let pinned = last_part.contains(':') && !last_part.ends_with(":latest");
        container.image_pull_policy.get_or_insert_with(|| if pinned { "IfNotPresent" } else { "Always" }.into());
        for port in container.ports.iter_mut().flatten() {
            port.protocol.get_or_insert_with(|| "TCP".into());
        }
        container.readiness_probe.iter_mut().chain(&mut container.liveness_probe).for_each(default_probe);
    }
}

fn default_probe(probe: &mut Probe) {
    let fields = [
        (&mut probe.timeout_seconds, 1),
        (&mut probe.period_seconds, 10),
        (&mut probe.success_threshold, 1),
        (&mut probe.failure_threshold, 3),
    ];
    for (field, default) in fields {
        *field = Some(field.filter(|value| *value != 0).unwrap_or(default));
    }
}

pub(super) fn validate_spec(spec: &PodSpec, path: &str, problems: &mut Problems) {
    if spec.containers.is_empty() {
        problems.required(&format!("{path}.containers"));
    }
    for (index, container) in spec.containers.iter().enumerate() {
        let field = |name| format!("{path}.containers[{index}].{name}");
        if container.name.is_empty() {
            problems.required(&field("name"));
        } else if spec.containers[..index].iter().any(|earlier| earlier.name == container.name) {
            problems.invalid(&field("name"), format_args!("{:?}: another container has this name", container.name));
        }
        if container.image.as_deref().is_none_or(str::is_empty) {
            problems.required(&field("image"));
        }
        let resources =
            container.resources.iter().flat_map(|resources| resources.requests.iter().chain(&resources.limits));
        for (_, quantity) in resources.flatten().filter(|(_, quantity)| thousandths(quantity).is_none()) {
            problems.invalid(&field("resources"), format_args!("{:?}: must be a quantity of 0 or more", quantity.0));
        }
        for probe in container.readiness_probe.iter().chain(&container.liveness_probe) {
            let counts =
                [probe.initial_delay_seconds, probe.period_seconds, probe.success_threshold, probe.failure_threshold];
            if counts.iter().flatten().any(|count| *count < 0) {
                problems.invalid(&field("probe"), "delays, periods and thresholds must be greater than or equal to 0");
            }
        }
        problems.not_modelled_if(container.startup_probe.is_some(), "startup probes");
        problems.not_modelled_if(container.ports.iter().flatten().any(|port| port.host_port.is_some()), "host ports");
    }
    problems.one_of("spec.restartPolicy", spec.restart_policy.as_deref(), &["Always", "OnFailure", "Never"]);

    fn used<T>(list: &Option<Vec<T>>) -> bool {
        list.as_ref().is_some_and(|list| !list.is_empty())
    }
    problems.not_modelled_if(used(&spec.init_containers), "init containers");
    problems.not_modelled_if(used(&spec.topology_spread_constraints), "topology spread constraints");
    problems.not_modelled_if(used(&spec.scheduling_gates), "scheduling gates");
    problems.not_modelled_if(used(&spec.resource_claims), "resource claims");
    problems.not_modelled_if(spec.priority_class_name.is_some(), "priority classes");
    problems.not_modelled_if(spec.active_deadline_seconds.is_some(), "active deadlines");
    problems.not_modelled_if(spec.host_network == Some(true), "the host network");
    problems
        .not_modelled_if(spec.volumes.iter().flatten().any(|volume| volume.ephemeral.is_some()), "ephemeral volumes");
    let label_keys = crate::control::affinity_terms(spec)
        .any(|term| used(&term.match_label_keys) || used(&term.mismatch_label_keys));
    problems.not_modelled_if(label_keys, "matchLabelKeys in affinity terms");
}
