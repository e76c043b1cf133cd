//! Looks at an installation's objects, processes and disks.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::{
    apps::v1::{Deployment, StatefulSet},
    core::v1::{PersistentVolumeClaim, Pod, Service},
};
use kube::{ResourceExt, api::ListParams};
use shakedown_ports::Field;

use super::{
    Installation, NEW, OLD, OLD_CLAIM, SERVERS, Volume, claim_name,
    ground::{Claim, Disk, Drive, Member, Routing, Server, State},
    member_name,
};
use crate::{
    error::Result,
    kubernetes::{PodUid, has_condition, is_terminating, node_of, open_nodes, selected_node},
    systems::{Depth, Weather},
};

impl Installation {
    pub(super) async fn survey(&self, weather: Weather, depth: Depth) -> Result<State> {
        let all = ListParams::default();
        let claims = self.api::<PersistentVolumeClaim>().list(&all).await?.items;
        let volumes: Vec<_> = claims.iter().filter_map(volume_of).collect();
        // Disks take longest to read, so the objects are read after them.
        let (disks, running) = futures::try_join!(self.servers.disks(&volumes, depth), self.backend.running_pods())?;
        let pods = self.api::<Pod>().list(&all).await?.items;
        let mut disks: BTreeMap<_, _> = volumes.into_iter().map(|volume| volume.name).zip(disks).collect();
        let mut member = |claim: &str, is_own: &dyn Fn(&Pod) -> bool| Member {
            server: pods
                .iter()
                .filter(|pod| is_own(pod))
                .min_by_key(|pod| is_terminating(*pod))
                .map(|pod| server(pod, &running)),
            claim: claims.iter().find(|it| it.name_any() == claim).map(|it| claim_with(it, &mut disks)),
        };
        let old = member(OLD_CLAIM, &|pod| pod.labels().get("app").is_some_and(|app| app == OLD));
        let members = (0..SERVERS).map(|slot| member(&claim_name(slot), &|pod| pod.name_any() == member_name(slot)));
        let members = members.collect();
        let set = self.api::<StatefulSet>().get_opt(NEW).await?;
        Ok(State {
            routing: routing_of(self.api::<Service>().get_opt(OLD).await?),
            has_deployment: self.api::<Deployment>().get_opt(OLD).await?.is_some(),
            replicas: set.and_then(|set| usize::try_from(set.spec.given()?.replicas?).ok()).unwrap_or(0),
            open_nodes: open_nodes(self.backend.admin()).await?,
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

fn routing_of(service: Option<Service>) -> Routing {
    let selector = service.and_then(|service| service.spec?.selector).unwrap_or_default();
    match selector.get("app").map(String::as_str).filter(|_| selector.len() == 1) {
        Some(OLD) => Routing::Old,
        Some(NEW) => Routing::New,
        _ => Routing::Nowhere,
    }
}
