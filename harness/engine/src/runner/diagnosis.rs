//! Says why pods have not started.

mod image;

use k8s_openapi::api::core::v1::{ConfigMap, PersistentVolumeClaim, Pod, Secret};
use kube::{Api, ResourceExt, api::ListParams};
use shakedown_core::{
    backend::Image,
    error::Result,
    history::{Blame, StuckPod},
    kubernetes::{is_clusters_own, is_terminating, node_of, pvcs_of},
    scenario::Scenario,
};
use shakedown_ports::all_containers;
use shakedown_sim::DiskPlace;

use super::RunContext;
use crate::sim::{Objects, Sim};

/// One cause is usually that of many pods.
const MOST: usize = 20;
/// What a container waits for when nothing is wrong.
const USUAL_WAITS: [&str; 2] = ["ContainerCreating", "PodInitializing"];

/// What a pod waits for in vain.
enum Missing {
    Image {
        container: String,
        image: Image,
    },
    /// The names of a Secret or a ConfigMap, and perhaps of its key.
    Config(Vec<String>),
    Other,
}

pub async fn stuck_pods(scenario: &Scenario, cx: &RunContext) -> Result<Vec<StuckPod>> {
    let pending = ListParams::default().fields("status.phase=Pending");
    let mut stuck = Vec::new();
    for pod in Api::<Pod>::all(cx.backend.admin()).list(&pending).await? {
        let namespace = pod.namespace().unwrap_or_default();
        if stuck.len() == MOST || is_terminating(&pod) || is_clusters_own(&namespace) {
            continue;
        }
        let objects = Objects::within(&namespace, &cx.backend);
        let Some((why, missing)) = missing_volume(cx, &objects, &pod).await?.or_else(|| reported(&pod)) else {
            continue;
        };
        stuck.push(StuckPod { name: pod.name_any(), why, blame: blame(scenario, cx, &pod, &missing) });
    }
    Ok(stuck)
}

fn blame(scenario: &Scenario, cx: &RunContext, pod: &Pod, missing: &Missing) -> Blame {
    let is_written = |fits: &dyn Fn(&str) -> bool| cx.recorder.with(|history| history.still_asks_for(fits));
    match missing {
        Missing::Image { image, .. }
            if cx.backend.downcast::<Sim>().is_ok_and(|sim| sim.failing_images.covers(image.as_str())) =>
        {
            Blame::Step
        }
        Missing::Image { container, image } => {
            let earlier = cx.provenance.images_of(&pod.namespace().unwrap_or_default(), container);
            let all = pod.spec.iter().flat_map(all_containers);
            let beside: Vec<_> = all.filter_map(|one| one.image.clone().map(Image::own)).collect();
            image::blame(image, &earlier, &beside, &scenario.images, is_written)
        }
        Missing::Config(names) if is_written(&|text| names.iter().any(|name| name == text)) => Blame::Step,
        Missing::Config(_) | Missing::Other => Blame::Operator,
    }
}

/// A pod's status does not name these.
async fn missing_volume(cx: &RunContext, objects: &Objects, pod: &Pod) -> Result<Option<(String, Missing)>> {
    for ref name in pvcs_of(pod) {
        let Some(pvc) = objects.one::<PersistentVolumeClaim>(name).await? else {
            return Ok(Some((format!("there is no PVC {name}"), Missing::Other)));
        };
        if let Ok(Some(DiskPlace::Attached(Some(holder)))) =
            cx.backend.downcast::<Sim>().map(|sim| sim.place_of_disk(&pvc))
            && node_of(pod).is_some_and(|node| node != holder)
        {
            return Ok(Some((
                format!("Multi-Attach error: the volume of its PVC {name} is still attached to {holder}"),
                Missing::Other,
            )));
        }
        let unbound = pvc.spec.as_ref().filter(|spec| spec.volume_name.is_none());
        let Some(class) = unbound.and_then(|spec| spec.storage_class_name.as_ref()) else { continue };
        let found = objects.class(class).await?;
        if found.as_ref().is_some_and(|class| class.allowed_topologies.is_some()) && node_of(pod).is_none() {
            let (why, _) = reported(pod).unwrap_or(("it has no node".into(), Missing::Other));
            let limit =
                format!("the StorageClass {class:?} has allowedTopologies, and a scenario's zones are zone-1 and up");
            return Ok(Some((format!("{why}; {limit}"), Missing::Other)));
        } else if found.is_none() {
            return Ok(Some((
                format!(
                    "its PVC {name} asks for the StorageClass {class:?}, which the cluster lacks: add it to `manifests`"
                ),
                Missing::Other,
            )));
        }
    }
    for volume in pod.spec.iter().flat_map(|spec| spec.volumes.iter().flatten()) {
        let secret = volume.secret.as_ref().filter(|source| source.optional != Some(true));
        if let Some(name) = secret.and_then(|source| source.secret_name.as_ref())
            && objects.one::<Secret>(name).await?.is_none()
        {
            let why = format!("its volume {} needs the Secret {name}, which is not there", volume.name);
            return Ok(Some((why, Missing::Config(vec![name.clone()]))));
        }
        if let Some(source) = volume.config_map.as_ref().filter(|source| source.optional != Some(true))
            && objects.one::<ConfigMap>(&source.name).await?.is_none()
        {
            let name = &source.name;
            let why = format!("its volume {} needs the ConfigMap {name}, which is not there", volume.name);
            return Ok(Some((why, Missing::Config(vec![name.clone()]))));
        }
    }
    Ok(None)
}

/// What the scheduler or the kubelet says.
fn reported(pod: &Pod) -> Option<(String, Missing)> {
    let status = pod.status.as_ref()?;
    let refusal = status.conditions.iter().flatten().find(|one| one.type_ == "PodScheduled" && one.status == "False");
    if let Some(refusal) = refusal {
        let why = refusal.message.as_deref().unwrap_or("the scheduler gives no reason");
        return Some((format!("no node takes it ({why})"), Missing::Other));
    }
    let mut containers = status.init_container_statuses.iter().chain(&status.container_statuses).flatten();
    containers.find_map(|container| {
        let waiting = container.state.as_ref()?.waiting.as_ref()?;
        let reason = waiting.reason.as_deref().filter(|reason| !USUAL_WAITS.contains(reason))?;
        let missing = match reason {
            "ErrImagePull" | "ImagePullBackOff" | "InvalidImageName" => {
                Missing::Image { container: container.name.clone(), image: Image::own(container.image.clone()) }
            }
            "CreateContainerConfigError" => Missing::Config(names_in(waiting.message.as_deref().unwrap_or_default())),
            _ => Missing::Other,
        };
        Some((waiting.message.as_ref().map_or(reason.into(), |message| format!("{reason} ({message})")), missing))
    })
}

/// From `secret "NAME" not found`, or `couldn't find key KEY in Secret NAMESPACE/NAME`.
fn names_in(message: &str) -> Vec<String> {
    match message.split([' ', '"', '/']).collect::<Vec<_>>()[..] {
        [_, "", name, "", "not", "found"] => vec![name.into()],
        [_, "find", "key", key, "in", _, _, name] => vec![name.into(), key.into()],
        _ => Vec::new(),
    }
}
