//! Pods, and the questions that every controller asks of one.

use std::borrow::Cow;

use k8s_openapi::{
    api::core::v1::{Pod, PodCondition, PodSpec, PodStatus, Taint, Toleration, Volume},
    apimachinery::pkg::apis::meta::v1::Time,
};
use shakedown_ports::all_containers;

use super::{NOT_READY_TAINT, UNREACHABLE_TAINT, pod_spec, taint};
use crate::api::{Admission, Api, Key, Kind, Part, Problems, ResourceId, Result, Selectable, object::spec_and_status};

pub trait PodExt {
    fn node(&self) -> Option<&str>;
    fn phase(&self) -> &str;
    fn condition(&self, name: &str) -> Option<&PodCondition>;
    /// Sets a condition, moving its transition time only if its status changes.
    fn set_condition(&mut self, name: &str, holds: bool, why: Option<(&str, &str)>, now: &Time);
    /// Those of its ephemeral volumes too.
    fn pvcs(&self) -> impl Iterator<Item = Cow<'_, str>>;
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

    fn pvcs(&self) -> impl Iterator<Item = Cow<'_, str>> {
        let volumes = self.spec.iter().flat_map(|spec| spec.volumes.iter().flatten());
        volumes.filter_map(|volume| match &volume.persistent_volume_claim {
            Some(source) => Some(source.claim_name.as_str().into()),
            None => volume.ephemeral.as_ref().map(|_| ephemeral_pvc(self, volume).into()),
        })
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

impl Api {
    pub fn set_pod_condition(&mut self, pod: &Key, name: &str, holds: bool, why: (&str, &str)) -> Result<()> {
        let now = self.stamp();
        self.edit(pod, Part::Status, |pod: &mut Pod| pod.set_condition(name, holds, Some(why), &now))
    }
}

impl Kind for Pod {
    const ID: ResourceId = ResourceId::Pod;
    const HAS_GENERATION: bool = true;
    const SELECTABLE: Selectable<Self> = &[
        ("spec.nodeName", |pod| pod.spec.as_ref()?.node_name.as_deref()),
        ("spec.restartPolicy", |pod| pod.spec.as_ref()?.restart_policy.as_deref()),
        ("spec.schedulerName", |pod| pod.spec.as_ref()?.scheduler_name.as_deref()),
        ("spec.serviceAccountName", |pod| pod.spec.as_ref()?.service_account_name.as_deref()),
        ("status.phase", |pod| pod.status.as_ref()?.phase.as_deref()),
        ("status.podIP", |pod| pod.status.as_ref()?.pod_ip.as_deref()),
    ];
    spec_and_status!();

    fn set_defaults(&mut self) {
        let spec = self.spec.get_or_insert_default();
        pod_spec::set_defaults(spec);
        spec.enable_service_links.get_or_insert(true);
        for resources in pod_spec::all_containers_mut(spec).filter_map(|container| container.resources.as_mut()) {
            for (name, limit) in resources.limits.iter().flatten() {
                resources.requests.get_or_insert_default().entry(name.clone()).or_insert_with(|| limit.clone());
            }
        }
    }

    fn admit(&mut self, admission: &mut Admission) {
        let spec = self.spec.get_or_insert_default();
        spec.service_account = Some(spec.service_account_name.get_or_insert_with(|| "default".into()).clone());
        (spec.priority, spec.preemption_policy) = (Some(0), Some("PreemptLowerPriority".into()));
        let qos_class = Some(quality_of_service(spec).into());
        self.status = Some(PodStatus { phase: Some("Pending".into()), qos_class, ..Default::default() });
        for taint in default_taints() {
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

    fn complete_status(&mut self, old: &Self) {
        let status = self.status.get_or_insert_default();
        status.qos_class = status.qos_class.take().or_else(|| old.status.as_ref()?.qos_class.clone());
    }

    fn validate(&self, problems: &mut Problems) {
        self.spec.iter().for_each(|spec| pod_spec::validate(spec, "spec", &[], problems));
    }

    fn validate_change(&mut self, old: &Self, problems: &mut Problems) {
        // Admission adds the default tolerations to an update too.
        for taint in default_taints() {
            if self.tolerations_of(&taint).next().is_none() {
                let given = old.tolerations_of(&taint).filter(|given| given.key.as_ref() == Some(&taint.key));
                self.spec.get_or_insert_default().tolerations.get_or_insert_default().extend(given.cloned());
            }
        }
        let (Some(new), Some(old)) = (&mut self.spec, &old.spec) else { return };
        new.priority = new.priority.or(old.priority);
        new.preemption_policy = new.preemption_policy.take().or_else(|| old.preemption_policy.clone());
        let timeless = |toleration: &Toleration| Toleration { toleration_seconds: None, ..toleration.clone() };
        let kept: Vec<_> = new.tolerations.iter().flatten().map(timeless).collect();
        if !old.tolerations.iter().flatten().all(|toleration| kept.contains(&timeless(toleration))) {
            problems
                .forbidden("spec.tolerations", "existing toleration can not be modified except its tolerationSeconds");
        }
        let mut allowed = old.clone();
        allowed.tolerations.clone_from(&new.tolerations);
        for (container, changed) in pod_spec::all_containers_mut(&mut allowed).zip(all_containers(new)) {
            container.image.clone_from(&changed.image);
        }
        if allowed != *new {
            let why = "pod updates may not change fields other than `spec.containers[*].image`, \
                       `spec.activeDeadlineSeconds` and `spec.tolerations`";
            problems.forbidden("spec", why);
        }
    }
}

pub fn ephemeral_volumes(pod: &Pod) -> impl Iterator<Item = &Volume> {
    pod.spec.iter().flat_map(|spec| spec.volumes.iter().flatten()).filter(|volume| volume.ephemeral.is_some())
}

/// The name of the PVC behind one of its ephemeral volumes.
pub fn ephemeral_pvc(pod: &Pod, volume: &Volume) -> String {
    format!("{}-{}", pod.metadata.name.as_deref().unwrap_or(""), volume.name)
}

/// The seconds that the pod lingers once deleted. One that runs nowhere has nothing to wait for.
pub fn grace_period(pod: &Pod, asked: Option<i64>) -> i64 {
    let own = || pod.metadata.deletion_grace_period_seconds.or(pod.spec.as_ref()?.termination_grace_period_seconds);
    let given = asked.or_else(own).filter(|_| pod.node().is_some() && !pod.has_finished());
    given.map_or(0, |seconds| if seconds < 0 { 1 } else { seconds })
}

/// The taints that every pod tolerates for a while.
fn default_taints() -> [Taint; 2] {
    [NOT_READY_TAINT, UNREACHABLE_TAINT].map(|key| taint(key, "NoExecute"))
}

fn quality_of_service(spec: &PodSpec) -> &'static str {
    let amounts = all_containers(spec).filter_map(|container| container.resources.as_ref()).flat_map(|resources| {
        ["cpu", "memory"].map(|name| [&resources.requests, &resources.limits].map(|side| side.as_ref()?.get(name)))
    });
    if amounts.clone().all(|[request, _]| request.is_none()) {
        "BestEffort"
    } else if amounts.clone().all(|[request, limit]| limit.is_some() && request == limit) {
        "Guaranteed"
    } else {
        "Burstable"
    }
}
