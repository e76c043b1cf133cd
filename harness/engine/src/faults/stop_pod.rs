//! `killPod` and `deletePod`: a pod stops, at once or with its grace period.

use async_trait::async_trait;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use shakedown_core::{
    fault::{Fault, FaultContext, PodRef, Result, Sampler, Scope, confirm},
    history::{Harm, Way},
    kubernetes::{PodUid, is_terminating},
    parse::ParseError,
    system::{FaultError, Injected},
};
use shakedown_ports::main_containers;

/// A pod's processes die at once, and the kubelet restarts them.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with pod, and perhaps container")]
pub struct KillPod {
    pod: PodRef,
    /// Just this one. The others run on.
    container: Option<String>,
}

#[async_trait]
impl Fault for KillPod {
    fn validate(&self, scope: &Scope<'_>) -> std::result::Result<(), ParseError> {
        scope.pod(&self.pod)
    }

    fn draw(sampler: &mut Sampler<'_>) -> Option<Value> {
        Some(json!({"pod": sampler.pod()?}))
    }

    fn harm(&self) -> Harm {
        Harm::Passing
    }

    async fn inject<'a>(&self, cx: &'a dyn FaultContext) -> Result<Injected<'a>> {
        let pod = cx.pod(&self.pod).await?;
        let _turn = cx.fault_lock.lock().await;
        let (victim, has_died) = match &self.container {
            Some(name) => {
                (format!("the container {name} of {}", self.pod), cx.backend.kill_container(&pod, name).await?)
            }
            None => (self.pod.to_string(), cx.backend.kill_pod(&pod).await?),
        };
        if !has_died {
            return Err(FaultError::NoEffect(format!("{victim} had no process to kill")));
        }
        if self.container.as_ref().is_none_or(|name| main_containers(&pod).any(|main| main.name == *name)) {
            cx.note_kill(&pod, Way::Exit).await;
        }
        Ok(Injected::new(format!("kill {victim}"), async { Ok("its processes are gone".into()) }))
    }
}

/// A pod is deleted, with its grace period.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with pod")]
pub struct DeletePod {
    pod: PodRef,
}

#[async_trait]
impl Fault for DeletePod {
    fn validate(&self, scope: &Scope<'_>) -> std::result::Result<(), ParseError> {
        scope.pod(&self.pod)
    }

    fn draw(sampler: &mut Sampler<'_>) -> Option<Value> {
        Some(json!({"pod": sampler.pod()?}))
    }

    fn harm(&self) -> Harm {
        Harm::Passing
    }

    async fn inject<'a>(&self, cx: &'a dyn FaultContext) -> Result<Injected<'a>> {
        let pod = cx.pod(&self.pod).await?;
        cx.delete_pod(&pod).await?;
        Ok(Injected::new(format!("delete {}", self.pod), see_leaving(cx, pod)))
    }
}

pub(super) async fn see_leaving(cx: &dyn FaultContext, pod: Pod) -> Result<String> {
    confirm(format!("{} is terminating or gone", pod.name_any()), || async {
        let now = cx.pods_beside(&pod).get_opt(&pod.name_any()).await?;
        Ok(now.is_none_or(|now| is_terminating(&now) || PodUid::of(&now) != PodUid::of(&pod)))
    })
    .await
}
