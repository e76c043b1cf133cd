//! Which of a pod's containers hold its server.

use k8s_openapi::api::core::v1::{Container, Pod, PodSpec};

/// The annotation that names the container which `kubectl` turns to.
pub const DEFAULT_CONTAINER: &str = "kubectl.kubernetes.io/default-container";

/// The exit code of one that got `SIGKILL`.
pub const KILLED: u8 = 137;

/// Its init containers come last.
pub fn all_containers(spec: &PodSpec) -> impl Iterator<Item = &Container> + Clone {
    spec.containers.iter().chain(spec.init_containers.iter().flatten())
}

/// The name of the one that is meant when none is named.
pub fn default_container(pod: &Pod) -> Option<&str> {
    annotated(pod).or(pod.spec.as_ref()?.containers.first().map(|first| first.name.as_str()))
}

/// Whether a Job made it. One that is deleted may leave its pods behind, with only their label to tell by.
pub fn is_of_a_job(pod: &Pod) -> bool {
    pod.metadata.owner_references.iter().flatten().any(|owner| owner.kind == "Job")
        || pod.metadata.labels.as_ref().is_some_and(|labels| labels.contains_key("batch.kubernetes.io/job-name"))
}

fn annotated(pod: &Pod) -> Option<&str> {
    pod.metadata.annotations.as_ref()?.get(DEFAULT_CONTAINER).map(String::as_str)
}

/// Those without which the pod's server counts as down: the default one, and any that mounts a PVC. The first counts
/// too, unless another is plainly the server. If nothing marks one out, it may be any, and so they all count.
pub fn main_containers(pod: &Pod) -> impl Iterator<Item = &Container> {
    pod.spec.iter().flat_map(move |spec| {
        let is_pvc = move |name: &str| {
            let mut volumes = spec.volumes.iter().flatten().filter(|volume| volume.name == name);
            volumes.any(|volume| volume.persistent_volume_claim.is_some() || volume.ephemeral.is_some())
        };
        let is_marked = move |container: &&Container| {
            annotated(pod) == Some(&container.name)
                || container.volume_mounts.iter().flatten().any(|mount| is_pvc(&mount.name))
        };
        let is_unclear = !spec.containers.iter().any(|container| is_marked(&container));
        // One that mounts a PVC and has no probe may only take backups.
        let is_server = |container: &Container| {
            let is_probed = container.readiness_probe.is_some() || container.liveness_probe.is_some();
            annotated(pod) == Some(&container.name) || (is_marked(&container) && is_probed)
        };
        let first = spec.containers.first().filter(|first| is_marked(first) || !spec.containers.iter().any(is_server));
        let others = spec.containers.iter().skip(1).filter(move |container| is_unclear || is_marked(container));
        let sidecars = spec.init_containers.iter().flatten().filter(|container| container.restart_policy.is_some());
        first.into_iter().chain(others).chain(sidecars.filter(is_marked))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_container_is_left_out_only_if_another_is_marked() {
        let mounting = |name: &str, volume: &str| json!({"name": name, "volumeMounts": [{"name": volume}]});
        let cases = [
            ("scratch", true, None, "abc"),
            ("data", false, None, "ab"),
            ("data", true, None, "b"),
            ("scratch", false, Some("c"), "c"),
            ("data", true, Some("a"), "ab"),
        ];
        for (volume, is_probed, annotated, wanted) in cases {
            let mut second = mounting("b", volume);
            second["readinessProbe"] = json!(is_probed.then(|| json!({})));
            let pod = json!({
                "metadata": {"annotations": annotated.map(|name| json!({DEFAULT_CONTAINER: name}))},
                "spec": {
                    "initContainers": [mounting("init", "data"), {"name": "sidecar", "restartPolicy": "Always"}],
                    "containers": [{"name": "a"}, second, {"name": "c"}],
                    "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}, {"name": "scratch"}],
                },
            });
            let pod = serde_json::from_value(pod).unwrap();
            assert_eq!(main_containers(&pod).map(|one| one.name.as_str()).collect::<String>(), wanted);
        }
    }
}
