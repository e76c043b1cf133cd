//! Looks at an installation's objects, processes and disks.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use k8s_openapi::api::{
    apps::v1::{Deployment, StatefulSet},
    core::v1::{PersistentVolumeClaim, Pod, Service},
};
use kube::{Resource, ResourceExt};
use shakedown_ports::Field;

use super::{
    Installation, NEW, OLD, OLD_CLAIM, SERVERS, Volume, claim_name,
    ground::{Claim, Disk, Drive, Member, Routing, Server, State},
    member_name,
};
use crate::{
    error::Result,
    kubernetes::{PodUid, has_condition, is_terminating, node_of, selected_node},
    systems::{Depth, Weather},
};

impl Installation {
    pub(super) async fn survey(&self, weather: Weather, depth: Depth) -> Result<State> {
        let claims = self.objects.all::<PersistentVolumeClaim>().await?;
        let volumes: Vec<_> = claims.iter().filter_map(|claim| volume_of(claim)).collect();
        // Disks take longest to read, so the objects are read after them.
        let (disks, running) = futures::try_join!(self.servers.disks(&volumes, depth), self.backend.running_pods())?;
        let pods = self.objects.all::<Pod>().await?;
        let mut disks: BTreeMap<_, _> = volumes.into_iter().map(|volume| volume.name).zip(disks).collect();
        let mut member = |claim: &str, is_own: &dyn Fn(&Pod) -> bool| Member {
            server: pods
                .iter()
                .map(Arc::as_ref)
                .filter(|pod| is_own(pod))
                .min_by_key(|pod| is_terminating(*pod))
                .map(|pod| server(pod, &running)),
            claim: claims
                .iter()
                .find(|it| it.meta().name.as_deref() == Some(claim))
                .map(|it| claim_with(it, &mut disks)),
        };
        let old = member(OLD_CLAIM, &|pod| pod.labels().get("app").is_some_and(|app| app == OLD));
        let members = (0..SERVERS).map(|slot| {
            let name = member_name(slot);
            member(&claim_name(slot), &|pod| pod.meta().name.as_ref() == Some(&name))
        });
        let members = members.collect();
        let set = self.objects.one::<StatefulSet>(NEW).await?;
        Ok(State {
            routing: routing_of(self.objects.one::<Service>(OLD).await?.as_deref()),
            has_deployment: self.objects.one::<Deployment>(OLD).await?.is_some(),
            replicas: set.and_then(|set| usize::try_from(set.spec.given()?.replicas?).ok()).unwrap_or(0),
            open_nodes: self.objects.open_nodes().await?,
            old,
            members,
            weather,
        })
    }
}

fn volume_of(claim: &PersistentVolumeClaim) -> Option<Volume> {
    Some(Volume { name: claim.spec.as_ref()?.volume_name.clone()?, node: selected_node(claim)? })
}

/// A claim whose node is chosen and whose volume is not yet made has a blank drive there.
fn claim_with(claim: &PersistentVolumeClaim, disks: &mut BTreeMap<String, Disk>) -> Claim {
    let disk = volume_of(claim).and_then(|volume| disks.remove(&volume.name)).unwrap_or_default();
    Claim { terminating: is_terminating(claim), drive: selected_node(claim).map(|node| Drive { node, disk }) }
}

fn server(pod: &Pod, running: &BTreeSet<PodUid>) -> Server {
    Server {
        pod: pod.name_any(),
        node: node_of(pod),
        running: running.contains(&PodUid::of(pod)),
        ready: has_condition(pod, "Ready", "True"),
        terminating: is_terminating(pod),
    }
}

fn routing_of(service: Option<&Service>) -> Routing {
    let Some(selector) = service.and_then(|service| service.spec.as_ref()?.selector.as_ref()) else {
        return Routing::Nowhere;
    };
    match selector.get("app").map(String::as_str).filter(|_| selector.len() == 1) {
        Some(OLD) => Routing::Old,
        Some(NEW) => Routing::New,
        _ => Routing::Nowhere,
    }
}
