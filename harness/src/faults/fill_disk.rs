//! `fillDisk`: a pod's volumes run out of room. Growing or replacing a volume makes room again.

use async_trait::async_trait;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::{Api, ResourceExt};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Fault, FaultError, Injected, Result, if_lasting};
use crate::{
    chaos::Dice,
    history::{Harm, Target},
    runner::Stage,
    scenario::{Invalid, ObjectKind, PodRef, Scope, Span},
};

/// A pod's volumes take no more writes. Not on kind.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with pod and for")]
pub struct FillDisk {
    pod: PodRef,
    /// How long it lasts. Without this it stays.
    #[serde(rename = "for")]
    lasts: Option<Span>,
}

#[async_trait]
impl Fault for FillDisk {
    fn validate(&self, scope: &Scope<'_>) -> std::result::Result<(), Invalid> {
        scope.pod(&self.pod)
    }

    fn draw(dice: &mut Dice<'_>) -> Option<Value> {
        Some(json!({"pod": dice.pod()?, "for": dice.length()}))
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
        let simulator = stage.simulator()?;
        let pod = stage.pod(&self.pod).await?;
        let target = Target::Object { kind: ObjectKind::POD, name: pod.name_any() };
        let owner = stage.owner_of(pod.namespace().as_deref(), &target).await;
        if !owner.is_some_and(|name| stage.systems[name].obeys_full_disks()) {
            return Err(FaultError::NoEffect(format!("nothing that runs in {} would notice a full disk", self.pod)));
        }
        let volumes = volumes_of(stage, &pod).await?;
        volumes.iter().for_each(|volume| simulator.set_filled(volume, true));
        if !volumes.iter().any(|volume| simulator.is_full(volume)) {
            return Err(FaultError::NoEffect(format!("{} had no volume to fill", self.pod)));
        }
        stage.in_force(|faults| volumes.iter().for_each(|volume| faults.filled.take(volume.clone())));
        let confirmation = async { Ok("it has no room left".into()) };
        Ok(Injected::new(format!("fill the disk of {}", self.pod), confirmation).healed_by(async move {
            let freed = volumes.iter().filter(|volume| stage.in_force(|faults| faults.filled.release(volume)));
            freed.for_each(|volume| simulator.set_filled(volume, false));
            Ok(())
        }))
    }
}

async fn volumes_of(stage: &Stage, pod: &Pod) -> Result<Vec<String>> {
    let claims = Api::<PersistentVolumeClaim>::namespaced(stage.backend.admin(), &pod.namespace().unwrap_or_default());
    let mut volumes = Vec::new();
    for mount in pod.spec.iter().flat_map(|spec| spec.volumes.iter().flatten()) {
        if let Some(source) = &mount.persistent_volume_claim {
            volumes.extend(claims.get_opt(&source.claim_name).await?.and_then(|claim| claim.spec?.volume_name));
        }
    }
    Ok(volumes)
}
