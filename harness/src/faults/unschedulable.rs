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
use shakedown_ports::NodeName;

use super::{Fault, FaultError, Injected, Result, if_lasting, see};
use crate::{
    chaos::Dice,
    error,
    history::Harm,
    kubernetes::{create, has_condition, unless_gone},
    runner::Stage,
    scenario::{Invalid, PodRef, Scope, Span},
};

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
    fn validate(&self, scope: &Scope<'_>) -> std::result::Result<(), Invalid> {
        scope.pod(&self.pod)
    }

    fn draw(dice: &mut Dice<'_>) -> Option<Value> {
        Some(json!({"pod": dice.pod()?, "for": dice.length()}))
    }

    fn harm(&self) -> Harm {
        if_lasting(self.lasts, Harm::Confining)
    }

    fn lasts(&self) -> Option<Span> {
        self.lasts
    }

    async fn inject<'a>(&self, stage: &'a Stage) -> Result<Injected<'a>> {
        let pod = stage.pod(&self.pod).await?;
        let (pods, labels) = (stage.pods_beside(&pod), lineage(&pod));
        let blocker = match create(&pods, blocker(&labels)).await {
            Err(error::Error::Api(error)) if matches!(&*error, kube::Error::Api(status) if status.code == 403) => {
                return Err(FaultError::NoEffect(format!("the pod that would repel {} was forbidden", self.pod)));
            }
            outcome => outcome?.name_any(),
        };
        stage.delete_pod(&pod).await?;

        let selector = labels.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(",");
        let (line, evidence) = (Line { pods, selector }, format!("the scheduler finds no node for {}", self.pod));
        let watched = line.clone();
        let confirmation = async move { see(evidence, || async { Ok(watched.refused().await?.is_some()) }).await };
        let description = format!("make {} unschedulable", self.pod);
        Ok(Injected::new(description, confirmation).healed_by(async move { line.unblock(stage, &blocker).await }))
    }
}

/// A pod and its successors.
#[derive(Clone)]
struct Line {
    pods: Api<Pod>,
    selector: String,
}

impl Line {
    async fn refused(&self) -> error::Result<Option<Pod>> {
        let pods = self.pods.list(&ListParams::default().labels(&self.selector)).await?;
        Ok(pods.into_iter().find(|pod| has_condition(pod, "PodScheduled", "False")))
    }

    /// Kubernetes 1.34 takes up to five minutes to try a pod again after the pod that repelled it has
    /// gone. So the refused pod, which never ran, goes too, and the next is tried at once.
    async fn unblock(&self, stage: &Stage, blocker: &str) -> error::Result<()> {
        let refused = self.refused().await?;
        self.pods.get_opt(blocker).await?.iter().for_each(|pod| _ = stage.provenance.announce(pod));
        unless_gone(self.pods.delete(blocker, &DeleteParams::default().grace_period(0)).await)?;
        let Some(pod) = refused else { return Ok(()) };
        let announcement = stage.provenance.announce(&pod);
        let unchanged = Preconditions { uid: pod.uid(), resource_version: pod.resource_version() };
        match self.pods.delete(&pod.name_any(), &DeleteParams::default().preconditions(unchanged)).await {
            // It has been tried again already.
            Err(kube::Error::Api(status)) if status.code == 409 => {
                stage.provenance.withdraw(&announcement);
                Ok(())
            }
            outcome => unless_gone(outcome).map(drop),
        }
    }
}

/// The labels that the pod shares with its successors.
fn lineage(pod: &Pod) -> BTreeMap<String, String> {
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
