//! `deletePod`: someone deletes a pod, which has its grace period.

use async_trait::async_trait;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Fault, Injected, Result, see};
use crate::{
    chaos::Dice,
    history::Harm,
    kubernetes::{PodUid, is_terminating},
    runner::Stage,
    scenario::{Invalid, PodRef, Scope},
};

/// A pod is deleted, with its grace period.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with pod")]
pub struct DeletePod {
    pod: PodRef,
}

#[async_trait]
impl Fault for DeletePod {
    fn validate(&self, scope: &Scope<'_>) -> std::result::Result<(), Invalid> {
        scope.pod(&self.pod)
    }

    fn draw(dice: &mut Dice<'_>) -> Option<Value> {
        Some(json!({"pod": dice.pod()?}))
    }

    fn harm(&self) -> Harm {
        Harm::Passing
    }

    async fn inject<'a>(&self, stage: &'a Stage) -> Result<Injected<'a>> {
        let pod = stage.pod(&self.pod).await?;
        stage.delete_pod(&pod).await?;
        Ok(Injected::new(format!("delete {}", self.pod), see_leaving(stage, pod)))
    }
}

pub(super) async fn see_leaving(stage: &Stage, pod: Pod) -> Result<String> {
    see(format!("{} is terminating or gone", pod.name_any()), || async {
        let now = stage.pods_beside(&pod).get_opt(&pod.name_any()).await?;
        Ok(now.is_none_or(|now| is_terminating(&now) || PodUid::of(&now) != PodUid::of(&pod)))
    })
    .await
}
