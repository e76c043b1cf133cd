//! `unschedulable`: a pod is deleted, and its successor fits on no node.
//!
//! The real scheduler does the refusing. A blocker pod on the control plane repels the successor
//! from every node with the same operating system, which is all of them.

use std::collections::BTreeMap;

use async_trait::async_trait;
use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api, ResourceExt,
    api::{DeleteParams, ListParams, Preconditions},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use shakedown_core::{
    error,
    fault::{Fault, FaultContext, PodRef, Result, Sampler, Scope, confirm, if_lasting},
    history::Harm,
    kubernetes::{create, has_condition, unless_gone},
    parse::{ParseError, Span},
    system::{FaultError, Injected},
};
use shakedown_ports::NodeName;

/// A pod is deleted, and its successor fits on no node.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with pod and for")]
pub struct Unschedulable {
    pod: PodRef,
    /// How long it lasts. Without this it stays.
    #[serde(rename = "for")]
    lasts: Option<Span>,
}

#[async_trait]
impl Fault for Unschedulable {
    fn validate(&self, scope: &Scope<'_>) -> std::result::Result<(), ParseError> {
        scope.pod(&self.pod)
    }

    fn draw(sampler: &mut Sampler<'_>) -> Option<Value> {
        Some(json!({"pod": sampler.pod()?, "for": sampler.length()}))
    }

    fn harm(&self) -> Harm {
        if_lasting(self.lasts, Harm::Confining)
    }

    fn lasts(&self) -> Option<Span> {
        self.lasts
    }

    async fn inject<'a>(&self, cx: &'a dyn FaultContext) -> Result<Injected<'a>> {
        let pod = cx.pod(&self.pod).await?;
        let (pods, labels) = (cx.pods_beside(&pod), shared_labels(&pod));
        let blocker = match create(&pods, blocker(&labels)).await {
            Err(error::Error::Api(error)) if matches!(&*error, kube::Error::Api(status) if status.code == 403) => {
                return Err(FaultError::NoEffect(format!("the pod that would repel {} was forbidden", self.pod)));
            }
            outcome => outcome?.name_any(),
        };
        cx.delete_pod(&pod).await?;

        let selector = labels.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(",");
        let (successors, evidence) =
            (Successors { pods, selector }, format!("the scheduler finds no node for {}", self.pod));
        let watched = successors.clone();
        let confirmation = async move { confirm(evidence, || async { Ok(watched.refused().await?.is_some()) }).await };
        let description = format!("make {} unschedulable", self.pod);
        Ok(Injected::new(description, confirmation).healed_by(async move { successors.unblock(&blocker).await }))
    }
}

/// A pod and its successors.
#[derive(Clone)]
struct Successors {
    pods: Api<Pod>,
    selector: String,
}

impl Successors {
    async fn refused(&self) -> error::Result<Option<Pod>> {
        let pods = self.pods.list(&ListParams::default().labels(&self.selector)).await?;
        Ok(pods.into_iter().find(|pod| has_condition(pod, "PodScheduled", "False")))
    }

    /// Kubernetes 1.34 takes up to five minutes to try a pod again after the pod that repelled it has
    /// gone. So the refused pod, which never ran, goes too, and the next is tried at once.
    async fn unblock(&self, blocker: &str) -> error::Result<()> {
        let refused = self.refused().await?;
        unless_gone(self.pods.delete(blocker, &DeleteParams::default().grace_period(0)).await)?;
        let Some(pod) = refused else { return Ok(()) };
        let unchanged = Preconditions { uid: pod.uid(), resource_version: pod.resource_version() };
        match self.pods.delete(&pod.name_any(), &DeleteParams::default().preconditions(unchanged)).await {
            // It has been tried again already.
            Err(kube::Error::Api(status)) if status.code == 409 => Ok(()),
            outcome => unless_gone(outcome).map(drop),
        }
    }
}

/// The labels that the pod shares with its successors.
fn shared_labels(pod: &Pod) -> BTreeMap<String, String> {
    match pod.labels().get_key_value("statefulset.kubernetes.io/pod-name") {
        Some((key, name)) => [(key.clone(), name.clone())].into(),
        None => pod.labels().clone(),
    }
}

/// It need not run, so its image does not exist.
fn blocker(labels: &BTreeMap<String, String>) -> Value {
    json!({
        "metadata": {"generateName": "shakedown-blocker-"},
        "spec": {
            "nodeName": NodeName::control_plane().as_str(),
            "tolerations": [{"operator": "Exists"}],
            "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [
                {"labelSelector": {"matchLabels": labels}, "topologyKey": "kubernetes.io/os"},
            ]}},
            "containers": [{"name": "none", "image": "shakedown.invalid/none", "imagePullPolicy": "Never"}],
        },
    })
}
