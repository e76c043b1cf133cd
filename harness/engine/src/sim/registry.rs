//! Which images a simulated kubelet can pull.

use std::{collections::BTreeSet, sync::Arc};

use k8s_openapi::api::core::v1::Pod;
use shakedown_core::{backend::Image, scenario::Scenario};

use crate::name_rules::NameRules;

/// `images` says nothing of the pods of a system that installs itself, or of those that the operator's program stands for.
pub fn of(scenario: &Scenario, failing: Arc<NameRules>) -> impl FnMut(&Pod, &str) -> bool + Send + use<> {
    let listed: BTreeSet<_> = scenario.images.iter().map(Image::in_full).collect();
    let installed = scenario.systems.iter().filter(|(_, spec)| spec.namespace().is_none());
    let namespaces: Vec<_> = installed.map(|(name, _)| Some(name.to_string())).collect();
    let deployments = scenario.operator_deployments();
    move |pod, image| {
        let exists = listed.is_empty()
            || listed.contains(&Image::own(image.into()).in_full())
            || namespaces.contains(&pod.metadata.namespace)
            || deployments.iter().any(|deployment| deployment.has(pod));
        exists && !failing.strike(image)
    }
}
