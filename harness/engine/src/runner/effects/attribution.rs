//! Traces a deletion back through Kubernetes' controllers, by what the cluster holds just after it.

use k8s_openapi::{
    api::{
        apps::v1::{DaemonSet, Deployment, ReplicaSet, StatefulSet},
        core::v1::{Namespace, Node, Pod},
    },
    apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition,
    apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference},
};
use kube::{Api, Resource, ResourceExt};
use serde::Serialize;
use shakedown_core::{
    error::Result,
    history::{Author, Cause, Departure, Way},
    kubernetes::{ObjectKind, PodUid, first_ordinal, is_terminating, node_of, owner, pvcs_of},
    state::SystemName,
};
use shakedown_ports::Field;

use crate::{runner::RunContext, sim::Objects};

/// Kubernetes puts these on a node that has failed.
const FAILURE_TAINTS: [&str; 2] = ["node.kubernetes.io/unreachable", "node.kubernetes.io/not-ready"];
const OUT_OF_SERVICE: &str = "node.kubernetes.io/out-of-service";

/// Of an object of any kind. `None` if neither an owner, its namespace nor its CRD accounts for its going.
pub async fn of_cascade(cx: &RunContext, kind: ObjectKind, object: &ObjectMeta) -> Result<Option<Cause>> {
    let (admin, provenance) = (cx.backend.admin(), &cx.provenance);
    let contents = |whole: String| Some(Cause { author: provenance.deleter_of(&whole), way: Way::Contents(whole) });
    let namespace = object.namespace.as_deref().unwrap_or_default();
    if !namespace.is_empty()
        && Api::<Namespace>::all(admin.clone()).get_opt(namespace).await?.as_ref().is_none_or(is_terminating)
    {
        return Ok(contents(format!("Namespace/{namespace}")));
    }
    let resource = kind.resource();
    let crd = format!("{}.{}", resource.plural, resource.group);
    if !kind.is_built_in()
        && Api::<CustomResourceDefinition>::all(admin.clone()).get_opt(&crd).await?.as_ref().is_none_or(is_terminating)
    {
        return Ok(contents(format!("CustomResourceDefinition/{crd}")));
    }
    let mut cause = None;
    for reference in object.owner_references.iter().flatten() {
        if owner(&admin, namespace, reference).await?.is_some_and(|owner| !is_terminating(&owner)) {
            return Ok(None);
        }
        let collected = Way::GarbageCollection;
        cause = match provenance.cause_of_deletion(&reference.uid) {
            Some(Cause { author, way: Way::Call }) => {
                Some(Cause { author, way: collected(Some(format!("{}/{}", reference.kind, reference.name))) })
            }
            Some(inherited) => Some(inherited),
            None => cause.or(Some(Cause { author: Author::Operator, way: collected(None) })),
        };
    }
    Ok(cause)
}

/// Of a pod that no call named.
pub async fn of_pod(cx: &RunContext, pod: &Pod) -> Result<Cause> {
    if let Some(cause) = of_disruption_target(cx, pod).await? {
        return Ok(cause);
    }
    if let Some(cause) = of_cascade(cx, ObjectKind::POD, &pod.metadata).await? {
        return Ok(cause);
    }
    let Some(workload @ Workload { kind, .. }) = workload_of(cx, pod).await? else {
        let kind = controller_of(&pod.metadata).map_or("controller", |reference| &reference.kind);
        return Ok(Cause { author: Author::Operator, way: Way::Controller(kind.into()) });
    };
    let phase = pod.status.as_ref().and_then(|status| status.phase.as_deref());
    let has_finished = matches!(phase, Some("Failed" | "Succeeded"));
    Ok(match workload.departure {
        Departure::ScaledAway { .. } => Cause { author: workload.scaled_by, way: Way::ScaleDown(kind) },
        // A status can be written by others than the kubelet.
        _ if has_finished && cx.backend.running_pods().await?.contains(&PodUid::of(pod)) => {
            Cause { author: Author::Operator, way: Way::Controller(kind.into()) }
        }
        _ if has_finished => Cause { author: Author::Failure, way: Way::Exit },
        _ if workload.leaves_its_node => of_unfit_node(cx, pod).await?,
        _ => Cause { author: workload.updated_by, way: Way::RollingUpdate(kind) },
    })
}

/// Of a DaemonSet's pod whose node no longer suits it.
async fn of_unfit_node(cx: &RunContext, pod: &Pod) -> Result<Cause> {
    let (name, way) = (node_of(pod).map(|name| name.to_string()), Way::Controller("DaemonSet".into()));
    let nodes = Api::<Node>::all(cx.backend.admin());
    let Some(node) = (if let Some(name) = name { nodes.get_opt(&name).await? } else { None }) else {
        return Ok(Cause { author: Author::Failure, way });
    };
    let mut taints = node.spec.iter().flat_map(|spec| spec.taints.iter().flatten());
    let author = match taints.find(|taint| taint.effect == "NoExecute" && !FAILURE_TAINTS.contains(&&*taint.key)) {
        Some(taint) => cx.provenance.author_of_taint(&node, &taint.key),
        None => cx.provenance.author_of(&node, "labels"),
    };
    Ok(Cause { author, way })
}

/// Whoever takes a pod from its node says so in a condition.
async fn of_disruption_target(cx: &RunContext, pod: &Pod) -> Result<Option<Cause>> {
    let mut conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
    let marked = conditions.find(|condition| condition.type_ == "DisruptionTarget" && condition.status == "True");
    let (Some(reason), Some(name)) = (marked.and_then(|condition| condition.reason.as_deref()), node_of(pod)) else {
        return Ok(None);
    };
    let node = Api::<Node>::all(cx.backend.admin()).get_opt(name.as_str()).await?;
    let taints = node.iter().flat_map(|node| node.spec.iter().flat_map(|spec| spec.taints.iter().flatten()));
    let evicting: Vec<_> = taints.filter(|taint| taint.effect == "NoExecute").map(|taint| &*taint.key).collect();
    let author_of = |key| node.as_ref().map_or(Author::Operator, |node| cx.provenance.author_of_taint(node, key));
    let (author, way) = match reason {
        "DeletionByTaintManager" => {
            let deliberate = evicting.iter().find(|key| !FAILURE_TAINTS.contains(key));
            (deliberate.map_or(Author::Failure, |key| author_of(key)), Way::Taint(name.to_string()))
        }
        "DeletionByPodGC" => (author_of(OUT_OF_SERVICE), Way::NodeRemoval(name.to_string())),
        "PreemptionByScheduler" => (Author::Operator, Way::Preemption),
        "TerminationByKubelet" => (Author::Failure, Way::Exit),
        _ => return Ok(None),
    };
    Ok(Some(Cause { author, way }))
}

pub async fn departure_of(cx: &RunContext, system: &SystemName, pod: &Pod) -> Result<Departure> {
    Ok(match workload_of(cx, pod).await? {
        Some(workload) => workload.departure,
        None if is_listed_or_has_pvc(cx, system, pod).await => Departure::Unmanaged,
        None => Departure::Helper,
    })
}

/// What makes a member of a pod that no workload keeps running. Any other such pod is a helper.
pub async fn is_listed_or_has_pvc(cx: &RunContext, system: &SystemName, pod: &Pod) -> bool {
    pvcs_of(pod).next().is_some() || cx.has_member(system, &pod.name_any()).await
}

/// What keeps a pod running.
struct Workload {
    kind: &'static str,
    departure: Departure,
    scaled_by: Author,
    updated_by: Author,
    /// It is a DaemonSet's, and has the latest template.
    leaves_its_node: bool,
}

impl Workload {
    fn of<K: k8s_openapi::Resource + Resource + Serialize>(cx: &RunContext, object: &K, departure: Departure) -> Self {
        let author_of = |field| cx.provenance.author_of(object, field);
        Self {
            kind: K::KIND,
            departure,
            scaled_by: author_of("replicas"),
            updated_by: author_of("template"),
            leaves_its_node: false,
        }
    }
}

fn controller_of(object: &ObjectMeta) -> Option<&OwnerReference> {
    object.owner_references.iter().flatten().find(|reference| reference.controller == Some(true))
}

async fn workload_of(cx: &RunContext, pod: &Pod) -> Result<Option<Workload>> {
    let objects = Objects::within(&pod.namespace().unwrap_or_default(), &cx.backend);
    let count = |replicas: Option<i32>| replicas.unwrap_or(1).unsigned_abs() as usize;
    let Some(reference) = controller_of(&pod.metadata) else { return Ok(None) };
    Ok(match &*reference.kind {
        "StatefulSet" => {
            let Some(set) = objects.one::<StatefulSet>(&reference.name).await? else { return Ok(None) };
            let replicas = count(set.spec.given().and_then(|spec| spec.replicas));
            let ordinal: usize = pod.name_any().rsplit('-').next().and_then(|text| text.parse().ok()).unwrap_or(0);
            // No count keeps one that is below the first ordinal, so it ranks as the next to go.
            let rank = ordinal.checked_sub(first_ordinal(&set) as usize).unwrap_or(replicas);
            let scaled_away = Departure::ScaledAway { rank, replicas, keeps_names: true };
            Some(Workload::of(cx, &*set, if rank < replicas { Departure::Temporary } else { scaled_away }))
        }
        "DaemonSet" => {
            let set = objects.one::<DaemonSet>(&reference.name).await?;
            set.map(|set| {
                let latest = set.annotations().get("deprecated.daemonset.template.generation");
                let leaves_its_node = pod.labels().get("pod-template-generation") == latest;
                Workload { leaves_its_node, ..Workload::of(cx, &*set, Departure::Temporary) }
            })
        }
        "ReplicaSet" => {
            let Some(set) = objects.one::<ReplicaSet>(&reference.name).await? else { return Ok(None) };
            let scaled_to = |replicas| Departure::ScaledAway { rank: replicas, replicas, keeps_names: false };
            let deployment = match controller_of(&set.metadata) {
                Some(reference) => objects.one::<Deployment>(&reference.name).await?,
                None => None,
            };
            let Some(deployment) = deployment else {
                let replicas = count(set.spec.given().and_then(|spec| spec.replicas));
                return Ok(Some(Workload::of(cx, &*set, scaled_to(replicas))));
            };
            let replicas = count(deployment.spec.given().and_then(|spec| spec.replicas));
            let mut template = set.spec.given().and_then(|spec| spec.template.clone());
            let labels = template.as_mut().and_then(|template| template.metadata.as_mut()?.labels.as_mut());
            labels.into_iter().for_each(|labels| _ = labels.remove("pod-template-hash"));
            let is_outdated = template.as_ref() != deployment.spec.given().map(|spec| &spec.template);
            let departure = if is_outdated && replicas > 0 { Departure::Temporary } else { scaled_to(replicas) };
            Some(Workload::of(cx, &*deployment, departure))
        }
        _ => None,
    })
}
