//! The pod and the PVCs that belong to one ordinal.

use std::{cell::Cell, ops::Range, sync::Arc};

use k8s_openapi::api::{
    apps::v1::{StatefulSet, StatefulSetSpec},
    core::v1::{PersistentVolumeClaim, PersistentVolumeClaimVolumeSource, Pod, PodTemplateSpec, Volume},
};

use super::REVISION_LABEL;
use crate::{
    api::{Api, Object, PodExt, Result},
    control::{ownership, pod_cache::Readiness},
};

/// A pod, and what every reconcile asks of it.
pub struct Member {
    pub pod: Arc<Pod>,
    pub ordinal: i32,
    pub revision: Option<String>,
    pub readiness: Readiness,
    pub is_terminating: bool,
    pub has_finished: bool,
    /// It is Pending, and its PVCs have not been seen to exist.
    pub may_lack_pvcs: Cell<bool>,
}

impl Member {
    pub fn of(set: &StatefulSet, pod: Arc<Pod>) -> Option<Self> {
        Some(Self {
            ordinal: ordinal(set, &pod)?,
            revision: pod.label(REVISION_LABEL).map(Into::into),
            readiness: Readiness::of(&pod),
            is_terminating: pod.is_terminating(),
            has_finished: pod.has_finished(),
            may_lack_pvcs: Cell::new(pod.phase() == "Pending"),
            pod,
        })
    }

    pub fn is_at(&self, revision: &str) -> bool {
        self.revision.as_deref() == Some(revision)
    }
}

pub fn ordinal(set: &StatefulSet, pod: &Pod) -> Option<i32> {
    let (parent, number) = pod.name().rsplit_once('-')?;
    number.parse().ok().filter(|_| parent == set.name())
}

/// Those that should have a pod.
pub fn wanted_ordinals(spec: &StatefulSetSpec) -> Range<i32> {
    let first = spec.ordinals.as_ref().and_then(|ordinals| ordinals.start).unwrap_or(0);
    first..first.saturating_add(spec.replicas.unwrap_or(1))
}

pub fn pvc_name(set: &StatefulSet, template: &PersistentVolumeClaim, ordinal: i32) -> String {
    format!("{}-{}-{ordinal}", template.name(), set.name())
}

/// Creates the PVCs that are missing. False if one is being deleted, or is to go with an earlier pod: no pod
/// is made for it.
pub fn ensure_pvcs(api: &mut Api, set: &StatefulSet, spec: &StatefulSetSpec, ordinal: i32) -> Result<bool> {
    let mut usable = true;
    for template in spec.volume_claim_templates.iter().flatten() {
        let key = set.key().sibling(&pvc_name(set, template, ordinal));
        if let Some(existing) = api.get::<PersistentVolumeClaim>(&key) {
            usable &= !existing.is_terminating()
                && ownership::controller_of(&*existing).is_none_or(|owner| owner.kind != "Pod");
            continue;
        }
        let mut pvc = template.clone();
        (pvc.metadata.namespace, pvc.metadata.name) = (Some(key.namespace), Some(key.name));
        pvc.metadata.labels.get_or_insert_default().extend(spec.selector.match_labels.clone().unwrap_or_default());
        api.create(pvc)?;
    }
    Ok(usable)
}

pub fn pod(set: &StatefulSet, spec: &StatefulSetSpec, ordinal: i32, revision: &str, template: &PodTemplateSpec) -> Pod {
    let name = format!("{}-{ordinal}", set.name());
    let mut pod = ownership::pod_from(set, template);
    pod.metadata.name = Some(name.clone());
    pod.metadata.labels.get_or_insert_default().extend([
        (REVISION_LABEL.into(), revision.into()),
        ("statefulset.kubernetes.io/pod-name".into(), name.clone()),
        ("apps.kubernetes.io/pod-index".into(), ordinal.to_string()),
    ]);
    let pod_spec = pod.spec.get_or_insert_default();
    pod_spec.hostname = Some(name);
    pod_spec.subdomain.clone_from(&spec.service_name);
    let mut volumes: Vec<_> = (spec.volume_claim_templates.iter().flatten())
        .map(|template| Volume {
            name: template.name().into(),
            persistent_volume_claim: Some(PersistentVolumeClaimVolumeSource {
                claim_name: pvc_name(set, template, ordinal),
                read_only: None,
            }),
            ..Default::default()
        })
        .collect();
    for own in pod_spec.volumes.take().unwrap_or_default() {
        if !volumes.iter().any(|claimed| claimed.name == own.name) {
            volumes.push(own);
        }
    }
    pod_spec.volumes = (!volumes.is_empty()).then_some(volumes);
    pod
}
