//! `failExpansion`: the storage back end cannot grow a member's volume, whose claim stays `Resizing`.

use async_trait::async_trait;
use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use kube::{Api, ResourceExt};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Config, claim_of};
use crate::{
    chaos::Dice,
    faults::{Fault, FaultError, Injected, Result, if_lasting, see_strike, until},
    history::Harm,
    runner::Stage,
    scenario::{Invalid, PodRef, Scope, Span},
    systems::ActionType,
};

pub const ACTION: ActionType = ActionType::of::<FailExpansion>("failExpansion");

/// The storage back end cannot grow a pod's volume.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with pod and for")]
struct FailExpansion {
    pod: PodRef,
    /// How long it lasts. Without this it stays.
    #[serde(rename = "for")]
    lasts: Option<Span>,
}

#[async_trait]
impl Fault for FailExpansion {
    fn validate(&self, scope: &Scope<'_>) -> std::result::Result<(), Invalid> {
        scope.pod(&self.pod)
    }

    fn draw(dice: &mut Dice<'_>) -> Option<Value> {
        let (name, system) = dice.system_of::<Config>().filter(|(_, system)| system.size.is_some())?;
        Some(json!({"pod": dice.pod_of(name, system)?, "for": dice.length().max(dice.length())}))
    }

    fn lies_in_wait(&self) -> bool {
        true
    }

    fn harm(&self) -> Harm {
        if_lasting(self.lasts, Harm::Narrowing)
    }

    fn lasts(&self) -> Option<Span> {
        self.lasts
    }

    async fn inject<'a>(&self, stage: &'a Stage) -> Result<Injected<'a>> {
        let (backend, pod) = (&*stage.backend, stage.pod(&self.pod).await?);
        let claims =
            Api::<PersistentVolumeClaim>::namespaced(stage.backend.admin(), &pod.namespace().unwrap_or_default());
        let volume = claims.get_opt(&claim_of(&pod.name_any())).await?.and_then(|claim| claim.spec?.volume_name);
        let volume = volume.ok_or_else(|| FaultError::NoEffect(format!("{} had no MariaDB volume", self.pod)))?;
        backend.set_expansion_broken(&volume, true);

        let watched = volume.clone();
        let struck = until(move || backend.failed_expansions(&watched).is_some_and(|failures| failures > 0));
        let confirmation = see_strike(stage, self.lasts, "an attempt to grow the volume failed", struck);
        Ok(Injected::new(format!("fail the expansion of the volume of {}", self.pod), confirmation).healed_by(
            async move {
                backend.set_expansion_broken(&volume, false);
                Ok(())
            },
        ))
    }
}
