//! Looks at one namespace for a model.

use std::{sync::Arc, time::Duration};

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::{Api, ResourceExt, core::DynamicObject};
use shakedown_ports::NodeName;
use shakedown_sim::Simulator;
use tokio::sync::Notify;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{
    backend::{Backend, World},
    error::Result,
    extension::{Disk, DiskId, Process, ProcessId, Scene},
    history::Moment,
    kubernetes::{claims_of, is_terminating, node_of, selected_node},
    scenario::ObjectRef,
    systems::{Objects, Weather},
};

/// On kind.
const LOOK_INTERVAL: Duration = Duration::from_millis(500);

pub struct Surveyor {
    pub objects: Objects,
    namespace: String,
    resource: Option<(Api<DynamicObject>, String)>,
    world: World,
    backend: Arc<dyn Backend>,
    stirred: Notify,
}

/// A process, with its pod as that last was.
type Run = (ProcessId, Arc<Pod>, NodeName);

fn digest(uid: Option<&String>, number: u64) -> u64 {
    xxh3_64_with_seed(uid.map_or(&[], |uid| uid.as_bytes()), number)
}

impl Surveyor {
    pub fn new(namespace: &str, resource: Option<ObjectRef>, backend: Arc<dyn Backend>) -> Self {
        let api = |it: ObjectRef| (Api::namespaced_with(backend.admin(), namespace, &it.kind.resource()), it.name);
        let (objects, resource) = (Objects::within(namespace, &backend), resource.map(api));
        Self { objects, namespace: namespace.into(), resource, world: backend.clone().world(), backend, stirred: Notify::new() }
    }

    pub fn simulator(&self) -> Option<&Simulator> {
        if let World::Sim(simulator) = &self.world { Some(simulator) } else { None }
    }

    /// It rises at every change in the simulator, and never on kind.
    pub fn events(&self) -> u64 {
        self.simulator().map_or(0, Simulator::events)
    }

    /// The model has been told something that may change what it answers to probes.
    pub fn stir(&self) {
        self.stirred.notify_one();
    }

    /// Waits until it is worth looking again.
    pub async fn news(&self, seen: u64) {
        let Some(simulator) = self.simulator() else { return tokio::time::sleep(LOOK_INTERVAL).await };
        tokio::select! {
            biased;
            () = simulator.event_after(seen) => {}
            () = self.stirred.notified() => {}
        }
    }

    pub async fn look(&self, weather: &Weather) -> Result<Scene> {
        // Pods come first, so that the claims of each are there.
        let (pods, claims) = (self.objects.all::<Pod>().await?, self.objects.all::<PersistentVolumeClaim>().await?);
        let is_lost = |node: Option<NodeName>| node.is_some_and(|node| weather.lost_for_good.contains(&node));
        let of_claim = |claim: &Arc<PersistentVolumeClaim>| {
            let id = DiskId(digest(claim.metadata.uid.as_ref(), self.erasures(claim)?));
            let is_doomed = is_terminating(&**claim) || is_lost(selected_node(claim));
            Some(Disk { id, name: claim.name_any(), is_claim: true, is_doomed })
        };
        let scratch = |pod: &Pod| DiskId(digest(pod.metadata.uid.as_ref(), 0));
        let of_pod = |pod: &Arc<Pod>| {
            let is_doomed = is_terminating(&**pod) || is_lost(node_of(pod));
            Disk { id: scratch(pod), name: pod.name_any(), is_claim: false, is_doomed }
        };
        let bare = pods.iter().filter(|pod| claims_of(pod).next().is_none());
        let disks: Vec<_> = claims.iter().filter_map(of_claim).chain(bare.map(of_pod)).collect();
        let process = |(id, pod, node): Run| {
            let claimed = claims_of(&pod).next().and_then(|name| disks.iter().find(|it| it.is_claim && it.name == name));
            Process { id, disk: claimed.map_or_else(|| scratch(&pod), |disk| disk.id), pod, node }
        };
        let mut processes: Vec<_> = self.runs(&pods).into_iter().map(process).collect();
        processes.sort_by(|one, other| one.name().cmp(other.name()));
        let resource = match &self.resource {
            Some((api, name)) => api.get_opt(name).await?,
            None => None,
        };
        let (stateful_sets, config_maps) = (self.objects.all().await?, self.objects.all().await?);
        let (is_real, cuts) = (self.simulator().is_none(), self.backend.cuts());
        let now = Moment::now().0;
        Ok(Scene { now, is_real, processes, disks, pods, claims, stateful_sets, config_maps, resource, cuts })
    }

    /// `None` if the claim has no disk.
    fn erasures(&self, claim: &PersistentVolumeClaim) -> Option<u64> {
        let volume = claim.spec.as_ref()?.volume_name.as_ref()?;
        match &self.world {
            World::Sim(simulator) => simulator.disk_generation(volume),
            World::Kind(kind) => Some(selected_node(claim).map_or(0, |node| kind.erasures(&node).into())),
        }
    }

    /// On kind this goes by the pods' statuses, and by which machines are on.
    fn runs(&self, pods: &[Arc<Pod>]) -> Vec<Run> {
        match &self.world {
            World::Sim(simulator) => (simulator.processes(&self.namespace).into_iter())
                .map(|it| {
                    let latest = pods.iter().find(|pod| pod.metadata.uid == it.pod.metadata.uid);
                    (ProcessId(it.id), latest.cloned().unwrap_or(it.pod), it.node)
                })
                .collect(),
            World::Kind(kind) => (pods.iter())
                .filter_map(|pod| {
                    let node = node_of(pod).filter(|node| kind.is_on(node))?;
                    let first = pod.status.as_ref()?.container_statuses.as_ref()?.first()?;
                    first.state.as_ref()?.running.as_ref()?;
                    Some((ProcessId(digest(first.container_id.as_ref(), 0)), pod.clone(), node))
                })
                .collect(),
        }
    }
}
