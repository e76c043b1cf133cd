//! What must exist before a container's environment can be put together.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{ConfigMap, Container, Pod, Secret};
use shakedown_ports::all_containers;

use crate::api::{Api, Key, Object};

/// By container name, the kubelet's words for the first thing that its environment lacks.
pub type ConfigErrors = BTreeMap<String, String>;

pub fn errors(api: &Api, pod: &Pod) -> ConfigErrors {
    let error = |container: &Container| first_error(api, pod, container).map(|error| (container.name.clone(), error));
    pod.spec.iter().flat_map(all_containers).filter_map(error).collect()
}

fn first_error(api: &Api, pod: &Pod, container: &Container) -> Option<String> {
    let secret = |name: &str, entry: Option<&str>, optional: Option<bool>| {
        let key = Key::new(pod.namespace(), name);
        let found = api.get::<Secret>(&key);
        lack("Secret", &key, found.as_ref().map(|secret| &secret.data), entry).filter(|_| optional != Some(true))
    };
    let config = |name: &str, entry: Option<&str>, optional: Option<bool>| {
        let key = Key::new(pod.namespace(), name);
        let found = api.get::<ConfigMap>(&key);
        lack("ConfigMap", &key, found.as_ref().map(|config| &config.data), entry).filter(|_| optional != Some(true))
    };
    let imported = container.env_from.iter().flatten().find_map(|source| {
        (source.config_map_ref.iter().find_map(|from| config(&from.name, None, from.optional)))
            .or_else(|| source.secret_ref.iter().find_map(|from| secret(&from.name, None, from.optional)))
    });
    imported.or_else(|| {
        container.env.iter().flatten().flat_map(|variable| &variable.value_from).find_map(|source| {
            (source.config_map_key_ref.iter().find_map(|from| config(&from.name, Some(&from.key), from.optional)))
                .or_else(|| {
                    source.secret_key_ref.iter().find_map(|from| secret(&from.name, Some(&from.key), from.optional))
                })
        })
    })
}

/// `data` is that of the object, if there is one.
fn lack<T>(kind: &str, key: &Key, data: Option<&Option<BTreeMap<String, T>>>, entry: Option<&str>) -> Option<String> {
    let Key { namespace, name } = key;
    let Some(data) = data else { return Some(format!("{} {name:?} not found", kind.to_lowercase())) };
    let missing = entry.filter(|entry| !data.iter().any(|data| data.contains_key(*entry)))?;
    Some(format!("couldn't find key {missing} in {kind} {namespace}/{name}"))
}
