//! The back end's half of growing a volume. The real kubelet does the other, and then clears the claim's conditions.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{PersistentVolume, PersistentVolumeClaim};
use kube::{
    Api, Client, ResourceExt,
    api::{Patch, PatchParams},
};
use parking_lot::Mutex;
use serde_json::json;
use shakedown_ports::Clock;

use crate::{error::Result, kubernetes::is_terminating};

const RESIZING: &str = "Resizing";

/// The volumes that the back end fails to grow, by name.
#[derive(Default)]
pub struct Breakages(Mutex<BTreeMap<String, Breakage>>);

#[derive(Default)]
struct Breakage {
    holds: u32,
    failures: u32,
}

impl Breakages {
    pub fn add(&self, volume: &str) {
        self.0.lock().entry(volume.into()).or_default().holds += 1;
    }

    pub fn remove(&self, volume: &str) {
        let mut all = self.0.lock();
        all.entry(volume.into()).and_modify(|breakage| breakage.holds -= 1);
        all.retain(|_, breakage| breakage.holds > 0);
    }

    pub fn failures(&self, volume: &str) -> Option<u32> {
        Some(self.0.lock().get(volume)?.failures)
    }

    fn fails(&self, volume: &str) -> bool {
        self.0.lock().get_mut(volume).map(|breakage| breakage.failures += 1).is_some()
    }
}

pub struct Resizer<'a> {
    pub client: &'a Client,
    pub clock: Clock,
    pub breakages: &'a Breakages,
}

impl Resizer<'_> {
    /// Takes the claim one step on. The volume is a folder, so its size is only what its object says.
    pub async fn advance(
        &self,
        claim: &PersistentVolumeClaim,
        volume: &PersistentVolume,
        is_online: bool,
    ) -> Result<()> {
        let request = claim.spec.as_ref().and_then(|spec| spec.resources.as_ref()?.requests.as_ref());
        let is_short = request != volume.spec.as_ref().and_then(|spec| spec.capacity.as_ref());
        let mut conditions = claim.status.iter().flat_map(|status| status.conditions.iter().flatten());
        match conditions.any(|condition| condition.type_ == RESIZING) {
            false if is_short && !is_terminating(claim) => self.report(claim, RESIZING).await,
            true if !self.breakages.fails(&volume.name_any()) && is_online => {
                self.report(claim, "FileSystemResizePending").await?;
                let patch = Patch::Merge(json!({"spec": {"capacity": request}}));
                let volumes = Api::<PersistentVolume>::all(self.client.clone());
                volumes.patch(&volume.name_any(), &PatchParams::default(), &patch).await?;
                Ok(())
            }
            _ => Ok(()),
        }
    }

    async fn report(&self, claim: &PersistentVolumeClaim, step: &str) -> Result<()> {
        let condition = json!({"type": step, "status": "True", "lastTransitionTime": self.clock.stamp()});
        let patch = Patch::Merge(json!({"status": {"conditions": [condition]}}));
        let claims =
            Api::<PersistentVolumeClaim>::namespaced(self.client.clone(), &claim.namespace().unwrap_or_default());
        claims.patch_status(&claim.name_any(), &PatchParams::default(), &patch).await?;
        Ok(())
    }
}
