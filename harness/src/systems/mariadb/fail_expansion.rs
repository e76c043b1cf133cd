//! `failExpansion`: the storage back end cannot grow a member's volume, whose claim stays `Resizing`.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use kube::{Api, ResourceExt};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Config, claim_of};
use crate::{
    chaos::Dice,
    faults::{Fault, FaultError, Injected, Result, if_lasting, see_strike},
    history::Harm,
    runner::Stage,
    scenario::{Invalid, PodRef, Scope, Span},
    systems::ActionType,
};

pub const ACTION: ActionType = ActionType {
    key: "failExpansion",
    read: |keys| Ok(Arc::new(FailExpansion::deserialize(keys)?)),
    draw: FailExpansion::draw,
};

const LOOK_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map with pod and for")]
struct FailExpansion {
    pod: PodRef,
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

    fn runs_on_kind(&self) -> bool {
        false
    }

    async fn inject<'a>(&self, stage: &'a Stage) -> Result<Injected<'a>> {
        let (simulator, pod) = (stage.simulator()?, stage.pod(&self.pod).await?);
        let claims =
            Api::<PersistentVolumeClaim>::namespaced(stage.backend.admin(), &pod.namespace().unwrap_or_default());
        let volume = claims.get_opt(&claim_of(&pod.name_any())).await?.and_then(|claim| claim.spec?.volume_name);
        let volume = volume.ok_or_else(|| FaultError::NoEffect(format!("{} had no MariaDB volume", self.pod)))?;
        simulator.break_expansion(&volume);

        let (watcher, watched) = (simulator.clone(), volume.clone());
        let struck = async move {
            while watcher.failed_expansions(&watched).is_none_or(|failures| failures == 0) {
                tokio::time::sleep(LOOK_INTERVAL).await;
            }
        };
        let confirmation = see_strike(stage, self.lasts, "an attempt to grow the volume failed", struck);
        Ok(Injected::new(format!("fail the expansion of the volume of {}", self.pod), confirmation).healed_by(
            async move {
                simulator.mend_expansion(&volume);
                Ok(())
            },
        ))
    }
}
