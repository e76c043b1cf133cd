//! Which of a pod's containers hold its server.

use k8s_openapi::api::core::v1::{Container, Pod};

/// The annotation that names the container which `kubectl` turns to.
pub const DEFAULT_CONTAINER: &str = "kubectl.kubernetes.io/default-container";

/// The name of the one that is meant when none is named.
pub fn default_container(pod: &Pod) -> Option<&str> {
    annotated(pod).or(pod.spec.as_ref()?.containers.first().map(|first| first.name.as_str()))
}

fn annotated(pod: &Pod) -> Option<&str> {
    pod.metadata.annotations.as_ref()?.get(DEFAULT_CONTAINER).map(String::as_str)
}

/// Those without which the pod's server counts as down: the first, the default one, and any that mounts a PVC. If
/// nothing but its place marks one out, it may be any, and so they all count.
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
        let others = spec.containers.iter().skip(1).filter(move |container| is_unclear || is_marked(container));
        let sidecars = spec.init_containers.iter().flatten().filter(|container| container.restart_policy.is_some());
        spec.containers.first().into_iter().chain(others).chain(sidecars.filter(is_marked))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_container_is_left_out_only_if_another_is_marked() {
        let mounting = |name: &str, volume: &str| json!({"name": name, "volumeMounts": [{"name": volume}]});
        for (second, annotated, wanted) in
            [("scratch", None, "abc"), ("data", None, "ab"), ("scratch", Some("c"), "ac"), ("data", Some("a"), "ab")]
        {
            let pod = json!({
                "metadata": {"annotations": annotated.map(|name| json!({DEFAULT_CONTAINER: name}))},
                "spec": {
                    "initContainers": [mounting("init", "data"), {"name": "sidecar", "restartPolicy": "Always"}],
                    "containers": [{"name": "a"}, mounting("b", second), {"name": "c"}],
                    "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}, {"name": "scratch"}],
                },
            });
            let pod = serde_json::from_value(pod).unwrap();
            assert_eq!(main_containers(&pod).map(|one| one.name.as_str()).collect::<String>(), wanted);
        }
    }
}
