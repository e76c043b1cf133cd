//! What must exist before a pod's volumes can be mounted.

use k8s_openapi::api::core::v1::{ConfigMap, KeyToPath, PersistentVolume, PersistentVolumeClaim, Pod, Secret, Volume};

use crate::{
    api::{Api, Key, Object, PodExt, kinds::storage::bound_volume},
    engine::VolumeName,
};

/// The volumes behind the pod's PVCs, or `None` while one of those, a Secret, a ConfigMap or a key is missing.
pub fn prepare(api: &Api, pod: &Pod) -> Option<Vec<VolumeName>> {
    let key = pod.key();
    if !pod.spec.as_ref()?.volumes.iter().flatten().all(|volume| has_its_files(api, &key, volume)) {
        return None;
    }
    let volume = |name: &str| {
        let pvc = api.get::<PersistentVolumeClaim>(&key.sibling(name))?;
        let volume = api.get::<PersistentVolume>(&Key::global(bound_volume(&pvc)?))?;
        Some(VolumeName(volume.name().into()))
    };
    pod.pvcs().map(|name| volume(&name)).collect()
}

fn has_its_files(api: &Api, pod: &Key, volume: &Volume) -> bool {
    let secret = |name: &str, items: &Option<Vec<KeyToPath>>, optional: Option<bool>| {
        optional == Some(true)
            || api.get::<Secret>(&pod.sibling(name)).is_some_and(|secret| {
                items.iter().flatten().all(|item| secret.data.iter().any(|data| data.contains_key(&item.key)))
            })
    };
    let config = |name: &str, items: &Option<Vec<KeyToPath>>, optional: Option<bool>| {
        optional == Some(true)
            || api.get::<ConfigMap>(&pod.sibling(name)).is_some_and(|config| {
                items.iter().flatten().all(|item| {
                    config.data.iter().any(|data| data.contains_key(&item.key))
                        || config.binary_data.iter().any(|data| data.contains_key(&item.key))
                })
            })
    };
    let mut projections = volume.projected.iter().flat_map(|projected| projected.sources.iter().flatten());
    (volume.secret.iter())
        .all(|from| secret(from.secret_name.as_deref().unwrap_or_default(), &from.items, from.optional))
        && volume.config_map.iter().all(|from| config(&from.name, &from.items, from.optional))
        && projections.all(|source| {
            source.secret.iter().all(|from| secret(&from.name, &from.items, from.optional))
                && source.config_map.iter().all(|from| config(&from.name, &from.items, from.optional))
        })
}
