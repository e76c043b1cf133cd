//! Finds the Deployment that an operator's program stands for, where the scenario names none.

use std::{collections::BTreeSet, path::Path};

use serde_json::Value;

use super::{
    Manifest, Manifests,
    install::{DeploymentKeys, containers_of, default_container_of, name_of, namespace_of},
};
use crate::backend::Image;

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The one that fits, if no other image does too. `images` are those of the user's other pods.
pub(super) fn find(manifests: &Manifests, command: &[String], images: &[Image]) -> Option<DeploymentKeys> {
    let runs_it = |container: &&Value| {
        let first = container["command"][0].as_str().and_then(|word| Path::new(word).file_name());
        matches!(command, [program] if first.is_some() && first == Path::new(program).file_name())
    };
    let is_listed = |container: &Value| {
        let own = container["image"].as_str().map(|name| Image::own(name.into()).in_full());
        images.iter().any(|image| Some(image.in_full()) == own)
    };
    let fit = |deployment| {
        let named = containers_of(deployment).iter().find(runs_it);
        let container = named.or_else(|| default_container_of(deployment)).filter(|container| !is_listed(container))?;
        let rights = rights_to_manage(manifests, deployment);
        (named.is_some() || rights > 0).then_some((rights, named.is_none(), deployment, container))
    };
    let fitting: Vec<_> = manifests.iter().filter(|one| one.kind.kind == "Deployment").filter_map(fit).collect();
    // The others that have its image, such as a webhook's own Deployment, run the program too.
    let (_, is_guess, deployment, container) = fitting.iter().rev().max_by_key(|(rights, ..)| *rights)?;
    let is_alone = fitting.iter().all(|(.., other)| other["image"] == container["image"]);
    is_alone.then(|| DeploymentKeys::of(deployment, name_of(container), *is_guess))
}

/// How many rules let its account write the custom resources of the manifests.
fn rights_to_manage(manifests: &Manifests, deployment: &Manifest) -> usize {
    let (pod, home) = (&deployment.object["spec"]["template"]["spec"], namespace_of(deployment));
    let account = pod.get("serviceAccountName").unwrap_or(&pod["serviceAccount"]);
    let binds_it = |binding: &&Manifest| {
        items(&binding.object["subjects"]).iter().any(|subject| {
            let namespace = subject["namespace"].as_str().unwrap_or(namespace_of(binding));
            subject["kind"] == "ServiceAccount" && subject["name"] == *account && namespace == home
        })
    };
    let bound: Vec<_> = manifests.iter().filter(binds_it).map(|binding| &binding.object["roleRef"]).collect();
    let roles =
        manifests.iter().filter(|role| bound.iter().any(|to| to["kind"] == role.kind.kind && to["name"] == role.name));
    let groups: BTreeSet<_> = manifests.iter().filter_map(Manifest::defines).map(|kind| kind.in_full().group).collect();
    let manages = |rule: &&Value| {
        let mut own = items(&rule["apiGroups"]).iter().filter_map(Value::as_str);
        items(&rule["verbs"]).iter().any(|verb| ["*", "create", "update", "patch"].iter().any(|write| verb == write))
            && own.any(|group| (group == "*" && !groups.is_empty()) || groups.contains(group))
    };
    roles.flat_map(|role| items(&role.object["rules"])).filter(manages).count()
}
