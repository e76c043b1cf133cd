//! Reads one namespace into a [`Scene`].

use std::{sync::Arc, time::Duration};

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::{ResourceExt, core::DynamicObject};
use parking_lot::Mutex;
use shakedown_core::{
    backend::Backend,
    error::Result,
    kubernetes::{
        ObjectRef, api_of, container_status, is_conversion_failure, is_terminating, leaving, node_of, pvcs_of,
        selected_node,
    },
    moment::Moment,
    state::ActiveFaults,
    system::SystemResource,
};
use shakedown_ports::{
    NodeName,
    controller::{Map, name_of},
    main_containers,
};
use shakedown_sim::{RunningPod, Simulator};
use tokio::sync::{Notify, OnceCell};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{
    model::{Disk, DiskId, Process, ProcessId, Scene},
    sim::{Objects, simulator},
};

/// On kind.
const LOOK_INTERVAL: Duration = Duration::from_millis(500);

pub struct SceneReader {
    pub objects: Objects,
    namespace: String,
    resource: Option<(ObjectRef, OnceCell<SystemResource>)>,
    simulator: Option<Arc<Simulator>>,
    backend: Arc<dyn Backend>,
    notified: Notify,
    /// It stands in while a conversion webhook is down.
    last_resource: Mutex<Option<DynamicObject>>,
}

/// A process, with its pod as that last was.
type Run = (ProcessId, Arc<Pod>, NodeName);

fn digest(uid: Option<&String>, number: u64) -> u64 {
    xxh3_64_with_seed(uid.map_or(&[], |uid| uid.as_bytes()), number)
}

impl SceneReader {
    pub fn new(namespace: &str, resource: Option<ObjectRef>, backend: Arc<dyn Backend>) -> Self {
        let (objects, simulator) = (Objects::within(namespace, &backend), simulator(&backend).ok());
        let resource = resource.map(|object| (object, OnceCell::new()));
        Self {
            objects,
            namespace: namespace.into(),
            resource,
            simulator,
            backend,
            notified: Notify::new(),
            last_resource: Mutex::default(),
        }
    }

    pub fn simulator(&self) -> Option<&Simulator> {
        self.simulator.as_deref()
    }

    /// It rises at every change in the simulator, and never on kind.
    pub fn events(&self) -> u64 {
        self.simulator().map_or(0, Simulator::events)
    }

    /// The model has been told something that may change what it answers to probes.
    pub fn notify(&self) {
        self.notified.notify_one();
    }

    /// Waits until it is worth looking again.
    pub async fn changed_since(&self, seen: u64) {
        let Some(simulator) = self.simulator() else { return tokio::time::sleep(LOOK_INTERVAL).await };
        tokio::select! {
            biased;
            () = simulator.event_after(seen) => {}
            () = self.notified.notified() => {}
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

    pub async fn read(&self, active_faults: &ActiveFaults) -> Result<Scene> {
        let mut scene = Scene::default();
        // In the simulator this is the only wait, so the rest is of one instant.
        if let Some(resource) = self.resource().await? {
            match resource.api.get_opt(&resource.name).await {
                Err(error) if is_conversion_failure(&error) => scene.resource.clone_from(&self.last_resource.lock()),
                found => scene.resource = found?,
            }
            self.last_resource.lock().clone_from(&scene.resource);
        }
        // Pods come first, so that the PVCs of each are there.
        (scene.pods, scene.claims) = (self.objects.all().await?, self.objects.all().await?);
        (scene.stateful_sets, scene.config_maps) = (self.objects.all().await?, self.objects.all().await?);
        scene.services = self.objects.all().await?;
        if !scene.services.is_empty() {
            scene.slices = self.objects.all().await?;
        }
        if scene.services.iter().flat_map(|service| &service.spec).any(|spec| spec.selector.is_none()) {
            scene.endpoints = self.objects.all().await?;
        }
        scene.policies = self.objects.all().await?;
        if !scene.policies.is_empty() {
            scene.namespace = self.objects.namespace().await?;
        }
        Ok(self.complete(scene, active_faults))
    }

    /// Gives a scene the processes and disks that go with its objects.
    pub fn complete(&self, scene: Scene, active_faults: &ActiveFaults) -> Scene {
        let is_lost = |node: Option<NodeName>| node.is_some_and(|node| active_faults.lost_for_good.contains(&node));
        let of_pvc = |pvc: &Arc<PersistentVolumeClaim>| {
            let id = DiskId(digest(pvc.metadata.uid.as_ref(), self.erasures(pvc)?));
            let is_doomed = is_terminating(&**pvc)
                || (!active_faults.lost_for_good.is_empty() && is_lost(self.backend.host_of_disk(pvc)));
            Some(Disk { id, name: pvc.name_any(), is_claim: true, is_doomed })
        };
        let scratch = |pod: &Pod| {
            let erasures = node_of(pod).map_or(0, |node| self.backend.erasures(&node));
            DiskId(digest(pod.metadata.uid.as_ref(), erasures.into()))
        };
        let of_pod = |pod: &Arc<Pod>| {
            let is_doomed = is_terminating(&**pod) || is_lost(node_of(pod));
            Disk { id: scratch(pod), name: pod.name_any(), is_claim: false, is_doomed }
        };
        let bare = scene.pods.iter().filter(|pod| pvcs_of(pod).next().is_none());
        let disks: Vec<_> = scene.claims.iter().filter_map(of_pvc).chain(bare.map(of_pod)).collect();
        let of_pvcs: Map<_, _> = disks.iter().filter(|disk| disk.is_claim).map(|disk| (&*disk.name, disk)).collect();
        let pvcs: Map<_, _> = scene.claims.iter().map(|pvc| (name_of(&**pvc), pvc)).collect();
        let process = |(id, pod, node): Run| {
            let first = pvcs_of(&pod).next().map(String::from);
            let first = first.as_deref();
            let (mounted, pvc) =
                (first.and_then(|name| of_pvcs.get(name).copied()), first.and_then(|name| pvcs.get(name).copied()));
            let volume = pvc.and_then(|pvc| pvc.spec.as_ref()?.volume_name.as_ref());
            let is_disk_full = volume.is_some_and(|volume| self.backend.is_full(volume));
            Process { id, disk: mounted.map_or_else(|| scratch(&pod), |disk| disk.id), is_disk_full, pod, node }
        };
        let mut processes: Vec<_> = self.runs(&scene.pods).into_iter().map(process).collect();
        processes.sort_by(|one, other| one.name().cmp(other.name()));
        let (is_real, cuts) = (self.simulator().is_none(), self.backend.cuts());
        let is_shrunk_unasked = active_faults.is_shrunk_unasked;
        Scene { now: Moment::now().0, is_real, processes, disks, cuts, is_shrunk_unasked, ..scene }
    }

    /// `None` if the PVC has no disk.
    fn erasures(&self, pvc: &PersistentVolumeClaim) -> Option<u64> {
        let volume = pvc.spec.as_ref()?.volume_name.as_ref()?;
        match &self.simulator {
            Some(simulator) => simulator.disk_generation(volume),
            None => Some(selected_node(pvc).map_or(0, |node| self.backend.erasures(&node).into())),
        }
    }

    /// On kind this goes by the pods' statuses, and by which machines are on.
    fn runs(&self, pods: &[Arc<Pod>]) -> Vec<Run> {
        let by_uid: Map<_, _> = pods.iter().map(|pod| (pod.metadata.uid.as_deref(), pod)).collect();
        let simulated = |running: RunningPod| {
            let latest = by_uid.get(&running.pod.metadata.uid.as_deref()).copied();
            (ProcessId(running.id), latest.cloned().unwrap_or_else(|| leaving(&*running.pod)), running.node)
        };
        let real = |pod: &Arc<Pod>| {
            let node = node_of(pod).filter(|node| self.backend.is_on(node))?;
            let id = main_containers(pod).try_fold(0, |id, main| {
                let status = container_status(pod, &main.name)?;
                status.state.as_ref()?.running.as_ref().map(|_| digest(status.container_id.as_ref(), id))
            });
            Some((ProcessId(id?), pod.clone(), node))
        };
        match &self.simulator {
            Some(simulator) => simulator.processes(&self.namespace).into_iter().map(simulated).collect(),
            None => pods.iter().filter_map(real).collect(),
        }
    }
}
