//! Gathers the true state: the model's truth, and what the user asked for.

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::{ResourceExt, api::ListParams, core::DynamicObject};
use serde::de::DeserializeOwned;
use serde_json::Value;
use shakedown_core::{
    error::{Error, Result},
    kubernetes::is_terminating,
    state::{ActiveFaults, Depth},
};

use crate::{
    FoundationDbSystem, LEASE, MINIMUM_UPTIME,
    true_state::{DesiredSpec, State},
};

fn desired_spec_of(resource: &DynamicObject) -> Result<DesiredSpec> {
    Ok(DesiredSpec {
        operator: resource.name_any(),
        version: field(resource, "/spec/version")?,
        arguments: field(resource, "/spec/customParameters")?,
        storage_servers_per_pod: field(resource, "/spec/storageServersPerPod")?,
        ignored: field(resource, "/spec/buggify/ignoreDuringRestart")?,
        reported_version: field(resource, "/status/runningVersion").ok(),
    })
}

fn field<T: DeserializeOwned>(resource: &DynamicObject, path: &str) -> Result<T> {
    T::deserialize(resource.data.pointer(path).unwrap_or(&Value::Null))
        .map_err(|error| Error::Bug(format!("a bad resource: {error}")))
}

impl FoundationDbSystem {
    pub(super) async fn survey(&self, active_faults: ActiveFaults, depth: Depth) -> Result<State> {
        let open_nodes = if depth == Depth::Full { self.objects.open_nodes().await? } else { [].into() };
        let resources = self.reader.list(&self.clusters(), &ListParams::default()).await?;
        let pods = self.objects.all::<Pod>().await?;
        let version =
            |pod: &Pod| pod.spec.as_ref()?.containers.first()?.image.as_ref()?.rsplit(':').next()?.parse().ok();
        let images = pods.iter().map(|pod| (pod.name_any(), version(pod).filter(|_| !is_terminating(&**pod))));
        let pvcs = self.objects.all::<PersistentVolumeClaim>().await?;
        Ok(State {
            lasting_pvcs: pvcs.iter().filter(|pvc| !is_terminating(&***pvc)).map(|pvc| pvc.name_any()).collect(),
            desired_specs: resources.iter().map(|resource| desired_spec_of(resource)).collect::<Result<_>>()?,
            truth: self.servers.truth().await?,
            images: images.collect(),
            open_nodes,
            config: self.config.clone(),
            minimum_uptime: self.timings.controller_wait(MINIMUM_UPTIME),
            lease: self.timings.controller_wait(LEASE),
            now: self.backend.clock().now(),
            active_faults,
        })
    }
}
