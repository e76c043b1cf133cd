//! `killPod`: a pod's processes die at once, and its kubelet starts them again.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Fault, FaultError, Injected, Result};
use crate::{
    chaos::Dice,
    history::{Harm, Way},
    runner::Stage,
    scenario::{Invalid, PodRef, Scope},
};

/// A pod's processes die at once, and the kubelet restarts them.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with pod")]
pub struct KillPod {
    pod: PodRef,
}

#[async_trait]
impl Fault for KillPod {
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
        let _turn = stage.levers.lock().await;
        if !stage.backend.kill_pod(&pod).await? {
            return Err(FaultError::NoEffect(format!("{} had no process to kill", self.pod)));
        }
        stage.note_kill(&pod, Way::Exit).await;
        Ok(Injected::new(format!("kill {}", self.pod), async { Ok("its processes are gone".into()) }))
    }
}
