//! The harness's own reading of Kubernetes objects, and its waiting for them.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Debug,
    sync::Arc,
    time::Duration,
};

use http::{HeaderValue, Response, StatusCode, header::CONTENT_TYPE};
use k8s_openapi::{
    api::core::v1::{Node, PersistentVolumeClaim, Pod},
    apimachinery::pkg::apis::meta::v1::{OwnerReference, Time},
};
use kube::{
    Api, Client, Resource, ResourceExt,
    api::{ListParams, PostParams},
    client::Body,
    core::{DynamicObject, GroupVersionKind},
};
use serde::{Serialize, de::DeserializeOwned};
use shakedown_ports::NodeName;
use shakedown_sim::NOT_MODELLED;
use tokio::time::{Instant, sleep};

use crate::{
    error::{Error, Result},
    runner::manifests::api_of,
};

/// Marks the namespace of a system under test.
pub const SYSTEM_LABEL: &str = "shakedown.dev/system";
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
    pod.spec.as_ref()?.node_name.as_deref().map(NodeName::from)
}

/// The names of the claims that it mounts.
pub fn claims_of(pod: &Pod) -> impl Iterator<Item = &str> {
    let volumes = pod.spec.iter().flat_map(|spec| spec.volumes.iter().flatten());
    volumes.filter_map(|volume| Some(&*volume.persistent_volume_claim.as_ref()?.claim_name))
}

/// Whether the namespace holds parts of the cluster itself, which only kind has.
pub fn is_clusters_own(namespace: &str) -> bool {
    ["kube-system", "kube-public", "kube-node-lease", "local-path-storage"].contains(&namespace)
}

/// The node that the scheduler chose for the claim's volume.
pub fn selected_node(claim: &PersistentVolumeClaim) -> Option<NodeName> {
    Some(claim.metadata.annotations.as_ref()?.get("volume.kubernetes.io/selected-node")?.as_str().into())
}

/// Whether it is an access or token review, which is posted but changes nothing.
pub fn is_review(uri: &http::Uri) -> bool {
    ["/apis/authorization.k8s.io/", "/apis/authentication.k8s.io/"].iter().any(|group| uri.path().starts_with(group))
}

pub fn is_terminating(object: &impl Resource) -> bool {
    object.meta().deletion_timestamp.is_some()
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
    let taints = node.spec.iter().flat_map(|spec| spec.taints.iter().flatten());
    taints.filter(|taint| taint.effect != "PreferNoSchedule").map(|taint| taint.key.as_str())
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

/// What the reference of an object in `namespace` points at, if that exists.
pub async fn owner(client: &Client, namespace: &str, reference: &OwnerReference) -> Result<Option<DynamicObject>> {
    let found = match api_of(client, &GroupVersionKind::from(reference.clone()), Some(namespace)).await {
        Ok(api) => api.get_opt(&reference.name).await,
        Err(error) => Err(error),
    };
    match found {
        Ok(found) => Ok(found.filter(|owner| owner.metadata.uid.as_ref() == Some(&reference.uid))),
        // A reference may name anything, even a kind that the cluster lacks.
        Err(kube::Error::Api(status)) if status.code < 502 => Ok(None),
        Err(kube::Error::Discovery(_) | kube::Error::BuildRequest(_)) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

pub async fn create<K>(api: &Api<K>, manifest: serde_json::Value) -> Result<K>
where
    K: Clone + Debug + Serialize + DeserializeOwned,
{
    let object = serde_json::from_value(manifest).map_err(|error| Error::Bug(format!("a bad manifest: {error}")))?;
    Ok(api.create(&PostParams::default(), &object).await?)
}

/// What an API server answers when it refuses a call.
pub fn refusal(status: StatusCode, message: &str) -> Response<Body> {
    let reason = match status.as_u16() {
        413 => "RequestEntityTooLarge".into(),
        422 => "Invalid".into(),
        500 => "InternalError".into(),
        501 => NOT_MODELLED.into(),
        504 => "Timeout".into(),
        _ => status.canonical_reason().unwrap_or_default().replace(' ', ""),
    };
    let body = serde_json::json!({
        "kind": "Status", "apiVersion": "v1", "metadata": {},
        "status": "Failure", "code": status.as_u16(), "reason": reason, "message": message,
    });
    let mut response = Response::new(body.to_string().into_bytes().into());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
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
