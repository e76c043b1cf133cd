//! What the scheduler makes of a pod.

use serde_json::Value;

use crate::support::{manifests::*, *};

/// A pod's node, or else the scheduler's reason.
pub type Placement = Result<String, String>;

#[track_caller]
pub fn assert_held(placed: Placement, why: &str) {
    assert!(placed.as_ref().is_err_and(|message| message.contains(why)), "{placed:?}");
}

impl Kubernetes {
    pub async fn place(&self, name: &str, spec: Value) -> Placement {
        self.create(PODS, pod_with(name, spec)).await;
        self.placement(name).await
    }

    pub async fn placement(&self, name: &str) -> Placement {
        self.until_object(PODS, name, |pod| is_unschedulable(pod) || pod["spec"]["nodeName"].is_string()).await;
        let pod = self.get(PODS, name).await;
        let node = pod["spec"]["nodeName"].as_str().map(Into::into);
        node.ok_or_else(|| text(&condition(&pod, "PodScheduled")["message"]).into())
    }
}
