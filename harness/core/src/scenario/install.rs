//! The operator's own place in the cluster: its Deployment and its ServiceAccount.

use derive_more::Display;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use shakedown_ports::DEFAULT_CONTAINER;

use super::{Manifest, Manifests};
use crate::{backend::Image, parse::ParseError};

/// On a pod of the operator's, the command that an upgrade has it run, in JSON.
pub const COMMAND_ANNOTATION: &str = "shakedown.dev/command";

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with name, and perhaps namespace and container")]
pub struct DeploymentKeys {
    /// That of a Deployment under `manifests`.
    name: String,
    /// Needed only if several have that name.
    namespace: Option<String>,
    /// The one that the program stands for, if there are several.
    container: Option<String>,
    /// It was found by its account's rights alone.
    #[serde(skip)]
    is_guess: bool,
}

/// A Deployment in whose pods the operator's program runs.
#[derive(Clone, Debug)]
pub struct OperatorDeployment {
    pub namespace: String,
    pub name: String,
    pub container: String,
    /// That container's, as the manifest has it.
    pub image: Image,
    /// The Deployment's own.
    pub selector: Value,
}

impl OperatorDeployment {
    pub fn has(&self, pod: &Pod) -> bool {
        let is_its_set = |name: &str| {
            let hash = name.strip_prefix(&self.name).and_then(|rest| rest.strip_prefix('-'));
            hash.is_some() && hash == pod.labels().get("pod-template-hash").map(String::as_str)
        };
        pod.metadata.namespace.as_ref() == Some(&self.namespace)
            && pod.owner_references().iter().any(|owner| owner.kind == "ReplicaSet" && is_its_set(&owner.name))
    }

    fn of(manifest: &Manifest, container: &Value) -> Self {
        Self {
            namespace: namespace_of(manifest).into(),
            name: manifest.name.clone(),
            container: name_of(container).into(),
            image: Image::own(container["image"].as_str().unwrap_or_default().into()),
            selector: manifest.object["spec"]["selector"].clone(),
        }
    }
}

pub(super) fn namespace_of(manifest: &Manifest) -> &str {
    manifest.namespace().unwrap_or("default")
}

pub(super) fn name_of(container: &Value) -> &str {
    container["name"].as_str().unwrap_or_default()
}

pub(super) fn containers_of(deployment: &Manifest) -> &[Value] {
    deployment.object["spec"]["template"]["spec"]["containers"].as_array().map_or(&[], Vec::as_slice)
}

/// The only one, or the one that an annotation names.
pub(super) fn default_container_of(deployment: &Manifest) -> Option<&Value> {
    let named = &deployment.object["spec"]["template"]["metadata"]["annotations"][DEFAULT_CONTAINER];
    match containers_of(deployment) {
        [only] => Some(only),
        all => all.iter().find(|container| container["name"] == *named),
    }
}

/// The one object of this kind and name.
fn find<'a>(
    manifests: &'a Manifests,
    kind: &str,
    namespace: Option<&str>,
    name: &str,
) -> Result<&'a Manifest, ParseError> {
    let all = || manifests.iter().filter(|manifest| manifest.kind.kind == kind);
    let mut named = all().filter(|one| one.name == name && namespace.is_none_or(|wanted| wanted == namespace_of(one)));
    let Some(first) = named.next() else {
        let place = namespace.map(|namespace| format!(" in the namespace {namespace}")).unwrap_or_default();
        let error = ParseError::new(format_args!("`manifests` has no {kind} {name:?}{place}")).on_text(name);
        return Err(error.help("add the operator's install there").suggest(name, all().map(|one| &one.name)));
    };
    match named.find(|other| namespace_of(other) != namespace_of(first)) {
        Some(_) => {
            Err(ParseError::new(format_args!("several namespaces have a {kind} {name:?}")).help("give its namespace"))
        }
        None => Ok(first),
    }
}

impl DeploymentKeys {
    pub(super) fn of(deployment: &Manifest, container: &str, is_guess: bool) -> Self {
        let namespace = Some(namespace_of(deployment).into());
        Self { name: deployment.name.clone(), namespace, container: Some(container.into()), is_guess }
    }

    pub(super) fn guessed_name(&self) -> Option<&str> {
        self.is_guess.then_some(&self.name)
    }

    /// The one that they name, and then any other that runs the same image, as a webhook's own Deployment does.
    pub(super) fn resolve(&self, manifests: &Manifests) -> Result<Vec<OperatorDeployment>, ParseError> {
        let named = find(manifests, "Deployment", self.namespace.as_deref(), &self.name)?;
        let containers = containers_of(named);
        let container = match &self.container {
            Some(wanted) => containers.iter().find(|container| name_of(container) == wanted),
            None => default_container_of(named),
        };
        let container = container.ok_or_else(|| {
            let names = containers.iter().map(name_of).collect::<Vec<_>>().join(", ");
            ParseError::new(format_args!("the containers of {named} are: {names}"))
                .help("name one of them in `container`")
        })?;
        let others = manifests.iter().filter(|other| other.kind.kind == "Deployment" && !std::ptr::eq(*other, named));
        let alike = others.filter_map(|other| {
            let same = containers_of(other).iter().find(|own| own["image"] == container["image"])?;
            Some(OperatorDeployment::of(other, same))
        });
        Ok([OperatorDeployment::of(named, container)].into_iter().chain(alike).collect())
    }
}

/// A ServiceAccount.
#[derive(Clone, Debug, Display)]
#[display("{namespace}/{name}")]
pub struct Account {
    pub namespace: String,
    pub name: String,
}

impl Account {
    /// From `NAME` or `NAMESPACE/NAME`. Every namespace has `default`.
    pub(super) fn resolve(text: &str, manifests: &Manifests) -> Result<Self, ParseError> {
        let (namespace, name) = text.split_once('/').map_or((None, text), |(namespace, name)| (Some(namespace), name));
        let namespace = match name {
            "default" => namespace.unwrap_or("default"),
            _ => namespace_of(find(manifests, "ServiceAccount", namespace, name)?),
        };
        Ok(Self { namespace: namespace.into(), name: name.into() })
    }

    pub fn of(pod: &Pod) -> Self {
        let named =
            pod.spec.as_ref().and_then(|spec| spec.service_account_name.as_ref().or(spec.service_account.as_ref()));
        Self { namespace: pod.namespace().unwrap_or_default(), name: named.map_or("default", String::as_str).into() }
    }

    /// What RBAC knows it as.
    pub fn user(&self) -> String {
        format!("system:serviceaccount:{}:{}", self.namespace, self.name)
    }
}
