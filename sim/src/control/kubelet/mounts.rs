//! What must exist before a pod's containers can start.

use k8s_openapi::api::core::v1::{ConfigMap, PersistentVolumeClaim, Pod, Secret};

use crate::{
    api::{
        Api, Object,
        kinds::{pod::PodExt, pod_spec::all_containers, storage::bound_volume},
    },
    engine::VolumeName,
};

/// The volumes behind the pod's claims, or `None` while a claim, Secret or ConfigMap is missing.
pub fn prepare(api: &Api, pod: &Pod) -> Option<Vec<VolumeName>> {
    let (spec, key) = (pod.spec.as_ref()?, pod.key());
    let secret = |name: &str, entry: Option<&str>, optional: Option<bool>| {
        let found = api.get::<Secret>(&key.sibling(name));
        optional == Some(true)
            || found.is_some_and(|secret| {
                entry.is_none_or(|entry| secret.data.as_ref().is_some_and(|data| data.contains_key(entry)))
            })
    };
    let config = |name: &str, entry: Option<&str>, optional: Option<bool>| {
        let found = api.get::<ConfigMap>(&key.sibling(name));
        optional == Some(true)
            || found.is_some_and(|config| {
                entry.is_none_or(|entry| config.data.as_ref().is_some_and(|data| data.contains_key(entry)))
            })
    };

    let mut variables = all_containers(spec)
        .flat_map(|container| container.env.iter().flatten())
        .flat_map(|variable| &variable.value_from);
    let mut imports = all_containers(spec).flat_map(|container| container.env_from.iter().flatten());
    let present = variables.all(|source| {
        source.secret_key_ref.iter().all(|from| secret(&from.name, Some(&from.key), from.optional))
            && source.config_map_key_ref.iter().all(|from| config(&from.name, Some(&from.key), from.optional))
    }) && imports.all(|source| {
        source.secret_ref.iter().all(|from| secret(&from.name, None, from.optional))
            && source.config_map_ref.iter().all(|from| config(&from.name, None, from.optional))
    }) && spec.volumes.iter().flatten().all(|volume| {
        volume.secret.iter().all(|from| secret(from.secret_name.as_deref().unwrap_or_default(), None, from.optional))
            && volume.config_map.iter().all(|from| config(&from.name, None, from.optional))
    });
    if !present {
        return None;
    }
    let volume = |name| {
        let claim = api.get::<PersistentVolumeClaim>(&key.sibling(name))?;
        bound_volume(&claim).map(|volume| VolumeName(volume.into()))
    };
    pod.claims().map(volume).collect()
}
