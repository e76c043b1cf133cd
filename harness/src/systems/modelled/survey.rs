//! Looks at one namespace for a model.

use std::{sync::Arc, time::Duration};

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod, Service};
use kube::ResourceExt;
use shakedown_ports::NodeName;
use shakedown_sim::Simulator;
use tokio::sync::{Notify, OnceCell};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{
    backend::{Backend, World},
    error::Result,
    extension::{Disk, DiskId, Process, ProcessId, Scene},
    history::Moment,
    kubernetes::{claims_of, is_terminating, leaving, node_of, selected_node},
    runner::manifests::api_of,
    scenario::ObjectRef,
    systems::{Objects, SystemResource, Weather},
};

/// On kind.
const LOOK_INTERVAL: Duration = Duration::from_millis(500);

pub struct Surveyor {
    pub objects: Objects,
    namespace: String,
    resource: Option<(ObjectRef, OnceCell<SystemResource>)>,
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
        let (objects, resource) =
            (Objects::within(namespace, &backend), resource.map(|object| (object, OnceCell::new())));
        Self {
            objects,
            namespace: namespace.into(),
            resource,
            world: backend.clone().world(),
            backend,
            stirred: Notify::new(),
        }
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

    /// Whether its kind has namespaces is known only once the manifests are loaded.
    pub async fn resource(&self) -> Result<Option<&SystemResource>> {
        let Some((ObjectRef { kind, name, namespace }, found)) = &self.resource else { return Ok(None) };
        let find = || async {
            let api =
                api_of(&self.backend.admin(), &kind.in_full(), namespace.as_deref().or(Some(&self.namespace))).await?;
            Result::Ok(SystemResource { kind: *kind, name: name.clone(), api })
        };
        found.get_or_try_init(find).await.map(Some)
    }

    pub async fn look(&self, weather: &Weather) -> Result<Scene> {
        // In the simulator this is the only wait, so the rest is of one instant.
        let resource = match self.resource().await? {
            Some(resource) => resource.api.get_opt(&resource.name).await?,
            None => None,
        };
        // Pods come first, so that the claims of each are there.
        let (pods, claims) = (self.objects.all().await?, self.objects.all().await?);
        let (stateful_sets, config_maps) = (self.objects.all().await?, self.objects.all().await?);
        let services = self.objects.all::<Service>().await?;
        let slices = if services.is_empty() { Vec::new() } else { self.objects.all().await? };
        let is_by_hand =
            services.iter().any(|service| service.spec.as_ref().is_some_and(|spec| spec.selector.is_none()));
        let endpoints = if is_by_hand { self.objects.all().await? } else { Vec::new() };
        let objects = Scene {
            pods,
            claims,
            stateful_sets,
            config_maps,
            services,
            slices,
            endpoints,
            resource,
            ..Scene::default()
        };
        Ok(self.complete(objects, weather))
    }

    /// Gives a scene the processes and disks that go with its objects.
    pub fn complete(&self, scene: Scene, weather: &Weather) -> Scene {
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
        let bare = scene.pods.iter().filter(|pod| claims_of(pod).next().is_none());
        let disks: Vec<_> = scene.claims.iter().filter_map(of_claim).chain(bare.map(of_pod)).collect();
        let process = |(id, pod, node): Run| {
            let first = claims_of(&pod).next();
            let claimed = disks.iter().find(|disk| disk.is_claim && Some(&*disk.name) == first);
            let pvc = scene.claims.iter().find(|pvc| pvc.metadata.name.as_deref() == first);
            let volume = pvc.and_then(|pvc| pvc.spec.as_ref()?.volume_name.as_ref());
            let is_disk_full = volume.is_some_and(|volume| self.backend.is_full(volume));
            Process { id, disk: claimed.map_or_else(|| scratch(&pod), |disk| disk.id), is_disk_full, pod, node }
        };
        let mut processes: Vec<_> = self.runs(&scene.pods).into_iter().map(process).collect();
        processes.sort_by(|one, other| one.name().cmp(other.name()));
        let (is_real, cuts) = (self.simulator().is_none(), self.backend.cuts());
        Scene {
            now: Moment::now().0,
            is_real,
            processes,
            disks,
            cuts,
            is_shrunk_unasked: weather.is_shrunk_unasked,
            ..scene
        }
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
                    (ProcessId(it.id), latest.cloned().unwrap_or_else(|| leaving(&*it.pod)), it.node)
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
