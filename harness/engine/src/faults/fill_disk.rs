//! `fillDisk`: a pod's volumes run out of room. Growing or replacing a volume makes room again.

use async_trait::async_trait;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::{Api, ResourceExt};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use shakedown_core::{
    fault::{Fault, FaultContext, PodRef, Result, Sampler, Scope, if_lasting},
    history::Harm,
    kubernetes::pvcs_of,
    parse::{ParseError, Span},
    system::{FaultError, Injected},
};

use crate::sim::{Sim, pod_target};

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
    fn validate(&self, scope: &Scope<'_>) -> std::result::Result<(), ParseError> {
        scope.pod(&self.pod)
    }

    fn draw(sampler: &mut Sampler<'_>) -> Option<Value> {
        Some(json!({"pod": sampler.pod()?, "for": sampler.length()}))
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

    async fn inject<'a>(&self, cx: &'a dyn FaultContext) -> Result<Injected<'a>> {
        let backend = &cx.backend;
        let pod = cx.pod(&self.pod).await?;
        let owner = cx.owner_of(pod.namespace().as_deref(), &pod_target(&pod)).await;
        let is_real = backend.downcast::<Sim>().is_ok_and(|sim| sim.containers.is_real(&pod, None));
        if !is_real && !owner.is_some_and(|name| cx.systems[name].obeys_full_disks()) {
            return Err(FaultError::NoEffect(format!("nothing that runs in {} would notice a full disk", self.pod)));
        }
        let volumes = volumes_of(cx, &pod).await?;
        volumes.iter().for_each(|volume| backend.set_filled(volume, true));
        if !volumes.iter().any(|volume| backend.is_full(volume)) {
            return Err(FaultError::NoEffect(format!("{} had no volume to fill", self.pod)));
        }
        cx.in_force(|faults| volumes.iter().for_each(|volume| faults.filled.take(volume.clone())));
        let confirmation = async { Ok("it has no room left".into()) };
        Ok(Injected::new(format!("fill the disk of {}", self.pod), confirmation).healed_by(async move {
            let freed = volumes.iter().filter(|volume| cx.in_force(|faults| faults.filled.release(volume)));
            freed.for_each(|volume| backend.set_filled(volume, false));
            Ok(())
        }))
    }
}

async fn volumes_of(cx: &dyn FaultContext, pod: &Pod) -> Result<Vec<String>> {
    let pvcs = Api::<PersistentVolumeClaim>::namespaced(cx.backend.admin(), &pod.namespace().unwrap_or_default());
    let mut volumes = Vec::new();
    for ref name in pvcs_of(pod) {
        volumes.extend(pvcs.get_opt(name).await?.and_then(|pvc| pvc.spec?.volume_name));
    }
    Ok(volumes)
}
