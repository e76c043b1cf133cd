//! The harness's own reading of Kubernetes objects, and its waiting for them.

mod calls;
mod condition;
mod discovery;
mod kinds;

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
    fmt::Debug,
    sync::Arc,
    time::Duration,
};

pub use calls::{CallFilter, Phase, Verb};
pub use condition::Condition;
pub use discovery::{api_for, api_of, as_served, is_unserved, owner};
use k8s_openapi::{
    api::{
        apps::v1::StatefulSet,
        core::v1::{ContainerStatus, Node, PersistentVolumeClaim, Pod},
    },
    apimachinery::pkg::apis::meta::v1::Time,
};
pub(crate) use kinds::ObjectKeys;
pub use kinds::{Kinds, ObjectKind, ObjectRef};
use kube::{
    Api, Client, Resource, ResourceExt,
    api::{ListParams, PostParams},
};
use serde::{Serialize, de::DeserializeOwned};
pub use shakedown_ports::controller::is_terminating;
use shakedown_ports::{
    Field, NodeName,
    controller::{self, taints},
};
use tokio::time::{Instant, sleep};

use crate::error::{Error, Result};

/// Marks the namespace of a system under test.
pub const SYSTEM_LABEL: &str = "shakedown.dev/system";
/// In the API server's message, when it could not call one.
pub const WEBHOOK_FAILURE: &str = "failed calling webhook";
const CONVERSION_FAILURE: &str = "conversion webhook for ";
const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// Tells a pod from its successors, which share its name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PodUid(pub String);

impl PodUid {
    pub fn of(pod: &Pod) -> Self {
        Self(pod.metadata.uid.clone().unwrap_or_default())
    }
}

pub fn node_of(pod: &Pod) -> Option<NodeName> {
    controller::node_of(pod).map(NodeName::from)
}

/// The names of the PVCs that it mounts. Those of its ephemeral volumes come last.
pub fn pvcs_of(pod: &Pod) -> impl Iterator<Item = Cow<'_, str>> {
    let volumes = || pod.spec.iter().flat_map(|spec| spec.volumes.iter().flatten());
    let named = volumes().filter_map(|volume| Some(Cow::from(&volume.persistent_volume_claim.as_ref()?.claim_name)));
    let ephemeral = volumes().filter(|volume| volume.ephemeral.is_some());
    named.chain(ephemeral.map(|volume| format!("{}-{}", pod.name_any(), volume.name).into()))
}

/// That of its first pod.
pub fn first_ordinal(set: &StatefulSet) -> u32 {
    set.spec.given().and_then(|spec| spec.ordinals.as_ref()?.start).unwrap_or(0).unsigned_abs()
}

/// Whether the namespace holds parts of the cluster itself, which only kind has.
pub fn is_clusters_own(namespace: &str) -> bool {
    ["kube-system", "kube-public", "kube-node-lease", "local-path-storage"].contains(&namespace)
}

/// Only kind has these objects, so they must not count in an assertion or an end state.
pub fn is_part_of_cluster(kind: &str, namespace: &str, name: &str) -> bool {
    let leads_to_api_server = ["Service", "Endpoints", "EndpointSlice"].contains(&kind);
    is_clusters_own(namespace) || (leads_to_api_server && (namespace, name) == ("default", "kubernetes"))
}

/// The node that the scheduler chose for the PVC's volume.
pub fn selected_node(pvc: &PersistentVolumeClaim) -> Option<NodeName> {
    Some(pvc.metadata.annotations.as_ref()?.get("volume.kubernetes.io/selected-node")?.as_str().into())
}

/// Whether it is an access or token review, which is posted but changes nothing.
pub fn is_review(uri: &http::Uri) -> bool {
    ["/apis/authorization.k8s.io/", "/apis/authentication.k8s.io/"].iter().any(|group| uri.path().starts_with(group))
}

/// Whether the API server refused a write because it could not call a webhook.
pub fn is_webhook_failure(error: &kube::Error) -> bool {
    matches!(error, kube::Error::Api(status) if status.code == 500 && status.message.contains(WEBHOOK_FAILURE))
        || is_conversion_failure(error)
}

/// Whether an object could not be had in the version that was asked for, as the CRD's webhook failed.
pub fn is_conversion_failure(error: &impl std::fmt::Display) -> bool {
    error.to_string().contains(CONVERSION_FAILURE)
}

/// That of an init container too.
pub fn container_status<'a>(pod: &'a Pod, name: &str) -> Option<&'a ContainerStatus> {
    let status = pod.status.as_ref()?;
    status.container_statuses.iter().chain(&status.init_container_statuses).flatten().find(|own| own.name == name)
}

/// Whether a webhook or a policy stood in the way of a write.
pub fn is_refused_by_admission(error: &kube::Error) -> bool {
    let is_denial = |text: &str| text.starts_with("admission webhook") || text.contains("ValidatingAdmissionPolicy '");
    is_webhook_failure(error) || matches!(error, kube::Error::Api(status) if is_denial(&status.message))
}

/// The same object, marked for deletion.
pub fn leaving<K: Resource + Clone>(object: &K) -> Arc<K> {
    let mut object = object.clone();
    object.meta_mut().deletion_timestamp.get_or_insert(Time(Default::default()));
    Arc::new(object)
}

pub fn has_labels(object: &impl Resource, labels: &BTreeMap<String, String>) -> bool {
    labels.iter().all(|(key, value)| object.labels().get(key) == Some(value))
}

pub fn has_condition(pod: &Pod, name: &str, status: &str) -> bool {
    let mut conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
    conditions.any(|condition| condition.type_ == name && condition.status == status)
}

pub fn taint_keys(node: &Node) -> impl Iterator<Item = &str> {
    taints(node).filter(|taint| taint.effect != "PreferNoSchedule").map(|taint| taint.key.as_str())
}

pub fn is_ready(node: &Node) -> bool {
    let mut conditions = node.status.iter().flat_map(|status| status.conditions.iter().flatten());
    conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True")
}

/// Whether an ordinary pod could be scheduled there.
pub fn takes_pods(node: &Node) -> bool {
    is_ready(node)
        && node.spec.as_ref().is_none_or(|spec| spec.unschedulable != Some(true))
        && taint_keys(node).next().is_none()
}

/// The nodes that take new pods.
pub async fn open_nodes(client: Client) -> Result<BTreeSet<NodeName>> {
    let nodes = Api::<Node>::all(client).list(&ListParams::default()).await?;
    Ok(nodes.iter().filter(|node| takes_pods(node)).map(|node| node.name_any().as_str().into()).collect())
}

pub async fn create<K>(api: &Api<K>, manifest: serde_json::Value) -> Result<K>
where
    K: Clone + Debug + Serialize + DeserializeOwned,
{
    let object = serde_json::from_value(manifest).map_err(|error| Error::Bug(format!("a bad manifest: {error}")))?;
    Ok(api.create(&PostParams::default(), &object).await?)
}

/// Counts "not found" as done.
pub fn unless_gone<T>(outcome: kube::Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(kube::Error::Api(status)) if status.code == 404 => Ok(None),
        outcome => Ok(Some(outcome?)),
    }
}

/// Asks until the answer is yes, and gives false if `patience` runs out first.
pub async fn eventually<F: Future<Output = Result<bool>>>(
    patience: Duration,
    mut ask: impl FnMut() -> F,
) -> Result<bool> {
    let deadline = Instant::now() + patience;
    while !ask().await? {
        if Instant::now() >= deadline {
            return Ok(false);
        }
        sleep(POLL_INTERVAL).await;
    }
    Ok(true)
}

/// Like [`eventually`], for what the run cannot do without.
pub async fn wait_for<F: Future<Output = Result<bool>>>(
    what: &str,
    patience: Duration,
    ask: impl FnMut() -> F,
) -> Result<()> {
    if eventually(patience, ask).await? { Ok(()) } else { Err(Error::gave_up(what, patience)) }
}

/// The class of every system's PVCs: local volumes, made where the pod is first scheduled.
pub const STORAGE_CLASS: &str = "shakedown-local";

#[test]
fn the_api_servers_service_is_the_clusters_own() {
    assert!(is_part_of_cluster("Service", "default", "kubernetes") && is_part_of_cluster("Pod", "kube-system", "dns"));
    assert!(
        !is_part_of_cluster("Service", "shop", "kubernetes") && !is_part_of_cluster("Pod", "default", "kubernetes")
    );
}
