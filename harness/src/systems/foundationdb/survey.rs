//! Gathers the ground: the model's truth, and what the user asked for.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::{ResourceExt, api::ListParams, core::DynamicObject};
use serde::Deserialize;
use shakedown_ports::foundationdb::{GroupId, Version};

use super::{
    Installation, LEASE, MINIMUM_UPTIME,
    ground::{State, Wish},
};
use crate::{
    error::{Error, Result},
    kubernetes::is_terminating,
    systems::{Depth, Weather},
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    version: Version,
    custom_parameters: BTreeMap<String, Vec<String>>,
    storage_servers_per_pod: usize,
    buggify: Buggify,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Buggify {
    ignore_during_restart: Vec<GroupId>,
}

fn wish_of(resource: &DynamicObject) -> Result<Wish> {
    let spec =
        Spec::deserialize(&resource.data["spec"]).map_err(|error| Error::Bug(format!("a bad resource: {error}")))?;
    Ok(Wish {
        operator: resource.name_any(),
        version: spec.version,
        arguments: spec.custom_parameters,
        storage_servers_per_pod: spec.storage_servers_per_pod,
        ignored: spec.buggify.ignore_during_restart,
        claimed_version: resource.data["status"]["runningVersion"].as_str().and_then(|text| text.parse().ok()),
    })
}

impl Installation {
    pub(super) async fn survey(&self, weather: Weather, depth: Depth) -> Result<State> {
        let open_nodes = if depth == Depth::Full { self.objects.open_nodes().await? } else { [].into() };
        let resources = self.reader.list(&self.clusters(), &ListParams::default()).await?;
        let pods = self.objects.all::<Pod>().await?;
        let images = pods.iter().map(|pod| {
            let image = pod
                .spec
                .as_ref()
                .and_then(|spec| spec.containers.first()?.image.as_ref()?.rsplit(':').next()?.parse().ok());
            (pod.name_any(), image.filter(|_| !is_terminating(&**pod)))
        });
        let claims = self.objects.all::<PersistentVolumeClaim>().await?;
        Ok(State {
            lasting_claims: claims.iter().filter(|pvc| !is_terminating(&***pvc)).map(|pvc| pvc.name_any()).collect(),
            wishes: resources.iter().map(wish_of).collect::<Result<_>>()?,
            truth: self.servers.truth().await?,
            images: images.collect(),
            open_nodes,
            config: self.config.clone(),
            minimum_uptime: self.timings.routine_wait(MINIMUM_UPTIME),
            lease: self.timings.routine_wait(LEASE),
            now: self.backend.clock().now(),
            weather,
        })
    }
}
