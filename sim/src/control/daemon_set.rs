//! The DaemonSet controller. It keeps no ControllerRevisions, and replaces a failed pod with no back-off.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::{
    api::{
        apps::v1::{DaemonSet, DaemonSetSpec},
        core::v1::{Node, NodeSelector, NodeSelectorRequirement, NodeSelectorTerm, Pod, Toleration},
    },
    apimachinery::pkg::util::intstr::IntOrString,
};
use shakedown_ports::Field;

use super::{
    Controller, count,
    node_affinity::{barring_taint, node_affinity, untolerated, wants_node},
    ownership,
    pod_cache::Readiness,
    refs, unless_zero,
};
use crate::{
    api::{Change, Deletion, Object, PodExt, Ref, ResourceId, Result, kinds::daemon_set::TEMPLATE_GENERATION},
    engine::Context,
};

const REVISION_LABEL: &str = "controller-revision-hash";
/// Each is under `node.kubernetes.io`.
const TOLERATED: [(&str, &str); 6] = [
    ("not-ready", "NoExecute"),
    ("unreachable", "NoExecute"),
    ("disk-pressure", "NoSchedule"),
    ("memory-pressure", "NoSchedule"),
    ("pid-pressure", "NoSchedule"),
    ("unschedulable", "NoSchedule"),
];

pub struct DaemonSets;

impl Controller for DaemonSets {
    const NAME: &'static str = "daemon-set-controller";

    fn on_change(&mut self, change: &Change, cx: &mut Context<'_>) {
        ownership::wake::<DaemonSet>(change, ResourceId::Pod, cx);
        if change.at.resource == ResourceId::Node {
            cx.soon_each(refs(cx.api.all::<DaemonSet>()));
        }
    }

    fn reconcile(&mut self, subject: &Ref, cx: &mut Context<'_>) -> Result<()> {
        let Some(set) = cx.api.get::<DaemonSet>(&subject.key).filter(|set| !set.is_terminating()) else {
            return Ok(());
        };
        let Some(spec) = set.spec.given() else { return Ok(()) };
        let (model, mut by_node) = (model_pod(&set, spec), BTreeMap::<_, Vec<_>>::new());
        for pod in ownership::sync_owned::<_, Pod>(cx.api, &*set, &spec.selector, |_| true)? {
            by_node.entry(target_of(&pod).map(String::from)).or_default().push(pod);
        }
        // The pod of each node that should have one.
        let (mut wanted, mut misscheduled, mut outcome) = (Vec::new(), 0, Ok(()));
        for node in cx.api.all::<Node>().collect::<Vec<_>>() {
            let mut pods = by_node.remove(&Some(node.name().into())).unwrap_or_default();
            pods.sort_by_key(|pod| pod.meta().creation_timestamp.clone());
            let may_stay = model.node().is_none_or(|name| name == node.name())
                && wants_node(&model, &node)
                && untolerated(&model, &node, &["NoExecute"]).is_none();
            if may_stay && barring_taint(&model, &node).is_none() {
                if pods.is_empty() {
                    outcome = outcome.and(cx.api.create(pinned(model.clone(), node.name())));
                }
                wanted.push(pods.first().cloned());
            } else {
                misscheduled += i32::from(!pods.is_empty());
            }
            for (index, pod) in pods.iter().filter(|pod| !pod.is_terminating()).enumerate() {
                if !may_stay || index > 0 || pod.has_finished() {
                    delete(pod, cx)?;
                }
            }
        }

        let is_current = |pod: &Pod| pod.label(REVISION_LABEL) == model.label(REVISION_LABEL);
        let (available, unavailable): (Vec<&Arc<Pod>>, Vec<_>) = wanted.iter().flatten().partition(|pod| {
            !pod.is_terminating() && Readiness::of(pod).is_available(spec.min_ready_seconds, subject, cx)
        });
        let (desired, serving) = (count(wanted.iter()), count(available.iter()));
        if let Some(most) = most_unavailable(spec, desired) {
            let is_outdated = |pod: &&&Arc<Pod>| !is_current(pod) && !pod.is_terminating();
            let spare = usize::try_from(most - (desired - serving)).unwrap_or(0);
            for pod in unavailable.iter().filter(is_outdated).chain(available.iter().filter(is_outdated).take(spare)) {
                delete(pod, cx)?;
            }
        }
        let pods = || wanted.iter().flatten();
        let reported = cx.api.edit_status(&subject.key, |shown: &mut DaemonSet| {
            let status = shown.status.get_or_insert_default();
            status.observed_generation = set.metadata.generation;
            (status.desired_number_scheduled, status.number_misscheduled) = (desired, misscheduled);
            status.current_number_scheduled = count(pods());
            status.number_ready = count(pods().filter(|pod| pod.is_ready()));
            status.updated_number_scheduled = unless_zero(count(pods().filter(|pod| is_current(pod))));
            (status.number_available, status.number_unavailable) =
                (unless_zero(serving), unless_zero(desired - serving));
        });
        reported.and(outcome)
    }
}

fn delete(pod: &Pod, cx: &mut Context<'_>) -> Result<()> {
    cx.api.delete(&Ref::to::<Pod>(pod.key()), &Deletion::default())
}

/// `None` if pods are updated only when deleted.
fn most_unavailable(spec: &DaemonSetSpec, desired: i32) -> Option<i32> {
    let strategy = spec.update_strategy.as_ref().filter(|strategy| strategy.type_.as_deref() != Some("OnDelete"))?;
    Some(match strategy.rolling_update.as_ref()?.max_unavailable.as_ref()? {
        IntOrString::Int(count) => (*count).max(1),
        IntOrString::String(share) => {
            (share.trim_end_matches('%').parse().unwrap_or(0).clamp(1, 100) * desired + 99) / 100
        }
    })
}

/// What each of its pods is, before it is given a node.
fn model_pod(set: &DaemonSet, spec: &DaemonSetSpec) -> Pod {
    let mut pod = ownership::pod_from(set, &spec.template);
    let labels = pod.metadata.labels.get_or_insert_default();
    labels.insert(REVISION_LABEL.into(), ownership::template_hash(&spec.template));
    labels.extend(set.annotation(TEMPLATE_GENERATION).map(|count| ("pod-template-generation".into(), count.into())));
    let tolerations = pod.spec.get_or_insert_default().tolerations.get_or_insert_default();
    for (key, effect) in TOLERATED {
        let [key, effect, operator] = [format!("node.kubernetes.io/{key}"), effect.into(), "Exists".into()].map(Some);
        tolerations.retain(|own| (&own.key, &own.effect, &own.operator) != (&key, &effect, &operator));
        tolerations.push(Toleration { key, effect, operator, ..Default::default() });
    }
    pod
}

/// The scheduler places it like any pod, so it may have to wait for room.
fn pinned(mut pod: Pod, node: &str) -> Pod {
    let there =
        NodeSelectorRequirement { key: "metadata.name".into(), operator: "In".into(), values: Some(vec![node.into()]) };
    let terms = vec![NodeSelectorTerm { match_fields: Some(vec![there]), match_expressions: None }];
    let affinity =
        pod.spec.get_or_insert_default().affinity.get_or_insert_default().node_affinity.get_or_insert_default();
    affinity.required_during_scheduling_ignored_during_execution = Some(NodeSelector { node_selector_terms: terms });
    pod
}

fn target_of(pod: &Pod) -> Option<&str> {
    pod.node().or_else(|| {
        let required = node_affinity(pod)?.required_during_scheduling_ignored_during_execution.as_ref()?;
        Some(required.node_selector_terms.first()?.match_fields.as_ref()?.first()?.values.as_ref()?.first()?)
    })
}
