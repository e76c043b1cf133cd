//! Creates a cluster's objects, and keeps its StatefulSets as its resource asks.

use k8s_openapi::api::{
    apps::v1::StatefulSet,
    core::v1::{Secret, Service},
};
use kube::{
    ResourceExt,
    api::{Patch, PatchParams, PostParams},
};
use rand::RngExt;
use serde_json::{from_value, json};
use shakedown_ports::Seed;

use super::{
    Routine,
    error::Result,
    manifests,
    objects::{Component, secret_name},
    resources::PerconaServerMySQL as Cluster,
};

/// A digest of what was last asked for. The stored spec cannot be compared, since the server adds defaults.
const DIGEST: &str = "percona.com/last-config-hash";

impl Routine {
    pub(super) async fn ensure_secret(&self, cluster: &Cluster) -> Result<()> {
        if self.secrets.get(&secret_name(cluster)).is_none() {
            let password = format!("{:032x}", self.env.seed.stream("password").random::<u128>());
            self.api::<Secret>()
                .create(&PostParams::default(), &from_value(manifests::secret(cluster, &password))?)
                .await?;
        }
        Ok(())
    }

    pub(super) async fn ensure_service(&self, cluster: &Cluster, component: Component) -> Result<()> {
        if component.is_enabled(cluster) && self.services.get(&component.name(cluster)).is_none() {
            self.api::<Service>()
                .create(&PostParams::default(), &from_value(manifests::service(cluster, component))?)
                .await?;
        }
        Ok(())
    }

    pub(super) async fn ensure_set(&self, cluster: &Cluster, component: Component) -> Result<()> {
        if !component.is_enabled(cluster) {
            return Ok(());
        }
        let (name, mut wanted) = (component.name(cluster), manifests::stateful_set(cluster, component));
        let digest = format!("{:016x}", Seed(0).child(&wanted["spec"].to_string()).0);
        wanted["metadata"]["annotations"] = json!({DIGEST: digest});
        let sets = self.api::<StatefulSet>();
        match self.sets.get(&name) {
            None => _ = sets.create(&PostParams::default(), &from_value(wanted)?).await?,
            Some(set) if set.annotations().get(DIGEST) == Some(&digest) => {}
            Some(_) => _ = sets.patch(&name, &PatchParams::default(), &Patch::Merge(wanted)).await?,
        }
        Ok(())
    }
}
