//! `exhaustQuota`: a ResourceQuota leaves a system's namespace no room for a new pod.

use async_trait::async_trait;
use k8s_openapi::api::core::v1::{Container, Pod, PodSpec, ResourceQuota};
use kube::{
    Api, ResourceExt,
    api::{DeleteParams, ObjectMeta, PostParams},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    chaos::Dice,
    faults::{Fault, Injected, Result, if_lasting, see},
    history::Harm,
    kubernetes::{create, unless_gone},
    runner::Stage,
    scenario::{Invalid, Scope, Span},
    systems::SystemName,
};

/// A quota allows a system's namespace no new pods.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with system and for")]
pub struct ExhaustQuota {
    system: SystemName,
    /// How long it lasts. Without this it stays.
    #[serde(rename = "for")]
    lasts: Option<Span>,
}

#[async_trait]
impl Fault for ExhaustQuota {
    fn validate(&self, scope: &Scope<'_>) -> std::result::Result<(), Invalid> {
        scope.system(&self.system).map(drop)
    }

    fn draw(dice: &mut Dice<'_>) -> Option<Value> {
        Some(json!({"system": dice.system()?.0.as_str(), "for": dice.length()}))
    }

    fn lies_in_wait(&self) -> bool {
        true
    }

    fn harm(&self) -> Harm {
        if_lasting(self.lasts, Harm::Blocking)
    }

    fn lasts(&self) -> Option<Span> {
        self.lasts
    }

    async fn inject<'a>(&self, stage: &'a Stage) -> Result<Injected<'a>> {
        let quotas = Api::<ResourceQuota>::namespaced(stage.backend.admin(), self.system.as_str());
        let pods = Api::<Pod>::namespaced(stage.backend.admin(), self.system.as_str());
        let quota = json!({"metadata": {"generateName": "shakedown-"}, "spec": {"hard": {"pods": "0"}}});
        let name = create(&quotas, quota).await?.name_any();
        let confirmation = async move {
            let is_refused = || async {
                match pods.create(&PostParams { dry_run: true, ..PostParams::default() }, &trial_pod()).await {
                    Err(kube::Error::Api(status)) if status.code == 403 => Ok(true),
                    outcome => Ok(outcome.map(|_| false)?),
                }
            };
            see("a new pod is refused".into(), is_refused).await
        };
        let lift = async move { unless_gone(quotas.delete(&name, &DeleteParams::default()).await).map(drop) };
        Ok(Injected::new(format!("allow {} no new pods", self.system), confirmation).healed_by(lift))
    }
}

fn trial_pod() -> Pod {
    let container =
        Container { name: "none".into(), image: Some("shakedown.invalid/none".into()), ..Container::default() };
    Pod {
        metadata: ObjectMeta { name: Some("shakedown-trial".into()), ..ObjectMeta::default() },
        spec: Some(PodSpec { containers: vec![container], ..PodSpec::default() }),
        status: None,
    }
}
